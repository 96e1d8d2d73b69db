"""Every candidate's score for a block of queries, and the one pass over them that ranking needs."""

from typing import NamedTuple, Self

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import Floats, Ints


class Scores(NamedTuple):
    """Query q has the scores table[rows[q]], but for its changes: values[i] in columns[i], for i in
    first[q]:first[q + 1]. So queries can share a row, and predictors a table."""

    table: Floats
    rows: Ints
    column_of: Ints
    """For each candidate. One with the column -1 scores -inf."""
    first: Ints
    columns: Ints
    values: Floats

    @classmethod
    def of(cls, table: Floats, rows: Ints | None = None, column_of: Ints | None = None) -> Self:
        """With no changes. By default, a row for each query and a column for each candidate."""
        rows = np.arange(len(table)) if rows is None else rows
        column_of = np.arange(table.shape[1], dtype=np.int32) if column_of is None else column_of
        changes = np.zeros(len(rows) + 1, np.int64), np.empty(0, np.int32), np.empty(0, table.dtype)
        return cls(np.require(table, requirements=["C", "W"]), rows, column_of, *changes)

    def at(self, queries: Ints, candidates: Ints) -> Floats:
        """Of candidates that have a column. Each query's changes must be sorted by column."""
        columns, width = self.column_of[candidates], self.table.shape[1]
        found = self.table[self.rows[queries], columns]
        if len(self.values) == 0:
            return found
        keys = np.repeat(np.arange(len(self.rows)) * width, np.diff(self.first)) + self.columns
        wanted = queries * width + columns
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[places] == wanted, self.values[places], found)

    def changed(self, queries: Ints, candidates: Ints, values: Floats) -> Self:
        """With further changes, of candidates that have a column. `queries` is sorted."""
        ends = self.first[queries + 1]
        return self._replace(
            first=self.first + np.searchsorted(queries, np.arange(len(self.first))),
            columns=np.insert(self.columns, ends, self.column_of[candidates]),
            values=np.insert(self.values, ends, values),
        )


@kernel
def rank_answers(
    scores: Scores, queries: Ints, asked: Ints, targets: Ints, known: Ints, ranks: Floats
) -> None:
    """Write the raw and filtered rank of the targets asked[i], whose queries are queries[i].

    A target is a row (answer, start, stop), and known[start:stop] are its query's known answers.
    A higher score costs two half places, and a tie costs one. Where the answer is NaN, `ranks`
    stays as it was.
    """
    for i, query in enumerate(queries):
        row = scores.table[scores.rows[query]]
        if i == 0 or query != queries[i - 1]:
            for change in range(scores.first[query], scores.first[query + 1]):
                _swap(scores, row, change)
        answer, start, stop = targets[asked[i]]
        own = _score(scores, row, answer)
        if not np.isnan(own):
            halves = _halves(row, row.dtype.type(own)) - 1  # the answer ties with itself
            halves += (own == -np.inf) * (len(scores.column_of) - len(row))
            ranks[asked[i], 0] = 1 + halves / 2
            for other in known[start:stop]:
                if other != answer and other < len(scores.column_of):
                    score = _score(scores, row, other)
                    halves -= (score > own) + (score >= own)
            ranks[asked[i], 1] = 1 + halves / 2
        if i + 1 == len(queries) or query != queries[i + 1]:
            for change in range(scores.first[query + 1] - 1, scores.first[query] - 1, -1):
                _swap(scores, row, change)


@kernel
def _swap(scores: Scores, row: Floats, change: int) -> None:
    column = np.uint32(scores.columns[change])
    row[column], scores.values[change] = scores.values[change], row[column]


@kernel
def _score(scores: Scores, row: Floats, candidate: int) -> float:
    return row[scores.column_of[candidate]] if scores.column_of[candidate] >= 0 else -np.inf


@kernel
def _halves(row: Floats, own: float) -> int:
    halves = np.int32(0)  # narrow, so that a vector holds more
    for other in range(len(row)):
        halves = np.int32(halves + (row[other] > own) + (row[other] >= own))
    return int(halves)
