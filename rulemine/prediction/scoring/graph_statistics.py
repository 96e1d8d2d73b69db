"""Statistics that need no rule: which entities tend to have a step, and how near two are."""

from typing import NamedTuple, Self

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency, edge_range
from rulemine.graph.arrays import Floats, Ints
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import inverse

ANY, ASKED, INVERSE = -2, -3, -4
"""The moves of a random walk: along any edge, by the query's step, or by its inverse."""
RANDOM_WALKS = {
    "any_1": (ANY,),
    "any_2": (ANY, ANY),
    "any_3": (ANY, ANY, ANY),
    "any_asked": (ANY, ASKED),
    "asked_any": (ASKED, ANY),
    "asked_inverse_asked": (ASKED, INVERSE, ASKED),
}
"""Proximity to the query's entity, to the answers of entities near it, and to its known answers,
as in the Path Ranking Algorithm (Lao and Cohen 2010). Chosen on FB15k-237's valid facts."""
PREFIXES = sorted({walk[: n + 1] for walk in RANDOM_WALKS.values() for n in range(len(walk))})
MOVES = np.array([(p[-1], len(p) - 1, all(p != q[:-1] for q in PREFIXES)) for p in PREFIXES])
"""Their tree in depth-first order: rows (move, the level that it leaves, whether it is a leaf)."""
LONGEST = max(map(len, PREFIXES))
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
    """Scratch space. After k moves, mass[k] is 0 but at ends[k, :size[k]].

    A move from which no walk goes on adds to the last row, which is cleared only at the candidates.
    """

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
    out = np.empty((len(MOVES), *candidates.shape), np.float32)
    _walk_randomly(adjacency, MOVES, steps, starts, candidates, *levels, out)
    return {name: out[PREFIXES.index(walk)] for name, walk in RANDOM_WALKS.items()}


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
    for i, start in enumerate(starts):
        mass[0, start], ends[0, 0], size[0] = 1, start, 1
        for w, (move, level, is_last) in enumerate(moves):
            step = steps[i] if move == ASKED else inverse(steps[i]) if move == INVERSE else ANY
            to = LONGEST if is_last else level + 1
            after, reached, count = mass[to], ends[to], 0
            for entity in reached[: size[to]]:
                after[entity] = 0
            for candidate in candidates[i]:
                after[candidate] = 0
            for entity in ends[level, : size[level]]:
                first, stop, share = _share(graph, entity, step, mass[level, entity])
                if is_last:
                    for neighbour in graph.neighbour[first:stop]:
                        after[np.uint32(neighbour)] += share
                else:
                    for neighbour in graph.neighbour[first:stop]:
                        reached[np.uint32(count)] = neighbour
                        count += after[np.uint32(neighbour)] == 0
                        after[np.uint32(neighbour)] += share
            after[start], size[to] = 0, count
            for k, candidate in enumerate(candidates[i]):
                out[w, i, k] = after[candidate]
        mass[0, start] = 0


@kernel
def _share(graph: Adjacency, entity: int, step: int, mass: float) -> tuple[int, int, np.float32]:
    """The edges among which an entity divides its probability, and each one's share."""
    first = stop = 0
    if mass >= MIN_PROBABILITY and step == ANY:
        fans = graph.first_fan[entity], graph.first_fan[entity + 1]
        first, stop = graph.first_edge[fans[0]], graph.first_edge[fans[1]]
    elif mass >= MIN_PROBABILITY:
        first, stop = edge_range(graph, entity, step)
    share = mass / max(1, stop - first)
    return first, stop if share >= MIN_PROBABILITY else first, np.float32(share)
