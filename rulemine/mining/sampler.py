"""Finds bodies that join the two ends of a head's facts, by meeting in the middle.

The neighbours of a fact's end, the goal, are marked. A random walk from its start stops two steps
short, and from there each step is tried on a few neighbours, to see whether they have a mark.

A body's *promise* guesses its confidence near that fact. If its last step leads on to ten entities
and the start has two by the head, about a fifth of the start's pairs can hold.
"""

from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.matching.reach import Masks, edges_of
from rulemine.matching.tally import Ground

WALKS, FANS, NEIGHBOURS, MARKS = 12, 64, 2, 6
"""The most that are tried: walks from a fact, fans where a walk stops, neighbours in a fan, and
marks on a neighbour."""
MARKS_A_WALK = 200
"""Marking a hub is dear, so it gets more walks: one for this many marks."""
FEWEST_FACTS = 16
"""No fact fills more of the room than its share among so many."""
WORK_A_STEP, WORK_A_FAN, WORK_A_MARK, WORK_A_LOOKUP, WORK_A_BODY = 5, 4, 4, 8, 20

GOAL, START = 0, 1
NEXT, STEP, FAN_SIZE = range(3)


class Quest(NamedTuple):
    """The state of the search for one head in one direction."""

    distinct: bool
    least: float
    """A path with a lower promise is passed over."""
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
    promises: Floats
    size: Ints
    allowed: Ints
    """The size up to which the present fact may add bodies."""
    work: Ints


def new_quest(
    ground: Ground, goals: Ints, least: float, random: Masks, length: int, room: int
) -> Quest:
    """With room for that many bodies, and for marks on the neighbours of any of the goals."""
    graph, _, distinct = ground
    return Quest(
        distinct,
        least,
        random,
        first_mark=np.zeros(graph.entity_count, np.int32),
        marks=np.empty((graph.degrees(goals).max() + 1, 3), np.int32),
        trail=np.empty(length + 1, np.int64),
        body=np.empty(length, np.int32),
        seen=np.zeros(4 * room, np.uint64),
        bodies=np.empty((room, length), np.int32),
        promises=np.empty(room),
        size=np.zeros(1, np.int64),
        allowed=np.zeros(1, np.int64),
        work=np.zeros(1, np.int64),
    )


@kernel
def find_bodies(
    graph: Adjacency, quest: Quest, head: int, holders: Ints, most_work: int, halt: Flags
) -> None:
    """Gather bodies that lead from the start of a random `head` edge to its end."""
    trail, room = quest.trail, len(quest.bodies)
    while quest.work[0] < most_work and quest.size[0] < room and not halt[0]:
        quest.allowed[0] = min(room, quest.size[0] + 1 + room // FEWEST_FACTS)
        trail[START] = holders[below(quest.random, len(holders))]
        first, stop = edges_of(graph, trail[START], head)
        trail[GOAL] = graph.neighbour[first + below(quest.random, stop - first)]
        objects, subjects = stop - first, _fan_size(graph, quest, trail[GOAL], head ^ 1)
        if quest.distinct and repeats(trail, START):
            continue
        marked = _mark(graph, quest)
        if len(quest.body) == 1:
            _close(graph, quest, 1.0, objects)
        elif len(quest.body) == 2:
            _look_ahead(graph, quest, 1.0, objects)
        else:
            _set_out(graph, quest, marked // MARKS_A_WALK, subjects, objects)
        _unmark(graph, quest)


@kernel
def _set_out(graph: Adjacency, quest: Quest, fewest: int, subjects: int, objects: int) -> None:
    """Walks from the start, by each of its fans in turn."""
    fans = graph.first_fan[quest.trail[START] + 1] - graph.first_fan[quest.trail[START]]
    turn = below(quest.random, fans)
    for walk in range(max(min(fans, WALKS), fewest)):
        if quest.size[0] < quest.allowed[0] and _wander(graph, quest, (turn + walk) % fans):
            sharers = _fan_size(graph, quest, quest.trail[START + 1], quest.body[0] ^ 1)
            if subjects / sharers >= quest.least:
                _look_ahead(graph, quest, min(1.0, subjects / sharers), objects)


@kernel
def _wander(graph: Adjacency, quest: Quest, first_fan: int) -> bool:
    """Take all steps but two, from the start's fan of that number. False if an entity repeats."""
    for k in range(START, len(quest.body) - 1):
        low, high = graph.first_fan[quest.trail[k]], graph.first_fan[quest.trail[k] + 1]
        fan = low + (first_fan if k == START else below(quest.random, high - low))
        first, stop = graph.first_edge[fan], graph.first_edge[fan + 1]
        quest.body[k - START] = graph.step[fan]
        quest.trail[k + 1] = graph.neighbour[first + below(quest.random, stop - first)]
        quest.work[0] += WORK_A_STEP
        if quest.distinct and repeats(quest.trail, k + 1):
            return False
    return True


@kernel
def _look_ahead(graph: Adjacency, quest: Quest, promise: float, objects: int) -> None:
    """Try the last step but one."""
    last = len(quest.body)
    low, high = graph.first_fan[quest.trail[last - 1]], graph.first_fan[quest.trail[last - 1] + 1]
    fan = low + below(quest.random, high - low)
    for _ in range(min(high - low, FANS)):
        first, stop = graph.first_edge[fan], graph.first_edge[fan + 1]
        edge = first + below(quest.random, stop - first)
        for _ in range(min(stop - first, NEIGHBOURS)):
            if quest.first_mark[graph.neighbour[edge]]:
                quest.body[last - 2], quest.trail[last] = graph.step[fan], graph.neighbour[edge]
                _close(graph, quest, promise, objects)
            edge = _after(edge, first, stop)
        quest.work[0] += WORK_A_FAN
        fan = _after(fan, low, high)


@kernel
def _close(graph: Adjacency, quest: Quest, promise: float, objects: int) -> None:
    """Keep a body for each mark at the trail's end, unless its last step fans out too far."""
    last, marks = len(quest.body), quest.marks
    if quest.distinct and repeats(quest.trail, last):
        return
    mark = quest.first_mark[quest.trail[last]]
    for _ in range(MARKS):
        if mark == 0 or quest.size[0] == quest.allowed[0]:
            break
        quest.body[last - 1] = step = marks[mark, STEP]
        if marks[mark, FAN_SIZE] == 0:
            marks[mark, FAN_SIZE] = _fan_size(graph, quest, quest.trail[last], step)
        share = min(1.0, objects / marks[mark, FAN_SIZE])
        if share >= quest.least:
            _keep(quest, promise * share)
        mark = marks[mark, NEXT]
        quest.work[0] += WORK_A_MARK


@kernel
def _keep(quest: Quest, promise: float) -> None:
    key = np.uint64(0)
    for step in quest.body:
        key = _scramble(key + np.uint64(step))
    place, row = _scaled(_scramble(key), len(quest.seen)), quest.size[0]
    if quest.seen[place] != key:
        quest.seen[place], quest.promises[row] = key, promise
        for k, step in enumerate(quest.body):
            quest.bodies[row, k] = step
        quest.size[0] += 1
        quest.work[0] += WORK_A_BODY


@kernel
def _mark(graph: Adjacency, quest: Quest) -> int:
    """Note beside each of the goal's neighbours its steps to the goal. Gives how many."""
    low, high = graph.first_fan[quest.trail[GOAL]], graph.first_fan[quest.trail[GOAL] + 1]
    fan, row = low + below(quest.random, high - low), 0  # so that any step can lead a list
    for _ in range(high - low):
        for neighbour in graph.neighbour[graph.first_edge[fan] : graph.first_edge[fan + 1]]:
            row += 1
            quest.marks[row, NEXT], quest.first_mark[neighbour] = quest.first_mark[neighbour], row
            quest.marks[row, STEP], quest.marks[row, FAN_SIZE] = graph.step[fan] ^ 1, 0
        fan = _after(fan, low, high)
    quest.work[0] += row
    return row


@kernel
def _unmark(graph: Adjacency, quest: Quest) -> None:
    low, high = graph.first_fan[quest.trail[GOAL]], graph.first_fan[quest.trail[GOAL] + 1]
    for neighbour in graph.neighbour[graph.first_edge[low] : graph.first_edge[high]]:
        quest.first_mark[neighbour] = 0


@kernel
def _fan_size(graph: Adjacency, quest: Quest, entity: int, step: int) -> int:
    first, stop = edges_of(graph, entity, step)
    quest.work[0] += WORK_A_LOOKUP
    return int(stop - first)


@kernel
def _after(place: int, low: int, high: int) -> int:
    """The next place in low:high, going round."""
    return place + 1 if place + 1 < high else low


@kernel
def repeats(trail: Ints, last: int) -> bool:
    found = False
    for entity in trail[:last]:
        found |= entity == trail[last]
    return found


@kernel
def below(random: Masks, bound: int) -> int:
    """A random number under `bound`."""
    random[0] = _scramble(random[0])
    return _scaled(random[0], bound)


@kernel
def _scramble(bits: np.uint64) -> np.uint64:
    """A step of Knuth's 64-bit congruential generator."""
    return bits * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@kernel
def _scaled(bits: np.uint64, bound: int) -> int:
    """A number under `bound`, from the high bits."""
    return int(np.int64((bits >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32)))
