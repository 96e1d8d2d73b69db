"""Bounds the support of every rule of one or two steps, without walking any body.

With distinct variables, a grounding of such a rule and its head is two edges between one pair of
entities, or a triangle. A large graph has far fewer of those than paths, and they are listed by the
forward algorithm (Schank and Wagner 2005): each edge is kept only at its end of lower degree, so a
hub's neighbours are never visited.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Flags, Ints, row_keys
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import inverse
from rulemine.matching.workers import Threads
from rulemine.primitives import prefetch
from rulemine.rules.measures import RuleFilter, ratio
from rulemine.rules.paths import Paths

MAX_LENGTH = 2
ENTITIES_PER_JOB, SLOTS, CYCLES_AT_ONCE = 2**16, 2**14, 2**21
MAX_PATTERNS = 2**22
"""Distinct sequences of steps around a cycle."""
CHECKS_PER_WORK = 8
"""A check reads the next edge of a list and a table in the cache, so it is cheaper than a visit."""


class Viable(NamedTuple):
    """The rules that may have the support to pass a filter: head by head, the most first."""

    paths: Paths
    removed: Counter[str]


class Upward(NamedTuple):
    """The edges first[e]:first[e + 1] lead from entity e to those of higher degree."""

    first: Ints
    end: Ints
    step: Ints


class _TooManyError(Exception):
    """The cycles are past the limit of work or of memory."""


def viable_rules(
    index: GraphIndex, heads: Ints, length: int, rule_filter: RuleFilter, threads: int, work: float
) -> Viable | None:
    """None where listing the cycles would take more than `work`."""
    try:
        paths, bounds = support_bounds(index, length, threads, work)
    except _TooManyError:
        return None
    order = np.lexsort([-bounds, paths.heads])
    order = order[np.isin(paths.heads[order], heads)]
    coverage = ratio(bounds[order], index.relation_sizes[paths.heads[order]])
    passing, removed = rule_filter.apply({"support": bounds[order], "head_coverage": coverage})
    return Viable(paths[order[passing]], removed)


def support_bounds(index: GraphIndex, length: int, threads: int, work: float) -> tuple[Paths, Ints]:
    """Every rule with support, and its number of groundings that give a fact."""
    keys, counts = _count_cycles(index, length, threads, work)
    x, y, z = np.unravel_index(keys, [index.step_count] * 3)
    # A triangle is x from u to v, y from v to w, and z from u to w. Any side may be the head.
    sides = [(x, y, z), (z, inverse(y), x), (inverse(x), z, y)] if length == 2 else [(x, z), (z, x)]
    paths = Paths.concat(Paths.closed_by(np.column_stack(body), head) for *body, head in sides)
    _, first, copies = np.unique(row_keys(paths.rows())[0], return_index=True, return_inverse=True)
    return paths[first], np.bincount(copies, np.tile(counts, len(sides))).astype(np.int64)


def _count_cycles(index: GraphIndex, length: int, threads: int, work: float) -> tuple[Ints, Ints]:
    """The distinct steps around cycles, each as one number, and how often they occur."""
    size, degrees = int(index.relation_sizes.sum()), index.adjacency.degrees()
    edges = Upward(np.zeros(len(degrees) + 1, np.int32), *np.empty((2, size + 1), np.int32))
    _keep_upward(index.adjacency, degrees, edges)
    widths = np.diff(edges.first)
    if length == 2:  # each edge into an entity is checked against each edge out of it
        work -= (degrees - widths) @ widths.astype(float) / CHECKS_PER_WORK

    def list_some(_: None, entity: int, halt: Flags) -> Sequence[tuple[Ints, Ints]]:
        stop, found, spent = min(entity + ENTITIES_PER_JOB, len(degrees)), [], 0
        table, chain = np.zeros(SLOTS, np.int32), np.empty(widths[entity:stop].max(), np.int32)
        cycles = np.empty(CYCLES_AT_ONCE, np.int64)
        while entity < stop and not halt[0]:
            shape = index.step_count, length
            reached, count = _list_cycles(edges, entity, stop, *shape, table, chain, cycles)
            found.append(np.unique(cycles[:count], return_counts=True))
            spent += count
            if reached == entity or spent > work or sum(len(k) for k, _ in found) > MAX_PATTERNS:
                raise _TooManyError
            entity = reached
        return found

    if work < 0:
        raise _TooManyError
    keys, counts = np.empty((2, 0), np.int64)
    for found in Threads(threads).map(list_some, None, range(0, len(degrees), ENTITIES_PER_JOB)):
        all_keys, all_counts = map(np.concatenate, zip((keys, counts), *found, strict=True))
        keys, copies = np.unique(all_keys, return_inverse=True)
        counts = np.bincount(copies, all_counts).astype(np.int64)
        if counts.sum() > work or len(keys) > MAX_PATTERNS:
            raise _TooManyError
    return keys, counts


@kernel
def _keep_upward(adjacency: Adjacency, degrees: Ints, into: Upward) -> None:
    """Equal degrees go by the entities' numbers, so each fact but a loop is kept exactly once."""
    size = 0
    for entity, degree in enumerate(degrees):
        for fan in range(adjacency.first_fan[entity], adjacency.first_fan[entity + 1]):
            for edge in range(adjacency.first_edge[fan], adjacency.first_edge[fan + 1]):
                prefetch(degrees, adjacency.neighbour[min(edge + 32, len(adjacency.neighbour) - 1)])
                end = adjacency.neighbour[edge]
                into.end[size], into.step[size] = end, adjacency.step[fan]
                size += degrees[end] + (end > entity) > degree
        into.first[entity + 1] = size


@kernel
def _list_cycles(
    edges: Upward,
    start: int,
    stop: int,
    steps: int,
    length: int,
    table: Ints,
    chain: Ints,
    cycles: Ints,
) -> tuple[int, int]:
    """The cycles whose lowest entity is in a range: up to which entity they fit, and their number.

    `table` and `chain` are a hash table of one entity's edges by their end, counted from 1.
    """
    count = 0
    for entity in range(start, stop):
        low, high, before = edges.first[entity], edges.first[entity + 1], count
        for edge in range(low, high):
            slot = edges.end[edge] & SLOTS - 1
            chain[edge - low], table[slot] = table[slot], edge - low + 1
            prefetch(edges.first, edges.end[min(edge + 32, edges.first[-1] - 1)])
            prefetch(edges.end, edges.first[edges.end[min(edge + 16, edges.first[-1] - 1)]])
        for edge in range(low, high):
            middle = edges.end[edge]
            first, last = edges.first[middle], edges.first[middle + 1]
            for second in range(first, last) if length == 2 else range(edge, edge + 1):
                end = edges.end[second]
                entry = table[end & SLOTS - 1] if length == 2 else chain[edge - low]
                while entry and count <= len(cycles):
                    if edges.end[low + entry - 1] == end:
                        if count < len(cycles):
                            body = edges.step[edge] * steps + edges.step[second]
                            cycles[count] = body * steps + edges.step[low + entry - 1]
                        count += 1
                    entry = chain[entry - 1]
        for edge in range(low, high):
            table[edges.end[edge] & SLOTS - 1] = 0
        if count > len(cycles):
            return entity, before
    return stop, count
