"""The kernel that extends bodies by one condition, against all heads at once.

A body's rows are handed out to the items that they have: the occurrence deliver of LCM (Uno et al.
2004). Then one histogram of an item's rows gives the support of every head. Along a run of bins it
isn't cleared, so a whole run costs what one condition does.
"""

from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.mining.chance.fisher import log_choose, log_fisher
from rulemine.primitives import NONE, ONE, Masks, lower_bound, lowest_bit, prefetch

BODY, ITEM, HEAD, SUPPORT, KNOWN, SIZE, LOG_P, EVIDENCE, IS_PARENT = range(9)
"""Columns of what is found. KNOWN counts the rows that have some value for the head. LOG_P is the
highest of the rule's tests, and EVIDENCE is minus their sum. A parent can still be improved."""
FOUND, TRIED, OPERATIONS, TOUCHED = range(4)
LOOKAHEAD = 8


class Lists(NamedTuple):
    """List i is entries[first[i] : first[i + 1]]."""

    first: Ints
    entries: Ints


class ItemIndex(NamedTuple):
    of_row: Lists
    rows: Lists
    run_start: Ints
    is_skipped: Flags
    key: Ints
    """Random, so that a sum of keys stands for a set (Zobrist hashing)."""


class HeadIndex(NamedTuple):
    """Heads that are values of one step are a *group*."""

    of_row: Lists
    group: Ints
    marks_known: Flags
    """A row that has a value of a group has exactly one of its heads with this mark."""
    min_support: Floats
    totals: Ints
    """(heads, 2): SUPPORT and KNOWN of all rows."""
    weight: Floats
    """How much of an independent observation a row is."""
    key: Ints
    group_size: Ints


class Layer(NamedTuple):
    """What the search for rules of one size needs."""

    items: ItemIndex
    heads: HeadIndex
    log_factorials: Floats
    is_usable: Flags
    """For each item, whether some rule with it can be improved."""
    parent_keys: Ints
    parent_counts: Ints
    """SUPPORT and KNOWN of the rules of the last layer that can be improved, sorted by key."""
    min_size: float
    min_confidence: float
    max_log_p: float
    min_log_correction: float
    is_last: bool


class Job(NamedTuple):
    bodies: Ints
    ranges: Ints
    """For each body, the first and the last item + 1 that may extend it."""


class Scratch(NamedTuple):
    members: Ints
    places: Ints
    is_met: Masks
    delivered: Ints
    histogram: Ints
    touched: Ints
    known: Ints
    totals: Ints


def extend_bodies(layer: Layer, job: Job, halt: Flags) -> tuple[Floats, int, int]:
    """The rules that pass or can be improved; how many were tried; and the operations taken."""
    items, heads, room = layer.items, layer.heads, 2**18
    while True:
        scratch = Scratch(
            members=np.empty(len(items.of_row.first), np.uint32),
            places=np.zeros(len(items.key), np.int32),
            is_met=np.zeros(len(items.key) // 64 + 1, np.uint64),
            delivered=np.empty(len(items.of_row.entries), np.uint32),
            histogram=np.zeros(len(heads.key), np.int32),
            touched=np.empty(len(heads.key) + 1, np.uint32),
            known=np.zeros(len(heads.group_size), np.int32),
            totals=np.zeros(4, np.int64),
        )
        _extend(layer, job, scratch, found := np.empty((room, IS_PARENT + 1)), halt)
        count, tried, operations, _ = scratch.totals.tolist()
        if count <= room:
            return found[:count].copy(), tried, operations
        room = count


@kernel
def _extend(layer: Layer, job: Job, scratch: Scratch, found: Floats, halt: Flags) -> None:
    for number in range(len(job.bodies)):
        body = job.bodies[number]
        members = scratch.members[: _list_members(layer.items, body, scratch.members)]
        _deliver(layer, members, job.ranges[number, 0], job.ranges[number, 1], scratch)
        place, size, run = 0, 0, -1
        for word in range(len(scratch.is_met)):
            bits, scratch.is_met[word] = scratch.is_met[word], NONE
            while bits:
                if halt[0]:
                    return
                item, bits = 64 * word + lowest_bit(bits), bits & (bits - ONE)
                if layer.items.run_start[item] != run:
                    size, run = 0, layer.items.run_start[item]
                    _clear(scratch)
                rows = scratch.delivered[place : scratch.places[item]]
                place, size, scratch.places[item] = place + len(rows), size + len(rows), 0
                _count_heads(layer.heads.of_row, rows, scratch)
                if size >= layer.min_size and not layer.items.is_skipped[item]:
                    _test_heads(layer, body, number, item, size, scratch, found)


@kernel
def _list_members(items: ItemIndex, body: Ints, members: Ints) -> int:
    """The rows that meet a body: those of its first item that have the others."""
    if len(body) == 0:
        for row in range(len(members) - 1):
            members[row] = row
        return len(members) - 1
    count, first, entries = 0, items.of_row.first, items.of_row.entries
    run = slice(items.rows.first[items.run_start[body[0]]], items.rows.first[body[0] + 1])
    for row in items.rows.entries[run]:
        meets = True
        for item in body[1:]:
            place = lower_bound(entries, first[row], first[row + 1], items.run_start[item])
            meets &= place < first[row + 1] and entries[place] <= item
        members[count] = row
        count += meets
    return count


@kernel
def _deliver(layer: Layer, members: Ints, low: int, high: int, scratch: Scratch) -> None:
    """A counting sort of the members by item. Afterwards `places` has where each item's stop."""
    (first, entries), places = layer.items.of_row, scratch.places
    for place in range(len(members)):
        for item in entries[_list_at(layer.items.of_row, members, place)]:
            if low <= item < high and layer.is_usable[item]:
                places[item] += 1
                scratch.is_met[item >> 6] |= ONE << np.uint64(item & 63)
        scratch.totals[OPERATIONS] += 16 + 4 * (first[members[place] + 1] - first[members[place]])
    total = 0
    for word in range(len(scratch.is_met)):
        bits = scratch.is_met[word]
        while bits:
            met, bits = 64 * word + lowest_bit(bits), bits & (bits - ONE)
            places[met], total = total, total + places[met]
    for place in range(len(members)):
        for item in entries[_list_at(layer.items.of_row, members, place)]:
            if low <= item < high and layer.is_usable[item]:
                scratch.delivered[np.uint32(places[item])] = members[place]
                places[item] += 1


@kernel
def _count_heads(of_row: Lists, rows: Ints, scratch: Scratch) -> None:
    touched, operations = scratch.totals[TOUCHED], 0
    for place in range(len(rows)):
        heads = of_row.entries[_list_at(of_row, rows, place)]
        for head in heads:
            if scratch.histogram[head] == 0:
                scratch.touched[touched] = head
                touched += 1
            scratch.histogram[head] += 1
        operations += 4 + len(heads)
    scratch.totals[TOUCHED] = touched
    scratch.totals[OPERATIONS] += operations + 6 * touched


@kernel
def _list_at(lists: Lists, rows: Ints, place: int) -> slice:
    """Where that of rows[place] is. Later ones are fetched meanwhile: no cache holds them all."""
    last = len(rows) - 1
    prefetch(lists.first, rows[min(place + 2 * LOOKAHEAD, last)])
    coming = rows[min(place + LOOKAHEAD, last)]
    prefetch(lists.entries, lists.first[coming])
    prefetch(lists.entries, lists.first[coming + 1] - 1)
    return slice(lists.first[rows[place]], lists.first[rows[place] + 1])


@kernel
def _clear(scratch: Scratch) -> None:
    for head in scratch.touched[: scratch.totals[TOUCHED]]:
        scratch.histogram[head] = 0
    scratch.totals[TOUCHED] = 0


@kernel
def _test_heads(
    layer: Layer, body: Ints, number: int, item: int, size: int, scratch: Scratch, found: Floats
) -> None:
    heads, touched = layer.heads, scratch.touched[: scratch.totals[TOUCHED]]
    for head in touched:
        if heads.marks_known[head]:
            group = heads.group[head]
            scratch.totals[TRIED] += heads.group_size[group] * (scratch.known[group] == 0)
            scratch.known[group] += scratch.histogram[head]
    for head in touched:
        support = scratch.histogram[head]
        if support < heads.min_support[head]:
            continue
        known = scratch.known[heads.group[head]]
        is_confident = support / size >= layer.min_confidence
        # At best, a further condition keeps every hit and nothing else.
        best = -log_choose(layer.log_factorials, known, support) * heads.weight[head]
        is_parent = not layer.is_last and best <= layer.max_log_p
        if not (is_confident or is_parent):
            continue
        scratch.totals[OPERATIONS] += 50 * (1 + len(body))
        log_p, evidence = _test(layer, body, item, head, support, known)
        if log_p <= (0.0 if is_parent else layer.max_log_p):
            row = found[min(scratch.totals[FOUND], len(found) - 1)]
            row[BODY], row[ITEM], row[HEAD], row[IS_PARENT] = number, item, head, is_parent
            row[SUPPORT], row[KNOWN], row[SIZE] = support, known, size
            row[LOG_P], row[EVIDENCE] = log_p, evidence
            scratch.totals[FOUND] += 1
    for head in touched:
        scratch.known[heads.group[head]] = 0


@kernel
def _test(
    layer: Layer, body: Ints, item: int, head: int, support: int, known: int
) -> tuple[float, float]:
    """LOG_P and EVIDENCE, against each rule with one condition less, and then against guessing.

    LOG_P is above 0 if one of those rules can't be improved.
    """
    keys, heads, highest, total = layer.items.key, layer.heads, -np.inf, 0.0
    key, enough = keys[item] + heads.key[head], -layer.min_log_correction / heads.weight[head]
    for other in body:
        key += keys[other]
    for place in range(len(body) + 1 + (len(body) > 0)):
        counts = heads.totals[head]
        if len(body) and place <= len(body):
            wanted = key - keys[body[place] if place < len(body) else item]
            row = lower_bound(layer.parent_keys, 0, len(layer.parent_keys), wanted)
            if row == len(layer.parent_keys) or layer.parent_keys[row] != wanted:
                return 1.0, 0.0
            counts = layer.parent_counts[row]
        log_p = log_fisher(layer.log_factorials, counts[0], counts[1], support, known, enough)
        highest, total = max(highest, log_p), total + log_p
    return highest * heads.weight[head] if highest <= enough else 0.0, -total
