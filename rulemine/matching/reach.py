"""The executor that finds which pairs a path joins, from 64 start entities at once.

It is a multi-source breadth-first search (Then et al. 2014), with one bit of a word for each start.
The invariant: after `reach`, bit i of `mask[k, e]` is set exactly if the body's first k steps lead
from start i to entity e through allowed entities (with distinct variables, along a path that
repeats none), and `ends[k, :size[k]]` lists the entities whose mask isn't zero. However many starts
and paths reach a hub, its neighbours are visited once.

Bodies may come in any order. Sorted ones are fastest, since they share their first levels.
"""

from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import NO_EDGE, Adjacency, edge_range, find_edge, prefetch_edges
from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.steps import NO_STEP, inverse
from rulemine.primitives import NONE, ONE, Masks, lower_bound

BATCH = 64
NO_MORE = np.iinfo(np.int32).max
UNFILTERED = np.empty((0, 0), bool)


class Walk(NamedTuple):
    distinct: bool
    allowed: Flags
    """For each level, the entities that may stand there; or UNFILTERED."""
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
    """One counter of the edges and ends visited: the same on every machine."""


def new_walk(
    adjacency: Adjacency, length: int, distinct: bool, allowed: Flags = UNFILTERED
) -> Walk:
    """Scratch space for one thread, for bodies of up to `length` steps."""
    shape = (length + 1, adjacency.entity_count + 1)
    return Walk(
        distinct,
        allowed,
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
def start_walk(walk: Walk, starts: Ints) -> None:
    """Put up to 64 entities at level 0."""
    _clear(walk, 0)
    for bit, entity in enumerate(starts):
        if len(walk.allowed) and not walk.allowed[0, entity]:
            continue
        if walk.mask[0, entity] == NONE:
            walk.ends[0, walk.size[0]] = entity
            walk.size[0] += 1
        walk.mask[0, entity] |= ONE << np.uint64(bit)


@kernel
def reach(walk: Walk, adjacency: Adjacency, body: Ints) -> int:
    """Walk a body, and give the level that holds its ends."""
    level = 0
    while level < len(body) and body[level] != NO_STEP:
        if walk.steps[level] != body[level]:
            _take_step(walk, adjacency, level, body[level])
            if len(walk.allowed):
                _drop_disallowed(walk, level + 1)
            if walk.distinct:
                _drop_repeats(walk, adjacency, level + 1)
        level += 1
    return level


@kernel
def _clear(walk: Walk, level: int) -> None:
    for entity in walk.ends[level, : walk.size[level]]:
        _unmark(walk, level, entity)
    walk.size[level] = 0
    walk.steps[level] = NO_STEP


@kernel
def _unmark(walk: Walk, level: int, entity: int) -> None:
    walk.mask[level, entity] = NONE
    if level == 2:
        walk.twice[entity] = NONE


@kernel
def _take_step(walk: Walk, adjacency: Adjacency, level: int, step: int) -> None:
    """Fill the next level: each end hands its mask to its neighbours."""
    _clear(walk, level + 1)
    upcoming = walk.upcoming[level, : walk.size[level]]
    if not NO_STEP < walk.steps[level] < step:
        upcoming[:] = 0
        prefetch_edges(adjacency, walk.ends[level, : walk.size[level]])
    mask, ends = walk.mask[level + 1], walk.ends[level + 1]
    size, work = 0, 4 + len(upcoming) // 4
    for i in range(len(upcoming)):
        if upcoming[i] > step:
            continue
        entity = walk.ends[level, i]
        last = adjacency.first_fan[entity + 1]
        fan = lower_bound(adjacency.step, adjacency.first_fan[entity], last, step)
        if fan < last and adjacency.step[fan] == step:
            starts = walk.mask[level, entity]
            neighbours = adjacency.neighbour[
                adjacency.first_edge[fan] : adjacency.first_edge[fan + 1]
            ]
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
        upcoming[i] = adjacency.step[fan] if fan < last else NO_MORE
        work += 8
    walk.size[level + 1] = size
    walk.steps[level] = step
    walk.work[0] += work + size


@kernel
def _drop_disallowed(walk: Walk, level: int) -> None:
    kept = 0
    for end in walk.ends[level, : walk.size[level]]:
        if walk.allowed[level, end]:
            walk.ends[level, kept] = end
            kept += 1
        else:
            _unmark(walk, level, end)
    walk.size[level] = kept


@kernel
def _drop_repeats(walk: Walk, adjacency: Adjacency, level: int) -> None:
    """Keep only the starts that reach each end without repeating an entity.

    The levels before are exact, so only a start that has met this end before is uncertain.
    """
    kept = 0
    for end in walk.ends[level, : walk.size[level]]:
        starts = walk.mask[level, end] & ~walk.mask[0, end]
        uncertain = starts & _met_before(walk, end, level - 1)
        if uncertain:
            starts ^= uncertain ^ _search_back(walk, adjacency, level, end, uncertain)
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
    walk: Walk, adjacency: Adjacency, top: int, end: int, uncertain: np.uint64
) -> np.uint64:
    """The uncertain starts to which a path leads back from `end` without repeating an entity."""
    proven, level = NONE, top
    _push_level(walk, adjacency, level, end, uncertain)
    while level <= top:
        edge, wanted = walk.trail[level, 1], walk.wanted[level] & ~proven
        if edge == walk.trail[level, 2] or wanted == NONE:
            level += 1
            continue
        walk.trail[level, 1] += 1
        walk.work[0] += 2
        previous = adjacency.neighbour[edge]
        starts = walk.mask[level - 1, previous] & wanted
        if starts == NONE or _is_on_trail(walk, previous, level, top):
            continue
        clear, blocked = _classify_starts(walk, adjacency, previous, starts, level, top)
        proven |= clear
        if starts & ~clear & ~blocked:
            level -= 1
            _push_level(walk, adjacency, level, previous, starts & ~clear & ~blocked)
    return proven


@kernel
def _push_level(
    walk: Walk, adjacency: Adjacency, level: int, entity: int, starts: np.uint64
) -> None:
    walk.trail[level, 0] = entity
    walk.trail[level, 1], walk.trail[level, 2] = edge_range(
        adjacency, entity, inverse(walk.steps[level - 1])
    )
    walk.wanted[level] = starts
    walk.work[0] += 16


@kernel
def _is_on_trail(walk: Walk, entity: int, level: int, top: int) -> bool:
    found = False
    for later in range(level, top + 1):
        found |= walk.trail[later, 0] == entity
    return found


@kernel
def _classify_starts(
    walk: Walk, adjacency: Adjacency, previous: int, starts: np.uint64, level: int, top: int
) -> tuple[np.uint64, np.uint64]:
    """The starts that surely can, and surely can't, reach `previous` while avoiding the trail."""
    once = again = NONE  # the starts that may meet one entity of the trail, or several
    for later in range(level, top + 1):
        entity = walk.trail[later, 0]
        meeting = starts & _met_before(walk, entity, level - 1)
        if (
            level == 3
            and meeting
            and find_edge(adjacency, entity, walk.steps[1], previous) == NO_EDGE
        ):
            continue
        again |= once & meeting
        once |= meeting
    walk.work[0] += 8
    if level != 3:
        return starts & ~once, NONE
    # One blocked first entity matters only if there is no second: that spares scanning a hub.
    return starts & (~once | walk.twice[previous] & ~again), once & ~walk.twice[previous]
