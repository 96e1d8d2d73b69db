"""Finds a few paths of each kind along a rule's body: borne out, contradicted, and new."""

from typing import NamedTuple

import numpy as np

from rulemine.compiled import NONE, ONE, kernel, lowest_bit
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Ints
from rulemine.matching.reach import BATCH, Masks, Walk, begin, edges_of, follow

HOLDS, CONTRADICTED, NEW = KINDS = range(3)
EACH = 3


class Hunt(NamedTuple):
    body: Ints
    head: int
    """As a step."""
    by_subject: bool
    """Whether it is the subject's other values that contradict a pair, or the object's."""
    paths: Ints
    """(kind, EACH, entities along the body), of which `found[kind]` are filled."""
    found: Ints
    known: Masks
    """For each entity, the starts whose head leads to it. All zero between batches."""


@kernel
def hunt_examples(walk: Walk, graph: Adjacency, hunt: Hunt, starts: Ints, most_work: int) -> bool:
    """Walk until every kind is filled. False if the work ran out before the starts did."""
    limit = walk.work[0] + most_work
    for first in range(0, len(starts), BATCH):
        if hunt.found[HOLDS] == hunt.found[CONTRADICTED] == hunt.found[NEW] == EACH:
            break
        if walk.work[0] > limit:
            return False
        batch = starts[first : first + BATCH]
        begin(walk, batch)
        level = follow(walk, graph, hunt.body)
        valued = _toggle_known(graph, hunt, batch)
        for kind in range(NEW + 1):
            _collect(walk, graph, hunt, level, kind, valued)
        _toggle_known(graph, hunt, batch)
    return True


@kernel
def _toggle_known(graph: Adjacency, hunt: Hunt, starts: Ints) -> np.uint64:
    """Enter the starts' facts of the head, or take them out. Gives the starts that have any."""
    valued = NONE
    for bit, start in enumerate(starts):
        first, stop = edges_of(graph, start, hunt.head)
        for end in graph.neighbour[first:stop]:
            hunt.known[end] ^= ONE << np.uint64(bit)
            valued |= ONE << np.uint64(bit)
    return valued


@kernel
def _collect(
    walk: Walk, graph: Adjacency, hunt: Hunt, level: int, kind: int, valued: np.uint64
) -> None:
    """So that examples differ, a start is used once, and an end once in each round."""
    unused = ~NONE
    for _ in range(EACH):
        before = hunt.found[kind]
        for end in walk.ends[level, : walk.size[level]]:
            if hunt.found[kind] == EACH:
                return
            bits = walk.mask[level, end] & unused & _of_kind(graph, hunt, end, kind, valued)
            if bits:
                start = ONE << np.uint64(lowest_bit(bits))
                _trace(walk, graph, hunt.paths[kind, hunt.found[kind]], level, end, start)
                hunt.found[kind] += 1
                unused ^= start
        walk.work[0] += walk.size[level]
        if hunt.found[kind] == before:
            return


@kernel
def _of_kind(graph: Adjacency, hunt: Hunt, end: int, kind: int, valued: np.uint64) -> np.uint64:
    """The starts whose pair with this end would be of this kind."""
    if kind == HOLDS:
        return hunt.known[end]
    if not hunt.by_subject:
        first, stop = edges_of(graph, end, hunt.head ^ 1)
        valued = ~NONE if first < stop else NONE
    return ~hunt.known[end] & (valued if kind == CONTRADICTED else ~valued)


@kernel
def _trace(walk: Walk, graph: Adjacency, path: Ints, top: int, end: int, start: np.uint64) -> None:
    """Search back from an end for the path by which a start reached it: the masks promise one."""
    edge, stop = walk.trail[:, 1], walk.trail[:, 2]
    level, path[top] = top, end
    edge[top], stop[top] = edges_of(graph, end, walk.steps[top - 1] ^ 1)
    while level:
        if edge[level] == stop[level]:
            level += 1
            continue
        previous = graph.neighbour[edge[level]]
        edge[level] += 1
        walk.work[0] += 1
        fits = walk.mask[level - 1, previous] & start != NONE
        for later in path[level : top + 1]:
            fits &= not walk.distinct or later != previous
        if fits:
            level -= 1
            path[level] = previous
            if level:
                edge[level], stop[level] = edges_of(graph, previous, walk.steps[level - 1] ^ 1)
