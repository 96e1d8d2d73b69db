// The address holds all that the reader has chosen, as in #rule-12?head=3&open=12,
// so that Back, reloading and a copied address show the same.

let target = "";
let choices = new URLSearchParams();
let lastTyped = null;
const lists = [];

const chosen = (name) => choices.get(name) ?? "";
const chosenNumbers = (name) => new Set(chosen(name).split(",").filter(Boolean).map(Number));

function choose(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (String(value) === "") choices.delete(name);
    else choices.set(name, value);
  }
}

function redraw() {
  const focused = document.activeElement?.id;
  for (const field of document.querySelectorAll(".filters [name], .toolbar [name]")) {
    if (field.type === "checkbox") field.checked = chosen(field.name) !== "no";
    else if (field.value !== chosen(field.name)) field.value = chosen(field.name);
  }
  for (const draw of lists) draw();
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

const address = () => `#${target}${String(choices) && "?"}${choices}`;

/** A step that Back undoes. All that is typed into one field in a row is one step. */
function go(newTarget, changes, typed = null) {
  target = newTarget;
  choose(changes);
  history[typed && typed === lastTyped ? "replaceState" : "pushState"]({}, "", address());
  lastTyped = typed;
  redraw();
}

/** The choices that bring a target onto the page. */
const choicesFor = (id) => (/^rule-\d+$/.test(id) ? choicesShowing(Number(id.slice(5))) : {});

function scrollToTarget() {
  const element = document.getElementById(target);
  (element?.closest("tr") ?? element)?.scrollIntoView();
  element?.focus({ preventScroll: true });
}

/** Where the reader has been before, the browser restores the scrolling itself. */
function readAddress() {
  const [id, query] = location.hash.slice(1).split("?");
  const isNew = history.state === null;
  [target, choices, lastTyped] = [id, new URLSearchParams(query), null];
  if (isNew) choose(choicesFor(target));
  redraw();
  if (isNew && target) {
    history.replaceState({}, "", address());
    scrollToTarget();
  }
}

function startAddress() {
  addEventListener("popstate", readAddress);
  addEventListener("submit", (event) => event.preventDefault());
  addEventListener("click", (event) => {
    const id = event.target.closest('a[href^="#"]')?.hash.slice(1);
    if (!id || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(id, choicesFor(id));
    scrollToTarget();
  });
  readAddress();
}
