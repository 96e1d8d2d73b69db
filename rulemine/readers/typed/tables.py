"""Tables of edges and of nodes, whichever dialect they came in."""

from collections.abc import Mapping
from typing import NamedTuple

from rulemine.graph.typed.schema import Kind
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.columns import chosen_columns
from rulemine.readers.tables.header import Table
from rulemine.readers.tables.vocabulary import Columns, known_columns

GLOBAL = ""
"""The id space of ids that are unique in the whole graph."""


class Ids(NamedTuple):
    """The positions of a column of ids, and of the columns that give their types and names."""

    column: int
    types: int | None = None
    names: int | None = None
    space: str | None = None
    """The id space that the format declares. Without one, the types decide."""


class Edges(NamedTuple):
    table: Table
    ends: tuple[Ids, Ids]
    relation: int | str
    """Its column, or the relation of every row."""

    @property
    def is_plain(self) -> bool:
        return all(end == Ids(end.column) for end in self.ends)


class Property(NamedTuple):
    name: str
    kind: Kind | None = None
    """What it is declared to hold."""
    is_array: bool = False


class Nodes(NamedTuple):
    table: Table
    ids: Ids
    properties: Mapping[int, Property]
    """By position."""


def named_columns(table: Table, settings: ReadSettings) -> Columns | None:
    """The subject's, relation's and object's positions, by --columns or else by the header."""
    if settings.columns:
        return chosen_columns(table, settings.chosen_columns)
    return known_columns(table.header)
