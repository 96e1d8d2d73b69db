"""Wrong answers to train against."""

import numpy as np

from rulemine.compiled import kernel
from rulemine.evaluation.cardinality import fan_outs
from rulemine.graph.arrays import Facts, Floats, Ints, both_ways, row_keys


def subject_shares(facts: Facts, negatives: str) -> Floats:
    """For each relation, how often the corrupted side is the subject: ½, or tph / (tph + hpt)."""
    if negatives == "uniform":
        return np.full(facts[:, 1].max() + 1, 0.5)
    fans = fan_outs(facts).clip(min=1)
    return fans[:, 0] / fans.sum(axis=1)


def small_order(numbers: Ints) -> Ints:
    """A stable argsort of relations or steps. Within 16 bits, numpy sorts by radix."""
    return np.argsort(numbers.astype(np.min_scalar_type(numbers.max())), kind="stable")


class Corrupter:
    """Replaces one end of a fact so that the result is not among the facts."""

    def __init__(self, facts: Facts, entity_count: int, negatives: str) -> None:
        self.fact_count, self.entity_count, self.negatives = len(facts), entity_count, negatives
        self.subject_shares = subject_shares(facts, negatives)[facts[:, 1]]
        edges = both_ways(facts)
        (queries,) = row_keys(edges[:, :2])
        order = np.lexsort((edges[:, 2], queries))
        self.answers = edges[order, 2]
        bounds = (np.searchsorted(queries[order], queries, side) for side in ("left", "right"))
        self.edges = np.column_stack([edges, *bounds]).astype(np.int32)
        """Rows (entity, step, answer, start, stop): answers[start:stop] are all the right ones."""

    def corrupt(self, rows: Ints, count: int, rng: np.random.Generator) -> Ints:
        """`count` rows (entity, step, answer, wrong answer) for each of these facts, by step.

        A query that every entity answers gives no row.
        """
        if self.negatives == "uniform":  # the sides take turns, so two are one of each
            backwards = (rng.integers(2, size=len(rows)) + np.arange(count)[:, None]) % 2
        else:
            backwards = rng.random((count, len(rows))) < self.subject_shares[rows]
        edges = self.edges.take((rows + backwards * self.fact_count).ravel(), axis=0)
        edges = edges.take(small_order(edges[:, 1]), axis=0)
        draws = rng.random(len(edges))
        absent = np.empty(len(edges), np.int32)
        _draw_absent(self.answers, edges[:, 3:], self.entity_count, draws, absent)
        edges[:, 3] = absent
        return edges.compress(edges[:, 3] < self.entity_count, axis=0)[:, :4]


@kernel
def _draw_absent(present: Ints, bounds: Ints, count: int, draws: Floats, absent: Ints) -> None:
    """For each sorted range of `present`, a uniform number below `count` that it lacks, or `count`.

    Nothing is drawn twice. The k-th absent number is k plus the number of present ones before it,
    and present[j] is before it when present[j] − j, the absent ones before that, is at most k.
    """
    for i in range(len(draws)):
        start = low = bounds[i, 0]
        high = bounds[i, 1]
        k = int(draws[i] * (count - (high - low)))
        while low < high:
            middle = low + (high - low) // 2
            if present[middle] - (middle - start) <= k:
                low = middle + 1
            else:
                high = middle
        absent[i] = k + low - start
