"""The integer arrays that facts are kept in, as rows (subject, relation, object)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulemine.graph.steps import backwards, forwards

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Facts = NDArray[np.int32]

NO_FACTS: Facts = np.empty((0, 3), np.int32)
CACHED_ROWS = 2**15
"""So many rows stay in the processor's cache from one operation to the next."""


def row_keys(*tables: Ints) -> list[Ints]:
    """One int64 for each row of each table, which compare and sort as the rows do."""
    keys, limit = np.zeros(sum(map(len, tables)), np.int64), 1
    for parts in zip(*(table.T for table in tables), strict=True):
        column = np.concatenate(parts)
        size = int(column.max(initial=0)) - int(column.min(initial=0)) + 1
        if limit * size >= 2**62:  # renumber densely rather than overflow
            keys, limit = np.unique(keys, return_inverse=True)[1], len(keys)
        keys *= size
        keys += column
        limit *= size
    return np.split(keys, np.cumsum([len(table) for table in tables[:-1]], dtype=int))


def run_starts(keys: Ints | Floats) -> Ints:
    """Where each run of equal keys begins: [7, 7, 9] -> [0, 2]."""
    return np.flatnonzero(np.concatenate([[len(keys) > 0], keys[1:] != keys[:-1]]))


def runs(keys: Ints) -> list[slice]:
    """The runs of equal keys: [7, 7, 9] -> [0:2, 2:3]."""
    return [slice(*pair) for pair in pairwise([*run_starts(keys).tolist(), len(keys)])]


def chunks(rows: Ints, size: int) -> list[Ints]:
    return [rows[first : first + size] for first in range(0, len(rows), size)]


def places(keys: Ints) -> Ints:
    """Each key's place within its run, from 0: [7, 7, 9] -> [0, 1, 0]."""
    starts = run_starts(keys)
    return np.arange(len(keys)) - np.repeat(starts, np.diff(starts, append=len(keys)))


def sorted_distinct(keys: Ints) -> Ints:
    """Each key once. It sorts `keys` in place."""
    keys.sort()
    is_new = keys[1:] != keys[:-1]
    return keys if is_new.all() else keys[np.append(True, is_new)]


def as_set(facts: Ints) -> Facts:
    """Each fact once, sorted by subject, relation and object."""
    return set_of_columns([*facts.T])


def set_of_columns(columns: Sequence[Ints]) -> Facts:
    """The same from columns, with no more memory between than one int64 for each row."""
    sizes = [int(column.max(initial=0)) + 1 for column in columns]
    keys = sorted_distinct(np.ravel_multi_index(tuple(columns), sizes))
    rows = np.empty((len(keys), len(sizes)), np.int32)
    for some, into in zip(chunks(keys, CACHED_ROWS), chunks(rows, CACHED_ROWS), strict=True):
        for column, size in reversed([*enumerate(sizes)]):
            higher = some // size
            into[:, column], some = some - higher * size, higher
    return rows


def positions(facts: Ints, within: Ints) -> Ints:
    """The row of each fact in the sorted set `within`, or -1."""
    if len(within) == 0:
        return np.full(len(facts), -1)
    keys, known = row_keys(facts, within)
    rows = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[rows] == keys, rows, -1)


def among(facts: Ints, within: Ints) -> Flags:
    """Which facts are in the sorted set `within`."""
    return positions(facts, within) >= 0


def both_ways(facts: Ints) -> Facts:
    """Rows (entity, step, neighbour): every fact forwards, then every fact backwards."""
    subjects, relations, objects = facts.T
    ahead = np.stack([subjects, forwards(relations), objects], axis=1)
    behind = np.stack([objects, backwards(relations), subjects], axis=1)
    return np.concatenate([ahead, behind], dtype=np.int32)


def spans(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every index of every range, with the number of its range.

    [2, 7], [4, 8] -> [0, 0, 1], [2, 3, 7]
    """
    sizes = stops - starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (starts - (np.cumsum(sizes) - sizes))[owners]
