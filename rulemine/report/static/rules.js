// The list of rules: filtered, sorted, folded, and drawn a page at a time.

const PAGE = 20;

const COLUMNS = [
  { key: "rank", title: "Rank", rising: true, cell: (rule) => number(rule.rank) },
  {
    key: "confidence",
    title: "Confidence",
    cell: (rule) => [marked(rule, percent(rule.confidence)), bar(rule.confidence)],
  },
  { key: "support", title: "Support", cell: (rule) => marked(rule, number(rule.support)) },
  { key: "new_facts", title: "New facts", cell: (rule) => marked(rule, number(rule.new_facts)) },
  {
    key: "head_coverage",
    title: "Coverage",
    cell: (rule) => marked(rule, percent(rule.head_coverage)),
  },
  { key: "lift", title: "Lift", cell: (rule) => marked(rule, rounded(rule.lift)) },
  { key: "distance", title: "Distance", rising: true, cell: (rule) => rounded(rule.distance) },
].filter(({ key }) => rules.some((rule) => rule[key] !== null));

const view = { reversed: false, pages: 1, opened: new Set(), unfolded: new Set() };
const control = (name) => find("#filters").elements.namedItem(name);

function matching() {
  const words = control("text").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [head, length] = [control("head").value, control("steps").value];
  const least = {
    confidence: control("confidence").value / 100,
    support: Number(control("support").value),
    head_coverage: control("coverage").value / 100,
    lift: Number(control("lift").value),
  };
  const textOf = (rule) =>
    (rule.text ??= [ids, labels, short]
      .map((names) => spelled(rule, names))
      .join(" ")
      .toLowerCase());
  return rules.filter(
    (rule) =>
      (head === "" || rule.head === Number(head)) &&
      (length === "" || rule.length === Number(length)) &&
      Object.entries(least).every(([key, value]) => rule[key] >= value) &&
      words.every((word) => textOf(rule).includes(word)),
  );
}

const sortColumn = () => COLUMNS.find(({ key }) => key === control("order").value);
const isRising = () => Boolean(sortColumn().rising) !== view.reversed;

/** The matching rules in order, as groups whose first rule stands for the rest. */
function groups() {
  const [{ key }, sign] = [sortColumn(), isRising() ? 1 : -1];
  const sorted = matching().sort(
    (a, b) => (a[key] === null) - (b[key] === null) || sign * (a[key] - b[key]),
  );
  const [found, fold] = [new Map(), control("fold").checked];
  for (const rule of sorted) {
    const group = fold ? rule.finding : rule.rank;
    if (!found.has(group)) found.set(group, []);
    found.get(group).push(rule);
  }
  return [...found.values()];
}

const shownOf = (group) => (view.unfolded.has(group[0].finding) ? group : group.slice(0, 1));

function toggle(id, set, key, attributes, ...content) {
  function click() {
    if (!set.delete(key)) set.add(key);
    drawRules();
    find(`#${id}`).focus({ preventScroll: true });
  }
  return html(
    "button",
    { type: "button", id, "aria-expanded": set.has(key), click, ...attributes },
    content,
  );
}

function ruleRows(rule, place, group) {
  const [rank, ...numbers] = COLUMNS.map(({ key, title, cell }) =>
    html("td", { class: key, "data-title": title }, cell(rule)),
  );
  const listed = group.length - 1;
  const similar =
    listed < rule.folded
      ? `${number(listed)} of ${number(rule.folded)} similar`
      : `${number(listed)} similar`;
  const name = html(
    "td",
    { class: "name" },
    toggle(`rule-${rule.rank}`, view.opened, rule.rank, { class: "opener" }, formula(rule)),
    place === 0 &&
      listed > 0 &&
      toggle(`fold-${rule.finding}`, view.unfolded, rule.finding, { class: "tag" }, similar),
    place === 0 &&
      rule.guessRate > 0 &&
      html("span", { class: "tag caution" }, `guessing gets ${percent(rule.guessRate)}`),
  );
  const row = html("tr", { class: place ? "rule variant" : "rule" }, rank, name, numbers);
  if (!view.opened.has(rule.rank)) return [row];
  return [
    row,
    html("tr", { class: "opened" }, html("td", { colspan: COLUMNS.length + 1 }, detail(rule))),
  ];
}

function drawRules() {
  const all = groups();
  const page = all.slice(0, view.pages * PAGE);
  const rows = page.flatMap((group) =>
    shownOf(group).flatMap((rule, place) => ruleRows(rule, place, group)),
  );
  find("#rule-table tbody").replaceChildren(...rows);
  const total = counted(all.flat().length, "rule");
  const tally = control("fold").checked ? `${counted(all.length, "finding")} from ${total}` : total;
  find("#tally").textContent = all.length ? tally : "No rule matches.";
  find("#download").textContent = `Download CSV (${counted(all.flatMap(shownOf).length, "row")})`;
  find("#more").hidden = page.length === all.length;
  for (const heading of document.querySelectorAll("#rule-table th[data-key]")) {
    const direction = isRising() ? "ascending" : "descending";
    heading.setAttribute(
      "aria-sort",
      heading.dataset.key === sortColumn().key ? direction : "none",
    );
  }
}

function sortBy(key) {
  view.reversed = key === sortColumn().key && !view.reversed;
  control("order").value = key;
  drawRules();
}

function reveal(rank) {
  find("#filters").reset();
  view.reversed = false;
  const place = () => groups().findIndex(([first]) => first.rank === rank);
  // Far down the list, a rule is easier to reach among those of its head.
  if (place() >= PAGE) control("head").value = rules.find((rule) => rule.rank === rank).head;
  view.pages = 1 + Math.floor(place() / PAGE);
  view.opened.add(rank);
  drawRules();
  find(`#rule-${rank}`).closest("tr").scrollIntoView();
  find(`#rule-${rank}`).focus({ preventScroll: true });
}

function startRules() {
  const option = (value, text) => html("option", { value }, text);
  const lengths = [...new Set(rules.map((rule) => rule.length))].sort((a, b) => a - b);
  control("head").append(...headOptions(rules));
  control("steps").append(...lengths.map((length) => option(length, counted(length, "step"))));
  control("order").append(...COLUMNS.map(({ key, title }) => option(key, title)));
  const [rank, ...numbers] = COLUMNS.map(({ key, title }) =>
    html(
      "th",
      { "data-key": key },
      html("button", { type: "button", click: () => sortBy(key) }, title),
    ),
  );
  find("#rule-table thead tr").append(rank, html("th", { class: "name" }, "Rule"), ...numbers);

  find("#filters").addEventListener("submit", (event) => event.preventDefault());
  find("#rules").addEventListener("input", (event) => {
    view.reversed &&= event.target !== control("order");
    view.pages = 1;
    drawRules();
  });
  find("#more").addEventListener("click", () => {
    const next = groups()[view.pages++ * PAGE][0];
    drawRules();
    find(`#rule-${next.rank}`).focus({ preventScroll: true });
  });
  find("#download").addEventListener("click", () => download(groups().flatMap(shownOf)));
  for (const link of document.querySelectorAll("a[data-rank]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      reveal(Number(link.dataset.rank));
    });
  }
  drawRules();
}
