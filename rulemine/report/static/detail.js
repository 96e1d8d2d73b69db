// What a rule opens to: its drawing, its numbers and its examples.

const entityName = (entity) => html("bdi", {}, data.entities[entity]);

function drawing(rule) {
  const node = (i) => html("var", {}, VARIABLES[i]);
  const steps = rule.body.map((step, i) => [
    html("span", { class: step & 1 ? "edge backwards" : "edge" }, relationName(step >> 1)),
    node(i + 1),
  ]);
  return html(
    "div",
    { class: "drawing", role: "img", "aria-label": spelled(rule, short) },
    html("div", { class: "path" }, node(0), steps),
    html("div", { class: "closing" }),
    html("div", { class: "head" }, relationName(rule.head)),
  );
}

function measures(rule) {
  const about = rule.exact ? "" : "about ";
  const suggested = rule.new_facts ? about + counted(rule.new_facts, "new fact") : "no new fact";
  const against = rule.against
    ? `, ${about}${number(rule.against)} of them against a recorded value`
    : "";
  const values = {
    Score: marked(rule, rule.score.toFixed(2)),
    "PCA confidence": marked(rule, percent(rule.pca_confidence)),
    Coverage: marked(rule, percent(rule.head_coverage)),
    Lift: marked(rule, rounded(rule.lift)),
    Distance: rule.distance === null ? null : rounded(rule.distance),
    "Distance rank": rule.distance_rank && number(rule.distance_rank),
  };
  const given = Object.entries(values).filter(([, value]) => value !== null);
  const guess = `Always guessing the head’s commonest ${rule.pca_side === "subject" ? "object" : "subject"}`;
  return html(
    "div",
    {},
    html(
      "p",
      {},
      `Holds for ${about}${number(rule.support)} of ${counted(rule.body_size, "pair")}; suggests ${suggested}${against}.`,
    ),
    html(
      "dl",
      {},
      given.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
    ),
    rule.guessRate > 0 &&
      html("p", { class: "caution" }, `${guess} is right ${percent(rule.guessRate)} of the time.`),
    spelled(rule, ids) !== spelled(rule, short) &&
      html("p", { class: "note" }, html("code", {}, breakable(spelled(rule, ids)))),
  );
}

function example(path, remark) {
  const between = path.slice(1, -1).map((entity, i) => [i ? ", " : "via ", entityName(entity)]);
  return html(
    "li",
    {},
    html("p", {}, entityName(path[0]), " → ", entityName(path.at(-1))),
    between.length > 0 && html("p", { class: "note" }, between),
    remark && html("p", { class: "note" }, remark),
  );
}

function examples(rule) {
  if (!rule.examples)
    return html("p", { class: "note" }, "The graph is too large to find examples for every rule.");
  const [holds, contradicted, fresh, recorded, isThorough] = rule.examples;
  const instead = (path, [value, count]) => [
    entityName(path.at(rule.pca_side === "subject" ? 0 : -1)),
    " has ",
    html("span", { class: "doubted" }, entityName(value)),
    count > 1 ? ` and ${number(count - 1)} more` : "",
  ];
  // Examples come from every fact, while the counts may be of the training facts alone.
  const confirmed = rule.new_facts > 0 && contradicted.length + fresh.length === 0;
  const none = !isThorough
    ? "None in the part that was searched."
    : confirmed
      ? "None: the held-out facts bear out the rest."
      : "None.";
  const column = (kind, title, note, items) =>
    html(
      "div",
      { class: kind },
      html("h3", {}, title),
      html("p", { class: "note" }, note),
      items.length ? html("ul", {}, items) : html("p", { class: "note" }, none),
    );
  const side = rule.pca_side;
  return html(
    "div",
    { class: "examples" },
    column(
      "holds",
      "Bear it out",
      "The graph has these.",
      holds.map((path) => example(path)),
    ),
    column(
      "contradicted",
      "Contradict it",
      `Unless the ${side} can have one more value.`,
      contradicted.map((path, i) => example(path, instead(path, recorded[i]))),
    ),
    column(
      "new",
      "New facts",
      `The ${side} has no value yet.`,
      fresh.map((path) => example(path)),
    ),
  );
}

const detail = (rule) =>
  html(
    "div",
    { class: "detail" },
    html("div", { class: "about" }, drawing(rule), measures(rule)),
    examples(rule),
  );
