"""How tables of records were understood: their keys, their links and what their columns hold."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

Kind = Literal["text", "number", "date"]
Basis = Literal["declared", "guessed", "given"]
"""Whether a key or link comes from a database's schema, from the data, or from an option."""
Convention = Literal["decimal point", "decimal comma", "day first", "month first"]
SqlType = Literal["boolean", "time", "timestamptz", "money", "blob", "bytea"]
"""The types whose values are read as other text than a database casts them to."""
NULL_MARKERS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?")
"""Among numbers or dates, each is a blank. `None` and `-` aren't, since they may mean zero."""


@dataclass(frozen=True)
class StoredColumn:
    """A column as its source has it, so that a query can read its cells as they were read here."""

    name: str
    kind: Kind
    sql_type: SqlType | None = None
    booleans: tuple[str, ...] = ()
    """Its names for true and false, if that is what it holds."""
    is_localised: bool = False
    """Whether it has numbers or dates such as 1.234,50 or 31/01/2020, which SQL doesn't read."""
    conventions: tuple[Convention, ...] = ()
    """How those are written, which a later export may be too short to show."""


@dataclass(frozen=True)
class Location:
    """A database's table, or a file or a sheet by its name."""

    name: str
    columns: tuple[str, ...]
    """Its own names for the stored columns."""
    schema: str | None = None
    in_database: bool = False
    is_inherited: bool = False
    """Whether PostgreSQL would add the rows of other tables to its own."""


@dataclass(frozen=True)
class Column:
    name: str
    relation: str
    """The relation that it gives. Both columns of a table of two links give the same one."""
    blanks: int
    kind: Kind | None = None
    """What its values are; None for a link."""
    target: str = ""
    """The table that it links to."""
    basis: Basis | None = None
    is_label: bool = False
    """Whether it holds the name or title by which its records are shown."""
    parts: tuple[str, ...] = ()
    """The stored columns that it is made of. Only a link may have several."""
    referred: tuple[str, ...] = ()
    """Where a link doesn't hold its target's key: the table that it refers to, then the columns."""
    placeholders: tuple[str, ...] = ()
    """A link's cells that refer to nothing, such as NULL."""


@dataclass(frozen=True)
class TableSchema:
    name: str
    """Also the type of its records."""
    rows: int
    key: tuple[str, ...]
    """Empty where records are known by their row's number."""
    basis: Basis | None
    columns: tuple[Column, ...]
    """Those that give a relation."""
    is_relation: bool = False
    """Whether it is a table of two links, whose rows are facts and not records."""
    extends: str = ""
    """The table whose records its rows describe, where its key is that table's key."""
    prefix: str = ""
    """What stands before a key in the name of a record."""
    stored: tuple[StoredColumn, ...] = ()
    locations: tuple[Location, ...] = ()
    """Several where files are read as one table."""


@dataclass(frozen=True)
class Schema:
    tables: tuple[TableSchema, ...] = ()
    left_out: tuple[str, ...] = ()
    """Each with its reason: "Employees.Photo (binary)"."""
    missing: tuple[str, ...] = ()
    """The texts that were read as blanks."""
    undirected: tuple[str, ...] = ()
    """The relations whose facts were added the other way round."""

    def column_kinds(self) -> dict[str, Kind | None]:
        """By relation."""
        return {c.relation: c.kind for table in self.tables for c in table.columns}

    def subject_prefix(self, table: TableSchema) -> str:
        """Before the subjects of its facts. Of a table of two links, those are the first link's."""
        name = table.columns[0].target if table.is_relation else table.name
        return next((other.prefix for other in self.tables if other.name == name), "")

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        stored = json.loads(text, object_hook=_with_tuples)
        parts = {"columns": Column, "stored": StoredColumn, "locations": Location}
        tables = (
            table | {name: (*(part(**p) for p in table[name]),) for name, part in parts.items()}
            for table in stored["tables"]
        )
        return cls(**stored | {"tables": (*(TableSchema(**table) for table in tables),)})


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: (*value,) if isinstance(value, list) else value for name, value in fields.items()}
