"""Statistics that need no rule: which entities tend to have a step, and how near two are."""

from typing import NamedTuple, Self

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency, edge_range
from rulemine.graph.arrays import Floats, Ints
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import NO_STEP, inverse

ANY, ASKED, INVERSE = -2, -3, -4
"""The moves of a random walk: along any edge, by the query's step, or by its inverse."""
RANDOM_WALKS = {
    "any_1": [ANY],
    "any_2": [ANY, ANY],
    "any_3": [ANY, ANY, ANY],
    "any_asked": [ANY, ASKED],
    "asked_any": [ASKED, ANY],
    "asked_inverse_asked": [ASKED, INVERSE, ASKED],
}
"""Proximity to the query's entity, to the answers of entities near it, and to its known answers,
as in the Path Ranking Algorithm (Lao and Cohen 2010). Chosen on FB15k-237's valid facts."""
LONGEST = max(map(len, RANDOM_WALKS.values()))
MOVES = np.array([[*walk, *[NO_STEP] * (LONGEST - len(walk))] for walk in RANDOM_WALKS.values()])
MIN_PROBABILITY = 5e-5
"""No edge is taken with less, which bounds the edges that one move visits."""


def affinity(index: GraphIndex, overlap: Ints, entities: Ints, step: int) -> Floats:
    """The highest P(an entity has `step` | it has s) among each entity's other steps s."""
    shares, best = overlap / (index.source_counts + 1.0), np.empty(entities.size)
    shares[step] = 0
    _best_by_entity(index.adjacency, shares, entities.astype(np.int32).ravel(), best)
    return best.reshape(entities.shape)


def all_affinities(index: GraphIndex, overlap: Ints, step: int) -> Floats:
    """`affinity` for every entity. It visits only those for which that isn't 0."""
    others = np.flatnonzero(overlap > 0)
    others = others[others != step]
    shares = overlap[others] / (index.source_counts[others] + 1.0)
    best = np.zeros(index.entity_count)
    _best_by_step(index.first_source, index.all_sources, others, shares, best)
    return best


class Levels(NamedTuple):
    """Scratch space. After k moves, mass[k] is 0 but at ends[k, :size[k]]."""

    mass: Floats
    ends: Ints
    size: Ints

    @classmethod
    def of(cls, entities: int) -> Self:
        shape = (LONGEST + 1, entities + 1)
        return cls(np.zeros(shape, np.float32), np.empty(shape, np.uint32), np.zeros(shape[0], int))


def proximity(
    adjacency: Adjacency, steps: Ints, starts: Ints, candidates: Ints, levels: Levels
) -> dict[str, Floats]:
    """For each random walk, the probability that it ends at each candidate of each query.

    No walk goes back to its start.
    """
    out = np.zeros((len(MOVES), *candidates.shape), np.float32)
    _walk_randomly(adjacency, MOVES, steps, starts, candidates, *levels, out)
    return dict(zip(RANDOM_WALKS, out, strict=True))


@kernel
def _best_by_entity(graph: Adjacency, shares: Floats, entities: Ints, best: Floats) -> None:
    for i, entity in enumerate(entities):
        most = 0.0
        for step in graph.step[graph.first_fan[entity] : graph.first_fan[entity + 1]]:
            most = max(most, shares[np.uint32(step)])
        best[i] = most


@kernel
def _best_by_step(first: Ints, sources: Ints, steps: Ints, shares: Floats, best: Floats) -> None:
    for i, step in enumerate(steps):
        for entity in sources[first[step] : first[step + 1]]:
            best[entity] = max(best[entity], shares[i])


@kernel
def _walk_randomly(
    graph: Adjacency,
    moves: Ints,
    steps: Ints,
    starts: Ints,
    candidates: Ints,
    mass: Floats,
    ends: Ints,
    size: Ints,
    out: Floats,
) -> None:
    """A walk keeps the levels that it shares with the one before."""
    for i, start in enumerate(starts):
        mass[0, start], ends[0, 0], size[0] = 1, start, 1
        for w in range(len(moves)):
            level, is_shared = 0, w > 0
            while level < moves.shape[1] and moves[w, level] != NO_STEP:
                move = moves[w, level]
                is_shared = is_shared and move == moves[w - 1, level]
                if not is_shared:
                    step = steps[i] if move == ASKED else inverse(steps[i])
                    _move(graph, ANY if move == ANY else step, start, mass, ends, size, level)
                level += 1
            for k, candidate in enumerate(candidates[i]):
                out[w, i, k] = mass[level, candidate]
        mass[0, start] = 0


@kernel
def _move(
    graph: Adjacency, step: int, start: int, mass: Floats, ends: Ints, size: Ints, level: int
) -> None:
    """Fill the next level: each end divides its probability among its neighbours."""
    after, reached, count = mass[level + 1], ends[level + 1], 0
    for entity in reached[: size[level + 1]]:
        after[entity] = 0
    for entity in ends[level, : size[level]]:
        if step == ANY:
            fans = graph.first_fan[entity], graph.first_fan[entity + 1]
            first, stop = graph.first_edge[fans[0]], graph.first_edge[fans[1]]
        else:
            first, stop = edge_range(graph, entity, step)
        share = mass[level, entity] / max(1, stop - first)
        if share >= MIN_PROBABILITY:
            for neighbour in graph.neighbour[first:stop]:
                if neighbour != start:
                    reached[count] = neighbour
                    count += after[np.uint32(neighbour)] == 0
                    after[np.uint32(neighbour)] += share
    size[level + 1] = count
