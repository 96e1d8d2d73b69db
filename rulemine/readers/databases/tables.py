"""Reads every table of a database in one snapshot."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from rulemine.errors import InputError
from rulemine.graph.typed.schema import Location
from rulemine.progress import counted
from rulemine.readers.databases.cells import as_text, declared_kind, has_bytes, spelled, sql_type
from rulemine.readers.databases.dialects import DIALECTS, Dialect
from rulemine.readers.databases.reflection import DeclaredTable, reflect
from rulemine.readers.frames import read_frame
from rulemine.readers.records.table import RecordTable
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import quote_list
from rulemine.readers.tables.interpret import Parsed
from rulemine.readers.tables.vocabulary import known_columns


def read_database(engine: sa.Engine, origin: str, settings: ReadSettings) -> Sequence[Parsed]:
    """Tables of records, unless it has just one table, and that is a list of facts."""
    tables = _read_snapshot(engine, origin, settings.exclude)
    first, *others = tables
    if (
        others
        or first.foreign_keys
        or not (settings.columns or known_columns(first.cells.column_names))
    ):
        return tables
    return [read_frame(first.cells.to_pandas().astype("str"), first.origin)]


def _read_snapshot(engine: sa.Engine, origin: str, exclude: Collection[str]) -> list[RecordTable]:
    """The tables that have rows. The first also lists the tables that are left out."""
    with engine.connect() as connection:
        dialect = DIALECTS.get(engine.dialect.name, Dialect)(connection)
        dialect.begin_snapshot()
        declared, left_out = reflect(dialect, exclude)
        queries = {
            name: dialect.select(name, t.fetched) for name, t in declared.items() if t.fetched
        }
        dialect.lock([*queries.values()])
        fetched = []
        for name, query in queries.items():
            records = _records(dialect.batches(query), declared[name], origin)
            columns = tuple(records.cells.column_names)
            location = Location(name.name, columns, name.schema, True, dialect.is_inherited(name))
            fetched.append(replace(records, locations=(location,)))

    tables = {table.name: table for table in fetched if len(table.cells)}
    empty = {table.name for table in fetched if table.cells.num_columns}
    for table in (table for table in declared.values() if table.name not in tables):
        left_out.append(f"{table.name} ({'empty' if table.name in empty else 'no column to read'})")
        left_out += [f"{table.name}.{column} (excluded)" for column in sorted(table.excluded)]
    if not tables:
        has = f" Left out: {quote_list(left_out)}." if left_out else ""
        raise InputError(f"There is no table with rows to read in {origin}.{has}")
    first, *rest = (_with_readable_keys(table, tables) for table in tables.values())
    return [replace(first, left_out=(*left_out, *first.left_out)), *rest]


def _records(
    row_batches: Iterable[Sequence[Any]], table: DeclaredTable, origin: str
) -> RecordTable:
    batches: dict[str, list[pa.Array]] = {column: [] for column in table.fetched}
    binary: Counter[str] = Counter()
    row_count, hexadecimal = 0, set()
    for rows in row_batches:
        row_count += len(rows)
        for column, values in zip(batches, zip(*rows, strict=True), strict=True):
            texts, blobs = as_text(values, table.is_in_a_key(column))
            batches[column].append(texts)
            binary[column] += blobs
            if table.is_in_a_key(column) and has_bytes(values):
                hexadecimal.add(column)
    batches |= {column: [pa.nulls(row_count, pa.large_string())] for column in table.excluded}

    cells, kinds, left_out, notices = {}, {}, [*table.left_out], [*table.notices]
    for column, type_ in table.columns.items():
        texts = spelled(pa.chunked_array(batches.pop(column), pa.large_string()), type_)
        if binary[column] and texts.null_count == len(texts):
            left_out.append(f"{table.name}.{column} (binary)")
            continue
        if binary[column]:
            blanked = counted(binary[column], "binary cell")
            notices.append(f"{table.name}.{column}: {blanked} read as blank.")
        cells[column] = texts.combine_chunks().dictionary_encode()
        if kind := declared_kind(cells[column].dictionary, type_):
            kinds[column] = kind
    return RecordTable(
        table.name,
        f"{origin}, table {table.name}",
        pa.table(cells),
        table.key,
        tuple(dict.fromkeys(table.foreign_keys)),
        kinds,
        tuple(left_out),
        tuple(notices),
        sql_types={
            column: found
            for column, type_ in table.columns.items()
            if (found := sql_type(type_, column in hexadecimal))
        },
    )


def _with_readable_keys(table: RecordTable, tables: dict[str, RecordTable]) -> RecordTable:
    """Without the keys that need a table or a column that was left out."""

    def has(name: str, columns: tuple[str, ...]) -> bool:
        return name in tables and {*columns} <= {*tables[name].cells.column_names}

    links = (
        link
        for link in table.foreign_keys
        if has(table.name, link.columns) and has(link.target, link.target_columns)
    )
    key = table.key if has(table.name, table.key) else ()
    return replace(table, key=key, foreign_keys=tuple(links))
