"""Plain statistics of the graph around a query and its candidates."""

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency, edge_range
from rulemine.graph.arrays import Floats, Ints
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import NO_STEP

ANY_STEP = -2
THINNEST = 5e-5
"""A random walk's chance isn't shared out in smaller parts, which bounds the edges of a step."""


def affinity(relations: GraphIndex, overlap: Ints, entities: Ints, step: int) -> Floats:
    """How likely an entity is to have a step, going by the best of its other steps."""
    distinct, places = np.unique(entities, return_inverse=True)
    best = np.zeros(len(distinct))
    counts = overlap, relations.source_counts
    _best_of_steps(relations.adjacency, *counts, step, distinct.astype(np.int32), best)
    return best[places].reshape(entities.shape)


def all_affinities(relations: GraphIndex, overlap: Ints, step: int) -> Floats:
    """`affinity` for every entity. It visits only those for which that isn't 0."""
    others = np.flatnonzero(overlap > 0)
    others = others[others != step]
    odds = overlap[others] / (relations.source_counts[others] + 1.0)
    best = np.zeros(relations.adjacency.entity_count)
    _spread(relations.first_source, relations.all_sources, others, odds, best)
    return best


def flow(graph: Adjacency, bodies: Ints, starts: Ints, candidates: Ints) -> Floats:
    """(starts, candidates, bodies): the chance that a random walk along a body ends there.

    A body may hold ANY_STEP. No walk goes back to its start.
    """
    out = np.zeros((*candidates.shape, len(bodies)), np.float32)
    size = (bodies.shape[1] + 1, graph.entity_count + 1)
    mass, sources = np.zeros(size, np.float32), np.empty(size, np.uint32)
    _flow(graph, bodies, starts, candidates, mass, sources, np.zeros(size[0], np.int64), out)
    return out


@kernel
def _best_of_steps(
    graph: Adjacency, overlap: Ints, source_counts: Ints, step: int, entities: Ints, best: Floats
) -> None:
    for i, entity in enumerate(entities):
        for other in graph.step[graph.first_fan[entity] : graph.first_fan[entity + 1]]:
            if other != step and overlap[other]:
                best[i] = max(best[i], overlap[other] / (source_counts[other] + 1.0))


@kernel
def _spread(first_source: Ints, sources: Ints, steps: Ints, odds: Floats, best: Floats) -> None:
    for i, step in enumerate(steps):
        for entity in sources[first_source[step] : first_source[step + 1]]:
            best[entity] = max(best[entity], odds[i])


@kernel
def _flow(
    graph: Adjacency,
    bodies: Ints,
    starts: Ints,
    candidates: Ints,
    mass: Floats,
    sources: Ints,
    count: Ints,
    out: Floats,
) -> None:
    """Level k has `mass` at its first count[k] `sources`. A body keeps the levels that it shares
    with the one before."""
    for i, start in enumerate(starts):
        mass[0, start], sources[0, 0], count[0] = 1, start, 1
        for b in range(len(bodies)):
            level, shared = 0, b > 0
            while level < bodies.shape[1] and bodies[b, level] != NO_STEP:
                shared = shared and bodies[b, level] == bodies[b - 1, level]
                if not shared:
                    _pour(graph, bodies[b, level], start, mass, sources, count, level)
                level += 1
            for k, candidate in enumerate(candidates[i]):
                out[i, k, b] = mass[level, candidate]
        mass[0, start] = 0


@kernel
def _pour(
    graph: Adjacency, step: int, start: int, mass: Floats, sources: Ints, count: Ints, level: int
) -> None:
    """Fill the next level: each holder shares its mass among its neighbours."""
    after, takers, filled = mass[level + 1], sources[level + 1], 0
    for entity in takers[: count[level + 1]]:
        after[entity] = 0
    for entity in sources[level, : count[level]]:
        if step == ANY_STEP:
            fans = graph.first_fan[entity], graph.first_fan[entity + 1]
            first, stop = graph.first_edge[fans[0]], graph.first_edge[fans[1]]
        else:
            first, stop = edge_range(graph, entity, step)
        share = mass[level, entity] / max(1, stop - first)
        if share >= THINNEST:
            for neighbour in graph.neighbour[first:stop]:
                if neighbour != start:
                    takers[filled] = neighbour
                    filled += after[np.uint32(neighbour)] == 0
                    after[np.uint32(neighbour)] += share
    count[level + 1] = filled
