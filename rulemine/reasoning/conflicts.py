"""Recorded values that the rules contradict, where a subject nearly always has just one."""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, row_keys, run_starts
from rulemine.graph.graph import Graph
from rulemine.graph.steps import backwards, forwards
from rulemine.graph.typed.records import with_cells
from rulemine.graph.typed.types import Signatures
from rulemine.matching.groundings import Groundings, Work, first_groundings
from rulemine.matching.matcher import Matcher
from rulemine.matching.plan import Plan
from rulemine.rules.measures import best_per_head, score
from rulemine.rules.ruleset import RuleSet

RECORD = ["subject", "relation"]
RULES_PER_HEAD = 12
GROUNDINGS_PER_SUBJECT, MIN_GROUNDING_LIMIT, WORK_PER_GROUNDING = 10, 20_000, 20
"""A rule above both limits is skipped: it says too little about any one subject."""
TO_CONTRADICT, TO_CONFIRM = 0.75, 0.25
"""How often a rule must give the recorded value, for its votes against one and for one to count."""
MIN_SCORE = 0.4
"""These three were tuned on errors planted in the sample."""


def find_conflicts(graph: Graph, matcher: Matcher, rules: RuleSet) -> pd.DataFrame:
    """Strongest first."""
    rules, is_number = rules[rules.is_path], graph.literals.copy()
    if is_number.any():
        is_number &= ~np.isnan(graph.values).all(axis=1)
    votes = _votes(matcher, rules, graph.literals, is_number)
    votes = votes[Signatures(graph, graph.facts).allows(votes[[*RECORD, "value"]].to_numpy())]
    # Where a grounding begins with a fact that is itself in more doubt, that fact is the conflict.
    scores = _scored(matcher, votes).set_index(RECORD)["score"]
    own = scores.reindex(pd.MultiIndex.from_frame(votes[RECORD])).to_numpy()
    premise = scores.reindex(pd.MultiIndex.from_frame(votes[["subject", "premise"]])).to_numpy()
    found = _scored(matcher, votes[~(premise > own)])

    used = rules[found["row"].to_numpy()]
    conflicts = graph.name(found[[*RECORD, "recorded"]].to_numpy())
    conflicts = conflicts.rename(columns={"object": "recorded"}).assign(
        expected=pd.Series(graph.entities.ids[found["value"].to_numpy()], dtype="str"),
        rule=used.texts(graph),
        score=found["score"].to_numpy(),
    )
    entities = dict.fromkeys(["subject", "recorded", "expected"], "entity")
    conflicts = graph.with_labels(conflicts, **entities, relation="relation")
    if graph.relations.has_labels:
        conflicts["rule_name"] = used.texts(graph, labels=True)
    return with_cells(graph, conflicts)


def _votes(matcher: Matcher, rules: RuleSet, is_value: Flags, is_number: Flags) -> pd.DataFrame:
    """A row for each value that each rule gives each subject, the strongest belief first."""
    rows = best_per_head(
        rules.heads, rules.column("support") * rules.column("score"), RULES_PER_HEAD
    )
    rows = rows[matcher.index.is_functional[forwards(rules.heads[rows])]]

    def vote(_: None, row: int, halt: Flags) -> Floats:
        head, first = (rule := rules.rule(row)).head, rule.atoms[0]
        beliefs = _beliefs(
            matcher, matcher.plan(rule), forwards(head.relation), is_value, is_number
        )
        labels = head.relation, first.relation if first.subject == head.subject else -1, row
        return np.column_stack([beliefs, np.full((len(beliefs), 3), labels)])

    parts = [np.empty((0, 7)), *matcher.workers.map(vote, None, rows.tolist())]
    columns = ["subject", "value", "recorded", "belief", "relation", "premise", "row"]
    votes = pd.DataFrame(np.concatenate(parts), columns=columns)
    votes = votes.astype({column: int for column in columns if column != "belief"})
    differs = votes["value"] != votes["recorded"]
    is_disputed = differs.groupby([votes[column] for column in RECORD]).transform("any")
    return votes[is_disputed].sort_values("belief", ascending=False, kind="stable")


def _scored(matcher: Matcher, votes: pd.DataFrame) -> pd.DataFrame:
    """The score is the belief in the expected value less that in the recorded one."""
    # Noisy-or. Rules often say the same thing in other words, so each further one counts for half.
    value = [*RECORD, "value"]
    log_miss = np.log1p(-votes["belief"]) / 2.0 ** votes.groupby(value).cumcount()
    sums = (
        votes.assign(log_miss=log_miss)
        .groupby(value, as_index=False)
        .agg(recorded=("recorded", "first"), row=("row", "first"), log_miss=("log_miss", "sum"))
    )
    agrees, belief = sums["value"] == sums["recorded"], 1 - np.exp(sums["log_miss"].to_numpy())
    backing = (agrees * belief).groupby([sums[column] for column in RECORD]).transform("sum")
    # Errors are assumed to follow the relation's own distribution of values. A recorded value with
    # far more backing than its frequency is likelier to be a real exception.
    recorded, relations = sums["recorded"].to_numpy(), sums["relation"].to_numpy()
    uses = matcher.adjacency.neighbour_counts(recorded, backwards(relations))
    frequency = uses / matcher.index.relation_sizes[relations]
    found = sums.assign(score=(belief - backing) / np.maximum(1, backing / frequency))
    found = found.sort_values("score", ascending=False, kind="stable")
    return found[found["score"] >= MIN_SCORE].drop_duplicates(RECORD)


def _beliefs(matcher: Matcher, plan: Plan, head: int, is_value: Flags, is_number: Flags) -> Floats:
    """Rows (subject, value, recorded, belief): a value's share of groundings, times their trust.

    A grounding is trusted as far as its weakest fact is, and a fact as far as the other groundings
    with it give recorded values. So one wrong fact is blamed for all that follows from it.

    Numbers and dates are often equal by chance. So a path through one contradicts no link, and one
    is contradicted only by a rule that makes at most half the errors of guessing the commonest.
    """
    adjacency = matcher.adjacency
    if (found := _groundings(matcher, plan, head)) is None:
        return np.empty((0, 4))
    subjects, values = found.bindings[:, plan.subject], found.bindings[:, plan.object]
    recorded = adjacency.neighbour[adjacency.edge_ranges(subjects, head)[0]]
    sizes = np.diff(run_starts(subjects), append=len(subjects))
    agrees, weight = values == recorded, 1 / sizes.repeat(sizes)
    if (reliability := float(score(weight[agrees].sum(), len(sizes)))) < TO_CONFIRM:
        return np.empty((0, 4))
    trust = np.full(len(subjects), reliability)
    for link in plan.links[1:]:
        fact = pd.factorize(row_keys(found.bindings[:, link[::2]])[0])[0]
        others, agreeing = np.bincount(fact)[fact] - 1, np.bincount(fact, agrees)[fact] - agrees
        trust = np.minimum(trust, (agreeing + reliability) / (others + 1))
    _, first, claim = np.unique(row_keys(np.column_stack([subjects, values]))[0], True, True)
    ends = subjects[first], values[first], recorded[first]
    beliefs = np.column_stack([*ends, np.bincount(claim, weight * trust)])
    right, commonest = weight[agrees].sum(), np.bincount(recorded, weight).max()
    by_chance = np.where(
        is_value[recorded],
        is_number[recorded] & (2 * right <= len(sizes) + commonest),
        is_number[found.bindings].any(axis=1),
    )
    may_contradict = ~by_chance & (right >= TO_CONTRADICT * (len(sizes) + 1))
    return beliefs[(agrees | may_contradict)[first]]


def _groundings(matcher: Matcher, plan: Plan, head: int) -> Groundings | None:
    """From the subjects that have one value; None if there are too many."""
    subjects = matcher.index.sources[head]
    limit = max(GROUNDINGS_PER_SUBJECT * len(subjects), MIN_GROUNDING_LIMIT)
    seeds = subjects[matcher.adjacency.neighbour_counts(subjects, head) == 1, None]
    work = Work(WORK_PER_GROUNDING * limit)
    found = first_groundings(matcher.adjacency, plan, [plan.subject], seeds, limit + 1, work=work)
    return None if work.is_exhausted or len(found.seeds) > limit else found
