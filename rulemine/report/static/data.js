// The embedded data, and its rules as text.
//
// A literal is [term, predicate, term]. A predicate is a relation's number, or an operator.
// A term is an entity's number, or text: a variable, `_` or a bound.

const data = JSON.parse(find("#data").textContent);
const { ids, labels, short } = data.relations;
const ANY = "_";

function rowsOf(columns) {
  const names = Object.keys(columns);
  return (columns[names[0]] ?? []).map((_, i) =>
    Object.fromEntries(names.map((name) => [name, columns[name][i]])),
  );
}

const rules = rowsOf(data.rules.columns);
const ruleOfRank = new Map(rules.map((rule) => [rule.rank, rule]));

const isNumber = (part) => typeof part === "number";
const isAtom = ([, predicate]) => isNumber(predicate);
const headOf = (rule) => data.literals[rule.literals[0]];
const bodyOf = (rule) => rule.literals.slice(1).map((literal) => data.literals[literal]);
const isDependency = (rule) => headOf(rule)[2] === ANY;

/** Names as rules.csv has them in `rule` and `rule_name`, and as the page shows them. */
const IDS = { relations: ids, entity: (entity) => data.constants[entity][0] };
const LABELS = { relations: labels, entity: (entity) => data.constants[entity][1] };
const SHOWN = { relations: short, entity: (entity) => data.entities[entity] };

/** [joint, relation or null, the rest] for each literal of the body, and then for the head. */
function pieces(rule, names) {
  const term = (part) => (isNumber(part) ? JSON.stringify(names.entity(part)) : part);
  const [and, then] = isDependency(rule) ? [", ", " → "] : [" ∧ ", " ⇒ "];
  return [...bodyOf(rule), headOf(rule)].map(([left, predicate, right], i, all) => {
    const joint = i === 0 ? "" : i < all.length - 1 ? and : then;
    if (!isNumber(predicate)) return [joint, null, `${term(left)} ${predicate} ${term(right)}`];
    return [joint, predicate, isDependency(rule) ? "" : `(${term(left)}, ${term(right)})`];
  });
}

const spelled = (rule, names) =>
  pieces(rule, names)
    .map(([joint, relation, rest]) => joint + (names.relations[relation] ?? "") + rest)
    .join("");

const marked = (rule, text) => (rule.exact ? "" : "≈") + text;
const entityName = (entity) => html("bdi", {}, data.entities[entity]);
const relationName = (relation) =>
  html("bdi", { class: "relation", title: ids[relation] }, breakable(short[relation]));

function formula(rule) {
  const literals = pieces(rule, SHOWN).map(([joint, relation, rest], i, all) => [
    joint === ", " ? joint : " ",
    html(
      "span",
      { class: i < all.length - 1 ? "atom" : "atom head" },
      joint !== ", " && html("span", { class: "variables" }, joint.trimStart().replace(" ", "\u00a0")),
      relation !== null && relationName(relation),
      rest
        .split(/("(?:\\.|[^"\\])*")/)
        .map((part, place) => html("bdi", { class: place % 2 || relation === null ? "constant" : "variables" }, part)),
    ),
  ]);
  return html("span", { class: "formula" }, literals);
}

const ruleLink = (rank) => html("a", { href: `#rule-${rank}` }, `rule\u00a0${number(rank)}`);
