"""Which values a relation may take: its own, and those of the relations that share its domain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Ints, as_set, row_keys, run_starts, spans
from rulemine.graph.graph import Graph

SAMPLED_CELLS = 200
"""Of each relation, to see whether it copies another."""
MIN_SHARED = 2


@dataclass(frozen=True, eq=False)
class Domains:
    graph: Graph
    facts: Ints
    """A sorted set."""

    def of(self, relation: int) -> Flags:
        """For each entity, whether it is a value that the relation may take.

        Two relations share a domain if one copies the other, or if most of one's texts are the
        other's. That they have numbers in common says nothing: any price may equal a quantity.
        """
        relations, values = self._pairs.T
        found = np.zeros(len(self.graph.entities), bool)
        found[values[relations == relation]] = True
        sizes = np.bincount(relations, minlength=len(self.graph.relations))
        shared = np.bincount(relations, found[values] & self._is_text[values], len(sizes))
        is_alike = (shared >= MIN_SHARED) & (2 * shared > np.minimum(sizes, sizes[relation]))
        is_alike[self._copies[self._copies[:, 0] == relation, 1]] = True
        found[values[is_alike[relations]]] = True
        return found

    @cached_property
    def _pairs(self) -> Ints:
        """The distinct (relation, value)."""
        pairs = as_set(self.facts[:, 1:])
        return pairs[self.graph.literals[pairs[:, 1]]]

    @cached_property
    def _is_text(self) -> Flags:
        return np.asarray(np.isnan(self.graph.values).all(axis=1))

    @cached_property
    def _copies(self) -> Ints:
        """Both orders of each two relations of which one copies the other, within a record or
        along a link: the copy makes at most half the errors of guessing the commonest value."""
        places = np.flatnonzero(self.graph.literals[self.facts[:, 2]])
        cells = self.facts[places[:: len(places) // 2**20 + 1]]
        sample = pd.DataFrame(cells).sample(frac=1, random_state=0).groupby(1).head(SAMPLED_CELLS)
        subjects, relations, values = sample.to_numpy().T
        commonest = sample.groupby([1, 2]).size().groupby(level=0).max() / sample[1].value_counts()

        rows, links = _facts_of(subjects, self.facts)
        is_first = np.zeros(len(rows), bool)
        is_first[run_starts(*row_keys(np.column_stack([rows, links[:, 1]])))] = True
        rows = np.append(np.arange(len(sample)), rows[is_first])
        itself = np.column_stack([np.full(len(sample), -1), subjects])
        links = np.concatenate([itself, links[is_first, 1:]])
        routes, others = _facts_of(links[:, 1], self.facts)
        routes, others = (part[self.graph.literals[others[:, 2]]] for part in (routes, others))

        rows = rows[routes]
        keys = [relations[rows], others[:, 1], links[routes, 0]]
        found = pd.Series(values[rows] == others[:, 2]).groupby(keys).agg(["mean", "sum"])
        pairs = found.index.to_frame().to_numpy(int)[:, :2]
        needed = (1 + commonest.reindex(pairs[:, 0]).to_numpy()) / 2
        pairs = pairs[(found["mean"] > needed) & (found["sum"] >= MIN_SHARED)]
        return np.concatenate([pairs, pairs[:, ::-1]])


def _facts_of(subjects: Ints, facts: Ints) -> tuple[Ints, Ints]:
    """Every fact of every subject, with its index into `subjects`."""
    rows, found = spans(*np.searchsorted(facts[:, 0], np.array([subjects, subjects + 1], np.int32)))
    return rows, facts[found]
