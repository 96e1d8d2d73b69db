"""Grids become facts: one a row, or one a cell where rows are records."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rulemine.errors import OptionError, did_you_mean
from rulemine.readers.columns import chosen_columns, evident_columns, listed
from rulemine.readers.grid import Grid, shown
from rulemine.readers.header import Table, check_first_row, split_header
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
    notices = (*table.notices, *_shared_ids(table, columns))
    how = f"columns {', '.join(names)}"
    return Reading(table.body.origin, facts, how, notices, labels=_labels(table, columns))


def _labels(table: Table, columns: Columns) -> dict[str, str]:
    """PrimeKG numbers its entities in x_index and names them in x_name."""
    words, labels = [plain(cell) for cell in table.header], {}
    for end in columns[::2] if words else ():
        if words[end].endswith("index") and (name := words[end][:-5] + "name") in words:
            ids, rows = np.unique(table.body.column(end), return_index=True)
            names = table.body[rows].column(words.index(name))
            texts = (table.body.texts.take(codes).to_pylist() for codes in (ids, names))
            labels |= {id_: label for id_, label in zip(*texts, strict=True) if label}
    return labels


def _shared_ids(table: Table, columns: Columns) -> list[str]:
    """To Neo4j, id 1 of :START_ID(Person) and id 1 of :END_ID(Film) are two nodes."""
    ends = [table.header[position] for position in columns[::2] if table.header]
    spaces = {found[1] for end in ends if (found := re.search(r"_ID\((.+)\)", end))}
    if len(spaces) < 2 or not np.isin(*map(table.body.column, columns[::2])).any():
        return []
    return [
        f"{table.body.origin}: some ids are in both {shown(ends)}. Each is one entity; if they "
        "are different things, give one column's ids a prefix."
    ]
