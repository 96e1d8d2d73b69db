// A rule as a drawing: its path from left to right, and its conditions as a tree on each variable.

const edge = (relation, isBackwards, kind = "") =>
  html("span", { class: `edge ${isBackwards ? "backwards" : ""} ${kind}` }, relationName(relation));

/** The arch from one end of the path to the other: the head below it, a second link above. */
const arch = (kind, relation, isBackwards) =>
  html(
    "div",
    { class: `arch ${kind} ${isBackwards ? "backwards" : ""}` },
    html("div", { class: "line" }),
    relationName(relation),
  );

/** Takes out of a list what passes a test. */
function take(list, test) {
  const taken = list.filter(test);
  list.splice(0, list.length, ...list.filter((item) => !test(item)));
  return taken;
}

const touches = (term) => (literal) => literal[0] === term || literal[2] === term;

/** A term with all that hangs on it. Each literal of `left` is drawn once, and then taken out. */
function tree(rule, term, left, roots = []) {
  const box = (...content) => html("span", { class: "value" }, content);
  if (isNumber(term)) return box(entityName(term));
  if (term === ANY) return box(html("em", {}, isDependency(rule) ? "the same" : "any value"));
  if (roots.includes(term)) return html("var", {}, term);
  const own = take(left, (literal) => (isAtom(literal) ? touches(term)(literal) : literal[0] === term));
  const branches = own.filter(isAtom).map((atom) => {
    const isBackwards = atom[0] !== term;
    const end = tree(rule, atom[isBackwards ? 0 : 2], left, [...roots, term]);
    return html("li", {}, edge(atom[1], isBackwards, atom === headOf(rule) ? "head" : ""), end);
  });
  const comparisons = own
    .filter((literal) => !isAtom(literal))
    .map(([, operator, right]) => box(operator, "\u00a0", isNumber(right) ? entityName(right) : right));
  return html(
    "div",
    { class: "tree" },
    html("var", {}, term),
    comparisons,
    branches.length > 0 && html("ul", {}, branches),
  );
}

function drawing(rule) {
  const [head, left] = [headOf(rule), bodyOf(rule)];
  const steps = left.splice(0, rule.length);
  const onPath = steps.length ? rule.variables.slice(0, steps.length + 1) : [];
  const joinsEnds = (literal) => isAtom(literal) && [head[0], head[2]].every((end) => touches(end)(literal));
  const path = steps.length > 0 && [
    take(left, joinsEnds).map(([from, relation]) => arch("second", relation, from !== head[0])),
    html(
      "div",
      { class: "path" },
      html("var", {}, onPath[0]),
      steps.map(([from, relation], i) => [edge(relation, from !== onPath[i]), html("var", {}, onPath[i + 1])]),
    ),
    arch("head", head[1], false),
  ];
  if (!path) left.push(head);
  const trees = rule.variables.map(
    (root) => left.some(touches(root)) && tree(rule, root, left, onPath.filter((other) => other !== root)),
  );
  return html(
    "div",
    { class: "drawing", role: "img", "aria-label": spelled(rule, SHOWN) },
    path,
    isDependency(rule) && html("p", { class: "note" }, `Two ${plural(data.nouns.entity)} that have`),
    trees,
  );
}
