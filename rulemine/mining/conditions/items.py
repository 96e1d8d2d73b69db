"""Conditions as the columns of a sparse matrix, whose rows are the entities or pairs they test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from rulemine.graph.arrays import Flags, Floats, Ints, row_keys, run_starts
from rulemine.graph.steps import NO_STEP

ABSENT, SECOND_LINK, IS, HAS, AT_LEAST, AT_MOST = range(6)
CONDITION = np.dtype(
    [
        ("test", np.int8),
        ("variable", np.int8),  # of the path, from 0
        ("link", np.int32),  # the step to the entity that is tested, or NO_STEP
        ("step", np.int32),
        ("constant", np.int32),  # of a bin: its one value, or -1
        ("bound", np.float64),
        ("is_strict", bool),
        ("is_date", bool),
        ("is_single", bool),  # nothing has two values to compare with the bound
        ("is_coarse", bool),  # the search passes over cuts near this one
        ("is_skipped", bool),  # a bound that says no more than a constant, or than HAS
    ]
)
ATTRIBUTE = "variable", "link", "step"
Conditions = np.ndarray


def new_conditions(test: int, steps: Ints, **fields: Any) -> Conditions:
    conditions = np.zeros(len(steps), CONDITION)
    for name, value in ({"test": test, "step": steps, "link": NO_STEP} | fields).items():
        conditions[name] = value
    return conditions


def is_bound(conditions: Conditions) -> Flags:
    return np.asarray(conditions["test"] >= AT_LEAST)


def signs(conditions: Conditions) -> Floats:
    """Times its sign, every bound is an upper one."""
    return np.where(conditions["test"] == AT_LEAST, -1.0, 1.0)


def same_attribute(one: Conditions, other: Conditions) -> Flags:
    """Whether they test the same step of the same entity."""
    return np.logical_and.reduce([one[field] == other[field] for field in ATTRIBUTE])


def columns_of(sizes: Ints, rows: Ints, row_count: int, values: Ints | None = None) -> Any:
    """The matrix whose columns have so many of the `rows` each."""
    first = np.append(0, np.cumsum(sizes)).astype(np.int32)
    values = np.ones(len(rows), np.int32) if values is None else values
    return sparse.csc_array((values, rows, first), shape=(row_count, len(sizes)))


def pattern(matrix: Any) -> Any:
    """True for every entry."""
    return type(matrix)((np.ones(matrix.nnz, bool), matrix.indices, matrix.indptr), matrix.shape)


@dataclass(frozen=True, eq=False)
class Items:
    """Second links come first, and bounds last.

    The bounds of one attribute and direction are a *run* of bins, tightest first. A row is in the
    first bin whose bound it meets, so a bound's rows are those of its run up to its own bin.
    """

    conditions: Conditions
    matrix: Any
    """Compressed by column. In a bin, an entry is the value that is compared."""
    values: Floats
    """Each entity's number and date."""

    def __len__(self) -> int:
        return len(self.conditions)

    def __getitem__(self, kept: Ints | Flags) -> "Items":
        return Items(self.conditions[kept], self.matrix[:, kept], self.values)

    @classmethod
    def joined(cls, parts: Sequence["Items"]) -> "Items":
        conditions = np.concatenate([part.conditions for part in parts])
        matrix = sparse.hstack([part.matrix for part in parts], format="csc")
        items = cls(conditions, matrix, parts[0].values)
        sorts = is_bound(conditions).astype(int) - (conditions["test"] == SECOND_LINK)
        return items[np.argsort(sorts, kind="stable")] if (np.diff(sorts) < 0).any() else items

    @cached_property
    def runs(self) -> tuple[Ints, Ints]:
        """Where each item's run starts and stops. Any but a bound is a run of its own."""
        earlier, later = self.conditions[:-1], self.conditions[1:]
        goes_on = is_bound(later) & same_attribute(earlier, later)
        numbers = np.cumsum(np.append(False, ~goes_on | (earlier["test"] != later["test"])))
        edges = np.append(run_starts(numbers), len(self)).astype(np.int32)
        return edges[numbers[: len(self)]], edges[numbers[: len(self)] + 1]

    @cached_property
    def any_value(self) -> Ints:
        """For a constant or a bound, the item that HAS its attribute; else -1."""
        fields = [self.conditions[field] for field in ATTRIBUTE]
        attributes, tests = (
            pd.factorize(row_keys(np.column_stack(fields))[0])[0],
            self.conditions["test"],
        )
        having = np.full(len(self), -1)
        having[attributes[tests == HAS]] = np.flatnonzero(tests == HAS)
        return np.where((tests == HAS) | (tests == SECOND_LINK), -1, having[attributes])

    @property
    def run_sizes(self) -> Ints:
        """The rows of each item's whole run."""
        starts, stops = self.runs
        return self.matrix.indptr[stops] - self.matrix.indptr[starts]

    def run_of(self, item: int) -> tuple[Ints, Floats]:
        """The rows of a bound's run, and their values times its sign."""
        entries = slice(*(self.matrix.indptr[edges[item]] for edges in self.runs))
        return self.matrix.indices[entries], self._signed(item, self.matrix.data[entries])

    def meeting(self, item: int, condition: Conditions) -> Flags:
        """Which rows meet an item's condition, whose bound may have been moved."""
        found = np.zeros(self.matrix.shape[0], bool)
        if is_bound(condition):
            (rows, values), limit = self.run_of(item), signs(condition) * condition["bound"]
            found[rows] = values < limit if condition["is_strict"] else values <= limit
        else:
            found[self.matrix.indices[slice(*self.matrix.indptr[item : item + 2])]] = True
        return found

    def through(self, rows: Ints, targets: Ints, row_count: int, **fields: int) -> Self:
        """For new rows, each of which meets a condition if one of its `targets` does."""
        mapping = sparse.csr_array(
            (np.ones(len(rows), np.int32), (rows, targets)), (row_count, self.matrix.shape[0])
        )
        conditions, plain = self.conditions.copy(), int((~is_bound(self.conditions)).sum())
        for name, value in fields.items():
            conditions[name] = value
        matrix = (mapping @ self.matrix[:, :plain].tocsr()).tocsc()
        if plain < len(self):
            found = self.matrix[:, plain:].tocsr()[mapping.indices].tocoo()
            owners = np.repeat(np.arange(row_count), np.diff(mapping.indptr))[found.row]
            bins, kept = found.col + plain, np.arange(found.nnz)
            if np.diff(mapping.indptr).max(initial=0) > 1:
                keys = row_keys(np.column_stack([owners, self.runs[0][bins]]))[0]
                order = np.lexsort([self._signed(bins, found.data), keys])
                kept, conditions["is_single"] = order[run_starts(keys[order])], False
            entries = found.data[kept], (owners[kept], found.col[kept])
            bounds = sparse.csc_array(entries, (row_count, len(self) - plain))
            matrix = sparse.hstack([matrix, bounds], format="csc")
        return type(self)(conditions, matrix, self.values)

    def _signed(self, items: Ints | int, entities: Ints) -> Floats:
        conditions = self.conditions[items]
        return signs(conditions) * self.values[entities, conditions["is_date"].astype(int)]
