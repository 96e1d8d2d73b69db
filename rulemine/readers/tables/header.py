"""Which row of a table names its columns."""

import re
from typing import NamedTuple

import numpy as np

from rulemine.errors import InputError, OptionError
from rulemine.graph.arrays import Flags, Ints
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import EMPTY, Grid, shown
from rulemine.readers.tables.vocabulary import RELATIONS, Columns, known_columns, known_ends, plain

TITLE_ROWS = 30
_ENOUGH_ROWS = 10  # for relations that never repeat to be a sign of something else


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
            shown([self.header[position]]) if any(self.header[position:][:1]) else str(position + 1)
        )

    def used_columns(self) -> list[int]:
        """All but blank ones, and the row numbers that pandas and R write first."""
        first = 1 if self.header and re.fullmatch(r"(Unnamed: 0)?", self.header[0]) else 0
        return [p for p in range(first, self.width) if (self.body.column(p) != EMPTY).any()]


def split_header(grid: Grid, settings: ReadSettings) -> Table:
    width = grid.usual_reach()
    row = 0 if grid.header else _header_row(grid, settings, width)
    if row is None:
        # However many rows are short, they are the ones at fault.
        return Table([], grid, 3 if width < 3 and 3 in grid.reaches else width)
    header, notices = grid.row(row), []
    if settings.key and grid.widths[row] >= width:  # the last columns may lack names
        header += [""] * (width - len(header))
    for above in range(row):
        title = grid.row(above)
        if _filled(title) >= max(_filled(header), 3) and not title[0].startswith("#"):
            raise InputError(
                f"{grid.place(above)}: {shown(title)} stands above the header in {grid.unit} "
                f"{grid.lines[row]}. Remove it if it is a title; pass --no-header if all are facts."
            )
        notices.append(f"{grid.place(above)}: skipped the title {shown([*filter(None, title)])}.")
    return Table(header, _without_repeats(grid[row:]), len(header), tuple(notices))


def position_of(name: str, header: list[str], origin: str) -> int | None:
    """A column by its name as typed, or else in any case and spacing."""
    found = [p for p, cell in enumerate(header) if cell == name]
    found = found or [p for p, cell in enumerate(header) if plain(cell) == plain(name)]
    if len(found) > 1:
        raise OptionError(f"{origin} has {len(found)} columns named {name!r}. Rename one.")
    return found[0] if found else None


def _header_row(grid: Grid, settings: ReadSettings, width: int) -> int | None:
    if settings.header is False:
        return None
    top = [grid.row(row) for row in range(min(len(grid), TITLE_ROWS))]
    wide = [n for n, cells in enumerate(top) if _filled(cells) > 1 and len(cells) >= width]
    keys = set(map(plain, settings.key))
    chosen = {plain(name) for name in settings.chosen_columns if not name.isdecimal()}
    for row, cells in enumerate(top):
        words = set(map(plain, cells))
        if (chosen and chosen <= words) or (keys & words and row in wide):
            return row
        if (columns := known_columns(cells)) and not _among_its_like(top, row, columns[1]):
            return row
    if not wide:
        return None
    for row in range(wide[0]):
        if keys & set(map(plain, top[row])) and _filled(top[row]) > 1:
            return row
    while top[wide[0]][0].startswith("# ") and len(wide) > 1 and _occurs_once(grid, wide[1]):
        del wide[0]  # a comment, with a likelier header under it
    rest = grid[wide[0] :]
    found = settings.header or keys or chosen or _over_row_numbers(rest) or _over_edges(rest)
    return wide[0] if found else None


def _among_its_like(top: list[list[str]], row: int, relation: int) -> bool:
    """Below the first row, "source type target" is a fact if other rows have that relation."""
    others = [cells[relation : relation + 1] for cells in top if cells != top[row]]
    return _filled(top[0]) >= 3 and row > 0 and [top[row][relation]] in others


def _occurs_once(grid: Grid, row: int) -> bool:
    cells = grid.codes[grid.starts[row] :][: grid.reaches[row]]
    cells = cells[cells != EMPTY]
    return bool(np.isin(grid.codes, cells).sum() == len(cells))


def _over_row_numbers(grid: Grid) -> bool:
    """pandas and R leave the corner empty, which no fact can."""
    numbers = grid.texts.take(grid[1:TITLE_ROWS].column(0)).to_pylist()
    cells = grid.row(0)
    return len(cells) > 3 and not cells[0] and all(map(str.isdecimal, numbers or [""]))


def _over_edges(grid: Grid) -> bool:
    """A row with "source" and "target" is a header, unless it could be a fact like the others."""
    cells = grid.row(0)
    if not (ends := known_ends(cells)):
        return False
    others = [p for p, cell in enumerate(cells) if cell and p not in ends]
    return len(others) != 1 or not grid.matching(r"\pL")[grid[1:].column(others[0])].any()


def _without_repeats(grid: Grid) -> Grid:
    """The rows under the header. Files that were pasted together repeat it."""
    same = np.arange(len(grid))
    for position in range(grid.reaches[0]):
        column = grid[same].column(position)
        same = same[column == column[0]]
    return grid[1:] if len(same) == 1 else grid[np.delete(np.arange(len(grid)), same)]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def check_first_row(grid: Grid, table: Table, columns: Columns) -> None:
    """A fact's names tend to occur again, and a header's don't."""
    rest = table.body if table.header else table.body[1:]
    if not len(rest):
        return
    first = grid[grid.lines < rest.lines[0]][-1:] if table.header else grid[:1]
    subject, relation, object_ = (first.column(position)[0] for position in columns)
    subjects, relations, objects = map(rest.column, columns)
    link_recurs = relation in relations
    end_recurs = any(end in side for end in (subject, object_) for side in (subjects, objects))
    word = plain(grid.texts[relation].as_py())

    if table.header:  # "type" may head the column and be a relation in it; "r" hardly does
        doubt = link_recurs and (end_recurs or len(word) == 1)
    else:
        telling = len(rest) >= _ENOUGH_ROWS or np.bincount(relations).max() > 1
        sounds_like_one = (word in RELATIONS and len(word) > 3) or known_ends(first.row(0))
        odd = (telling and not end_recurs) or bool(sounds_like_one)
        doubt = grid.header is None and not link_recurs and odd

    if doubt and grid.header:
        raise InputError(
            f"{grid.origin}: the names of the columns, {shown(table.header)}, look like a fact. "
            "If they are one, load the table again without a header; if not, pass --header."
        )
    if doubt:
        raise InputError(
            f"{first.place(0)}: {shown(first.row(0))} may be a header or a fact. Say which with "
            "--header or --no-header. If each row is a record, name its --key instead."
        )
