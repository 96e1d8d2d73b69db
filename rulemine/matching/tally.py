"""The two kernels that count paths by `reach`: all heads of each body, or one given head.

Both add up over start entities, so a job may hold any share of them.
"""

from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency, edge_range, prefetch_edges
from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.steps import inverse
from rulemine.matching.matcher import MatchContext
from rulemine.matching.reach import BATCH, UNFILTERED, Walk, new_walk, reach, start_walk
from rulemine.primitives import NONE, ONE, Masks, popcount

SUPPORT, BODY_SIZE, FROM_KNOWN, TO_KNOWN, WORK, END_USES, ANSWERED = range(7)
"""Columns of `tally_rules`. FROM_KNOWN counts the pairs whose start has some fact of the head,
TO_KNOWN those whose end has. END_USES adds up those facts of each pair's end, and ANSWERED counts
the starts that reach any."""


class Job(NamedTuple):
    starts: Ints
    bodies: Ints
    heads: Ints
    """As steps. For `tally_rules`, one for each body; for `tally_bodies`, all that are wanted."""


class Targets(NamedTuple):
    """For each entity, a linked list of the heads by which starts reach it, and which starts."""

    first: Ints
    end: Ints
    next: Ints
    head: Ints
    starts: Masks


def tally_bodies(context: MatchContext, job: Job, halt: Flags) -> tuple[Ints, Ints, Ints, int]:
    """Try every head on every body.

    Gives the cells of the bodies × heads table that have support, their support, each body's size
    and the work done.
    """
    adjacency, truth, distinct = context
    degrees = truth.degrees(job.starts)
    room = 1 + np.add.reduceat(degrees, np.arange(0, len(degrees), BATCH)).max()
    targets = Targets(
        np.zeros(adjacency.entity_count, np.uint32),
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.empty(room, np.uint32),
        np.empty(room, np.uint64),
    )
    column = np.full(job.heads.max() + 1, -1, np.int32)
    column[job.heads] = np.arange(len(job.heads))
    support = np.zeros((len(job.bodies), len(job.heads)), np.int32)
    sizes = np.zeros(len(job.bodies), np.int64)
    walk = new_walk(adjacency, job.bodies.shape[1], distinct)
    _tally_bodies(walk, context, job, column, targets, support, sizes, halt)
    cells = np.flatnonzero(support != 0)
    return cells, support.ravel()[cells], sizes, int(walk.work[0])


def tally_rules(context: MatchContext, job: Job, halt: Flags, allowed: Flags = UNFILTERED) -> Ints:
    """Count given rules, one row each, through the entities that are `allowed` at each level."""
    return tally_in_full(context, job, halt, allowed)[:, : WORK + 1]


def tally_in_full(
    context: MatchContext, job: Job, halt: Flags, allowed: Flags = UNFILTERED
) -> Ints:
    heads, column = np.unique(job.heads, return_inverse=True)
    edges = np.empty((len(heads), BATCH, 2), np.int64)
    counts = np.zeros((len(job.bodies), ANSWERED + 1), np.int64)
    walk = new_walk(context.adjacency, job.bodies.shape[1], context.distinct, allowed)
    _tally_rules(walk, context, job, column, np.empty(len(heads), bool), edges, counts, halt)
    return counts


@kernel
def _tally_bodies(
    walk: Walk,
    context: MatchContext,
    job: Job,
    column: Ints,
    targets: Targets,
    support: Ints,
    sizes: Ints,
    halt: Flags,
) -> None:
    for first in range(0, len(job.starts), BATCH):
        starts = job.starts[first : first + BATCH]
        start_walk(walk, starts)
        prefetch_edges(context.truth, walk.ends[0, : walk.size[0]])
        used = _list_targets(targets, context.truth, starts, column)
        for row in range(len(job.bodies)):
            if halt[0]:
                return
            level = reach(walk, context.adjacency, job.bodies[row])
            size, work = 0, walk.size[level]
            for end in walk.ends[level, : walk.size[level]]:
                reached = walk.mask[level, end]
                size += popcount(reached)
                entry = targets.first[end]
                while entry:
                    support[row, targets.head[entry]] += popcount(reached & targets.starts[entry])
                    entry = targets.next[entry]
                    work += 2
            sizes[row] += size
            walk.work[0] += work
        for end in targets.end[1 : used + 1]:
            targets.first[end] = 0


@kernel
def _list_targets(targets: Targets, truth: Adjacency, starts: Ints, column: Ints) -> int:
    used = 0  # entry 0 ends a list
    for bit, start in enumerate(starts):
        for fan in range(truth.first_fan[start], truth.first_fan[start + 1]):
            if truth.step[fan] >= len(column) or column[truth.step[fan]] < 0:
                continue
            head = column[truth.step[fan]]
            for end in truth.neighbour[truth.first_edge[fan] : truth.first_edge[fan + 1]]:
                entry = targets.first[end]
                if entry == 0 or targets.head[entry] != head:
                    used += 1
                    targets.end[used], targets.next[used], targets.head[used] = end, entry, head
                    targets.starts[used], targets.first[end] = NONE, used
                targets.starts[targets.first[end]] |= ONE << np.uint64(bit)
    return used


@kernel
def _tally_rules(
    walk: Walk,
    context: MatchContext,
    job: Job,
    column: Ints,
    looked_up: Flags,
    edges: Ints,
    counts: Ints,
    halt: Flags,
) -> None:
    for first in range(0, len(job.starts), BATCH):
        starts = job.starts[first : first + BATCH]
        start_walk(walk, starts)
        looked_up[:] = False
        for row in range(len(job.bodies)):
            if halt[0]:
                return
            before, head = walk.work[0], job.heads[row]
            level = reach(walk, context.adjacency, job.bodies[row])
            if walk.size[level]:
                own = edges[column[row], : len(starts)]
                if not looked_up[column[row]]:
                    for bit, start in enumerate(starts):
                        own[bit, 0], own[bit, 1] = edge_range(context.truth, start, head)
                    looked_up[column[row]] = True
                    walk.work[0] += 8 * len(starts)
                _tally_rule(walk, level, context.truth, head, own, counts[row])
            counts[row, WORK] += walk.work[0] - before + 2


@kernel
def _tally_rule(
    walk: Walk, level: int, truth: Adjacency, head: int, own: Ints, counts: Ints
) -> None:
    """`own` holds, for each start, where its edges by the head start and stop."""
    mask, with_head, answered = walk.mask[level], NONE, NONE
    support = size = from_known = to_known = end_uses = 0
    prefetch_edges(truth, walk.ends[level, : walk.size[level]])
    for i in range(len(own)):
        bit = ONE << np.uint64(i)
        for end in truth.neighbour[own[i, 0] : own[i, 1]]:
            with_head |= bit
            support += mask[np.uint32(end)] & bit != NONE
        walk.work[0] += 1 + own[i, 1] - own[i, 0]
    for end in walk.ends[level, : walk.size[level]]:
        pairs = popcount(mask[end])
        size += pairs
        from_known += popcount(mask[end] & with_head)
        first, stop = edge_range(truth, end, inverse(head))
        to_known += pairs * (stop > 0)
        end_uses += pairs * (stop - first)
        answered |= mask[end]
    walk.work[0] += 8 * walk.size[level]
    counts[SUPPORT] += support
    counts[BODY_SIZE] += size
    counts[FROM_KNOWN] += from_known
    counts[TO_KNOWN] += to_known
    counts[END_USES] += end_uses
    counts[ANSWERED] += popcount(answered)
