// The list of rules: filtered, sorted, folded, and drawn a page at a time.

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

const FINDINGS = { key: "place", rising: true };
const KINDS = { path: "Path", refined: "Refined path", value: "Value", dependency: "Dependency" };

function matchingRules() {
  const isFound = searchFor("text");
  const least = Object.entries({
    confidence: typedShare(chosen("confidence")),
    support: Number(chosen("support")),
    head_coverage: typedShare(chosen("coverage")),
    lift: Number(chosen("lift")),
  });
  const exactly = ["head", "kind", "length"].filter(chosen).map((key) => [key, chosen(key)]);
  return rules.filter(
    (rule) =>
      exactly.every(([key, value]) => String(rule[key]) === value) &&
      least.every(([key, value]) => rule[key] >= value) &&
      isFound(() => (rule.text ??= `${spelled(rule, SHOWN)} ${rule.sentence}`)),
  );
}

const sortColumn = () => COLUMNS.find(({ key }) => key === chosen("order")) ?? FINDINGS;
const isRising = () => Boolean(sortColumn().rising) !== Boolean(chosen("reversed"));
const isFolding = () => chosen("fold") !== "no";

/** The matching rules in order, as groups whose first rule stands for the rest. */
function groups() {
  const [{ key }, sign] = [sortColumn(), isRising() ? 1 : -1];
  const sorted = matchingRules().sort(
    (a, b) => (a[key] === null) - (b[key] === null) || sign * (a[key] - b[key]),
  );
  const found = new Map();
  for (const rule of sorted) {
    const group = isFolding() ? rule.finding : rule.rank;
    if (!found.has(group)) found.set(group, []);
    found.get(group).push(rule);
  }
  return [...found.values()];
}

/** A button that adds a number to the choice `name`, or takes it out. */
function toggle(id, name, key, kind, content) {
  const keys = chosenNumbers(name);
  const isOn = keys.delete(key);
  const click = () => go(name === "open" && !isOn ? id : "rules", { [name]: isOn ? [...keys] : [...keys, key] });
  return html("button", { type: "button", id, class: kind, "aria-expanded": isOn, click }, content);
}

function ruleRows(rule, place, group) {
  const [rank, ...numbers] = COLUMNS.map(({ key, title, cell }) =>
    html("td", { class: key, "data-title": title }, cell(rule)),
  );
  const [listed, parent] = [group.length - 1, ruleOfRank.get(rule.parent)];
  const similar =
    listed < rule.folded
      ? `${number(listed)} of ${number(rule.folded)} similar`
      : `${number(listed)} similar`;
  const name = html(
    "td",
    { class: "name" },
    toggle(`rule-${rule.rank}`, "open", rule.rank, "opener", formula(rule)),
    place === 0 && listed > 0 && toggle(`fold-${rule.finding}`, "unfolded", rule.finding, "tag", similar),
    parent && html("span", { class: "tag parent" }, "narrows ", ruleLink(parent.rank), `, ${percent(parent.confidence)}`),
    place === 0 &&
      rule.guessRate > 0 &&
      html("span", { class: "tag caution" }, `guessing gets ${percent(rule.guessRate)}`),
    rule.sentence && html("p", { class: "note" }, rule.sentence),
  );
  const row = html("tr", { class: place ? "rule variant" : "rule" }, rank, name, numbers);
  if (!chosenNumbers("open").has(rule.rank)) return [row];
  return [
    row,
    html("tr", { class: "opened" }, html("td", { colspan: COLUMNS.length + 1 }, detail(rule))),
  ];
}

function groupRows(group) {
  const shown = chosenNumbers("unfolded").has(group[0].finding) ? group : group.slice(0, 1);
  return shown.flatMap((rule, place) => ruleRows(rule, place, group));
}

/** The choices that open a rule. The filters stay as they are if the rule passes them. */
function choicesShowing(rank) {
  const [rule, before] = [ruleOfRank.get(rank), choices];
  if (!rule) return {};
  const placeWith = (changes) => {
    choices = new URLSearchParams(before);
    choose(changes);
    const all = groups();
    choices = before;
    const place = all.findIndex((group) => group.includes(rule));
    return { changes, page: 1 + Math.floor(place / PAGE), isFirst: all[place]?.[0] === rule };
  };
  const cleared = Object.fromEntries([...find("#rules form").elements].map(({ name }) => [name, ""]));
  const pages = Number(chosen("rules.pages")) || 1;
  // Far down the list, a rule is easier to reach among those of its head.
  const { changes, page, isFirst } =
    [{}, cleared].map(placeWith).find(({ page }) => page > 0 && page <= pages) ??
    placeWith({ ...cleared, head: rule.head });
  return {
    ...changes,
    "rules.pages": Math.max(page, pages) > 1 ? Math.max(page, pages) : "",
    open: [...chosenNumbers("open").add(rank)],
    ...(isFirst ? {} : { unfolded: [...chosenNumbers("unfolded").add(rule.finding)] }),
  };
}

/** A cell of rules.csv. Step 2r walks relation r forwards, and 2r + 1 backwards. */
function ruleCell(rule, column) {
  const [, part, place] = column.match(/^(body|inverse)_(\d+)$/) ?? [];
  if (part) {
    const step = rule.steps[place - 1];
    if (step === undefined) return null;
    return part === "body" ? ids[step >> 1] : Boolean(step & 1);
  }
  if (column === "rule") return spelled(rule, IDS);
  if (column === "rule_name") return spelled(rule, LABELS);
  return column === "head" ? ids[rule.head] : rule[column];
}

function drawHeadings() {
  const [rank, ...numbers] = COLUMNS.map(({ key, title }) => {
    const isSorted = key === sortColumn().key;
    const click = () => go("rules", { order: key, reversed: isSorted && !chosen("reversed") ? "yes" : "" });
    return html(
      "th",
      { "aria-sort": isSorted ? (isRising() ? "ascending" : "descending") : "none" },
      html("button", { type: "button", id: `sort-${key}`, click }, title),
    );
  });
  find("#rule-table thead tr").replaceChildren(rank, html("th", { class: "name" }, "Rule"), ...numbers);
}

function startRules(section) {
  const offer = (name, options) => find(`[name=${name}]`, section).append(...options);
  const lengths = [...new Set(rules.map((rule) => rule.length))].sort((a, b) => a - b);
  const kinds = Object.entries(KINDS).filter(([kind]) => rules.some((rule) => rule.kind === kind));
  offer("head", relationOptions(rules.map((rule) => rule.head)));
  offer("kind", kinds.map(([kind, title]) => option(kind, title)));
  offer("length", lengths.map((length) => option(length, length ? counted(length, "step") : "No path")));
  offer("order", COLUMNS.map(({ key, title }) => option(key, title)));
  lists.push(drawHeadings);
  startList(section, {
    table: data.rules,
    page: PAGE,
    items: groups,
    draw: (all) => all.flatMap(groupRows),
    tally: (all) =>
      (isFolding() ? `${counted(all.length, "finding")} from ` : "") + counted(all.flat().length, "rule"),
    cell: ruleCell,
  });
}
