"""The pairs that a path joins, as rows for the search over itemsets."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Ints, row_keys, spans
from rulemine.graph.steps import NO_STEP, inverse, is_backwards, relation_of
from rulemine.matching.groundings import Work, first_groundings
from rulemine.matching.matcher import Matcher
from rulemine.rules.rule import path_rule

WORK_PER_GROUNDING = 30


class Pairs(NamedTuple):
    ends: Ints
    """(pairs, 2)."""
    bindings: Ints
    """(groundings, variables of the path)."""
    owners: Ints
    """Each grounding's pair."""
    is_complete: bool
    """Or else they are the pairs of a random sample of subjects."""
    work: int


def pairs_of(matcher: Matcher, body: Ints, most: int, seed: int) -> Pairs:
    """From at most so many groundings."""
    steps = body[body != NO_STEP].tolist()
    plan = matcher.plan(path_rule(0, [(relation_of(step), is_backwards(step)) for step in steps]))
    subjects = np.sort(matcher.index.sources[steps[0]])
    if len(subjects) > most:
        subjects = subjects[np.random.default_rng(seed).choice(len(subjects), most + 1, False)]
    elif len(steps) > 1 or matcher.index.relation_sizes[relation_of(steps[0])] > most:
        subjects = np.random.default_rng(seed).permutation(subjects)
    work = Work(WORK_PER_GROUNDING * most)
    found = first_groundings(matcher.adjacency, plan, [0], subjects[:, None], most + 1, work=work)
    is_cut = work.is_exhausted or len(found.seeds) > most
    bindings = found.bindings[found.seeds < found.seeds[-1:].sum()] if is_cut else found.bindings
    _, first, owners = np.unique(row_keys(bindings[:, [0, -1]])[0], True, True)
    is_complete = not is_cut and len(subjects) == matcher.index.source_counts[steps[0]]
    return Pairs(bindings[first][:, [0, -1]], bindings, owners, is_complete, work.spent)


class PairIndex(NamedTuple):
    """The facts by the two entities that they join."""

    keys: Ints
    """One number for each (subject, object, step), sorted."""
    entity_count: int
    step_count: int

    @classmethod
    def of(cls, adjacency: Adjacency, step_count: int) -> "PairIndex":
        sizes, count = adjacency.fan_sizes(), adjacency.entity_count
        ahead = ~is_backwards(adjacency.step)
        keys = adjacency.neighbour[ahead.repeat(sizes)] * np.int64(step_count)
        fans = adjacency.fan_sources()[ahead] * np.int64(count * step_count)
        fans += adjacency.step[ahead]
        keys += fans.repeat(sizes[ahead])
        keys.sort()
        return cls(keys, count, step_count)

    def links(self, ends: Ints) -> Any:
        """(pairs, steps), compressed by column: which steps lead from one end to the other."""
        parts = []
        for turned, (start, end) in enumerate([ends.T, ends.T[::-1]]):
            lows = (start.astype(np.int64) * self.entity_count + end) * self.step_count
            order = np.argsort(lows)  # a binary search is several times faster in order
            firsts = np.searchsorted(self.keys, lows[order])
            highs = lows[order] + self.step_count
            linked = np.flatnonzero(self.keys.take(firsts, mode="clip") < highs)
            rows, facts = spans(firsts[linked], np.searchsorted(self.keys, highs[linked]))
            steps = self.keys[facts] % self.step_count
            parts.append((order[linked[rows]], inverse(steps) if turned else steps))
        cells = np.concatenate(parts, axis=1, dtype=np.int32)
        entries = np.ones(cells.shape[1], np.int32), (*cells,)
        return sparse.csc_array(entries, (len(ends), self.step_count))
