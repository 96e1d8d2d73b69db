"""Walks a body from 64 start entities at once, one bit of a word for each start.

The invariant: after `follow`, bit i of `mask[k, e]` is set exactly if the body's first k steps
lead from start i to entity e (with distinct variables, along a path that repeats no entity), and
`ends[k, :size[k]]` lists the entities whose mask isn't zero. However many starts and paths reach
a hub, its neighbours are visited once.

Bodies may come in any order. Sorted ones are fastest, since they share their first levels.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulemine.compiled import NONE, ONE, kernel, seek
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Ints
from rulemine.rules.rule import NO_STEP

BATCH = 64
NO_MORE = np.iinfo(np.int32).max
Masks = NDArray[np.uint64]


class Walk(NamedTuple):
    distinct: bool
    mask: Masks
    ends: Ints
    size: Ints
    steps: Ints
    """steps[k] led from level k to level k + 1; NO_STEP where that level isn't there yet."""
    upcoming: Ints
    """For each end of a level: a step below which it has no fan still to be taken."""
    twice: Masks
    """At level 2: the starts that reach an entity through two or more first entities."""
    trail: Ints
    """For each level of a search backwards: its entity, next edge and last edge."""
    wanted: Masks
    work: Ints
    """One counter of the edges and ends visited: a clock that is the same on every machine."""


def new_walk(graph: Adjacency, length: int, distinct: bool) -> Walk:
    """Scratch space for one thread, for bodies of up to `length` steps."""
    shape = (length + 1, graph.entity_count + 1)
    return Walk(
        distinct,
        mask=np.zeros(shape, np.uint64),
        ends=np.empty(shape, np.uint32),
        size=np.zeros(length + 1, np.int64),
        steps=np.full(length + 1, NO_STEP, np.int64),
        upcoming=np.empty(shape, np.int32),
        twice=np.zeros(shape[1], np.uint64),
        trail=np.empty((length + 1, 3), np.int64),
        wanted=np.empty(length + 1, np.uint64),
        work=np.zeros(1, np.int64),
    )


@kernel
def begin(walk: Walk, starts: Ints) -> None:
    """Stand on up to 64 entities."""
    _clear(walk, 0)
    for bit, entity in enumerate(starts):
        if walk.mask[0, entity] == NONE:
            walk.ends[0, walk.size[0]] = entity
            walk.size[0] += 1
        walk.mask[0, entity] |= ONE << np.uint64(bit)


@kernel
def follow(walk: Walk, graph: Adjacency, body: Ints) -> int:
    """Walk a body, and give the level that holds its ends."""
    level = 0
    while level < len(body) and body[level] != NO_STEP:
        if walk.steps[level] != body[level]:
            _take_step(walk, graph, level, body[level])
            if walk.distinct:
                _drop_repeats(walk, graph, level + 1)
        level += 1
    return level


@kernel
def edges_of(graph: Adjacency, entity: int, step: int) -> tuple[int, int]:
    """Where an entity's neighbours by one step start and stop."""
    last = graph.first_fan[entity + 1]
    fan = seek(graph.step, graph.first_fan[entity], last, step)
    if fan < last and graph.step[fan] == step:
        return graph.first_edge[fan], graph.first_edge[fan + 1]
    return 0, 0


@kernel
def links(graph: Adjacency, entity: int, step: int, neighbour: int) -> bool:
    first, stop = edges_of(graph, entity, step)
    edge = seek(graph.neighbour, first, stop, neighbour)
    return bool(edge < stop and graph.neighbour[edge] == neighbour)


@kernel
def _clear(walk: Walk, level: int) -> None:
    for entity in walk.ends[level, : walk.size[level]]:
        walk.mask[level, entity] = NONE
        if level == 2:
            walk.twice[entity] = NONE
    walk.size[level] = 0
    walk.steps[level] = NO_STEP


@kernel
def _take_step(walk: Walk, graph: Adjacency, level: int, step: int) -> None:
    """Fill the next level: each end hands its mask to its neighbours."""
    _clear(walk, level + 1)
    upcoming = walk.upcoming[level, : walk.size[level]]
    if not NO_STEP < walk.steps[level] < step:
        upcoming[:] = 0
    mask, ends = walk.mask[level + 1], walk.ends[level + 1]
    size, work = 0, 4 + len(upcoming) // 4
    for i in range(len(upcoming)):
        if upcoming[i] > step:
            continue
        entity = walk.ends[level, i]
        last = graph.first_fan[entity + 1]
        fan = seek(graph.step, graph.first_fan[entity], last, step)
        if fan < last and graph.step[fan] == step:
            starts = walk.mask[level, entity]
            neighbours = graph.neighbour[graph.first_edge[fan] : graph.first_edge[fan + 1]]
            for signed in neighbours:
                neighbour = np.uint32(signed)
                if walk.distinct and neighbour == entity:
                    continue
                before = mask[neighbour]
                ends[size] = neighbour
                size += before == NONE
                mask[neighbour] = before | starts
                if level == 1:
                    walk.twice[neighbour] |= before & starts
            work += len(neighbours)
            fan += 1
        upcoming[i] = graph.step[fan] if fan < last else NO_MORE
        work += 8
    walk.size[level + 1] = size
    walk.steps[level] = step
    walk.work[0] += work + size


@kernel
def _drop_repeats(walk: Walk, graph: Adjacency, level: int) -> None:
    """Keep only the starts that reach each end without repeating an entity.

    The levels before are exact, so a start is in doubt only if it has met this end before.
    """
    kept = 0
    for end in walk.ends[level, : walk.size[level]]:
        starts = walk.mask[level, end] & ~walk.mask[0, end]
        doubtful = starts & _met_before(walk, end, level - 1)
        if doubtful:
            starts ^= doubtful ^ _search_back(walk, graph, level, end, doubtful)
        walk.mask[level, end] = starts
        walk.ends[level, kept] = end
        kept += starts != NONE
        if level == 2:
            walk.twice[end] &= starts
    walk.size[level] = kept


@kernel
def _met_before(walk: Walk, entity: int, level: int) -> np.uint64:
    """The starts that can meet `entity` strictly between themselves and `level`."""
    starts = NONE
    for earlier in range(1, level):
        starts |= walk.mask[earlier, entity]
    return starts


@kernel
def _search_back(
    walk: Walk, graph: Adjacency, top: int, end: int, doubtful: np.uint64
) -> np.uint64:
    """The doubtful starts to which a path leads back from `end` without repeating an entity."""
    proven, level = NONE, top
    _turn_back(walk, graph, level, end, doubtful)
    while level <= top:
        edge, wanted = walk.trail[level, 1], walk.wanted[level] & ~proven
        if edge == walk.trail[level, 2] or wanted == NONE:
            level += 1
            continue
        walk.trail[level, 1] += 1
        walk.work[0] += 2
        previous = graph.neighbour[edge]
        starts = walk.mask[level - 1, previous] & wanted
        if starts == NONE or _is_on_trail(walk, previous, level, top):
            continue
        clear, blocked = _judge(walk, graph, previous, starts, level, top)
        proven |= clear
        if starts & ~clear & ~blocked:
            level -= 1
            _turn_back(walk, graph, level, previous, starts & ~clear & ~blocked)
    return proven


@kernel
def _turn_back(walk: Walk, graph: Adjacency, level: int, entity: int, starts: np.uint64) -> None:
    walk.trail[level, 0] = entity
    walk.trail[level, 1], walk.trail[level, 2] = edges_of(graph, entity, walk.steps[level - 1] ^ 1)
    walk.wanted[level] = starts
    walk.work[0] += 16


@kernel
def _is_on_trail(walk: Walk, entity: int, level: int, top: int) -> bool:
    found = False
    for later in range(level, top + 1):
        found |= walk.trail[later, 0] == entity
    return found


@kernel
def _judge(
    walk: Walk, graph: Adjacency, previous: int, starts: np.uint64, level: int, top: int
) -> tuple[np.uint64, np.uint64]:
    """The starts that surely can, and surely can't, reach `previous` while avoiding the trail."""
    once = again = NONE  # the starts in whose way stands one entity of the trail, or several
    for later in range(level, top + 1):
        entity = walk.trail[later, 0]
        in_the_way = starts & _met_before(walk, entity, level - 1)
        if level == 3 and in_the_way and not links(graph, entity, walk.steps[1], previous):
            continue
        again |= once & in_the_way
        once |= in_the_way
    walk.work[0] += 8
    if level != 3:
        return starts & ~once, NONE
    # One blocked first entity matters only if there is no second: that spares scanning a hub.
    return starts & (~once | walk.twice[previous] & ~again), once & ~walk.twice[previous]
