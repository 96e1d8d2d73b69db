"""Neo4j's tables: the files of `neo4j-admin import`, and the one that `apoc.export.csv` writes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rulemine.errors import InputError
from rulemine.graph.typed.schema import Kind
from rulemine.readers.files import name_parts
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import EMPTY, check_widths
from rulemine.readers.tables.header import Table
from rulemine.readers.tables.vocabulary import name_column
from rulemine.readers.typed.tables import GLOBAL, Edges, Ids, Nodes, Property, named_columns

_NUMBERS = ("int", "long", "short", "byte", "float", "double")
_KINDS = "|".join(_NUMBERS) + (
    "|(?:start_|end_)?id|label|type|ignore|string|char|boolean|point|duration"
    "|(?:local)?(?:date|time|datetime)"
)
_FIELD = re.compile(rf"(?is)(.*?)(?::\s*({_KINDS})(\[\])?\s*(?:\((.*)\))?\s*(?:\{{.*\}})?)?")
_APOC = ("_id", "_labels", "_start", "_type", "_end")


class _Field(NamedTuple):
    """A column headed `name:kind(space)`, such as `year:int` or `:START_ID(Film)`."""

    name: str
    kind: str
    is_array: bool
    space: str

    def as_property(self) -> Property:
        declared: Kind | None = "text" if self.kind == "string" else None
        return Property(self.name, "number" if self.kind in _NUMBERS else declared, self.is_array)


def is_header(cells: Sequence[str]) -> bool:
    kinds = {field.kind for field in _fields(cells)}
    has_id = "id" in kinds and any(":ID" in cell for cell in cells)
    return {"start_id", "end_id"} <= kinds or has_id or _is_apoc(cells)


def read_neo4j(table: Table, settings: ReadSettings) -> list[Edges | Nodes]:
    if not len(table.body):
        raise InputError(
            f"{table.body.origin} has only a header. Put it at the top of each file that it heads."
        )
    if _is_apoc(table.header):
        return _apoc_export(table)
    fields = _fields(table.header)
    kinds = [field.kind for field in fields]
    if any(kinds.count(kind) > 1 for kind in ("id", "start_id", "end_id")):
        raise InputError(f"{table.body.origin} has ids of several columns. Join them into one.")
    if {"start_id", "end_id"} <= {*kinds}:
        named = named_columns(table, settings)
        ends = named[::2] if named else map(kinds.index, ("start_id", "end_id"))
        start, end = (Ids(position, space=fields[position].space) for position in ends)
        return [Edges(table, (start, end), named[1] if named else name_parts(table.body.origin)[0])]

    key, names = kinds.index("id"), name_column([field.name for field in fields])
    ids = Ids(key, kinds.index("label") if "label" in kinds else None, names, fields[key].space)
    properties = {
        position: field.as_property()
        for position, field in enumerate(fields)
        if field.name and position != names and field.kind not in ("id", "label", "ignore")
    }
    return [Nodes(table, ids, properties)]


def _fields(header: Sequence[str]) -> list[_Field]:
    found = (_FIELD.fullmatch(cell) for cell in header)
    return [_Field(f[1], (f[2] or "").lower(), bool(f[3]), f[4] or GLOBAL) for f in found if f]


def _is_apoc(header: Sequence[str]) -> bool:
    return {*_APOC} <= {field.name.lower() for field in _fields(header)}


def _apoc_export(table: Table) -> list[Edges | Nodes]:
    """Nodes fill the columns before `_start`, and edges the rest."""
    fields = _fields(table.header)
    key, labels, start, relation, end = map([f.name.lower() for f in fields].index, _APOC)
    body = table.body
    check_widths(body, table.width)
    is_node = (body.column(key) != EMPTY) & (body.column(start) == EMPTY)
    nodes, edges = (
        table._replace(body=body[is_node], notices=()),
        table._replace(body=body[~is_node]),
    )
    used = {p: fields[p].name for p in nodes.used_columns() if p not in (key, labels)}
    names = name_column([used.get(position, "") for position in range(table.width)])
    properties = {
        position: fields[position].as_property() for position in used if position != names
    }
    ends = Ids(start, space=GLOBAL), Ids(end, space=GLOBAL)
    found = Nodes(nodes, Ids(key, labels, names, GLOBAL), properties), Edges(edges, ends, relation)
    return [part for part in found if len(part.table.body)]
