"""Which blanks mean "doesn't apply", as a state does in a country that has none.

Records that share a value of some other column are a *group*. A blank doesn't apply if no record
of its group has a value, and that is more than the relation's ordinary gaps explain. The model is
a zero-inflated binomial: some groups never have a value, and the others lack it at one rate.
"""

import math
from functools import cache

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import forwards, is_backwards

SIGNIFICANCE = 1e-4
"""Small, since every other column is tried. Not tuned."""


class Blanks:
    def __init__(self, index: GraphIndex) -> None:
        self.index = index
        self._groups, self._inapplicable = cache(self._find_groups), cache(self._find_inapplicable)

    def do_not_apply(self, facts: Ints) -> Flags:
        """Which facts would fill such a blank, in a relation that has one value."""
        found = np.zeros(len(facts), bool)
        for relation in np.unique(facts[:, 1]).tolist():
            if self.index.is_functional[forwards(relation)]:
                own = facts[:, 1] == relation
                found[own] = self._inapplicable(relation)[facts[own, 0]]
        return found

    def _find_inapplicable(self, relation: int) -> Flags:
        """For each entity. A small group counts only in the column that explains most blanks."""
        index, head = self.index, forwards(relation)
        has_value, found = np.zeros((2, index.entity_count), bool)
        has_value[index.sources[head]] = True
        overlap, most, probable = index.overlap(head), 0.0, np.empty(0, int)
        columns = index.is_functional & (overlap > 0) & (overlap < index.source_counts)
        for step in np.flatnonzero(columns & ~is_backwards(np.arange(len(columns)))).tolist():
            records, groups, sizes = self._groups(step)
            filled = np.bincount(groups[has_value[records]], minlength=len(sizes))
            is_certain, is_probable, explained = _empty_groups(sizes, filled)
            if is_certain.any():
                found[records[is_certain[groups]]] = True
            if explained > most:
                most, probable = explained, records[is_probable[groups]]
        found[probable] = True
        return found

    def _find_groups(self, step: int) -> tuple[Ints, Ints, Ints]:
        """The records that have the column, the group of each, and the size of each group."""
        sources = np.sort(self.index.sources[step])
        rows, values = self.index.adjacency.expand(sources, step)
        groups = pd.factorize(values)[0].astype(np.int32)
        return sources[rows], groups, np.bincount(groups)


def _empty_groups(sizes: Ints, filled: Ints) -> tuple[Flags, Flags, float]:
    """The groups that certainly, and that probably, never have a value; and the blanks that the
    column explains beyond chance."""
    is_empty, is_shared = filled == 0, sizes > 1
    # Among the records whose group has a value besides theirs, the rate is that of ordinary gaps.
    gaps, values = (sizes - filled)[~is_empty].sum(), filled[filled > 1].sum()
    chance = ((gaps + 1) / (gaps + values + 2)) ** sizes
    is_certain = is_empty & is_shared & (chance * len(sizes) < SIGNIFICANCE)

    observed, expected = int(is_empty[is_shared].sum()), max(chance[is_shared].sum(), 1e-100)
    if observed <= expected or (  # the Chernoff bound on a Poisson tail
        observed - expected - observed * math.log(observed / expected) > math.log(SIGNIFICANCE)
    ):
        return is_certain, is_certain, 0.0
    never = (observed - expected) / (is_shared.sum() - expected)
    explained = (sizes * (is_empty - chance))[is_shared].sum()
    return is_certain, is_empty & (never > (1 - never) * chance), float(explained)
