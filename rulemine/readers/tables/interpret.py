"""Turns grids into facts: one per row, or one per cell where the rows are records."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError, OptionError, did_you_mean
from rulemine.progress import counted
from rulemine.readers.named_facts import NamedFacts, no_facts
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.columns import chosen_columns, infer_columns, listed
from rulemine.readers.tables.decoration import without_comments, without_rulers, without_totals
from rulemine.readers.tables.facts import read_facts
from rulemine.readers.tables.grid import Grid, quote_list
from rulemine.readers.tables.header import Table, check_first_row, split_header
from rulemine.readers.tables.records import check_keys, key_column, read_records, record_notices
from rulemine.readers.tables.vocabulary import BOOLEAN, Columns, known_columns
from rulemine.readers.typed.read import read_typed

Parsed = Grid | NamedFacts
"""A reader's result: a table still to be interpreted, or facts."""


def read_tables(
    parts: Mapping[str, Sequence[Parsed]], settings: ReadSettings
) -> dict[str, list[NamedFacts]]:
    reader, typed = _Reader(settings), read_typed(parts, settings)
    reader.has_further_columns, parts = typed is not parts, typed
    results = {
        part: [reader.read(found, held_out=part != "train") for found in parts[part]]
        for part in parts
    }
    check_keys(settings.key, reader.headers)
    if settings.where and not reader.has_further_columns:
        raise OptionError("--where is for a table of facts that has a further column to select by.")
    notices = record_notices([result for result in results["train"] if result.key])
    last = results["train"][-1]
    results["train"][-1] = replace(last, notices=(*last.notices, *notices))
    return results


class _Reader:
    """Remembers train's columns, since valid and test may be too short to show their own."""

    def __init__(self, settings: ReadSettings) -> None:
        self.settings = settings
        self.train_columns: Columns = ()
        self.headers: list[list[str]] = []
        self.has_further_columns = False

    def read(self, grid: Parsed, held_out: bool) -> NamedFacts:
        if isinstance(grid, NamedFacts):
            return _without_missing(grid, self.settings.missing)
        try:
            return _without_missing(
                self._read(without_rulers(grid), held_out), self.settings.missing
            )
        except (InputError, OptionError) as error:
            raise type(error)(f"{error}{grid.hint}") from None

    def _read(self, grid: Grid, held_out: bool) -> NamedFacts:
        table = without_totals(without_comments(split_header(grid, self.settings)))
        table = table._replace(notices=(*grid.notices, *table.notices))
        if not len(table.body):
            raise no_facts(grid.origin)
        self.headers.append(table.header)
        if (key := key_column(table, self.settings.key)) is not None:
            return read_records(table, key)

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
        if self.settings.key and not known_columns(table.header):
            hint = did_you_mean(self.settings.key[0], table.header)
            raise OptionError(
                f"{table.body.origin} has no column {quote_list(self.settings.key)} for --key. Its "
                f"columns are {listed(table)}.{hint} Add its own --key, or leave it out."
            )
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
