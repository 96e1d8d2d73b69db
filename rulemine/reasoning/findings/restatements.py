"""Value rules that say the same of the same entities in other words, found on a sample."""

import numpy as np

from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.matching.groundings import Work
from rulemine.matching.matcher import Matcher
from rulemine.matching.predictions import predict
from rulemine.reasoning.findings.columns import Columns
from rulemine.reasoning.findings.rates import Rates
from rulemine.rules.rule import Atom
from rulemine.rules.ruleset import RuleSet

MAX_FOLDED, MAX_LEADING, SAMPLE_SIZE = 150, 600, 4000
MIN_CORRELATION, MIN_ENTITIES = 0.9, 3
WORK_PER_RULE = 200_000


def restatements(
    matcher: Matcher,
    rules: RuleSet,
    rates: Rates,
    columns: Columns,
    cuts: Ints,
    folded: Ints,
    leading: Ints,
) -> tuple[Ints, Ints]:
    """Rows of `leading`, each with a folded or better rule that it restates. Both come best first.

    Two rules say the same if their bodies pick nearly the same entities and so do their heads; or
    the body of each picks what the other's head does; or both pick just the other entities, as
    do two that share a key in `cuts`. A rule that is much surer than another says more.
    """
    folded = folded[:MAX_FOLDED]
    rows = np.concatenate([folded, leading[:MAX_LEADING]])
    under, tables = np.arange(len(rows)), columns.table[rates.steps[rows]]
    for table in np.unique(tables[len(folded) :]):
        places = np.flatnonzero(tables == table)
        own = rows[places]
        is_alike = _alike(matcher, rules[own], rates.steps[own]) | (cuts[own, None] == cuts[own])
        is_alike &= ~rates.improves(own[:, None], own)
        for place in np.flatnonzero(places >= len(folded)):
            earlier = places[:place][is_alike[place, :place]]
            earlier = earlier[under[earlier] == earlier]
            under[places[place]] = earlier[0] if len(earlier) else places[place]
    moved = under != np.arange(len(rows))
    return rows[moved], rows[under[moved]]


def sampled(entities: Ints, size: int) -> Ints:
    """At most that many, the same each time."""
    if len(entities) <= size:
        return entities
    return entities[np.sort(np.random.default_rng(0).choice(len(entities), size, replace=False))]


def _alike(matcher: Matcher, rules: RuleSet, steps: Ints) -> Flags:
    sources = [sampled(matcher.index.sources[step], SAMPLE_SIZE) for step in np.unique(steps)]
    entities = sampled(np.unique(np.concatenate(sources)), SAMPLE_SIZE)
    bodies, heads = np.zeros((2, len(rules), len(entities)), np.float32)
    constants = rules.head_constants.max(axis=1)
    for place, rule in enumerate(rules):
        picking = rule._replace(head=Atom("a", rule.head.relation, "a"))
        found = predict(matcher, picking, entities[:, None], work=Work(WORK_PER_RULE))
        bodies[place, found.seeds] = 1
        heads[place] = matcher.adjacency.has_edges(entities, steps[place], constants[place])
    bodies, heads = _standardised(bodies), _standardised(heads)
    crossed = bodies @ heads.T
    return _agree(bodies @ bodies.T, heads @ heads.T) | _agree(crossed, crossed.T)


def _agree(one: Floats, other: Floats) -> Flags:
    return np.asarray((np.minimum(abs(one), abs(other)) >= MIN_CORRELATION) & (one * other > 0))


def _standardised(picks: Floats) -> Floats:
    """So that the product of two rows is their correlation; 0 for a row that picks too few."""
    centred = picks - picks.sum(axis=1, keepdims=True) / max(picks.shape[1], 1)
    centred[picks.sum(axis=1) < MIN_ENTITIES] = 0
    return np.asarray(centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9))
