"""Finding the tables and columns that --key and --link name."""

from collections.abc import Sequence

from rulemine.errors import OptionError, did_you_mean
from rulemine.readers.records.columns import EncodedColumn, EncodedTable
from rulemine.readers.tables.vocabulary import name_key


def split_table(
    typed: str, tables: Sequence[EncodedTable]
) -> tuple[EncodedTable, tuple[EncodedColumn, ...]] | None:
    """The table and columns of TABLE.COLUMN or TABLE.A+B. Either name may have dots in it."""
    for dot in (position for position, mark in enumerate(typed) if mark == "."):
        table = find_table(typed[:dot], tables)
        if table and (columns := find_columns(typed[dot + 1 :], table)):
            return table, columns
    return None


def find_table(name: str, tables: Sequence[EncodedTable]) -> EncodedTable | None:
    alike = [table for table in tables if name_key(table.name) == name_key(name)]
    return min(alike, key=lambda table: table.name != name, default=None)


def find_columns(typed: str, table: EncodedTable) -> tuple[EncodedColumn, ...]:
    return table.find_all(typed.split("+")) or table.find_all([typed])


def column_names(tables: Sequence[EncodedTable], typed: str) -> list[str]:
    """Written as `typed` is, with or without the table."""
    return [t.qualified(c) if "." in typed else c.name for t in tables for c in t.columns]


def unknown_column(typed: str, option: str, names: Sequence[str]) -> OptionError:
    return OptionError(f"No table has a column {typed!r} for {option}.{did_you_mean(typed, names)}")
