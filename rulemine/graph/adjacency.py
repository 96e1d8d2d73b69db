"""Each entity's neighbours by each step, in four flat arrays that kernels can walk."""

from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import Flags, Ints, as_set, both_ways, row_keys, spans
from rulemine.graph.sorting import counting_order
from rulemine.graph.steps import forwards, is_backwards, relation_of
from rulemine.primitives import lower_bound

NO_EDGE = -1
_FAN, _EDGE, _PAST_STEP = range(3)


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
    """A counting sort of the edges by entity: one pass finds the sizes, and a second fills in."""
    facts = np.ascontiguousarray(facts, np.int32)
    facts = facts if _is_set(facts) else as_set(facts)
    by_relation = counting_order(facts[:, 1], facts[:, 1].max(initial=0) + 1)
    cursors = np.zeros((entity_count + 1, 3), np.int32)
    empty = np.empty(0, np.int32)
    _place_edges(facts, *by_relation, cursors[1:], Adjacency(empty, empty, empty, empty))
    cursors = cursors.cumsum(axis=0, dtype=np.int32)
    cursors[:, _PAST_STEP] = 0
    fans, edges = cursors[-1, [_FAN, _EDGE]]
    sized = (np.empty(size, np.int32) for size in (fans, fans + 1, edges))
    adjacency = Adjacency(cursors[:, _FAN].copy(), *sized)
    adjacency.first_edge[-1] = edges
    _place_edges(facts, *by_relation, cursors, adjacency)
    return adjacency


def facts_of_edges(facts: Ints) -> Ints:
    """For each edge of the adjacency of distinct facts, the row of its fact."""
    return np.argsort(row_keys(both_ways(facts))[0]) % max(len(facts), 1)


@kernel
def edge_range(adjacency: Adjacency, entity: int, step: int) -> tuple[int, int]:
    """Where an entity's neighbours by one step start and stop; (0, 0) if it has none."""
    last = adjacency.first_fan[entity + 1]
    fan = lower_bound(adjacency.step, adjacency.first_fan[entity], last, step)
    if fan < last and adjacency.step[fan] == step:
        return adjacency.first_edge[fan], adjacency.first_edge[fan + 1]
    return 0, 0


@kernel
def find_edge(adjacency: Adjacency, entity: int, step: int, neighbour: int) -> int:
    first, stop = edge_range(adjacency, entity, step)
    edge = lower_bound(adjacency.neighbour, first, stop, neighbour)
    return edge if edge < stop and adjacency.neighbour[edge] == neighbour else NO_EDGE


@kernel
def _is_set(facts: Ints) -> bool:
    for i in range(1, len(facts)):
        before, after = facts[i - 1], facts[i]
        if (before[0], before[1], before[2]) >= (after[0], after[1], after[2]):
            return False
    return True


@kernel
def _place_edges(facts: Ints, order: Ints, starts: Ints, cursors: Ints, into: Adjacency) -> None:
    """Advance each entity's next fan and edge, and write there unless `into` is empty.

    Edges come step by step, and the facts are sorted, so each entity gets its own in order.
    """
    writes = len(into.neighbour) > 0
    for step in range(forwards(len(starts) - 1)):
        near = 2 * is_backwards(step)
        for row in order[starts[relation_of(step)] : starts[relation_of(step) + 1]]:
            cursor = cursors[facts[row, near]]
            if cursor[_PAST_STEP] <= step:
                if writes:
                    into.step[cursor[_FAN]], into.first_edge[cursor[_FAN]] = step, cursor[_EDGE]
                cursor[_FAN] += 1
                cursor[_PAST_STEP] = step + 1
            if writes:
                into.neighbour[cursor[_EDGE]] = facts[row, 2 - near]
            cursor[_EDGE] += 1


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
