"""Which columns refer to the records of a table: given by --link, declared, or guessed."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from rulemine.errors import OptionError, did_you_mean
from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.schema import Basis
from rulemine.progress import counted
from rulemine.readers.records.columns import PLACEHOLDER, EncodedColumn, EncodedTable, combined
from rulemine.readers.records.keys import (
    Keys,
    column_names,
    find_columns,
    find_table,
    split_table,
    unknown_column,
)
from rulemine.readers.records.words import is_id, is_own_id, pointing, subject_of, words_of
from rulemine.readers.tables.grid import quote_list
from rulemine.readers.tables.vocabulary import known_endpoints, name_key

MIN_MATCHED = 0.9
"""The share of a column's filled cells that must be keys of the table that it is linked to."""
_MIN_SUGGESTED = 0.5
_REFERRING_WORDS = {"to", "by", "via", "parent", "manager", "owner"}  # ReportsTo, ShipVia


@dataclass(frozen=True, eq=False)
class Link:
    table: EncodedTable
    columns: tuple[EncodedColumn, ...]
    target: EncodedTable
    target_column: EncodedColumn
    """Unique in the target, and usually its key."""
    basis: Basis

    @cached_property
    def column(self) -> EncodedColumn:
        """Its cells as one column. A placeholder such as NULL refers to nothing."""
        column = combined(self.columns)
        if (placeholders := column.matching(PLACEHOLDER)).any():
            placeholders = placeholders & ~_among(column, self.target_column)
        return column.without(placeholders)

    @cached_property
    def matches(self) -> Ints:
        """For each of the column's texts, its number in the target's column, or -1."""
        return pc.index_in(self.column.texts, self.target_column.texts).fill_null(-1).to_numpy()

    @property
    def unmatched(self) -> int:
        return int(self.column.counts[self.matches < 0].sum())

    @property
    def share(self) -> float:
        """Of the filled cells, those that name a record."""
        return 1 - self.unmatched / self.column.filled if self.column.filled else 0

    @property
    def name(self) -> str:
        return self.table.qualified(self.column)


@dataclass(frozen=True)
class Links:
    found: Sequence[Link]
    extended: Mapping[EncodedTable, EncodedTable]
    """Tables whose key is another table's key, and which so describe that table's records."""
    doubtful: Sequence[Link]
    """Those that were not made, but that the user may want."""


def find_links(keys: Keys, options: Sequence[str]) -> Links:
    chosen = {
        (link.table, link.columns): link for link in (*_declared(keys), *_given(keys, options))
    }
    found = [*chosen.values()]
    doubtful: list[Link] = []
    taken = {column for link in found for column in link.columns}
    for table in keys:
        for column in table.columns:
            if column in taken or not column.filled:
                continue
            if column is keys[table].only:
                found += _shared_key(table, keys)
            else:
                link, is_clear = _guessed(table, column, keys)
                (found if is_clear else doubtful).extend([link] if link else [])

    extended: dict[EncodedTable, EncodedTable] = {}
    for link in [*found]:
        target = keys[link.target]
        joins_keys = target.columns and link.target_column is target.column
        is_key = {*link.columns} == {*keys[link.table].columns}
        if joins_keys and is_key and link.column.name == keys[link.table].column.name:
            found.remove(link)
            if root_of(link.target, extended) is not link.table:
                extended[link.table] = link.target
    return Links(found, {table: root_of(table, extended) for table in extended}, doubtful)


def root_of(table: EncodedTable, extended: Mapping[EncodedTable, EncodedTable]) -> EncodedTable:
    while table in extended:
        table = extended[table]
    return table


def _declared(keys: Keys) -> Iterator[Link]:
    """One whose target was left out is no link."""
    for table in keys:
        for foreign in table.source.foreign_keys:
            columns, target = table.find_all(foreign.columns), find_table(foreign.target, [*keys])
            if not (columns and target):
                continue
            key = keys[target]
            theirs = target.find_all(foreign.target_columns) or key.columns
            if len(theirs) != len(columns):
                continue
            if {*theirs} == {*key.columns}:
                in_order = tuple(columns[theirs.index(column)] for column in key.columns)
                yield Link(table, in_order, target, key.column, "declared")
            else:
                yield Link(table, columns, target, combined(theirs), "declared")


def _given(keys: Keys, options: Sequence[str]) -> Iterator[Link]:
    tables = [*keys]
    for option in options:
        typed, _, name = option.rpartition("=")
        named = [(table, columns) for table in tables if (columns := find_columns(typed, table))]
        if qualified := split_table(typed, tables):
            named = [qualified]
        if not named:
            raise unknown_column(typed, "--link", column_names(tables, typed))
        if not (target := find_table(name, tables)):
            hint = did_you_mean(name, [table.name for table in tables])
            raise OptionError(f"There is no table {name!r} for --link.{hint}")
        key = keys[target]
        for table, columns in named:
            if len(key.columns) != len(columns):
                has = f"the key {key.column.name!r}" if key.columns else "no key"
                raise OptionError(
                    f"--link {typed!r} doesn't fit {target.name!r}, which has {has}. Name the "
                    f"column that it refers to with --key {shlex.quote(target.name + '.COLUMN')}."
                )
            link = Link(table, columns, target, key.column, "given")
            if link.column.filled and not link.share:
                raise OptionError(
                    f"--link {option!r} links nothing: no {link.name!r} (such as "
                    f"{link.column.texts[0].as_py()!r}) is a {key.column.name!r} of {name!r}."
                )
            yield link


def _guessed(table: EncodedTable, column: EncodedColumn, keys: Keys) -> tuple[Link | None, bool]:
    """The likeliest link, and whether it is clear."""
    may_refer = is_id(column.name) or words_of(column.name)[-1] in _REFERRING_WORDS
    may_refer = may_refer and not is_own_id(column.name, table.name)
    candidates = []
    for target, key in keys.items():
        if not key.only:
            continue
        link = Link(table, (column,), target, key.only, "guessed")
        rank = pointing(column.name, target.name, key.only.name)
        if target is table:
            ends = known_endpoints([column.name, key.only.name])
            if ends and keys[table].basis == "given":  # an edge list, read by its source
                return link, True
            # ProductNumber beside ProductId is a second name, but ParentProductId is a link.
            is_second_name = subject_of(column.name) == subject_of(key.only.name) or rank == 3
            is_parent = may_refer and subject_of(column.name) == ["parent"]
            rank = 2 if is_parent else 0 if is_second_name or rank == 1 else rank
        by_values = column.is_words and key.only.is_words and _samples_overlap(column, key.only)
        if rank or by_values or (may_refer and column.kind == key.only.kind):
            candidates.append((rank or (0.5 if by_values else 0), link))

    matched = [(rank, link) for rank, link in candidates if rank and link.share >= MIN_MATCHED]
    if matched:
        scores = [(rank, _is_owner(link), link.share) for rank, link in matched]
        return matched[scores.index(max(scores))][1], scores.count(max(scores)) == 1
    doubtful = [
        (rank, link.share, -link.target.rows, link)
        for rank, link in candidates
        if (rank > 1 and is_id(column.name)) or link.share >= (_MIN_SUGGESTED if rank else 1)
    ]
    return max(doubtful, key=lambda found: found[:3])[3] if doubtful else None, False


def _is_owner(link: Link) -> bool:
    """Whether the target's key is its own, and not one that it shares with another table."""
    return is_own_id(link.target_column.name, link.target.name)


def _samples_overlap(column: EncodedColumn, key: EncodedColumn) -> bool:
    """A quick test, so that a database's columns of text aren't each compared with every key."""
    common = np.argpartition(-column.counts, min(100, len(column.texts) - 1))[:100]
    return bool(pc.any(pc.is_in(key.texts, column.texts.take(common))).as_py())


def _shared_key(table: EncodedTable, keys: Keys) -> list[Link]:
    """A link from the table's key to the same key in the table that it belongs to."""
    ours = keys[table]
    column, names = ours.column, {name_key(column.name) for column in table.columns}
    if ours.basis == "declared" or (is_id(column.name) and not subject_of(column.name)):
        return []
    links = []
    for target, key in keys.items():
        if target is table or not key.only or pointing(column.name, target.name, key.only.name) < 2:
            continue
        link = Link(table, (column,), target, key.only, "guessed")
        # Two tables with the same columns each number their own records.
        is_twin = 2 * len(names & {name_key(c.name) for c in target.columns}) > len(names) + 1
        is_given = ours.basis == key.basis == "given" and column.name == key.only.name
        if is_given or (link.share >= MIN_MATCHED and not is_twin):
            links.append(link)
    if is_own_id(column.name, table.name) and not any(map(_is_owner, links)):
        return []
    return sorted(links, key=_is_owner, reverse=True)[:1]


def _among(column: EncodedColumn, key: EncodedColumn) -> Flags:
    return np.asarray(pc.is_in(column.texts, key.texts))


def link_notices(made: Sequence[Link], doubtful: Sequence[Link]) -> list[str]:
    notices = []
    if dangling := [link for link in made if link.unmatched]:
        listed = "; ".join(
            f"{counted(link.unmatched, 'cell')} of {link.name!r}, such as "
            f"{link.column.texts[link.matches.argmin()].as_py()!r} in {link.target.name!r}"
            for link in dangling
        )
        notices.append(f"Some links refer to records that their table lacks: {listed}.")
    if partial := [link for link in doubtful if link.share < MIN_MATCHED]:
        listed = "; ".join(
            f"{link.name!r} ({int(100 * link.share)}% are keys of {link.target.name!r})"
            for link in partial
        )
        option = shlex.quote(f"{partial[0].name}={partial[0].target.name}")
        notices.append(
            f"Too few cells match for a link, so these are read as values: {listed}. "
            f"To link one anyway, pass --link {option}."
        )
    if unclear := [link.name for link in doubtful if link.share >= MIN_MATCHED]:
        notices.append(
            f"{quote_list(unclear)} may refer to records, but it is unclear of which table, so "
            f"each is read as values. To link one, pass --link {shlex.quote(unclear[0])}=TABLE."
        )
    return notices
