"""What the graph's schema keeps of how a table was read."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow.compute as pc

from rulemine.graph.typed.schema import Column, Location, StoredColumn, TableSchema
from rulemine.readers.records.columns import EncodedColumn, EncodedTable, combined
from rulemine.readers.records.fields import Field
from rulemine.readers.records.keys import Keys
from rulemine.readers.records.links import Link, Links


def table_schema(
    table: EncodedTable,
    keys: Keys,
    fields: Sequence[Field],
    links: Links,
    label: EncodedColumn | None,
    is_relation: bool,
    prefix: str,
) -> TableSchema:
    columns = []
    for field in fields:
        cells = field.column
        column = Column(cells.name, field.relation, table.rows - cells.filled, parts=(cells.name,))
        if field.link:
            columns.append(_linked(column, field.link, keys, links))
        else:
            columns.append(replace(column, kind=cells.kind, is_label=cells is label))
    return TableSchema(
        table.name,
        table.rows,
        keys[table].names,
        keys[table].basis,
        tuple(columns),
        is_relation,
        links.extended[table].name if table in links.extended else "",
        prefix,
        tuple(_stored(table, column) for column in table.columns),
        table.source.locations or (Location(table.name, _names(table.columns)),),
    )


def _linked(column: Column, link: Link, keys: Keys, links: Links) -> Column:
    key, texts = keys[link.target], combined(link.columns).texts
    holds_key = key.columns and link.target_column is key.column
    referred = link.target.name, *_names(link.target_parts or [link.target_column])
    placeholders = []
    if len(texts) > len(link.column.texts):
        placeholders = texts.filter(pc.invert(pc.is_in(texts, link.column.texts))).to_pylist()
    return replace(
        column,
        target=links.extended.get(link.target, link.target).name,
        basis=link.basis,
        parts=_names(link.columns),
        referred=() if holds_key else referred,
        placeholders=tuple(sorted(placeholders)),
    )


def _stored(table: EncodedTable, column: EncodedColumn) -> StoredColumn:
    """A file's True and False may be loaded into a database as booleans."""
    sql_type, booleans = table.source.sql_types.get(column.name), []
    if sql_type == "boolean":
        booleans = ["true", "false"]
    elif len(column.texts) == 2 and not any(p.in_database for p in table.source.locations):
        texts = sorted(column.texts.to_pylist(), key=str.lower, reverse=True)
        booleans = texts if [*map(str.lower, texts)] in (["true", "false"], ["t", "f"]) else []
    written = column.is_localised, column.conventions
    return StoredColumn(column.name, column.kind, sql_type, tuple(booleans), *written)


def _names(columns: Sequence[EncodedColumn]) -> tuple[str, ...]:
    return tuple(column.name for column in columns)
