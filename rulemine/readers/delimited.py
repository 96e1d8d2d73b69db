"""Tables in text. The lines say what separates their cells; extensions too often lie."""

import csv
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.readers.cells import cut, unquote
from rulemine.readers.grid import Grid, shown

_DECLARED = re.compile(r'"?sep=([ -~\t])"?[,;\t]*\n')  # Excel's hint
_COMMENT = re.compile(r"^# .*", re.MULTILINE)
_TAB_BETWEEN_CELLS = re.compile(r"[^\s,;|] *\t[ \t]*([^\s,;|]|$)")


def text_grid(origin: str, text: str) -> Grid:
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise InputError(
            f"{origin}, line {line}: this is binary data, not text. If it is UTF-16 text, "
            "pass --encoding utf-16."
        )
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        separator = _separator(first_lines(text))
    if separator == " ":  # a comment's words would pass for cells
        text = _COMMENT.sub("", text)
    grid = cut(origin, text, separator, unquote)
    if '"' in text:
        grid = replace(grid, notices=_swallowed_rows(grid, separator))
    comments = grid.matching("^#")[grid.column(0)] & (grid.reaches == 1)
    return grid[~comments] if comments.any() else grid


def first_lines(text: str) -> list[str]:
    """Enough lines to tell a format by, without blank ones, and without comments if possible."""
    lines = [line for line in text[: 2**16].split("\n") if line.strip()]
    telling = [line for line in lines if line.strip(",;| \t") and not line.startswith("#")]
    return (telling or lines)[:200]


def _swallowed_rows(grid: Grid, separator: str) -> tuple[str, ...]:
    """Two stray quotes make valid CSV. Unlike a long note, what they enclose is cut like rows."""
    breaks, marks = (pc.count_substring(grid.texts, mark).to_numpy() for mark in ("\n", separator))
    like_rows = (breaks > 0) & (marks >= breaks * max(grid.usual_reach() - 1, 1))
    if not len(cells := np.flatnonzero(like_rows[grid.codes])):
        return ()
    row, code = int(grid.starts.searchsorted(cells[0], "right")) - 1, grid.codes[cells[0]]
    return (
        f"{grid.place(row)}: a quote joins {breaks[code] + 1:,} lines into one name, "
        f"{shown([grid.texts[code].as_py()])}. If they are rows, remove the quote.",
    )


def _separator(lines: list[str]) -> str:
    """The one that cuts most lines into the same number of cells."""
    tabbed = sum(bool(_TAB_BETWEEN_CELLS.search(line.rstrip())) for line in lines)
    if 2 * tabbed >= len(lines):
        return "\t"
    # On a tie the rarer character wins: names have commas more often than semicolons.
    fits = {mark: _fit(lines, mark) for mark in ";|,"} | {"\t": (3, tabbed / len(lines))}
    usual = [mark for mark, (_, share) in fits.items() if share >= 0.5]
    if usual:
        return max(usual, key=lambda mark: (fits[mark][0] >= 3, fits[mark][1]))
    fits[" "] = _fit([line.strip() for line in lines], " ")
    return max(fits, key=lambda mark: fits[mark][1])


def _fit(lines: list[str], separator: str) -> tuple[int, float]:
    """The commonest width above one, and the share of rows that have it."""
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = max(widths.items(), key=lambda pair: pair[1], default=(1, 0))
    return width, count / len(rows)
