"""A table of records as a reader hands it over, with whatever its source declares about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pyarrow as pa

from rulemine.graph.typed.schema import Kind, Location, SqlType


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    target: str
    target_columns: tuple[str, ...]
    """Unique in the target table, but not always its key."""


@dataclass(frozen=True, eq=False)
class RecordTable:
    name: str
    origin: str
    """Where it is, for messages."""
    cells: pa.Table
    """Columns of text, perhaps dictionary-encoded, with null for a blank."""
    key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """What columns are declared to hold. Numbers and dates are as -1234.5 and 2020-01-31 09:30."""
    left_out: tuple[str, ...] = ()
    """What its source has besides, each with its reason: "Employees.Photo (binary)"."""
    notices: tuple[str, ...] = ()
    locate: Callable[[int], str] | None = None
    """Where a row is, if not simply at its number."""
    locations: tuple[Location, ...] = ()
    """Empty for a single file or sheet, which goes by the table's name."""
    sql_types: Mapping[str, SqlType] = field(default_factory=dict)

    def place(self, row: int) -> str:
        return self.locate(row) if self.locate else f"{self.origin}, row {row + 1}"
