"""Which columns refer to the records of a table: given by --link, declared, or guessed."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from rulemine.errors import OptionError, did_you_mean
from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.typed.schema import Basis
from rulemine.graph.typed.values import values_of
from rulemine.progress import counted
from rulemine.readers.records.columns import (
    BLANK,
    PLACEHOLDER,
    EncodedColumn,
    EncodedTable,
    combined,
    joined,
)
from rulemine.readers.records.keys import Key, Keys
from rulemine.readers.records.lookup import (
    column_names,
    find_columns,
    find_table,
    split_table,
    unknown_column,
)
from rulemine.readers.records.words import (
    Pointing,
    is_id,
    is_named_for,
    is_plural,
    is_sure_id,
    pointing,
    subject_of,
    words_of,
)
from rulemine.readers.tables.grid import quote_list
from rulemine.readers.tables.vocabulary import known_endpoints, name_key

# None of these thresholds is tuned.
MIN_MATCHED = 0.9
"""The share of a column's filled cells that must be keys of the table that it is linked to."""
_MIN_SUGGESTED = 0.5
_MIN_CELLS = 10
"""For a link by names alone. In fewer cells, two columns easily share their few names."""
_SAMPLED = 20
_REFERRING_WORDS = {"to", "by", "via", "parent", "manager", "owner"}  # ReportsTo, ShipVia

Overlaps = set[tuple[EncodedColumn, EncodedTable]]
"""Columns of words, each with a table that has some of them as keys."""


@dataclass(frozen=True, eq=False)
class Link:
    table: EncodedTable
    columns: tuple[EncodedColumn, ...]
    target: EncodedTable
    target_column: EncodedColumn
    """Unique in the target, and usually its key."""
    basis: Basis
    target_parts: tuple[EncodedColumn, ...] = ()
    """What `target_column` is made of, where that is several columns and not the key."""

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


class _Fit(NamedTuple):
    """How well a link fits a column. Earlier fields outweigh later ones."""

    is_sure: bool
    pointing: Pointing
    is_owner: bool
    share: float


def find_links(keys: Keys, options: Sequence[str]) -> Links:
    chosen = {
        (link.table, link.columns): link for link in (*_declared(keys), *given_links(keys, options))
    }
    taken = {column for link in chosen.values() for column in link.columns}
    free = [(t, c) for t in keys for c in t.columns if c not in taken and c.filled]
    shared = [link for t, c in free if c is keys[t].only for link in _shared_key(t, keys)]

    found: list[Link] = []
    extended: dict[EncodedTable, EncodedTable] = {}
    for link in (*chosen.values(), *shared):
        ours, theirs = keys[link.table], keys[link.target]
        if not (
            link.columns == ours.columns and theirs.columns and link.target_column is theirs.column
        ):
            found.append(link)
        elif _root(link.target, extended) is not link.table:
            extended[link.table] = link.target
    extended = {table: _root(table, extended) for table in extended}

    doubtful: list[Link] = []
    free = [(table, column) for table, column in free if column is not keys[table].only]
    overlaps = _overlaps([column for _, column in free], keys)
    for table, column in free:
        is_second_id = _is_second_id(column, keys[table])
        owner = extended.get(table, table)
        targets = [t for t in keys if not (is_second_id and extended.get(t, t) is owner)]
        is_sure, best = _likeliest(table, column, targets, keys, overlaps)
        if best:
            owners = {extended.get(link.target, link.target) for link in best}
            (found if is_sure and len(owners) == 1 else doubtful).append(best[0])
    return Links(found, extended, doubtful)


def _is_second_id(column: EncodedColumn, key: Key) -> bool:
    """Whether it mostly equals the key of its own row."""
    if not key.only or column.kind != key.only.kind or 2 * len(column.texts) <= column.filled:
        return False
    as_keys = pc.index_in(column.texts, key.only.texts).fill_null(BLANK).to_numpy()
    filled = column.codes != BLANK
    return bool(2 * (as_keys[column.codes[filled]] == key.only.codes[filled]).sum() > column.filled)


def _referable(table: EncodedTable, key: Key) -> list[EncodedColumn]:
    """What a link may hold: the key, or the id that --key has put another column in place of."""
    if key.basis != "given":
        return [key.only] if key.only else []
    ids = (column for column in table.own_ids if is_id(column.name) and column.is_unique)
    return [*dict.fromkeys(filter(None, (key.only, *ids)))]


def _root(table: EncodedTable, extended: Mapping[EncodedTable, EncodedTable]) -> EncodedTable:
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
                yield Link(table, columns, target, combined(theirs), "declared", theirs)


def given_links(keys: Keys, options: Sequence[str]) -> Iterator[Link]:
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
            ends = _referable(target, key) if key.only else [key.column]
            links = (Link(table, columns, target, end, "given") for end in ends)
            link = max(links, key=lambda link: link.share)
            if link.column.filled and not link.share:
                raise OptionError(
                    f"--link {option!r} links nothing: no {link.name!r} (such as "
                    f"{link.column.texts[0].as_py()!r}) is a {key.column.name!r} of {name!r}."
                )
            yield link


def _likeliest(
    table: EncodedTable,
    column: EncodedColumn,
    targets: Sequence[EncodedTable],
    keys: Keys,
    overlaps: Overlaps,
) -> tuple[bool, list[Link]]:
    """Whether any links fit the column well enough to be made, and those that fit it best."""
    ends = [(target, end) for target in targets for end in _referable(target, keys[target])]
    links = [Link(table, (column,), target, end, "guessed") for target, end in ends]
    if keys[table].basis == "given" and known_endpoints([column.name, keys[table].column.name]):
        return True, [link for link in links if link.target is table][:1]  # an edge list
    fits = {link: fit for link in links if (fit := _fit(link, keys[link.target], overlaps))}
    if fits:
        best = max(fits.values())
        return best.is_sure, [link for link, fit in fits.items() if fit == best]
    if _may_refer(table, column):
        return False, [*islice((link for link in links if link.share == 1), 1)]
    return False, []


def _fit(link: Link, key: Key, overlaps: Overlaps) -> _Fit | None:
    """None where the link isn't even worth suggesting."""
    (column,), named = link.columns, _pointing(link)
    if not (named or (column, link.target) in overlaps):
        return None
    is_enough = named or key.basis == "given" or link.column.filled >= _MIN_CELLS
    if not (is_enough or link.column.matching(r"\d").all()):
        return None
    if link.share >= MIN_MATCHED and _is_plausible(link):
        return _Fit(True, named, _is_owner(link), link.share)
    if link.share >= _MIN_SUGGESTED or (named >= Pointing.CLEAR and is_id(column.name)):
        return _Fit(False, named, False, link.share)
    return None


def _pointing(link: Link) -> Pointing:
    (column,), key = link.columns, link.target_column
    if is_plural(column.name) and column.name != key.name:  # a count, such as Orders
        return Pointing.NONE
    named = pointing(column.name, link.target.name, key.name)
    if link.target is not link.table:
        return named
    # ProductNumber beside ProductId is a second name, but ParentProductId is a link.
    subject = subject_of(column.name)
    if subject == ["parent"] or (named == Pointing.CLEAR and subject != subject_of(key.name)):
        return Pointing.CLEAR
    return Pointing.NONE


def _is_plausible(link: Link) -> bool:
    """Small numbers are among any table's ids: a Rating of 1 to 5 doesn't link to `ratings`.

    So unless the name is surely an id's, the numbers must reach into the upper half of the keys.
    """
    column, key = link.column, link.target_column
    if key.kind != "number" or is_sure_id(column.name) or column.name == key.name:
        return True
    numbers = values_of(key.texts)[:, 0]
    return bool(np.nanmax(numbers[link.matches[link.matches >= 0]]) >= np.nanmedian(numbers))


def _may_refer(table: EncodedTable, column: EncodedColumn) -> bool:
    """Whether the column is named like a reference, though to no table in particular."""
    is_named_so = is_sure_id(column.name) or words_of(column.name)[-1] in _REFERRING_WORDS
    return is_named_so and column not in table.own_ids


def _is_owner(link: Link) -> bool:
    """Whether the target's key is its own, and not one that it shares with another table."""
    return link.target_column in link.target.own_ids


def _overlaps(columns: Sequence[EncodedColumn], keys: Keys) -> Overlaps:
    """Tries the commonest words first, so that few columns are compared with a key in full."""
    columns = [column for column in columns if column.is_words]
    samples = [column.texts.take(np.argsort(-column.counts)[:_SAMPLED]) for column in columns]
    texts, sources = joined(samples), np.repeat(np.arange(len(samples)), [*map(len, samples)])
    return {
        (columns[number], table)
        for table, key in keys.items()
        if key.only and key.only.is_words
        for number in np.unique(sources[np.asarray(pc.is_in(texts, key.only.texts))])
    }


def _shared_key(table: EncodedTable, keys: Keys) -> list[Link]:
    """A link from the table's key to the same key in the table that it belongs to."""
    ours = keys[table]
    column, names = ours.column, {name_key(column.name) for column in table.columns}
    links = []
    for target, key in keys.items():
        if target is table or not key.only:
            continue
        is_pointed_to = pointing(column.name, target.name, key.only.name) >= Pointing.CLEAR
        if not (is_pointed_to or (column.is_words and column.name == key.only.name)):
            continue
        link = Link(table, (column,), target, key.only, "guessed")
        # Two tables with the same columns each number their own records.
        is_twin = 2 * len(names & {name_key(c.name) for c in target.columns}) > len(names) + 1
        is_given = ours.basis == key.basis == "given" and column.name == key.only.name
        if (is_given and is_pointed_to) or (link.share >= MIN_MATCHED and not is_twin):
            links.append(link)
    if is_named_for(column.name, table.name) and not any(map(_is_owner, links)):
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
        link = max(partial, key=lambda link: link.share > 0)
        remedy = (
            f"To link one anyway, pass --link {shlex.quote(f'{link.name}={link.target.name}')}."
            if link.share
            else "If one refers to another column, name that with "
            f"--key {shlex.quote(link.target.name + '.COLUMN')}."
        )
        notices.append(
            f"Too few cells match for a link, so these are read as values: {listed}. {remedy}"
        )
    if unclear := [link.name for link in doubtful if link.share >= MIN_MATCHED]:
        notices.append(
            f"{quote_list(unclear)} may refer to records, but it is unclear of which table, so "
            f"each is read as values. To link one, pass --link {shlex.quote(unclear[0])}=TABLE."
        )
    return notices
