"""A set of facts made ready for matching rules: its adjacency, and statistics of each step."""

from functools import cached_property

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency, build_adjacency
from rulemine.graph.arrays import Flags, Floats, Ints

FUNCTIONAL = 0.9
"""A step is functional if at least this share of its sources have exactly one neighbour by it."""


class GraphIndex:
    """The *sources* of a step are the entities that it leaves.

    It covers the entities and relations up to the last that `facts` name, or as many as are given.
    """

    def __init__(self, facts: Ints, entity_count: int = 0, relation_count: int = 0) -> None:
        self.entity_count = max(entity_count, int(facts[:, ::2].max()) + 1)
        self.adjacency = adjacency = build_adjacency(facts, self.entity_count)
        self.relation_sizes = np.bincount(facts[:, 1], minlength=relation_count)
        self.step_count = 2 * len(self.relation_sizes)
        self.source_counts = np.bincount(adjacency.step, minlength=self.step_count)

        # Sources that share their busiest neighbour stand together, so a batch visits it once.
        by_degree = np.argsort(np.argsort(adjacency.degrees(), kind="stable")).astype(np.int32)
        busiest = np.maximum.reduceat(by_degree[adjacency.neighbour], adjacency.first_edge[:-1])
        fans = np.argsort(adjacency.step.astype(np.int64) << 32 | busiest, kind="stable")
        self.first_source = np.append(0, np.cumsum(self.source_counts))
        self.all_sources = adjacency.fan_sources()[fans]
        self.sources = np.split(self.all_sources, self.first_source[1:-1])

    @cached_property
    def is_functional(self) -> Flags:
        """For each step, whether nearly all of its sources have exactly one value."""
        adjacency = self.adjacency
        with_one = np.bincount(adjacency.step, adjacency.fan_sizes() == 1, self.step_count)
        return with_one >= FUNCTIONAL * self.source_counts.clip(1)

    @cached_property
    def majority_shares(self) -> Floats:
        """For each step, the share of its sources that have its commonest value."""
        largest_fan = np.zeros(self.step_count, np.int32)
        np.maximum.at(largest_fan, self.adjacency.step, self.adjacency.fan_sizes())
        return largest_fan.reshape(-1, 2)[:, ::-1].ravel() / self.source_counts.clip(1)

    def overlap(self, step: int) -> Ints:
        """For every step, how many entities are sources of both it and `step`."""
        return self.step_counts(self.sources[step])

    def step_counts(self, entities: Ints) -> Ints:
        """For every step, how many of the entities are its sources."""
        counts = np.zeros(self.step_count, np.int32)
        _count_steps(self.adjacency, np.asarray(entities, np.int32), counts)
        return counts


@kernel
def _count_steps(adjacency: Adjacency, entities: Ints, counts: Ints) -> None:
    for entity in entities:
        for step in adjacency.step[adjacency.first_fan[entity] : adjacency.first_fan[entity + 1]]:
            counts[np.uint32(step)] += 1
