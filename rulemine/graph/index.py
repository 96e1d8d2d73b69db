"""A set of facts made ready for matching rules: its adjacency, and statistics of each step."""

from functools import cached_property
from typing import Self
from weakref import WeakValueDictionary, finalize

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency, build_adjacency
from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.graph.sorting import counting_order
from rulemine.graph.steps import inverse

FUNCTIONAL = 0.9
"""A step is functional if at least this share of its sources have exactly one neighbour by it."""


class GraphIndex:
    """The *sources* of a step are the entities that it leaves.

    It covers the entities and relations up to the last that `facts` name, or as many as are given.
    """

    def __init__(self, facts: Ints, entity_count: int = 0, relation_count: int = 0) -> None:
        entity_count, relation_count = _sizes(facts, entity_count, relation_count)
        self._take(build_adjacency(facts, entity_count), relation_count)

    @classmethod
    def restored(cls, adjacency: Adjacency, all_sources: Ints, relation_count: int) -> Self:
        """From the arrays of an earlier index, without sorting anything."""
        index = cls.__new__(cls)
        index._take(adjacency, relation_count)
        index.all_sources = all_sources
        return index

    def _take(self, adjacency: Adjacency, relation_count: int) -> None:
        self.adjacency, self.entity_count = adjacency, adjacency.entity_count
        self.step_count = 2 * relation_count
        totals = np.zeros((4, self.step_count), np.int64)
        _total_fans(self.adjacency, totals)
        self.source_counts, edges, with_one, largest_fan = totals
        self.relation_sizes = edges[::2].copy()
        self.first_source = np.append(0, np.cumsum(self.source_counts))
        self.is_functional: Flags = with_one >= FUNCTIONAL * self.source_counts.clip(1)
        """For each step, whether nearly all of its sources have exactly one value."""
        commonest = largest_fan[inverse(np.arange(self.step_count))]
        self.majority_shares: Floats = commonest / self.source_counts.clip(1)
        """For each step, the share of its sources that have its commonest value."""

    @cached_property
    def all_sources(self) -> Ints:
        """Step by step. Those that share their busiest neighbour stand together, so that a batch
        of walks visits it once."""
        degrees = self.adjacency.degrees()
        ranks = np.empty(self.entity_count, np.int32)
        ranks[counting_order(degrees, degrees.max() + 1)[0]] = np.arange(self.entity_count)
        keys = np.empty(len(self.adjacency.step), np.int64)
        _key_sources(self.adjacency, ranks, self.first_source.copy(), keys)
        for of_step in np.split(keys, self.first_source[1:-1]):
            of_step.sort()
        return keys.astype(np.int32)

    @cached_property
    def sources(self) -> list[Ints]:
        return np.split(self.all_sources, self.first_source[1:-1])

    def overlap(self, step: int) -> Ints:
        """For every step, how many entities are sources of both it and `step`."""
        return self.step_counts(np.sort(self.sources[step]))  # in the order of memory

    def step_counts(self, entities: Ints) -> Ints:
        """For every step, how many of the entities are its sources."""
        counts = np.zeros(self.step_count, np.int32)
        _count_steps(self.adjacency, np.asarray(entities, np.int32), counts)
        return counts


_in_use = WeakValueDictionary[tuple[int, int, int], GraphIndex]()


def shared_index(facts: Ints, entity_count: int = 0, relation_count: int = 0) -> GraphIndex:
    """The index of this very array, if one is still in use; else a new one."""
    key = id(facts), *_sizes(facts, entity_count, relation_count)
    if (index := _in_use.get(key)) is None:
        index = _in_use[key] = GraphIndex(facts, *key[1:])
        finalize(facts, _in_use.pop, key, None)  # before another array can get its id
    return index


def _sizes(facts: Ints, entity_count: int, relation_count: int) -> tuple[int, int]:
    subjects, relations, objects = (int(column.max()) + 1 for column in facts.T)
    return max(entity_count, subjects, objects), max(relation_count, relations)


@kernel
def _total_fans(adjacency: Adjacency, totals: Ints) -> None:
    """For each step: its fans, its edges, its fans of one edge, and the size of its largest fan."""
    for fan, step in enumerate(adjacency.step):
        size = adjacency.first_edge[fan + 1] - adjacency.first_edge[fan]
        totals[0, step] += 1
        totals[1, step] += size
        totals[2, step] += size == 1
        totals[3, step] = max(totals[3, step], size)


@kernel
def _key_sources(adjacency: Adjacency, ranks: Ints, next_place: Ints, keys: Ints) -> None:
    """A fan's key is the highest rank among its neighbours, and in the low half its source."""
    for entity in range(len(ranks)):
        for fan in range(adjacency.first_fan[entity], adjacency.first_fan[entity + 1]):
            busiest, step = 0, adjacency.step[fan]
            for edge in range(adjacency.first_edge[fan], adjacency.first_edge[fan + 1]):
                busiest = max(busiest, ranks[adjacency.neighbour[edge]])
            keys[next_place[step]] = busiest << 32 | entity
            next_place[step] += 1


@kernel
def _count_steps(adjacency: Adjacency, entities: Ints, counts: Ints) -> None:
    for entity in entities:
        for step in adjacency.step[adjacency.first_fan[entity] : adjacency.first_fan[entity + 1]]:
            counts[np.uint32(step)] += 1
