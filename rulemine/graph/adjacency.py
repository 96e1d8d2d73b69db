"""Who is next to whom, in both directions, in four flat arrays that kernels can walk."""

from typing import NamedTuple

import numpy as np

from rulemine.graph.arrays import Ints, as_set, both_ways, row_keys, run_starts, spans


class Adjacency(NamedTuple):
    """Each entity has a fan for each step that leaves it, and each fan its sorted neighbours.

    The fans of entity e are first_fan[e]:first_fan[e + 1], sorted by `step`. The neighbours of
    fan f are neighbour[first_edge[f]:first_edge[f + 1]].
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

    def fan_owners(self) -> Ints:
        return np.repeat(np.arange(self.entity_count, dtype=np.int32), np.diff(self.first_fan))

    def neighbours(self, entity: int, step: int) -> Ints:
        low, high = self.first_fan[entity : entity + 2]
        start, stop = low + np.searchsorted(self.step[low:high], [step, step + 1])
        return self.neighbour[self.first_edge[start] : self.first_edge[stop]]

    def edge_ranges(self, entities: Ints, steps: Ints | int) -> tuple[Ints, Ints]:
        """Where in `neighbour` each entity's fan for its step starts and stops; empty if none."""
        last = self.first_fan[entities + 1]
        if len(self.step) == 0:
            return last, last
        low, high = self.first_fan[entities], last
        while (open_ := low < high).any():  # a binary search for all entities at once
            middle = low + (high - low) // 2
            before = open_ & (self.step.take(middle, mode="clip") < steps)
            low, high = np.where(before, middle + 1, low), np.where(before, high, middle)
        found = (low < last) & (self.step.take(low, mode="clip") == steps)
        return self.first_edge[low], self.first_edge[low + found]

    def follow(self, entities: Ints, steps: Ints | int) -> tuple[Ints, Ints]:
        """Every neighbour of every entity by its step, as (index into `entities`, neighbour)."""
        rows, edges = spans(*self.edge_ranges(entities, steps))
        return rows, self.neighbour[edges]


def adjacency(facts: Ints, entity_count: int) -> Adjacency:
    edges = as_set(both_ways(facts))
    fans = run_starts(*row_keys(edges[:, :2]))
    return Adjacency(
        first_fan=np.searchsorted(edges[fans, 0], np.arange(entity_count + 1)).astype(np.int32),
        step=edges[fans, 1],
        first_edge=np.append(fans, len(edges)).astype(np.int32),
        neighbour=edges[:, 2].copy(),
    )
