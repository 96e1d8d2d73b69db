"""Samples bodies that join the two ends of a head's facts, by meeting in the middle.

This is bottom-up path sampling, as in AnyBURL (Meilicke et al. 2019), but from both ends.
The neighbours of a fact's end, the goal, are marked. A random walk from its start stops two steps
short, and from there each step is tried on a few neighbours, to see whether they have a mark.

A body's confidence is estimated near that fact. If its last step leads on to ten entities and the
start has two by the head, about a fifth of the start's pairs can hold.
"""

from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency, edge_range
from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.graph.steps import inverse
from rulemine.primitives import Masks, lcg_step, random_below, scaled_below

WALKS, FANS, NEIGHBOURS, MARKS = 12, 64, 2, 6
"""The most that are tried: walks from a fact, fans where a walk stops, neighbours in a fan, and
marks on a neighbour."""
MARKS_PER_WALK = 200
"""Marking a hub's neighbours is expensive, so the marks are reused: a walk for this many."""
MIN_FACTS = 16
"""One fact may fill at most 1 / this of the capacity."""
WORK_PER_STEP, WORK_PER_FAN, WORK_PER_MARK, WORK_PER_LOOKUP, WORK_PER_BODY = 5, 4, 4, 8, 20

GOAL, START = 0, 1
NEXT, STEP, FAN_SIZE = range(3)


class SamplerState(NamedTuple):
    """The state of the search for one head in one direction."""

    distinct: bool
    min_estimate: float
    """A path with a lower estimate is passed over."""
    random: Masks
    first_mark: Ints
    """For each entity, a row of `marks`, or 0."""
    marks: Ints
    """Linked lists of the steps to the goal. FAN_SIZE is 0 until it has been needed."""
    trail: Ints
    """The GOAL, the START, and the entities that the walk has reached from there."""
    body: Ints
    seen: Masks
    """Hashes of bodies found. One may push out another, so a body can be found twice."""
    bodies: Ints
    estimates: Floats
    size: Ints
    allowed: Ints
    """The size up to which the present fact may add bodies."""
    work: Ints


def new_sampler(
    adjacency: Adjacency,
    distinct: bool,
    goals: Ints,
    min_estimate: float,
    random: Masks,
    length: int,
    capacity: int,
) -> SamplerState:
    """With space for that many bodies, and for marks on the neighbours of any of the goals."""
    return SamplerState(
        distinct,
        min_estimate,
        random,
        first_mark=np.zeros(adjacency.entity_count, np.int32),
        marks=np.empty((adjacency.degrees(goals).max() + 1, 3), np.int32),
        trail=np.empty(length + 1, np.int64),
        body=np.empty(length, np.int32),
        seen=np.zeros(4 * capacity, np.uint64),
        bodies=np.empty((capacity, length), np.int32),
        estimates=np.empty(capacity),
        size=np.zeros(1, np.int64),
        allowed=np.zeros(1, np.int64),
        work=np.zeros(1, np.int64),
    )


@kernel
def sample_bodies(
    adjacency: Adjacency, state: SamplerState, head: int, sources: Ints, max_work: int, halt: Flags
) -> None:
    """Gather bodies that lead from the start of a random `head` edge to its end."""
    trail, capacity = state.trail, len(state.bodies)
    while state.work[0] < max_work and state.size[0] < capacity and not halt[0]:
        state.allowed[0] = min(capacity, state.size[0] + 1 + capacity // MIN_FACTS)
        trail[START] = sources[random_below(state.random, len(sources))]
        first, stop = edge_range(adjacency, trail[START], head)
        trail[GOAL] = adjacency.neighbour[first + random_below(state.random, stop - first)]
        objects, subjects = stop - first, _fan_size(adjacency, state, trail[GOAL], inverse(head))
        if state.distinct and _repeats(trail, START):
            continue
        marked = _mark(adjacency, state)
        if len(state.body) == 1:
            _close(adjacency, state, 1.0, objects)
        elif len(state.body) == 2:
            _look_ahead(adjacency, state, 1.0, objects)
        else:
            _start_walks(adjacency, state, marked // MARKS_PER_WALK, subjects, objects)
        _unmark(adjacency, state)


@kernel
def _start_walks(
    adjacency: Adjacency, state: SamplerState, min_walks: int, subjects: int, objects: int
) -> None:
    """Walks from the start, by each of its fans in turn."""
    fans = adjacency.first_fan[state.trail[START] + 1] - adjacency.first_fan[state.trail[START]]
    turn = random_below(state.random, fans)
    for walk in range(max(min(fans, WALKS), min_walks)):
        if state.size[0] < state.allowed[0] and _random_walk(
            adjacency, state, (turn + walk) % fans
        ):
            fan_in = _fan_size(adjacency, state, state.trail[START + 1], inverse(state.body[0]))
            if subjects / fan_in >= state.min_estimate:
                _look_ahead(adjacency, state, min(1.0, subjects / fan_in), objects)


@kernel
def _random_walk(adjacency: Adjacency, state: SamplerState, first_fan: int) -> bool:
    """Take all steps but two, from the start's fan of that number. False if an entity repeats."""
    for k in range(START, len(state.body) - 1):
        low, high = adjacency.first_fan[state.trail[k]], adjacency.first_fan[state.trail[k] + 1]
        fan = low + (first_fan if k == START else random_below(state.random, high - low))
        first, stop = adjacency.first_edge[fan], adjacency.first_edge[fan + 1]
        state.body[k - START] = adjacency.step[fan]
        state.trail[k + 1] = adjacency.neighbour[first + random_below(state.random, stop - first)]
        state.work[0] += WORK_PER_STEP
        if state.distinct and _repeats(state.trail, k + 1):
            return False
    return True


@kernel
def _look_ahead(adjacency: Adjacency, state: SamplerState, estimate: float, objects: int) -> None:
    """Try the last step but one."""
    last = len(state.body)
    low, high = (
        adjacency.first_fan[state.trail[last - 1]],
        adjacency.first_fan[state.trail[last - 1] + 1],
    )
    fan = low + random_below(state.random, high - low)
    for _ in range(min(high - low, FANS)):
        first, stop = adjacency.first_edge[fan], adjacency.first_edge[fan + 1]
        edge = first + random_below(state.random, stop - first)
        for _ in range(min(stop - first, NEIGHBOURS)):
            if state.first_mark[adjacency.neighbour[edge]]:
                state.body[last - 2], state.trail[last] = (
                    adjacency.step[fan],
                    adjacency.neighbour[edge],
                )
                _close(adjacency, state, estimate, objects)
            edge = _after(edge, first, stop)
        state.work[0] += WORK_PER_FAN
        fan = _after(fan, low, high)


@kernel
def _close(adjacency: Adjacency, state: SamplerState, estimate: float, objects: int) -> None:
    """Keep a body for each mark at the trail's end, unless its last step fans out too far."""
    last, marks = len(state.body), state.marks
    if state.distinct and _repeats(state.trail, last):
        return
    mark = state.first_mark[state.trail[last]]
    for _ in range(MARKS):
        if mark == 0 or state.size[0] == state.allowed[0]:
            break
        state.body[last - 1] = step = marks[mark, STEP]
        if marks[mark, FAN_SIZE] == 0:
            marks[mark, FAN_SIZE] = _fan_size(adjacency, state, state.trail[last], step)
        share = min(1.0, objects / marks[mark, FAN_SIZE])
        if share >= state.min_estimate:
            _keep(state, estimate * share)
        mark = marks[mark, NEXT]
        state.work[0] += WORK_PER_MARK


@kernel
def _keep(state: SamplerState, estimate: float) -> None:
    key = np.uint64(0)
    for step in state.body:
        key = lcg_step(key + np.uint64(step))
    place, row = scaled_below(lcg_step(key), len(state.seen)), state.size[0]
    if state.seen[place] != key:
        state.seen[place], state.estimates[row] = key, estimate
        for k, step in enumerate(state.body):
            state.bodies[row, k] = step
        state.size[0] += 1
        state.work[0] += WORK_PER_BODY


@kernel
def _mark(adjacency: Adjacency, state: SamplerState) -> int:
    """Note beside each of the goal's neighbours its steps to the goal. Gives how many."""
    low, high = adjacency.first_fan[state.trail[GOAL]], adjacency.first_fan[state.trail[GOAL] + 1]
    fan, row = low + random_below(state.random, high - low), 0  # so that any step can lead a list
    for _ in range(high - low):
        for neighbour in adjacency.neighbour[
            adjacency.first_edge[fan] : adjacency.first_edge[fan + 1]
        ]:
            row += 1
            state.marks[row, NEXT], state.first_mark[neighbour] = state.first_mark[neighbour], row
            state.marks[row, STEP], state.marks[row, FAN_SIZE] = inverse(adjacency.step[fan]), 0
        fan = _after(fan, low, high)
    state.work[0] += row
    return row


@kernel
def _unmark(adjacency: Adjacency, state: SamplerState) -> None:
    low, high = adjacency.first_fan[state.trail[GOAL]], adjacency.first_fan[state.trail[GOAL] + 1]
    for neighbour in adjacency.neighbour[adjacency.first_edge[low] : adjacency.first_edge[high]]:
        state.first_mark[neighbour] = 0


@kernel
def _fan_size(adjacency: Adjacency, state: SamplerState, entity: int, step: int) -> int:
    first, stop = edge_range(adjacency, entity, step)
    state.work[0] += WORK_PER_LOOKUP
    return int(stop - first)


@kernel
def _after(place: int, low: int, high: int) -> int:
    """The next place in low:high, going round."""
    return place + 1 if place + 1 < high else low


@kernel
def _repeats(trail: Ints, last: int) -> bool:
    found = False
    for entity in trail[:last]:
        found |= entity == trail[last]
    return found
