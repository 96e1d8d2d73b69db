"""How near a composed body is to its head, and each head's candidates in that order."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rulemine.embedding.embedding import Composition
from rulemine.graph.arrays import Flags, Floats, Ints, chunks, row_keys, runs
from rulemine.graph.steps import backwards, forwards
from rulemine.matching.workers import Workers
from rulemine.mining.relation_graph import RelationGraph
from rulemine.rules.paths import Paths

NUMBERS_PER_BLOCK = 2**18
MAX_LISTED_LENGTH = 3
MAX_LISTED = 2e8
"""Prefixes × last steps, over all heads, that a full listing may try."""
BEAM, MIN_BEAM = 200, 10
FLOPS_PER_PATH = 5000
"""What handling one path in a beam costs, beside its distance."""
SHORTLIST = 2000
"""Candidates kept for each head, at least, where they aren't all listed."""


class RelationSpace:
    """Composition in double precision, so that two orders of the same steps tie."""

    def __init__(self, composition: Composition) -> None:
        self.compose = composition.compose
        self.weights = composition.weights.astype(np.result_type(composition.weights, np.float64))
        self.block = max(1, NUMBERS_PER_BLOCK // self.weights[0].size)

    def of(self, paths: Ints) -> np.ndarray:
        composed = self.weights[paths[:, 0]]
        for steps in paths.T[1:]:
            composed = self.compose(composed, self.weights[steps])
        return composed

    def distances(self, rules: Paths) -> Floats:
        """The norm of composed body − head. NaN for a relation that the model hasn't seen."""
        lengths, squares = rules.lengths, np.full(len(rules), np.nan)
        seen = np.maximum(rules.bodies.max(axis=1), forwards(rules.heads)) < len(self.weights)
        for length in np.unique(lengths):
            for rows in chunks(np.flatnonzero(seen & (lengths == length)), self.block):
                gap = (
                    self.of(rules.bodies[rows, :length]) - self.weights[forwards(rules.heads[rows])]
                )
                squares[rows] = _squares(gap)
        return _rounded_root(squares)

    def extended(self, prefixes: Ints, steps: Ints, head: int) -> Floats:
        """The distance to the head of every prefix followed by every step.

        With the square multiplied out this is two matrix products, and no path is composed.
        """
        last, target = self.weights[steps], self.weights[forwards(head)]
        spread = last @ last.mT if self.compose is np.matmul else np.abs(last) ** 2
        blocks = []
        for some in chunks(prefixes, self.block):
            first = self.of(some)
            if self.compose is np.add:
                gap = first - target
                square = _squares(gap)[:, None] + 2 * _inner(gap, last) + _squares(last)
            elif self.compose is np.matmul:
                square = _inner(first.mT @ first, spread) - 2 * _inner(first.mT @ target, last)
            else:
                square = _inner(np.abs(first) ** 2, spread) - 2 * _inner(
                    first.conj() * target, last
                )
            blocks.append(square if self.compose is np.add else square + _squares(target[None]))
        return _rounded_root(np.concatenate([np.empty((0, len(steps))), *blocks]))

    def flops(self, prefixes: float, steps: float) -> float:
        """The cost of `extended`. Composing vectors is bound by memory, so it counts for more."""
        size = self.weights[0].size
        return (
            prefixes
            * size
            * (4 * steps + max(200, 6 * self.weights.shape[-1] * (self.weights.ndim - 2)))
        )


class Listing(NamedTuple):
    """One head's candidates, nearest first."""

    bodies: Ints
    complete: bool


@dataclass(frozen=True)
class Ranking:
    """For each head, its candidates of one length by distance: all, or those a beam reached."""

    listings: dict[int, Listing]

    def nearest(self, count: int) -> Paths:
        """Head by head, nearest first."""
        return Paths.concat(
            Paths(bodies[:count], np.full(len(bodies[:count]), head))
            for head, (bodies, _) in self.listings.items()
        )

    def ranks(self, rules: Paths) -> Floats:
        """Each rule's place among its head's candidates; NaN where those weren't all listed."""
        ranks = np.full(len(rules), np.nan)
        by_head = np.argsort(rules.heads, kind="stable")
        for run in runs(rules.heads[by_head]):
            rows = by_head[run]
            bodies, complete = self.listings[rules.heads[rows[0]]]
            if complete:
                listed, wanted = row_keys(bodies, rules.bodies[rows, : bodies.shape[1]])
                order = np.argsort(listed)
                ranks[rows] = 1 + order[np.searchsorted(listed, wanted, sorter=order)]
        return ranks


def rank_candidates(
    space: RelationSpace,
    relation_graph: RelationGraph,
    heads: Ints,
    length: int,
    *,
    keep: int,
    flops: float,
    workers: Workers,
) -> Ranking:
    """List every candidate if that takes no more than `flops`; else extend a beam."""
    counts = relation_graph.path_counts(max(1, length - 1))
    sizes = [
        (
            counts[relation_graph.neighbours[forwards(h)]].sum(),
            len(relation_graph.neighbours[backwards(h)]),
        )
        for h in heads
    ]
    lists_all = (
        length <= MAX_LISTED_LENGTH
        and sum(prefixes * steps for prefixes, steps in sizes) <= MAX_LISTED
        and sum(space.flops(*size) for size in sizes) <= flops
    )
    each = sum(space.flops(1, steps) + FLOPS_PER_PATH * steps for _, steps in sizes) * (length - 1)
    width = None if lists_all else int(np.clip(flops / max(each, 1), MIN_BEAM, BEAM))

    def list_one(_: Any, head: int, halt: Flags) -> Listing:
        return _list(space, relation_graph, head, length, width, max(keep, SHORTLIST))

    listings = workers.map(list_one, None, heads.tolist())
    return Ranking(dict(zip(heads.tolist(), listings, strict=True)))


def _list(
    space: RelationSpace,
    relation_graph: RelationGraph,
    head: int,
    length: int,
    width: int | None,
    keep: int,
) -> Listing:
    """Grow paths from the head's subjects a step at a time, going on with the `width` nearest."""
    can_close = relation_graph.can_close(np.array([forwards(head)]))
    paths = relation_graph.neighbours[forwards(head)][:, None]
    if length == 1:
        paths = paths[can_close[paths[:, 0]] & (paths[:, 0] != forwards(head))]
    distances = space.distances(Paths(paths, np.full(len(paths), head)))
    complete = True
    for size in range(2, length + 1):
        if width and len(paths) > width:
            paths, complete = paths[np.sort(_nearest(distances, width))], False
        rows, steps = relation_graph.next_steps(paths[:, -1])
        if size == length:
            rows, steps = rows[can_close[steps]], steps[can_close[steps]]
        is_used, column = np.zeros_like(can_close), np.empty(relation_graph.step_count, np.int32)
        is_used[steps] = True
        used = np.flatnonzero(is_used)
        column[used] = np.arange(len(used))
        distances = space.extended(paths, used, head)[rows, column[steps]]
        if width and len(rows) > keep:
            best, complete = np.sort(_nearest(distances, keep)), False
            rows, steps, distances = rows[best], steps[best], distances[best]
        paths = np.column_stack([paths[rows], steps])
    return Listing(paths[_nearest(distances, len(paths))], complete)


def _nearest(distances: Floats, count: int) -> Ints:
    """The first `count` by distance; ties in the order given."""
    rows = np.arange(len(distances))
    if count < len(distances):
        rows = np.flatnonzero(distances <= np.partition(distances, count)[count])
    return rows[np.argsort(distances[rows], kind="stable")[:count]]


def _flat(weights: np.ndarray) -> Floats:
    """One row of real numbers for each diagonal, offset or matrix."""
    size = int(np.prod(weights.shape[1:]))
    return np.ascontiguousarray(weights).reshape(len(weights), size).view(np.float64)


def _inner(left: np.ndarray, right: np.ndarray) -> Floats:
    return _flat(left) @ _flat(right).T


def _squares(weights: np.ndarray) -> Floats:
    return np.einsum("ij,ij->i", _flat(weights), _flat(weights))


def _rounded_root(squares: Floats) -> Floats:
    return np.sqrt(np.maximum(squares, 0)).round(9)
