"""Plain statistics of the graph around a query and its candidates."""

import numpy as np

from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Floats, Ints
from rulemine.rules.compiled import kernel
from rulemine.rules.paths import RelationGraph
from rulemine.rules.rule import NO_STEP
from rulemine.rules.walk import edges_of

MOST_EDGES = 3000
"""Of one hub, in one statistic for one query."""


def affinity(relations: RelationGraph, overlap: Ints, entities: Ints, step: int) -> Floats:
    """How likely an entity is to have a step, going by the best of its other steps."""
    odds = overlap / (relations.holder_counts + 1.0)
    odds[step] = 0
    distinct, places = np.unique(entities, return_inverse=True)
    best = np.zeros(len(distinct))
    _best_of_steps(relations.graph, odds, distinct.astype(np.int32), best)
    return best[places].reshape(entities.shape)


def closeness(graph: Adjacency, starts: Ints, candidates: Ints) -> Floats:
    """(starts, candidates, 3): edges between them, shared neighbours, and those by rarity."""
    out = np.zeros((*candidates.shape, 3), np.float32)
    _closeness(graph, starts, candidates, np.zeros((graph.entity_count, 3), np.float32), out)
    return out


def flow(graph: Adjacency, bodies: Ints, starts: Ints, candidates: Ints) -> Floats:
    """(starts, candidates, bodies): the chance that a random walk along a body ends there."""
    out = np.zeros((*candidates.shape, len(bodies)), np.float32)
    size = (2, graph.entity_count + 1)
    _flow(
        graph,
        bodies,
        starts,
        candidates,
        np.zeros(size, np.float32),
        np.empty(size, np.uint32),
        out,
    )
    return out


@kernel
def _best_of_steps(graph: Adjacency, odds: Floats, entities: Ints, best: Floats) -> None:
    for i, entity in enumerate(entities):
        for step in graph.step[graph.first_fan[entity] : graph.first_fan[entity + 1]]:
            best[i] = max(best[i], odds[np.uint32(step)])


@kernel
def _closeness(graph: Adjacency, starts: Ints, candidates: Ints, sums: Floats, out: Floats) -> None:
    for i, start in enumerate(starts):
        _spread(graph, start, sums, 1.0)
        for k, candidate in enumerate(candidates[i]):
            for column in range(3):
                out[i, k, column] = sums[candidate, column]
        _spread(graph, start, sums, 0.0)


@kernel
def _spread(graph: Adjacency, start: int, sums: Floats, keep: float) -> None:
    """Add to the sums of what is near the start, or with `keep` 0 clear them. Hubs lead nowhere."""
    fans, edges = graph.first_fan, graph.first_edge
    for n, middle in enumerate(graph.neighbour[edges[fans[start]] : edges[fans[start + 1]]]):
        sums[middle, 0] = keep * (sums[middle, 0] + 1)
        further = graph.neighbour[edges[fans[middle]] : edges[fans[middle + 1]]]
        if n < MOST_EDGES // 10 and len(further) <= MOST_EDGES // 10:
            for end in further:
                sums[end, 1] = keep * (sums[end, 1] + 1)
                sums[end, 2] = keep * (sums[end, 2] + 1 / len(further))


@kernel
def _flow(
    graph: Adjacency,
    bodies: Ints,
    starts: Ints,
    candidates: Ints,
    mass: Floats,
    holders: Ints,
    out: Floats,
) -> None:
    """The two rows of `mass` and `holders` take turns as this level and the next."""
    for i, start in enumerate(starts):
        for b in range(len(bodies)):
            here, count = 0, 1
            mass[0, start], holders[0, 0] = 1, start
            for step in bodies[b]:
                if step != NO_STEP:
                    count = _pour(graph, step, start, mass, holders, here, count)
                    here = 1 - here
            for k, candidate in enumerate(candidates[i]):
                out[i, k, b] = mass[here, candidate]
            for entity in holders[here, :count]:
                mass[here, entity] = 0


@kernel
def _pour(
    graph: Adjacency, step: int, start: int, mass: Floats, holders: Ints, here: int, count: int
) -> int:
    """Share each holder's mass among its neighbours. A hub's share for each would be too thin."""
    there, filled, room = 1 - here, 0, 4 * MOST_EDGES
    for entity in holders[here, :count]:
        first, stop = edges_of(graph, entity, step)
        if 0 < stop - first <= min(room, MOST_EDGES):
            room -= stop - first
            share = mass[here, entity] / (stop - first)
            for neighbour in graph.neighbour[first:stop]:
                if neighbour != start:
                    holders[there, filled] = neighbour
                    filled += mass[there, neighbour] == 0
                    mass[there, neighbour] += share + 1e-20
        mass[here, entity] = 0
    return filled
