"""Which tables hold records rather than facts, and their cells as columns."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.graph.typed.schema import Location
from rulemine.readers.records.exclusion import names_column
from rulemine.readers.records.table import RecordTable
from rulemine.readers.records.words import is_id, is_named_for, is_own_id, series_name
from rulemine.readers.settings import ReadSettings
from rulemine.readers.stored.likeness import likeness
from rulemine.readers.tables.decoration import without_decoration, without_rulers, without_units
from rulemine.readers.tables.grid import EMPTY, Grid, check_scalar, check_widths
from rulemine.readers.tables.header import Table, split_header
from rulemine.readers.tables.vocabulary import (
    RELATIONS,
    WEAK_RELATIONS,
    known_endpoints,
    name_key,
    names_fact_columns,
)

_FIGURE = r"[\W\d]*\d[\W\d]*"
_YEAR = r"(19|20)\d\d"
_BINARY = r"""^((0x|\\x)[0-9a-fA-F]{129,}$|b['"].*\\x[0-9a-f]{2})"""  # as databases and Python dump


def record_tables(
    grids: Sequence[Grid], settings: ReadSettings, known: Sequence[RecordTable] = ()
) -> dict[Grid, Table]:
    """The grids that hold records, each under its header. `known` are other tables of the input."""
    headed = {grid: table for grid in grids if (table := _headed(grid, settings))}
    found = {grid: table for grid, table in headed.items() if _holds_records(table, settings)}
    names = {name_key(name) for table in known for name in table.cells.column_names}
    while found or known or settings.key:
        names |= {name_key(name) for table in found.values() for name in table.header}
        narrow = {g: t for g, t in headed.items() if g not in found and _joins_records(t, names)}
        if not narrow:
            break
        found |= narrow
    return {grid: found[grid] for grid in grids if grid in found}


def _headed(grid: Grid, settings: ReadSettings) -> Table | None:
    """The table, if it has a --key or its first row names columns other than a fact's."""
    if not len(grid := without_rulers(grid)):
        return None
    with grid.hinting():
        table = split_header(grid, settings)
        if _has_key(table, settings):
            return table
        if settings.columns or (settings.header is False and not grid.header):
            return None
        if not table.header:
            table = split_header(grid, replace(settings, header=True))
        if likeness(table.header, grid.name, settings.stored_schema.tables).any():
            return table
    is_header = grid.header or settings.header or (grid.header is None and _names_columns(table))
    return table if is_header and table.header and not names_fact_columns(table.header) else None


def _has_key(table: Table, settings: ReadSettings) -> bool:
    return bool({*map(name_key, table.header)} & {*map(name_key, settings.key_columns)})


def _names_columns(table: Table) -> bool:
    """Whether the first row is unlike the others: no figures, and nothing that recurs below."""
    names, body = [name for name in table.header if name], table.body
    figures = [name for name in names if re.fullmatch(_FIGURE, name)]
    years = [int(name) for name in figures if re.fullmatch(_YEAR, name)]
    if figures and not (len(years) == len(figures) and {*np.diff(years)} in ({1}, {-1})):
        return False
    codes = pc.index_in(pa.array(table.header, pa.large_string()), body.texts).to_pylist()
    recurring = sum(code != EMPTY and code in body.column(p) for p, code in enumerate(codes))
    return 8 * recurring <= len(names)


def _holds_records(table: Table, settings: ReadSettings) -> bool:
    """On its own, it takes a --key, four columns, or an id that names every row."""
    is_stored = likeness(table.header, table.body.name, settings.stored_schema.tables).any()
    if is_stored or _has_key(table, settings):
        return True
    return len(_named_columns(table)) >= 4 or (_has_own_id(table) and not _has_fact_words(table))


def _has_own_id(table: Table) -> bool:
    """A column that is only named like its table counts if it comes first."""
    header, body, columns = table.header, table.body, _named_columns(table)
    ids = [p for p in columns if is_own_id(header[p], body.name)]
    ids = [p for p in ids if p == columns[0] or is_id(header[p])]
    return any(len(np.unique(body.column(p))) == len(body) > 0 for p in ids)


def _joins_records(table: Table, names: Collection[str]) -> bool:
    """Beside records, a narrow table needs only an id, or a column that one of them has too."""
    if _has_fact_words(table):
        return _has_own_id(table)
    return any(
        is_id(name) or is_named_for(name, table.body.name) or name_key(name) in names
        for name in filter(None, table.header)
    )


def _has_fact_words(table: Table) -> bool:
    """Three columns: one named like a relation, or a source, a target and words between them."""
    if len(columns := _named_columns(table)) != 3:
        return False
    if ends := known_endpoints(table.header):
        return any(table.body.matches(p, r"\pL").any() for p in columns if p not in ends)
    return bool({*map(name_key, table.header)} & (RELATIONS | WEAK_RELATIONS))


def _named_columns(table: Table) -> list[int]:
    return [p for p, name in enumerate(table.header) if name and (p or name != "Unnamed: 0")]


def as_records(tables: Mapping[Grid, Table], exclude: Sequence[str]) -> list[RecordTable]:
    """Files with the same columns, whose names differ only in a number or date, are one table."""
    series = defaultdict(list)
    for grid, table in tables.items():
        with grid.hinting():
            records = _as_records(without_units(without_decoration(table)), exclude)
        columns = sorted(map(name_key, records.cells.column_names))
        series[series_name(grid.name).casefold(), *columns].append(records)
    return [stacked(parts) if len(parts) > 1 else parts[0] for parts in series.values()]


def _as_records(table: Table, exclude: Sequence[str]) -> RecordTable:
    header, body = [*table.header], table.body
    if len(body):  # the last columns may lack names
        header += [""] * (int(body.widths.min()) - len(header))
    check_widths(body, len(header))
    positions = _named_columns(table)
    for position in sorted({*range(len(header))} - {*positions}):
        if position == 0 and not body.matches(0, r"^\d*$").all():
            header[0], positions = "id", [0, *positions]  # pandas and R leave it unnamed
        elif position and (body.column(position) != EMPTY).any():
            raise InputError(
                f"{body.origin}: column {position + 1} has values but no name. Give it one."
            )
    wanted = (
        p for p in positions if not any(names_column(n, body.name, header[p]) for n in exclude)
    )
    check_scalar(body, [p for p in wanted if p not in body.binary])

    columns, names, left_out = [], [], []
    for position in positions:
        cells = _cells(body, position)
        starts = pc.match_substring_regex(cells.dictionary[:100], _BINARY)
        if position in body.binary or pc.all(starts).as_py():
            left_out.append(f"{body.name}.{header[position]} (binary)")
        else:
            columns.append(cells)
            names.append(header[position])
    return RecordTable(
        body.name,
        body.origin,
        pa.table(columns, names),
        kinds={header[p]: body.kinds[p] for p in positions if p in body.kinds},
        left_out=tuple(left_out),
        notices=table.notices,
        locate=body.place,
    )


def _cells(body: Grid, position: int) -> pa.DictionaryArray:
    codes = body.column(position)
    encoded = pa.array(codes, mask=codes == EMPTY).dictionary_encode()
    return pa.DictionaryArray.from_arrays(encoded.indices, body.texts.take(encoded.dictionary))


def stacked(parts: Sequence[RecordTable]) -> RecordTable:
    first, starts = parts[0], np.cumsum([0, *(len(part.cells) for part in parts)])

    def in_order(cells: pa.Table) -> pa.Table:
        """With the first part's columns, in its order."""
        ours, theirs = ([*map(name_key, t.column_names)] for t in (cells, first.cells))
        order = np.argsort(ours, kind="stable")[np.argsort(theirs, kind="stable").argsort()]
        return cells.select(order.tolist())

    def locate(row: int) -> str:
        part = int(starts.searchsorted(row, "right")) - 1
        return parts[part].place(row - starts[part])

    ordered = [in_order(part.cells) for part in parts]
    return RecordTable(
        series_name(first.name),
        f"{first.origin} and {len(parts) - 1:,} more like it",
        pa.concat_tables([cells.rename_columns(first.cells.column_names) for cells in ordered]),
        kinds={c: k for c, k in first.kinds.items() if all(p.kinds.get(c) == k for p in parts)},
        left_out=first.left_out,
        notices=tuple(notice for part in parts for notice in part.notices),
        locate=locate,
        locations=tuple(
            Location(part.name, tuple(cells.column_names))
            for part, cells in zip(parts, ordered, strict=True)
        ),
    )
