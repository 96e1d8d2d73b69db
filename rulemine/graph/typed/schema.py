"""How tables of records were understood: their keys, their links and what their columns hold."""

import json
from dataclasses import asdict, dataclass
from typing import Literal, Self

Kind = Literal["text", "number", "date"]
Basis = Literal["declared", "guessed", "given"]
"""Whether a key or link comes from a database's schema, from the data, or from an option."""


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


@dataclass(frozen=True)
class Schema:
    tables: tuple[TableSchema, ...] = ()
    left_out: tuple[str, ...] = ()
    """Each with its reason: "Employees.Photo (binary)"."""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        stored = json.loads(text)
        tables = (
            table
            | {"key": (*table["key"],), "columns": (*(Column(**c) for c in table["columns"]),)}
            for table in stored.get("tables", ())
        )
        return cls((*(TableSchema(**table) for table in tables),), (*stored.get("left_out", ()),))
