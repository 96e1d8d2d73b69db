"""Turns grids into facts: one per row, or one per cell where the rows are records."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError, OptionError
from rulemine.progress import counted
from rulemine.readers.named_facts import NamedFacts, no_facts
from rulemine.readers.records.facts import read_records
from rulemine.readers.records.lookup import unknown_column
from rulemine.readers.records.table import RecordTable
from rulemine.readers.settings import ReadSettings
from rulemine.readers.stored.records import read_stored_records
from rulemine.readers.tables.columns import chosen_columns, infer_columns
from rulemine.readers.tables.decoration import without_decoration, without_rulers
from rulemine.readers.tables.facts import read_facts
from rulemine.readers.tables.grid import Grid
from rulemine.readers.tables.header import Table, check_first_row, split_header
from rulemine.readers.tables.records import as_records, record_tables
from rulemine.readers.tables.vocabulary import BOOLEAN, Columns, known_columns
from rulemine.readers.typed.read import read_typed

Parsed = Grid | NamedFacts | RecordTable
"""A reader's result: a table still to be interpreted, facts, or records."""


def read_tables(
    parts: Mapping[str, Sequence[Parsed]], settings: ReadSettings
) -> dict[str, list[NamedFacts]]:
    """All the records become one result, the first of train."""
    reader, typed = _Reader(settings), read_typed(parts, settings)
    reader.has_further_columns, parts = typed is not parts, typed
    found = [table for part in parts.values() for table in part]
    known = [table for table in found if isinstance(table, RecordTable)]
    tables = record_tables([table for table in found if isinstance(table, Grid)], settings, known)
    if held_out := [grid for grid in tables if grid not in parts["train"]]:
        raise InputError(
            f"{held_out[0].origin} holds records, and a held-out part must be a list of facts: "
            "rulemine holds out cells, not whole records. Name only the train file, or rename the "
            "files like data1 and data2 to read them as one table."
        )
    results = {
        part: [
            reader.read(table, held_out=part != "train")
            for table in parts[part]
            if not (isinstance(table, RecordTable) or table in tables)
        ]
        for part in parts
    }
    if settings.where and not reader.has_further_columns:
        raise OptionError("--where is for a table of facts that has a further column to select by.")
    if records := [*known, *as_records(tables, settings.exclude)]:
        read = read_stored_records if settings.stored_schema.tables else read_records
        results["train"].insert(0, read(records, settings))
    elif settings.key:
        raise unknown_column(settings.key[0], "--key", reader.column_names)
    elif settings.link:
        raise OptionError(f"--link is for tables of records, and {found[0].origin} has facts.")
    return results


class _Reader:
    """Remembers train's columns, since valid and test may be too short to show their own."""

    def __init__(self, settings: ReadSettings) -> None:
        self.settings = settings
        self.train_columns: Columns = ()
        self.column_names: list[str] = []
        self.has_further_columns = False

    def read(self, found: Grid | NamedFacts, held_out: bool) -> NamedFacts:
        if isinstance(found, Grid):
            with found.hinting():
                found = self._read(without_rulers(found), held_out)
        return _without_missing(found, self.settings.missing)

    def _read(self, grid: Grid, held_out: bool) -> NamedFacts:
        table = without_decoration(split_header(grid, self.settings))
        if not len(table.body):
            raise no_facts(grid.origin)
        self.column_names += table.header
        self.has_further_columns |= table.width > 3
        known = known_columns(table.header)
        if held_out and not (known or self.settings.columns) and self._has_train_columns(table):
            return read_facts(table, self.train_columns, self.settings.where, held_out)
        columns = self._columns(table)
        if not held_out:
            self.train_columns = columns
        result = read_facts(table, columns, self.settings.where, held_out)
        # A header that the user named, or one beside other columns, needs no check.
        named = table.header and (self.settings.columns or table.width > 3)
        if self.settings.header is None and not named and (table.header or not held_out):
            check_first_row(grid, table, columns)
        return result

    def _has_train_columns(self, table: Table) -> bool:
        """Held-out parts often add a column that labels each row as true or false."""
        used = table.used_columns()
        if len(used) == 4 and table.body.matches(used[3], BOOLEAN).all():
            del used[3]
        return bool(self.train_columns) and sorted(self.train_columns) == used

    def _columns(self, table: Table) -> Columns:
        if self.settings.columns:
            return chosen_columns(table, self.settings.chosen_columns)
        return infer_columns(table)


def _without_missing(result: NamedFacts, missing: Sequence[str]) -> NamedFacts:
    """Drop the facts whose subject or object is one of the --missing texts."""
    if not missing:
        return result
    texts, facts = pa.array(missing, pa.large_string()), result.facts
    kept = facts.filter(pc.invert(pc.or_(pc.is_in(facts[0], texts), pc.is_in(facts[2], texts))))
    if len(kept) == len(facts):
        return result
    description = (
        f"{result.description}; --missing left out {counted(len(facts) - len(kept), 'fact')}"
    )
    return replace(result, facts=kept, description=description)
