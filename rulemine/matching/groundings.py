"""The executor that gives a plan's groundings: the entities and facts that make a body true.

It is a backtracking search that always takes the link with the fewest edges left to try: the
fail-first order of Haralick and Elliott 1980. So a path between two bound ends is followed from
both, and a constant is used as soon as it narrows the search.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import NO_EDGE, Adjacency, edge_range, find_edge
from rulemine.graph.arrays import Ints
from rulemine.graph.steps import inverse
from rulemine.matching.plan import UNBOUND, Plan, passes
from rulemine.primitives import Masks, random_below

NO_SLOT = NO_LINK = -1
UNLIMITED = 2**62
BLOCK = 2**16
WORK_PER_LOOKUP = 4
WORK_PER_CALL = 2**24
"""The kernel returns this often, so that Ctrl-C is heard."""
NO_SEED, NO_RANDOM = np.empty((1, 0), np.int32), np.empty(0, np.uint64)

LINK, SLOT, NEXT, STOP = range(4)
DEPTH, WORK, SEED, FOUND, PROJECTED = range(5)


@dataclass
class Work:
    """A limit on the edges that searches try. Unlike a clock, it is the same on every machine."""

    limit: float = math.inf
    spent: int = 0

    @property
    def is_exhausted(self) -> bool:
        return self.spent >= self.limit


class Groundings(NamedTuple):
    """A row for each grounding, in the order of the seeds."""

    seeds: Ints
    """The row of its seed."""
    bindings: Ints
    """The entity in each slot."""
    edges: Ints
    """For each body atom, the place in the adjacency of its fact, forwards or backwards."""


class Cursor(NamedTuple):
    """Where a search stands. The links and slots of stack[: DEPTH + 1] are matched and bound."""

    bindings: Ints
    edges: Ints
    stack: Ints
    """Rows (LINK, SLOT, NEXT, STOP): the slot that a link binds, and the edges still to try."""
    state: Ints
    seen: Ints
    """For each entity, the last seed (from 1) that had it in the PROJECTED slot of a grounding."""
    random: Masks
    """If there is a generator here, only one random edge of each link is tried."""


def new_cursor(plan: Plan, random: Masks = NO_RANDOM) -> Cursor:
    return Cursor(
        plan.constants.copy(),
        np.empty(len(plan.links), np.int32),
        np.empty((2 * len(plan.links) + 1, 4), np.int64),
        np.array([-1, 0, 0, 0, NO_SLOT]),
        np.empty(0, np.int32),
        random,
    )


def stream_groundings(
    adjacency: Adjacency,
    plan: Plan,
    slots: Sequence[int] = (),
    seeds: Ints = NO_SEED,
    *,
    per_seed: int = UNLIMITED,
    one_for_each: int = NO_SLOT,
    work: Work | None = None,
    block: int = BLOCK,
) -> Iterator[Groundings]:
    """The groundings in which `slots` hold a row of `seeds`, in one block or more.

    A seed gives at most `per_seed`, and only one for each entity in the slot `one_for_each`.
    """
    cursor, work = new_cursor(plan), work or Work()
    if one_for_each != NO_SLOT:
        cursor = cursor._replace(seen=np.zeros(adjacency.entity_count, np.int32))
        cursor.state[PROJECTED] = one_for_each
    seeded = np.array(slots, np.int32), np.array(seeds, np.int32, order="C")
    width, is_done = len(plan.constants), False
    while not is_done:
        rows, filled = np.empty((block, 1 + width + len(plan.links)), np.int32), 0
        while filled < block and not is_done:
            allowed = int(min(WORK_PER_CALL, work.limit - work.spent))
            filled = _fill(adjacency, plan, cursor, *seeded, per_seed, allowed, rows, filled)
            work.spent += int(cursor.state[WORK])
            is_done = work.is_exhausted or cursor.state[SEED] > len(seeds)
        yield Groundings(rows[:filled, 0], rows[:filled, 1 : 1 + width], rows[:filled, 1 + width :])


def first_groundings(
    adjacency: Adjacency,
    plan: Plan,
    slots: Sequence[int],
    seeds: Ints,
    limit: int,
    *,
    per_seed: int = UNLIMITED,
    work: Work | None = None,
) -> Groundings:
    """At most `limit` of them."""
    block = max(limit, 1)
    return next(
        stream_groundings(adjacency, plan, slots, seeds, per_seed=per_seed, work=work, block=block)
    )


@kernel
def _fill(
    adjacency: Adjacency,
    plan: Plan,
    cursor: Cursor,
    slots: Ints,
    seeds: Ints,
    per_seed: int,
    max_work: int,
    rows: Ints,
    filled: int,
) -> int:
    """Write further groundings until the rows, the work or the seeds run out."""
    state, width = cursor.state, len(cursor.bindings)
    state[WORK] = 0
    while filled < len(rows) and state[WORK] < max_work:
        if state[DEPTH] < 0 or state[FOUND] == per_seed:
            state[SEED], state[FOUND] = state[SEED] + 1, 0
            if state[SEED] > len(seeds):
                break
            start_search(adjacency, plan, cursor, slots, seeds[state[SEED] - 1])
        if next_grounding(adjacency, plan, cursor, max_work):
            rows[filled, 0] = state[SEED] - 1
            for slot, entity in enumerate(cursor.bindings):
                rows[filled, 1 + slot] = entity
            for link, edge in enumerate(cursor.edges):
                rows[filled, 1 + width + link] = edge
            filled, state[FOUND] = filled + 1, state[FOUND] + 1
            if state[PROJECTED] != NO_SLOT:
                cursor.seen[cursor.bindings[state[PROJECTED]]] = state[SEED]
                while state[DEPTH] >= 0 and cursor.stack[state[DEPTH], SLOT] != state[PROJECTED]:
                    _backtrack(cursor)
    return filled


@kernel
def start_search(adjacency: Adjacency, plan: Plan, cursor: Cursor, slots: Ints, seed: Ints) -> None:
    """Bind the constants and the seed. If they clash or fail a filter, the search is over."""
    cursor.state[DEPTH] = -1
    cursor.state[WORK] += 1
    cursor.edges[:] = NO_EDGE
    for slot, entity in enumerate(plan.constants):
        cursor.bindings[slot] = entity
    for place, slot in enumerate(slots):
        if UNBOUND != cursor.bindings[slot] != seed[place]:
            return
        cursor.bindings[slot] = seed[place]
    if _passes_filters(adjacency, plan, cursor.bindings, NO_SLOT):
        _push_link(adjacency, plan, cursor)


@kernel
def next_grounding(adjacency: Adjacency, plan: Plan, cursor: Cursor, max_work: int) -> bool:
    """Advance the cursor to a grounding. False if none is left, or its work reaches `max_work`."""
    state = cursor.state
    while state[DEPTH] >= 0 and state[WORK] < max_work:
        frame = cursor.stack[state[DEPTH]]
        link, slot, place = frame[LINK], frame[SLOT], frame[NEXT]
        if place == frame[STOP]:
            _backtrack(cursor)
            continue
        frame[NEXT] += 1
        state[WORK] += 1
        if link != NO_LINK:
            cursor.edges[link] = place
        if slot != NO_SLOT:
            cursor.bindings[slot] = entity = (
                place if link == NO_LINK else adjacency.neighbour[place]
            )
            if slot == state[PROJECTED] and cursor.seen[entity] == state[SEED]:
                continue
            if not _passes_filters(adjacency, plan, cursor.bindings, slot):
                continue
            if link != NO_LINK and plan.is_existential[slot]:
                frame[NEXT] = frame[STOP]
        if not _push_link(adjacency, plan, cursor):
            return True
    return False


@kernel
def _push_link(adjacency: Adjacency, plan: Plan, cursor: Cursor) -> bool:
    """Put the unmatched link with the fewest edges on the stack. False if all are matched.

    Where no link has a bound end, a slot is bound to every entity in turn.
    """
    best, fewest = (NO_LINK, NO_SLOT, 0, 0), UNLIMITED
    for link in range(len(plan.links)):
        if cursor.edges[link] != NO_EDGE:
            continue
        near, step, far = plan.links[link, 0], plan.links[link, 1], plan.links[link, 2]
        if cursor.bindings[near] == UNBOUND:
            near, step, far = far, inverse(step), near
        if cursor.bindings[near] == UNBOUND:
            if fewest == UNLIMITED:
                scanned = near if plan.is_existential[far] else far
                best = NO_LINK, scanned, 0, len(adjacency.first_fan) - 1
            continue
        cursor.state[WORK] += WORK_PER_LOOKUP
        if cursor.bindings[far] == UNBOUND:
            first, stop = edge_range(adjacency, cursor.bindings[near], step)
        else:
            first = find_edge(adjacency, cursor.bindings[near], step, cursor.bindings[far])
            stop, far = first + (first != NO_EDGE), NO_SLOT
        size = min(stop - first, 1) if far != NO_SLOT and plan.is_existential[far] else stop - first
        if size < fewest:
            best, fewest = (link, far, first, stop), size
            if size == 0:
                break
    link, slot, first, stop = best
    if link == NO_LINK and slot == NO_SLOT:
        return False
    if len(cursor.random) and first < stop:
        first += random_below(cursor.random, stop - first)
        stop = first + 1
    cursor.state[DEPTH] += 1
    frame = cursor.stack[cursor.state[DEPTH]]
    frame[LINK], frame[SLOT], frame[NEXT], frame[STOP] = link, slot, first, stop
    return True


@kernel
def _backtrack(cursor: Cursor) -> None:
    frame = cursor.stack[cursor.state[DEPTH]]
    if frame[LINK] != NO_LINK:
        cursor.edges[frame[LINK]] = NO_EDGE
    if frame[SLOT] != NO_SLOT:
        cursor.bindings[frame[SLOT]] = UNBOUND
    cursor.state[DEPTH] -= 1


@kernel
def _passes_filters(adjacency: Adjacency, plan: Plan, bindings: Ints, slot: int) -> bool:
    """Those on a slot that has just been bound, or with NO_SLOT all, as far as they are bound."""
    for row in range(len(plan.filters)):
        left, right = plan.filters[row, 1], plan.filters[row, 2]
        is_concerned = (slot == left) | (slot == right) | (slot == NO_SLOT)
        if is_concerned and min(bindings[left], bindings[right]) != UNBOUND:
            test, step = plan.filters[row, 0], plan.filters[row, 3]
            if not passes(adjacency, plan, test, bindings[left], bindings[right], step):
                return False
    return True
