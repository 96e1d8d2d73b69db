// The embedded data, and how a rule is spelled. Step 2r walks relation r forwards, 2r + 1 backwards.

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

/** [subject, relation, object] for each step of the body, and then for the head. */
function atomsOf({ body, head }) {
  const steps = body.map((step, i) => {
    const [here, there] = [VARIABLES[i], VARIABLES[i + 1]];
    return step & 1 ? [there, step >> 1, here] : [here, step >> 1, there];
  });
  return [...steps, ["a", head, VARIABLES[body.length]]];
}

const marked = (rule, text) => (rule.exact ? "" : "≈") + text;

const jointBefore = (i, rule) => (i === 0 ? "" : i < rule.body.length ? " ∧ " : " ⇒ ");

const spelled = (rule, names) =>
  atomsOf(rule)
    .map(
      ([subject, relation, object], i) =>
        `${jointBefore(i, rule)}${names[relation]}(${subject}, ${object})`,
    )
    .join("");

const relationName = (relation) =>
  html("bdi", { class: "relation", title: ids[relation] }, breakable(short[relation]));

function formula(rule) {
  const atoms = atomsOf(rule).map(([subject, relation, object], i) => [
    " ",
    html(
      "span",
      { class: i < rule.body.length ? "atom" : "atom head" },
      html("span", { class: "variables" }, jointBefore(i, rule).trimStart().replace(" ", "\u00a0")),
      relationName(relation),
      html("span", { class: "variables" }, `(${subject},\u00a0${object})`),
    ),
  ]);
  return html("span", { class: "formula" }, atoms);
}

function headOptions(rows) {
  const heads = [...new Set(rows.map((row) => row.head))];
  heads.sort((one, other) => short[one].localeCompare(short[other]));
  return heads.map((head) => html("option", { value: head }, short[head]));
}
