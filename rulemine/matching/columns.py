"""One-valued relations as columns of dense codes, on which many dependencies are counted fast."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.compiled import kernel
from rulemine.graph.arrays import Ints
from rulemine.graph.index import GraphIndex
from rulemine.graph.sorting import counting_order
from rulemine.graph.steps import forwards
from rulemine.matching.grouping import BLANK, single_values


class Column(NamedTuple):
    codes: Ints
    """For each record, a number under `size`; else BLANK or SEVERAL, which are negative."""
    size: int

    def at(self, rows: Ints) -> "Column":
        return Column(self.codes[rows], self.size)

    def counts(self) -> Ints:
        return np.bincount(self.codes + 2, minlength=self.size + 2)[2:]

    def paired(self, other: "Column") -> "Column":
        """A code for each combination of two values."""
        if (size := self.size * other.size) <= len(self.codes):
            is_filled = np.minimum(self.codes, other.codes) >= 0
            return Column(np.where(is_filled, self.codes * other.size + other.codes, BLANK), size)
        few, many = sorted([self, other], key=lambda column: column.size)
        codes, latest = np.full_like(self.codes, BLANK), np.full(many.size, BLANK, np.int32)
        return Column(codes, _number_pairs(*few.grouped(), many.codes, latest, codes))

    def grouped(self) -> tuple[Ints, Ints]:
        """The records in the order of their codes, and where each code's start, then the end."""
        order, starts = counting_order(self.codes.clip(BLANK) + 1, self.size + 1)
        return order, starts[1:]


class Table(NamedTuple):
    relations: Ints
    codes: Ints
    """(relations, records)."""
    first_value: Ints
    """Where each column's values start in `counts`, then the end."""
    counts: Ints

    @classmethod
    def of(cls, index: GraphIndex, relations: Ints, seed: int) -> "Table":
        """With the records in a random order."""
        is_record = np.zeros(index.entity_count, bool)
        for relation in relations:
            is_record[index.sources[forwards(relation)]] = True
        records = np.flatnonzero(is_record)
        order = np.random.default_rng(seed).permutation(len(records))
        codes, counts = np.empty((len(relations), len(records)), np.int32), []
        for row, relation in zip(codes, relations, strict=True):
            column = _encoded(single_values(index.adjacency, records, relation))
            row[:] = column.codes[order]
            counts.append(column.counts())
        return cls(relations, codes, np.cumsum([0, *map(len, counts)]), np.concatenate(counts))

    def column(self, number: int) -> Column:
        size = self.first_value[number + 1] - self.first_value[number]
        return Column(self.codes[number], int(size))


def _encoded(values: Ints) -> Column:
    """Negative values stay as they are."""
    codes, is_filled = values.astype(np.int32), values >= 0
    codes[is_filled], distinct = pd.factorize(values[is_filled])
    return Column(codes, len(distinct))


def table_relations(index: GraphIndex) -> list[Ints]:
    """The one-valued relations, in sets that share no subject with each other."""
    from networkx.utils import UnionFind

    tables: UnionFind[int] = UnionFind()
    last_relation = np.full(index.entity_count, -1, np.int32)
    for relation in np.flatnonzero(index.is_functional[::2]).tolist():
        subjects = index.sources[forwards(relation)]
        others = pd.unique(last_relation[subjects])
        tables.union(relation, *others[others >= 0].tolist())
        last_relation[subjects] = relation
    return [np.array(relations) for relations in sorted(map(sorted, tables.to_sets()))]


def count_dependencies(table: Table, left: Column, rights: Ints) -> Ints:
    """For each right column: `support`, `body_size` and `subject_pairs`."""
    order, starts = left.grouped()
    counts = np.zeros((len(rights), 3), np.int64)
    for row, number in zip(counts, rights, strict=True):
        right = table.column(number)
        row[:] = _count_groups(right.codes.take(order), starts, np.zeros(right.size, np.int32))
    return counts


@kernel
def _number_pairs(order: Ints, starts: Ints, values: Ints, latest: Ints, codes: Ints) -> int:
    """Give a code to each value in each group. `latest` is each value's latest code."""
    size = 0
    for group in range(len(starts) - 1):
        first_code = size
        for row in order[starts[group] : starts[group + 1]]:
            value = values[row]
            if value >= 0:
                if latest[value] < first_code:
                    latest[value] = size
                    size += 1
                codes[row] = latest[value]
    return size


@kernel
def _count_groups(values: Ints, starts: Ints, votes: Ints) -> tuple[int, int, int]:
    support = blanks = filled = 0
    for group in range(len(starts) - 1):
        if starts[group + 1] - starts[group] > 1:
            agreeing, _, size, blank = poll(values[starts[group] : starts[group + 1]], votes)
            support += agreeing
            filled += size * (size > 1)
            blanks += blank * (size > 0)
    return support, filled + blanks, filled


@kernel
def poll(values: Ints, votes: Ints) -> tuple[int, int, int, int]:
    """A group's support, its commonest value's count, and its filled and blank cells.

    `votes` is all zeros before and after.
    """
    most = leaders = filled = blank = 0
    for value in values:
        if value >= 0:
            votes[np.uint32(value)] += 1
            filled += 1
        blank += value == BLANK
    for value in values:
        if value >= 0:
            count, votes[np.uint32(value)] = votes[np.uint32(value)], 0
            leaders = 1 if count > most else leaders + (count == most)
            most = max(most, count)
    return most * (leaders == 1 and most > 1), most, filled, blank
