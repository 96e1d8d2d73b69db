// Builds elements. A string always becomes text, never markup.

const find = (selector, within = document) => within.querySelector(selector);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const number = (value) => value.toLocaleString("en-US");
const rounded = (value) => (value === null ? "–" : number(Number(value.toPrecision(3))));
const plural = (noun) => `${noun.replace(/y$/, "ie")}s`;
const counted = (count, noun) => `${number(count)} ${count === 1 ? noun : plural(noun)}`;

/** Never 100% for what sometimes fails, nor 0% for what sometimes holds. */
function percent(share) {
  if (share > 0.99 && share < 1) return ">99%";
  return share > 0 && share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`;
}

const bar = (share) =>
  svg(
    "svg",
    { class: "bar", "aria-hidden": true },
    svg("rect", { width: `${100 * share}%`, height: "100%" }),
  );

/** A long name that may wrap between its parts. */
const breakable = (name) =>
  name
    .split(/(?<=[_./])|(?<=[a-z])(?=[A-Z])/)
    .flatMap((part, i) => (i ? [html("wbr"), part] : [part]));
