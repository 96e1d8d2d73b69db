"""Each entity's neighbours by each step, in four flat arrays that kernels can walk."""

from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import (
    CACHED_ROWS,
    Facts,
    Flags,
    Ints,
    both_ways,
    chunks,
    row_keys,
    run_starts,
    sorted_distinct,
    spans,
)
from rulemine.graph.steps import forwards, is_backwards, relation_of
from rulemine.primitives import lower_bound, prefetch

NO_EDGE = -1
CACHED_FANS = 2**21
"""About so many fit in the processor's caches."""


class Adjacency(NamedTuple):
    """A *fan* is the edges that leave one entity by one step. Every fact is an edge each way.

    The fans of entity e are first_fan[e]:first_fan[e + 1], sorted by `step`. The neighbours of
    fan f are neighbour[first_edge[f]:first_edge[f + 1]], sorted too.
    """

    first_fan: Ints
    step: Ints
    first_edge: Ints
    neighbour: Ints

    @property
    def entity_count(self) -> int:
        return len(self.first_fan) - 1

    def degrees(self, entities: Ints | slice = slice(None)) -> Ints:
        """How many edges each of some entities has, or each of all."""
        starts, stops = self.first_fan[:-1][entities], self.first_fan[1:][entities]
        return self.first_edge[stops] - self.first_edge[starts]

    def fan_sizes(self) -> Ints:
        return np.diff(self.first_edge)

    def fan_sources(self) -> Ints:
        return np.repeat(np.arange(self.entity_count, dtype=np.int32), np.diff(self.first_fan))

    def facts(self) -> Facts:
        """As a sorted set: the edges that lead forwards are in just that order."""
        is_forwards, sizes = ~is_backwards(self.step), self.fan_sizes()
        fans = np.column_stack([self.fan_sources(), relation_of(self.step), sizes])[is_forwards]
        facts = np.repeat(fans, fans[:, 2], axis=0)
        facts[:, 2] = self.neighbour[np.repeat(is_forwards, sizes)]
        return facts

    def neighbours(self, entity: int, step: int) -> Ints:
        low, high = self.first_fan[entity : entity + 2]
        start, stop = low + np.searchsorted(self.step[low:high], [step, step + 1])
        return self.neighbour[self.first_edge[start] : self.first_edge[stop]]

    def edge_ranges(self, entities: Ints, steps: Ints | int) -> tuple[Ints, Ints]:
        """Where in `neighbour` each entity's fan for its step starts and stops; empty if none."""
        ranges = np.stack(np.broadcast_arrays(entities, steps), dtype=np.int32)
        _look_up_fans(self, ranges.reshape(2, -1))
        return ranges[0], ranges[1]

    def neighbour_counts(self, entities: Ints, steps: Ints | int) -> Ints:
        starts, stops = self.edge_ranges(entities, steps)
        return stops - starts

    def has_edges(self, entities: Ints, steps: Ints | int, neighbours: Ints) -> Flags:
        edges = np.stack(np.broadcast_arrays(entities, steps, neighbours), dtype=np.int32)
        _look_up_edges(self, edges)
        return edges[0] != NO_EDGE

    def expand(self, entities: Ints, steps: Ints | int) -> tuple[Ints, Ints]:
        """Every neighbour of every entity by its step, as (index into `entities`, neighbour)."""
        rows, edges = spans(*self.edge_ranges(entities, steps))
        return rows, self.neighbour[edges]


def build_adjacency(facts: Ints, entity_count: int) -> Adjacency:
    """Sorts the edges as one number each, which is faster than placing them at random in memory."""
    entity_count, step_count = int(entity_count), forwards(int(facts[:, 1].max(initial=0)) + 1)
    keys: Ints = np.empty(2 * len(facts), np.uint64)
    for some, into in zip(chunks(facts, CACHED_ROWS), chunks(keys, 2 * CACHED_ROWS), strict=True):
        entities, steps, neighbours = both_ways(some).T.astype(np.uint64)
        into[:] = (entities * step_count + steps) * entity_count + neighbours
    keys = sorted_distinct(keys)
    neighbour = np.empty(len(keys), np.int32)
    for some, into in zip(chunks(keys, CACHED_ROWS), chunks(neighbour, CACHED_ROWS), strict=True):
        fans = some // entity_count
        into[:], some[:] = some - fans * entity_count, fans
    first_edge = np.concatenate([run_starts(keys), [len(keys)]], dtype=np.int32)
    keys = keys[first_edge[:-1]]
    first_fan = keys.searchsorted(np.arange(entity_count + 1, dtype=np.uint64) * step_count)
    keys %= step_count
    return Adjacency(first_fan.astype(np.int32), keys.astype(np.int32), first_edge, neighbour)


def facts_of_edges(facts: Ints) -> Ints:
    """For each edge of the adjacency of distinct facts, the row of its fact."""
    return np.argsort(row_keys(both_ways(facts))[0]) % max(len(facts), 1)


@kernel
def edge_range(adjacency: Adjacency, entity: int, step: int) -> tuple[int, int]:
    """Where an entity's neighbours by one step start and stop; (0, 0) if it has none."""
    last = adjacency.first_fan[entity + 1]
    fan = lower_bound(adjacency.step, adjacency.first_fan[entity], last, step)
    if fan < last and adjacency.step[fan] == step:
        return adjacency.first_edge[fan], adjacency.first_edge[fan + 1]  # type: ignore[return-value]
    return 0, 0


@kernel
def prefetch_edges(adjacency: Adjacency, entities: Ints) -> None:
    """On a large graph, wait for the memory of all these entities at once, not one by one."""
    if len(adjacency.step) > CACHED_FANS:
        for entity in entities:
            fan = adjacency.first_fan[entity]
            prefetch(adjacency.step, fan)
            prefetch(adjacency.step, fan + 12)
            prefetch(adjacency.first_edge, fan + 12)
            prefetch(adjacency.neighbour, adjacency.first_edge[fan])
            prefetch(adjacency.neighbour, adjacency.first_edge[fan] + 12)


@kernel
def find_edge(adjacency: Adjacency, entity: int, step: int, neighbour: int) -> int:
    first, stop = edge_range(adjacency, entity, step)
    edge = lower_bound(adjacency.neighbour, first, stop, neighbour)
    return edge if edge < stop and adjacency.neighbour[edge] == neighbour else NO_EDGE


@kernel
def _look_up_fans(adjacency: Adjacency, columns: Ints) -> None:
    """Replace each column (entity, step) by (start, stop)."""
    for i in range(columns.shape[1]):
        columns[0, i], columns[1, i] = edge_range(adjacency, columns[0, i], columns[1, i])


@kernel
def _look_up_edges(adjacency: Adjacency, columns: Ints) -> None:
    """Replace the entity of each column (entity, step, neighbour) by the edge."""
    for i in range(columns.shape[1]):
        columns[0, i] = find_edge(adjacency, columns[0, i], columns[1, i], columns[2, i])
