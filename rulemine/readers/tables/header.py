"""Which row of a table names its columns."""

import re
from typing import NamedTuple

import numpy as np

from rulemine.errors import InputError, OptionError
from rulemine.graph.arrays import Flags, Ints
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import EMPTY, Grid, quote_list
from rulemine.readers.tables.vocabulary import (
    RELATIONS,
    Columns,
    known_columns,
    known_endpoints,
    name_key,
)

TITLE_ROWS = 30
_MIN_ROWS = 10  # from this many on, a first row whose names never recur is suspect


class Table(NamedTuple):
    header: list[str]
    """Empty if there is none."""
    body: Grid
    width: int
    notices: tuple[str, ...] = ()

    def find(self, name: str) -> int | None:
        """A column as an option gives it: by its position from 1, or by its name."""
        if name.isdecimal() and 1 <= int(name) <= self.width:
            return int(name) - 1
        return position_of(name, self.header, self.body.origin)

    def filtered(self, kept: Flags | Ints, notice: str) -> "Table":
        """Only the `kept` rows, with a notice about the others."""
        return self._replace(body=self.body[kept], notices=(*self.notices, notice))

    def title(self, position: int) -> str:
        """A column as messages show it: by its name, or else by its position."""
        return (
            quote_list([self.header[position]])
            if any(self.header[position:][:1])
            else str(position + 1)
        )

    def used_columns(self) -> list[int]:
        """All but blank ones, and the row numbers that pandas and R write first."""
        first = 1 if self.header and re.fullmatch(r"(Unnamed: 0)?", self.header[0]) else 0
        return [p for p in range(first, self.width) if (self.body.column(p) != EMPTY).any()]


def split_header(grid: Grid, settings: ReadSettings) -> Table:
    width = grid.modal_width()
    row = 0 if grid.header else _header_row(grid, settings, width)
    if row is None:
        # Report the short rows as the error, even where they are the majority.
        return Table([], grid, 3 if width < 3 and 3 in grid.filled_widths else width)
    header, notices = grid.row(row), []
    for above in range(row):
        title = grid.row(above)
        if _filled(title) >= max(_filled(header), 3) and not title[0].startswith("#"):
            raise InputError(
                f"{grid.place(above)}: {quote_list(title)} is above the header in {grid.unit} "
                f"{grid.lines[row]}. Remove it if it is a title; pass --no-header if all are facts."
            )
        notices.append(
            f"{grid.place(above)}: skipped the title {quote_list([*filter(None, title)])}."
        )
    return Table(header, _without_repeated_headers(grid[row:]), len(header), tuple(notices))


def position_of(name: str, header: list[str], origin: str) -> int | None:
    """A column by its name as typed, or else in any case and spacing."""
    found = [p for p, cell in enumerate(header) if cell == name]
    found = found or [p for p, cell in enumerate(header) if name_key(cell) == name_key(name)]
    if len(found) > 1:
        raise OptionError(f"{origin} has {len(found)} columns named {name!r}. Rename one.")
    return found[0] if found else None


def _header_row(grid: Grid, settings: ReadSettings, width: int) -> int | None:
    if settings.header is False:
        return None
    top = [grid.row(row) for row in range(min(len(grid), TITLE_ROWS))]
    wide = [n for n, cells in enumerate(top) if _filled(cells) > 1 and len(cells) >= width]
    keys = set(map(name_key, settings.key_columns))
    chosen = {name_key(name) for name in settings.chosen_columns if not name.isdecimal()}
    for row, cells in enumerate(top):
        words = set(map(name_key, cells))
        if (chosen and chosen <= words) or (keys & words and row in wide):
            return row
        # In a wide record of one-letter codes, s, p and o are values.
        is_record = row > 0 and sum(len(cell) == 1 for cell in cells) > 4
        columns = None if is_record else known_columns(cells)
        if columns and not _relation_recurs(top, row, columns[1]):
            return row
    if not wide:
        return None
    for row in range(wide[0]):
        if keys & set(map(name_key, top[row])) and _filled(top[row]) > 1:
            return row
    while top[wide[0]][0].startswith("# ") and len(wide) > 1 and _occurs_once(grid, wide[1]):
        del wide[0]  # a comment, with a likelier header under it
    rest = grid[wide[0] :]
    found = settings.header or chosen or _heads_row_numbers(rest) or _heads_edge_list(rest)
    return wide[0] if found else None


def _relation_recurs(top: list[list[str]], row: int, relation: int) -> bool:
    """Below the first row, "source type target" is a fact if other rows have that relation."""
    others = [cells[relation : relation + 1] for cells in top if cells != top[row]]
    return _filled(top[0]) >= 3 and row > 0 and [top[row][relation]] in others


def _occurs_once(grid: Grid, row: int) -> bool:
    cells = grid.codes[grid.starts[row] :][: grid.filled_widths[row]]
    cells = cells[cells != EMPTY]
    return bool(np.isin(grid.codes, cells).sum() == len(cells))


def _heads_row_numbers(grid: Grid) -> bool:
    """pandas and R write a header with an empty first cell above the row numbers."""
    numbers = grid.texts.take(grid[1:TITLE_ROWS].column(0)).to_pylist()
    cells = grid.row(0)
    return len(cells) > 3 and not cells[0] and all(map(str.isdecimal, numbers or [""]))


def _heads_edge_list(grid: Grid) -> bool:
    """A row with "source" and "target" is a header, unless it could be a fact like the others."""
    cells = grid.row(0)
    if not (ends := known_endpoints(cells)):
        return False
    others = [p for p, cell in enumerate(cells) if cell and p not in ends]
    return len(others) != 1 or not grid.matching(r"\pL")[grid[1:].column(others[0])].any()


def _without_repeated_headers(grid: Grid) -> Grid:
    """The rows under the header. Files that were pasted together repeat it."""
    same = np.arange(len(grid))
    for position in range(grid.filled_widths[0]):
        column = grid[same].column(position)
        same = same[column == column[0]]
    return grid[1:] if len(same) == 1 else grid[np.delete(np.arange(len(grid)), same)]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def check_first_row(grid: Grid, table: Table, columns: Columns) -> None:
    """Stop if the first row could be a header or a fact. A fact's names tend to occur again."""
    rest = table.body if table.header else table.body[1:]
    if not len(rest):
        return
    first = grid[grid.lines < rest.lines[0]][-1:] if table.header else grid[:1]
    subject, relation, object_ = (first.column(position)[0] for position in columns)
    subjects, relations, objects = map(rest.column, columns)
    relation_recurs = relation in relations
    end_recurs = any(end in side for end in (subject, object_) for side in (subjects, objects))
    word = name_key(grid.texts[relation].as_py())

    if table.header:  # "type" may head the column and be a relation in it; "r" hardly does
        ambiguous = relation_recurs and (end_recurs or len(word) == 1)
    else:
        informative = len(rest) >= _MIN_ROWS or np.bincount(relations).max() > 1
        has_header_words = (word in RELATIONS and len(word) > 3) or known_endpoints(first.row(0))
        suspect = (informative and not end_recurs) or bool(has_header_words)
        ambiguous = grid.header is None and not relation_recurs and suspect

    if ambiguous and grid.header:
        raise InputError(
            f"{grid.origin}: the column names {quote_list(table.header)} look like a fact. "
            "If they are one, load the table again without a header; if not, pass --header."
        )
    if ambiguous:
        raise InputError(
            f"{first.place(0)}: {quote_list(first.row(0))} may be a header or a fact. Say which "
            "with --header or --no-header. If each row is a record, name its --key instead."
        )
