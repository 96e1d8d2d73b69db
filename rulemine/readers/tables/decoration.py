"""Rows that are not data: horizontal rules, comments, totals and units."""

import re

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints, spans
from rulemine.progress import counted
from rulemine.readers.tables.grid import EMPTY, Grid, quote_list
from rulemine.readers.tables.header import Table

_ROWS_COMPARED = 50
_TOTAL = r"(?i)^((grand |sub-?)?total[es]?|sum(me)?|gesamt(summe|ergebnis)?)\b"
_FIGURE = r"\W*(\w{3} )?\d[\d\W]*( \w+)?|-+"


def without_rulers(grid: Grid) -> Grid:
    """Markdown and database consoles draw a line under the header: |---|:--|---|."""
    strokes = grid.matching("^[-=+: ]*$")
    long = strokes & grid.matching("---|===|:-|-:")
    if not long.any():
        return grid
    rows, places = spans(grid.starts, grid.starts + grid.filled_widths)
    cells = grid.codes[places]
    drawn, written = (np.bincount(rows, kind[cells], len(grid)) > 0 for kind in (long, ~strokes))
    return grid[written | ~drawn]


def without_decoration(table: Table) -> Table:
    """Without comments and totals, and with the notices of its grid."""
    table = table._replace(notices=(*table.body.notices, *table.notices))
    return _without_totals(_without_comments(table))


def _without_comments(table: Table) -> Table:
    """Skip rows that start with #, unless their other cells also occur in rows of facts."""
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
    notice = f"{body.place(first)}: skipped {count}, starting {quote_list(body.row(first))}."
    return table.filtered(~comments, notice)


def _without_totals(table: Table) -> Table:
    """Leave out rows such as `Total,,1250`. A firm named Total adds nothing up."""
    body = table.body
    totals, first = body.matching(_TOTAL), body.column(0)
    if not totals.any():
        return table
    for position in range(1, table.width):
        first = np.where(first == EMPTY, body.column(position), first)
    if not (rows := _totals_among(table, np.flatnonzero(totals[first]))):
        return table
    count = counted(len(rows), "row")
    notice = f"{body.place(rows[0])}: skipped {count} of totals, {quote_list(body.row(rows[0]))}."
    kept = np.delete(np.arange(len(body)), rows)
    return table.filtered(kept, notice)


def _totals_among(table: Table, rows: Ints) -> list[int]:
    """Of rows that begin like a total, those that add a column up or plainly close the table."""
    body, last = table.body, len(table.body) - 1
    cells = {row: [*filter(None, body.row(row))] for row in rows.tolist()}
    bare = [r for r, (word, *_) in cells.items() if re.fullmatch(rf"{_TOTAL}\s*([:(].*)?", word)]
    places = np.array(sorted({*bare, last} & {*cells}), int)
    is_total = np.zeros(len(places), bool)
    for position in table.used_columns() if len(places) else ():
        texts = pd.Series(body.decoded(body.column(position))).str.replace(
            r"[^\d.-]", "", regex=True
        )
        figures = pd.to_numeric(texts, "coerce").to_numpy(float, copy=True)
        stated, figures[places] = figures[places], 0
        above = np.nancumsum(figures)[places]
        for sums in (above, np.diff(above, prepend=0)):  # a grand total, a subtotal
            is_total |= np.isclose(stated, sums, 1e-4) & (sums != 0) & (places > 1)
    if last in bare and len(cells[last]) < len(table.used_columns()):
        is_total[-1] |= all(re.fullmatch(_FIGURE, cell) for cell in cells[last][1:])
    return places[is_total].tolist()


def without_units(table: Table) -> Table:
    """Skip a row of units under a header of records: `,kg,(EUR)`.

    It has only units above columns of figures, and above the others blanks or brackets.
    """
    top = table.body[:_ROWS_COMPARED]
    if len(top) < 3:
        return table
    cells, has_unit = top.row(0), False
    for position in range(table.width):
        cell, below = "".join(cells[position:][:1]), top.decoded(top[1:].column(position))
        has_figures = any(below) and all(re.fullmatch(r"[\W\d]*", text) for text in below)
        if has_figures and re.fullmatch(r"[^\d]{1,12}[23]?\W?", cell):
            has_unit = True
        elif not re.fullmatch(r"-*|[(\[].*[)\]]", cell):
            return table
    notice = f"{top.place(0)}: skipped a row of units, {quote_list([*filter(None, cells)])}."
    return table.filtered(np.arange(1, len(table.body)), notice) if has_unit else table
