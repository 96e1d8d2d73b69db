"""Grids become facts: one a row, or one a cell where rows are records."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rulemine.errors import InputError, OptionError, did_you_mean
from rulemine.readers.columns import chosen_columns, evident_columns, listed
from rulemine.readers.dialects import neo4j_notices, primekg_labels
from rulemine.readers.doubts import check_first_row
from rulemine.readers.grid import Grid, shown
from rulemine.readers.header import Table, split_header
from rulemine.readers.reading import Reading, facts_in, no_facts
from rulemine.readers.records import key_column, read_records, shared_keys
from rulemine.readers.settings import ReadSettings
from rulemine.readers.vocabulary import Columns, known_columns, plain

Found = Grid | Reading
"""What a format gives: a table that is still to be understood, or facts."""


def read_tables(
    parts: Mapping[str, Sequence[Found]], settings: ReadSettings
) -> dict[str, list[Reading]]:
    reader = _Reader(settings)
    readings = {
        part: [reader.read(found, held_out=part != "train") for found in parts[part]]
        for part in parts
    }
    for key in settings.key:
        if plain(key) not in map(plain, reader.column_names):
            hint = did_you_mean(key, reader.column_names)
            raise OptionError(f"No table has a column {key!r} for --key.{hint}")
    last = readings["train"][-1]
    readings["train"][-1] = replace(last, notices=(*last.notices, *shared_keys(reader.records)))
    return readings


class _Reader:
    """Remembers train's columns, since valid and test may be too short to show their own."""

    def __init__(self, settings: ReadSettings) -> None:
        self.settings = settings
        self.train_columns: Columns = ()
        self.column_names: list[str] = []
        self.records: list[tuple[str, Reading]] = []

    def read(self, grid: Found, held_out: bool) -> Reading:
        if isinstance(grid, Reading):
            return grid
        try:
            return self._read(grid, held_out)
        except (InputError, OptionError) as error:
            raise type(error)(f"{error}{grid.advice}") from None

    def _read(self, grid: Grid, held_out: bool) -> Reading:
        table = split_header(grid, self.settings)
        if not len(table.body):
            raise no_facts(grid.origin)
        self.column_names += table.header
        if (key := key_column(table, self.settings.key)) is not None:
            reading = read_records(table, key)
            self.records += [] if held_out else [(table.header[key], reading)]
            return reading

        known = known_columns(table.header)
        if held_out and not (known or self.settings.columns) and self._fits(table):
            return _read_facts(table, self.train_columns)
        columns = self._columns(table)
        if not held_out:
            self.train_columns = columns
        reading = _read_facts(table, columns)
        # A header that the user named, or one beside other columns, is beyond doubt.
        named = table.header and (self.settings.columns or table.width > 3)
        if self.settings.header is None and not named and (table.header or not held_out):
            check_first_row(grid, table, columns)
        return reading

    def _fits(self, table: Table) -> bool:
        return bool(self.train_columns) and sorted(self.train_columns) == table.used_columns()

    def _columns(self, table: Table) -> Columns:
        if self.settings.columns:
            return chosen_columns(table, self.settings.chosen_columns)
        if self.settings.key and not known_columns(table.header):
            hint = did_you_mean(self.settings.key[0], table.header)
            raise OptionError(
                f"{table.body.origin} has no column {shown(self.settings.key)} for --key. Its "
                f"columns are {listed(table)}.{hint} Add its own --key, or leave it out."
            )
        return evident_columns(table)


def _read_facts(table: Table, columns: Columns) -> Reading:
    facts = facts_in(table.body, columns, table.width)
    names = [table.header[p] if table.header else str(p + 1) for p in columns]
    notices = (*table.notices, *neo4j_notices(table, columns))
    how = f"columns {', '.join(names)}"
    return Reading(table.body.origin, facts, how, notices, labels=primekg_labels(table, columns))
