"""What every reader hands back: facts that still have their names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from rulemine.errors import InputError
from rulemine.graph.build import COLUMNS
from rulemine.readers.grid import EMPTY, Grid, shown

_NAMES = pa.dictionary(pa.int32(), pa.large_string())


@dataclass(frozen=True, eq=False)
class Reading:
    origin: str
    facts: pa.Table
    how: str
    """For the summary: the format, or the columns used."""
    notices: tuple[str, ...] = ()
    literals: pa.Array | None = None
    """The names that are RDF literals."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Display names that came with the facts."""
    key: str = ""
    """The column that names the records, if these were records."""

    def __post_init__(self) -> None:
        if not len(self.facts):
            raise no_facts(self.origin)


def no_facts(origin: str) -> InputError:
    return InputError(f"{origin} has no facts.")


def fact_table(*columns: pa.Array) -> pa.Table:
    return pa.table([column.dictionary_encode().cast(_NAMES) for column in columns], COLUMNS)


def facts_in(grid: Grid, columns: Sequence[int], width: int) -> pa.Table:
    """The facts of a grid that has one in every row."""
    check_widths(grid, width)
    check_single(grid, columns)
    codes = [grid.column(position) for position in columns]
    empty = (codes[0] == EMPTY) | (codes[1] == EMPTY) | (codes[2] == EMPTY)
    if empty.any():
        row = int(empty.argmax())
        role = COLUMNS[[column[row] for column in codes].index(EMPTY)]
        cells = grid.row(row)
        lone = " if it is a title or a note" if sum(map(bool, cells)) == 1 else ""
        raise InputError(
            f"{grid.place(row)}: the {role} is missing ({shown(cells)}). "
            f"Fill it in, or remove the {grid.unit}{lone}."
        )
    return fact_table(*map(grid.named, codes))


def check_widths(grid: Grid, width: int) -> None:
    """With a cell too few or too many, the rest of a row may have slid into other columns."""
    wrong = (grid.widths < width) | (grid.reaches > width)
    if wrong.any():
        row = int(wrong.argmax())
        cells = grid.row(row)
        if len(cells) > width:
            fix = "Remove the extra cells. In CSV, a name that holds the separator goes in quotes"
        else:
            fix = "Fill in what is missing, or remove the line if it is a title or a note"
        found = f"found {len(cells)} ({shown(cells)})"
        raise InputError(f"{grid.place(row)}: expected {width} cells, {found}. {fix}.")


def check_single(grid: Grid, columns: Sequence[int]) -> None:
    """A list would become one name, brackets and all."""
    if names := [grid.nested[position] for position in columns if position in grid.nested]:
        raise InputError(
            f"{grid.origin}: column {names[0]!r} has several values in one cell. Give each a row "
            f"of its own, as DataFrame.explode({names[0]!r}) does, or drop the column."
        )
