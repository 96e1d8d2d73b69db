"""Rows that were written for the eye, and have as many cells as a fact by chance."""

import numpy as np

from rulemine.graph.arrays import spans
from rulemine.progress import counted
from rulemine.readers.grid import EMPTY, Grid, shown
from rulemine.readers.header import Table


def without_rulers(grid: Grid) -> Grid:
    """Markdown and database consoles draw a line under the header: |---|:--|---|."""
    strokes = grid.matching("^[-=+: ]*$")
    long = strokes & grid.matching("---|===|:-|-:")
    if not long.any():
        return grid
    rows, places = spans(grid.starts, grid.starts + grid.reaches)
    cells = grid.codes[places]
    drawn, written = (np.bincount(rows, kind[cells], len(grid)) > 0 for kind in (long, ~strokes))
    return grid[written | ~drawn]


def without_comments(table: Table) -> Table:
    """A name may start with # too, but then the rest of its row is like other rows."""
    body = table.body
    hashed = body.matching("^#.* ")[body.column(0)]
    if body.unit != "line" or not 0 < 2 * hashed.sum() <= len(body):
        return table
    comments = hashed.copy()
    comments[0] &= bool(table.header)  # otherwise it may be the header
    for cells in map(body.column, (1, 2)):
        comments &= (cells == EMPTY) | ~np.isin(cells, cells[~hashed])
    if not comments.any():
        return table
    first = int(comments.argmax())
    count = counted(comments.sum(), "comment")
    notice = f"{body.place(first)}: skipped {count}, starting {shown(body.row(first))}."
    return table._replace(body=body[~comments], notices=(*table.notices, notice))
