// What a rule opens to: its drawing, its numbers and its examples.

/** A p-value, which allows for the number of rules tried, in words. */
function chance(p) {
  if (p > 0.05) return "Chance could explain it, given how many rules were tried.";
  const often = p < 1e-6 ? "less than once in a million" : `at most once in ${number(Number((1 / p).toPrecision(2)))}`;
  return `Chance would give a rule this strong ${often} such searches.`;
}

function relatives(rule) {
  const line = (title, other) =>
    html("p", { class: "note" }, title, ruleLink(other.rank), ` (${percent(other.confidence)}): `, formula(other));
  const [parent, narrower] = [ruleOfRank.get(rule.parent), rules.filter((r) => r.parent === rule.rank)];
  return [parent && line("Narrows ", parent), narrower.slice(0, 3).map((r) => line("Narrowed by ", r))];
}

function measures(rule) {
  const about = rule.exact ? "" : "about ";
  const noun = rule.length ? data.nouns.pair : data.nouns.entity;
  const gaps = rule.new_facts - rule.against;
  const suggested = gaps > 0 ? about + counted(gaps, "new fact") : "no new fact";
  const against = rule.against ? `, and goes against ${about}${counted(rule.against, "recorded value")}` : "";
  const rest = isDependency(rule) ? ` that share the left side with another` : `; suggests ${suggested}${against}`;
  const values = {
    Score: marked(rule, rule.score.toFixed(2)),
    "PCA confidence": marked(rule, percent(rule.pca_confidence)),
    Coverage: marked(rule, percent(rule.head_coverage)),
    Lift: rule.lift === null ? null : marked(rule, rounded(rule.lift)),
    Distance: rule.distance === null ? null : rounded(rule.distance),
    "Distance rank": rule.distance_rank && number(rule.distance_rank),
  };
  const given = Object.entries(values).filter(([, value]) => value !== null);
  return html(
    "div",
    {},
    html("p", {}, `Holds for ${about}${number(rule.support)} of ${counted(rule.body_size, noun)}${rest}.`),
    rule.p_value !== null && html("p", { class: "chance", title: `p = ${rule.p_value}` }, chance(rule.p_value)),
    html(
      "dl",
      {},
      given.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
    ),
    rule.guessRate > 0 &&
      html("p", { class: "caution" }, `Guessing is right ${percent(rule.guessRate)} of the time.`),
    relatives(rule),
    spelled(rule, IDS) !== spelled(rule, SHOWN) &&
      html("p", { class: "note" }, html("code", {}, breakable(spelled(rule, IDS)))),
    html("p", { class: "note" }, "Link to ", ruleLink(rule.rank)),
  );
}

function fact([subject, relation, object]) {
  const name = (term) => (term === ANY ? html("em", {}, "something") : entityName(term));
  return html("span", { class: "fact" }, relationName(relation), "(", name(subject), ", ", name(object), ")");
}

/** The head and the body's atoms with a binding's entities in place of the variables. */
function groundAtoms(rule, binding) {
  const [head, body] = [headOf(rule), bodyOf(rule).filter(isAtom)];
  if (isDependency(rule)) {
    const [record, ...values] = binding;
    return [[record, head[1], values.at(-1)], ...body.map(([, relation], i) => [record, relation, values[i]])];
  }
  const bound = (term) => binding[rule.variables.indexOf(term)] ?? term;
  return [head, ...body].map(([subject, relation, object]) => [bound(subject), relation, bound(object)]);
}

/** With `recorded`, the fact that the graph has in the head's place, and how many it has. */
function example(rule, binding, recorded) {
  const [head, ...body] = groundAtoms(rule, binding);
  const [value, count] = recorded ?? [];
  return html(
    "li",
    {},
    html("p", { class: "predicted" }, fact(head)),
    html("p", { class: "note" }, body.map((atom, i) => [i ? " and " : "From ", fact(atom)])),
    recorded &&
      html(
        "p",
        { class: rule.isFunctional ? "note recorded doubted" : "note recorded" },
        rule.isFunctional ? "But recorded: " : "Beside ",
        fact(head.with(rule.pca_side === "subject" ? 2 : 0, value)),
        count > 1 && ` and ${number(count - 1)} more`,
      ),
  );
}

function examples(rule) {
  if (!rule.examples)
    return html("p", { class: "note" }, "The graph is too large to find examples for every rule.");
  const [holds, contradicted, fresh, recorded, isThorough] = rule.examples;
  const plain = (bindings) => bindings.map((binding) => example(rule, binding));
  const others = contradicted.map((binding, i) => example(rule, binding, recorded[i]));
  // Examples come from every fact, while the counts may be of the training facts alone.
  const confirmed = rule.new_facts > 0 && contradicted.length + fresh.length === 0 && !isDependency(rule);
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
  const suggestions = (note, items) => column("new", "New facts", note, items);
  return html(
    "div",
    { class: "examples" },
    column("holds", "Bear it out", "These are recorded.", plain(holds)),
    rule.isFunctional
      ? [
          column("contradicted", "Contradict it", "Another value is recorded.", others),
          suggestions("No value is recorded yet.", plain(fresh)),
        ]
      : suggestions("Several values are normal here, so another is no contradiction.", [...plain(fresh), ...others]),
  );
}

const detail = (rule) =>
  html(
    "div",
    { class: "detail" },
    html("div", { class: "about" }, drawing(rule), measures(rule)),
    examples(rule),
  );
