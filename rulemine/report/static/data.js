// The embedded data, and its rules with names. Step 2r walks relation r forwards, 2r + 1 backwards.

const data = JSON.parse(find("#data").textContent);
const { ids, labels, short } = data.relations;
const VARIABLES = "abcdefghijk";

function rowsOf(columns) {
  const names = Object.keys(columns);
  return (columns[names[0]] ?? []).map((_, i) =>
    Object.fromEntries(names.map((name) => [name, columns[name][i]])),
  );
}

const rules = rowsOf(data.rules.columns);

/** [joint, relation, arguments] for each atom of the body, and then for the head. */
const atomsOf = ({ shape, body, head }) =>
  data.shapes[shape].map(([joint, terms], i) => [
    joint,
    i < body.length ? body[i] >> 1 : head,
    terms,
  ]);

const spelled = (rule, names) =>
  atomsOf(rule)
    .map(([joint, relation, terms]) => joint + names[relation] + terms)
    .join("");

const marked = (rule, text) => (rule.exact ? "" : "≈") + text;

const relationName = (relation) =>
  html("bdi", { class: "relation", title: ids[relation] }, breakable(short[relation]));

function formula(rule) {
  const atoms = atomsOf(rule).map(([joint, relation, terms], i) => [
    " ",
    html(
      "span",
      { class: i < rule.body.length ? "atom" : "atom head" },
      html("span", { class: "variables" }, joint.trimStart().replace(" ", "\u00a0")),
      relationName(relation),
      html("span", { class: "variables" }, terms.replace(" ", "\u00a0")),
    ),
  ]);
  return html("span", { class: "formula" }, atoms);
}

function headOptions(rows) {
  const heads = [...new Set(rows.map((row) => row.head))];
  heads.sort((one, other) => short[one].localeCompare(short[other]));
  return heads.map((head) => html("option", { value: head }, short[head]));
}
