"""Which row of a table names its columns. No header is taken for a fact, nor a fact for one."""

import re
from typing import NamedTuple

import numpy as np

from rulemine.errors import InputError, OptionError
from rulemine.readers.grid import EMPTY, Grid, shown
from rulemine.readers.settings import ReadSettings
from rulemine.readers.vocabulary import RELATIONS, Columns, known_columns, plain

TITLE_ROWS = 30


class Table(NamedTuple):
    header: list[str]
    """Empty if there is none."""
    body: Grid
    width: int
    notices: tuple[str, ...] = ()

    def used_columns(self) -> list[int]:
        """All but blank ones, and the row numbers that pandas and R write first."""
        first = 1 if self.header and re.fullmatch(r"(Unnamed: 0)?", self.header[0]) else 0
        return [p for p in range(first, self.width) if (self.body.column(p) != EMPTY).any()]


def split_header(grid: Grid, settings: ReadSettings) -> Table:
    width = grid.usual_reach()
    row = 0 if grid.header else _header_row(grid, settings, width)
    if row is None:
        return Table([], grid, width)
    header, notices = grid.row(row), []
    for above in range(row):
        title = grid.row(above)
        if _filled(title) >= max(_filled(header), 3) and not title[0].startswith("#"):
            raise InputError(
                f"{grid.place(above)}: {shown(title)} stands above the header in {grid.unit} "
                f"{grid.lines[row]}. Remove it if it is a title; pass --no-header if all are facts."
            )
        notices.append(f"{grid.place(above)}: skipped the title {shown([*filter(None, title)])}.")
    return Table(header, _without_repeats(grid[row:]), len(header), tuple(notices))


def check_first_row(grid: Grid, table: Table, columns: Columns) -> None:
    """Stop if the rest of the table makes a header look like a fact, or a fact like a header."""
    if not len(rest := table.body if table.header else table.body[1:]):
        return
    row = int(np.flatnonzero(grid.lines < rest.lines[0])[-1])
    subject, relation, object_ = (grid[row : row + 1].column(position)[0] for position in columns)
    subjects, relations, objects = map(rest.column, columns)
    link_recurs = relation in relations
    end_recurs = any(end in side for end in (subject, object_) for side in (subjects, objects))
    if table.header:
        doubt = link_recurs and end_recurs
    else:
        stands_out = not end_recurs and np.bincount(relations).max() > 1
        sounds_like_one = plain(grid.texts[relation].as_py()) in RELATIONS - {"r", "p", "rel"}
        doubt = grid.header is None and not link_recurs and (stands_out or sounds_like_one)
    if doubt and grid.header:
        raise InputError(
            f"{grid.origin}: the names of the columns, {shown(table.header)}, look like a fact. "
            "If they are one, load the table again without a header; if not, pass --header."
        )
    if doubt:
        raise InputError(
            f"{grid.place(row)}: {shown(grid.row(row))} may be a header or a fact. Say which with "
            "--header or --no-header (or, if each row is a record, name its --key)."
        )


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
        if known_columns(cells) or (chosen and chosen <= words) or (keys & words and row in wide):
            return row
    if wide and (settings.header or keys or chosen or _over_row_numbers(grid[wide[0] :])):
        return wide[0]
    return None


def _over_row_numbers(grid: Grid) -> bool:
    """pandas and R leave the corner empty, which no fact can."""
    numbers = grid.texts.take(grid[1:TITLE_ROWS].column(0)).to_pylist()
    cells = grid.row(0)
    return len(cells) > 3 and not cells[0] and all(map(str.isdecimal, numbers or [""]))


def _without_repeats(grid: Grid) -> Grid:
    """The rows under the header. Files that were pasted together repeat it."""
    same = np.arange(len(grid))
    for position in range(grid.reaches[0]):
        column = grid[same].column(position)
        same = same[column == column[0]]
    return grid[1:] if len(same) == 1 else grid[np.delete(np.arange(len(grid)), same)]


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))
