// The lists of new facts and of conflicts.

const FACTS_PER_PAGE = 8;
const shortNames = new Map(labels.map((label, relation) => [label, short[relation]]));
const relationOfId = new Map(ids.map((id, relation) => [id, relation]));

/** A text made of atoms, with each relation under its short name. */
const shortened = (text) => text.replace(/(?<!\S)[^\s(]+(?=\()/g, (name) => shortNames.get(name) ?? name);

function cellName(row, column, attributes = {}) {
  const name = row[`${column}_name`] ?? row[column];
  const record = column === "subject" && row.table && name !== row.subject;
  return [html("bdi", attributes, name), record && html("bdi", { class: "note" }, `\u00a0(${row.subject})`)];
}

function factItem(row, amount, value, reason) {
  const relation = html("span", { class: "head" }, relationName(relationOfId.get(row.relation)));
  return html(
    "li",
    {},
    html("strong", { class: "amount" }, amount),
    html("p", {}, cellName(row, "subject"), " ", relation, " ", value),
    html("p", { class: "note" }, reason, ruleOfRank.has(row.rule_rank) && [" Open ", ruleLink(row.rule_rank)]),
  );
}

const newFactItem = (row) =>
  factItem(row, percent(row.probability), cellName(row, "object"), shortened(row.reason));

function conflictItem(row) {
  const values = [cellName(row, "recorded", { class: "doubted" }), ", where the rules expect ", cellName(row, "expected")];
  const rule = shortened(row.rule_name ?? row.rule);
  const reason = row.evidence ? `${shortened(row.evidence)}, by the rule ${rule}.` : `By the rule ${rule}.`;
  return factItem(row, percent(row.score), values, reason);
}

function startFacts(section, table, measure, noun, item) {
  const rows = rowsOf(table.columns);
  const name = (field) => `${section.id}.${field}`;
  const element = (row) => (row.element ??= item(row));
  const textOf = (row) => [...element(row).children].map((part) => part.textContent).join(" ");
  find("select", section).append(...relationOptions(rows.map((row) => relationOfId.get(row.relation))));
  startList(section, {
    table,
    page: FACTS_PER_PAGE,
    items() {
      const [isFound, least] = [searchFor(name("text")), typedShare(chosen(name("least")))];
      const relation = ids[chosen(name("relation"))];
      return rows.filter(
        (row) =>
          (relation === undefined || row.relation === relation) &&
          row[measure] >= least &&
          isFound(() => textOf(row)),
      );
    },
    draw: (items) => items.map(element),
    tally: (items) => counted(items.length, noun),
    cell: (row, column) => row[column],
  });
}

const startNewFacts = (section) => startFacts(section, data.newFacts, "probability", "new fact", newFactItem);
const startConflicts = (section) => startFacts(section, data.conflicts, "score", "conflict", conflictItem);
