"""Negative sampling by corruption: a fact with its subject, object or relation replaced."""

from functools import cached_property

import numpy as np

from rulemine.compiled import kernel
from rulemine.evaluation.cardinality import fan_outs
from rulemine.graph.arrays import Facts, Floats, Ints, both_ways, row_keys


def subject_shares(facts: Facts, negatives: str) -> Floats:
    """For each relation, how often the corrupted side is the subject.

    Bernoulli sampling (Wang et al. 2014) takes tph / (tph + hpt), from the mean number of tails per
    head and of heads per tail.

    >>> subject_shares(np.array([[0, 0, 1], [0, 0, 2], [0, 0, 3]]), "bernoulli")
    array([0.75])
    """
    if negatives == "uniform":
        return np.full(facts[:, 1].max() + 1, 0.5)
    fans = fan_outs(facts).clip(min=1)
    return fans[:, 0] / fans.sum(axis=1)


def radix_argsort(numbers: Ints) -> Ints:
    """A stable argsort of relations or steps. Within 16 bits, numpy sorts by radix."""
    return np.argsort(numbers.astype(np.min_scalar_type(numbers.max())), kind="stable")


class FilteredSampler:
    """For rows that are a query's two parts and an answer, draws answers that no row gives."""

    def __init__(self, rows: Ints, answer_count: int) -> None:
        (queries,) = row_keys(rows[:, :2])
        order = np.lexsort((rows[:, 2], queries))
        self.answers, self.answer_count = rows[order, 2], answer_count
        bounds = (np.searchsorted(queries[order], queries, side) for side in ("left", "right"))
        self.rows = np.column_stack([rows, *bounds]).astype(np.int32)
        """Each row with a start and a stop: answers[start:stop] are all its right ones."""

    def draw(self, chosen: Ints, rng: np.random.Generator) -> Ints:
        """The chosen rows with a negative beside each, but for those that have none."""
        rows, wrong = self.rows.take(chosen, axis=0), np.empty(len(chosen), np.int32)
        _draw_absent(self.answers, rows[:, 3:], self.answer_count, rng.random(len(rows)), wrong)
        rows[:, 3] = wrong
        return rows.compress(wrong < self.answer_count, axis=0)[:, :4]


class Corrupter:
    """Replaces a part of a fact so that the result is not among the facts."""

    def __init__(self, facts: Facts, entity_count: int, negatives: str) -> None:
        self.facts, self.negatives = facts, negatives
        self.subject_shares = subject_shares(facts, negatives)[facts[:, 1]]
        self.entities = FilteredSampler(both_ways(facts), entity_count)

    @cached_property
    def relations(self) -> FilteredSampler:
        return FilteredSampler(self.facts[:, [0, 2, 1]], int(self.facts[:, 1].max()) + 1)

    def corrupt_ends(self, rows: Ints, count: int, rng: np.random.Generator) -> Ints:
        """`count` rows (entity, step, answer, negative) for each of these facts, by step."""
        if self.negatives == "uniform":  # the sides take turns, so two are one of each
            backwards = (rng.integers(2, size=len(rows)) + np.arange(count)[:, None]) % 2
        else:
            backwards = rng.random((count, len(rows))) < self.subject_shares[rows]
        order = radix_argsort((2 * self.facts[rows, 1] + backwards).ravel())
        return self.entities.draw((rows + backwards * len(self.facts)).ravel()[order], rng)

    def corrupt_relations(self, rows: Ints, rng: np.random.Generator) -> Ints:
        """A row (subject, step, object, wrong step) for each of these facts, by step."""
        drawn = self.relations.draw(rows[radix_argsort(self.facts[rows, 1])], rng)
        return drawn[:, [0, 2, 1, 3]] * np.array([1, 2, 1, 2])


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
