"""Which columns name a table's records: given by --key, declared, or guessed."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError, OptionError
from rulemine.graph.typed.schema import Basis
from rulemine.progress import counted
from rulemine.readers.records.columns import BLANK, EncodedColumn, EncodedTable, combined
from rulemine.readers.records.exclusion import names_column
from rulemine.readers.records.lookup import column_names, find_columns, split_table, unknown_column
from rulemine.readers.records.words import (
    Pointing,
    is_id,
    is_named_for,
    is_plural,
    is_sure_id,
    pointing,
)
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import quote_list

_NEARLY_UNIQUE = 0.9
"""Not tuned."""
_CODE = r"^([A-Z][A-Z_-]+|\S*(\pL\S*\d|\d\S*\pL)\S*|\d[\d-]*)$"  # ALFKI, O018, 007


@dataclass(frozen=True, eq=False)
class Key:
    columns: tuple[EncodedColumn, ...] = ()
    """Empty where records are known by their row's number."""
    basis: Basis | None = None

    @cached_property
    def column(self) -> EncodedColumn:
        return combined(self.columns)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def only(self) -> EncodedColumn | None:
        """The column, if it is a key of one."""
        return self.columns[0] if len(self.columns) == 1 else None


Keys = Mapping[EncodedTable, Key]


def find_keys(tables: Sequence[EncodedTable], settings: ReadSettings) -> Keys:
    given = given_keys(tables, settings.key)
    return {
        table: given.get(table) or _declared(table) or _guessed(table, tables, settings.exclude)
        for table in tables
    }


def given_keys(tables: Sequence[EncodedTable], options: Sequence[str]) -> Keys:
    given, offers = {}, {}
    for typed in dict.fromkeys(options):
        found = {t: Key(columns, "given") for t in tables if (columns := find_columns(typed, t))}
        if found:
            offers[typed] = found
        elif not (named := split_table(typed, tables)):
            raise unknown_column(typed, "--key", column_names(tables, typed))
        elif named[0] in given:
            raise OptionError(f"--key names two keys for {named[0].name!r}. Join them as A+B.")
        else:
            given[named[0]] = Key(named[1], "given")
    for table in tables:
        if table not in given and (key := _choose(table, tables, [*offers.values()])):
            given[table] = key
    for typed, offer in offers.items():
        if not any(given.get(table) is key for table, key in offer.items()):
            example = shlex.quote(f"{next(iter(offer)).name}.{typed}")
            raise OptionError(
                f"No table is read by --key {typed!r}: each that has it has a better key. Drop it, "
                f"or name its table: --key {example}. A key of several columns is written A+B."
            )
    for table, key in given.items():
        if key.column.filled < table.rows:
            raise InputError(
                f"{table.source.place(int((key.column.codes == BLANK).argmax()))}: the key "
                f"{key.column.name!r} is empty. Fill it in or remove the row."
            )
    return given


def _choose(
    table: EncodedTable, tables: Sequence[EncodedTable], offers: Sequence[Keys]
) -> Key | None:
    """The table's key among the --key options that name no table, whatever their order."""

    def fit(other: EncodedTable, key: Key) -> tuple[bool, bool, bool]:
        is_declared = key.names == other.source.key
        return is_declared, key.column.is_unique, is_named_for(key.column.name, other.name)

    own: list[Key] = []
    foreign: list[Key] = []
    for offer in (offer for offer in offers if table in offer):
        is_best = fit(table, offer[table]) == max(fit(*pair) for pair in offer.items())
        (own if is_best else foreign).append(offer[table])
    # Another table's key is a link, unless the table has nothing else to go by. Where it repeats,
    # folding its rows would lose which cells of two further columns belong together.
    if not own and len(foreign) == 1 and not table.source.key:
        (key,) = foreign
        has_key = any(column not in key.columns for column in _candidates(table, tables))
        is_lossless = key.column.is_unique or len(table.columns) <= len(key.columns) + 1
        return key if is_lossless and not has_key else None
    if len(own) > 1 and not any(key.column.is_unique for key in own):
        raise _unclear(table, [key.column for key in own])
    own.sort(key=lambda key: table.columns.index(key.columns[0]))
    return max(own, key=lambda key: fit(table, key), default=None)


def _declared(table: EncodedTable) -> Key | None:
    """SQLite lets a key be null, and such a key doesn't name every record."""
    if not (columns := table.find_all(table.source.key)):
        return None
    key = Key(columns, "declared")
    return key if key.column.is_unique else Key()


def _guessed(table: EncodedTable, tables: Sequence[EncodedTable], exclude: Sequence[str]) -> Key:
    def is_excluded(column: EncodedColumn) -> bool:
        """If other tables have the column too, it is their link that is excluded."""
        holders = sum(column.name in other.source.cells.column_names for other in tables)
        return holders == 1 and any(names_column(n, table.name, column.name) for n in exclude)

    found = [column for column in _candidates(table, tables) if not is_excluded(column)]
    if own := [column for column in found if column in table.own_ids]:
        return Key((max(own, key=lambda column: is_id(column.name)),), "guessed")
    _refuse_broken_id(table, tables)
    if found and found[0] is not table.columns[0]:
        found = [column for column in found if is_sure_id(column.name)] or found
        if len(found) > 1:
            raise _unclear(table, found)
    return Key((found[0],), "guessed") if found else Key()


def _candidates(table: EncodedTable, tables: Sequence[EncodedTable]) -> list[EncodedColumn]:
    """Unique columns that look like keys. A link is one only if it is first and the only link."""
    linked = {name for key in table.source.foreign_keys for name in key.columns}
    links = [
        column
        for column in table.columns
        if column not in table.own_ids
        and (column.name in linked or any(_is_key_of(column.name, t) for t in tables))
    ]
    found = [c for c in table.columns if c not in links and _looks_like_key(c, table)]
    is_extension = links == [table.columns[0]] and links[0].is_unique
    return found or (links if is_extension else [])


def _looks_like_key(column: EncodedColumn, table: EncodedTable) -> bool:
    if is_id(column.name):
        return table.is_identified_by(column) if column in table.own_ids else column.is_unique
    if not column.is_unique:
        return False
    is_first = column is table.columns[0]
    if not is_named_for(column.name, table.name):
        return is_first and _holds_codes(column)
    # Sales in the table `sales` is an amount, and Review in `reviews` is prose.
    if column.kind == "number":
        return is_first and not is_plural(column.name) and not column.matching(r"\.").any()
    return is_first or not column.matching(".{60}").any()


def _is_key_of(name: str, table: EncodedTable) -> bool:
    return any(
        pointing(name, table.name, c.name) >= Pointing.CLEAR for c in table.own_ids if c.is_unique
    )


def _holds_codes(column: EncodedColumn) -> bool:
    """Numbers count only if they run on with few gaps, as amounts rarely do."""
    if column.kind != "number":
        return column.kind == "text" and bool(column.matching(_CODE).all())
    if not column.matching(r"^\d{1,18}$").all():
        return False
    low, high = (end.as_py() for end in pc.min_max(column.texts.cast(pa.int64())).values())
    return bool(high - low < 2 * len(column.texts))


def _broken_id(table: EncodedTable) -> EncodedColumn | None:
    """A column that would be the key but for a few repeats or blanks."""
    own = (column for column in table.own_ids if is_id(column.name))
    return next((c for c in own if _NEARLY_UNIQUE * table.rows <= len(c.texts) < table.rows), None)


def _refuse_broken_id(table: EncodedTable, tables: Sequence[EncodedTable]) -> None:
    """Numbering the rows instead would cut the links from other tables."""
    if not (column := _broken_id(table)):
        return
    others = (c for other in tables if other is not table for c in other.columns)
    if not any(
        is_id(c.name) and pointing(c.name, table.name, column.name) >= Pointing.CLEAR
        for c in others
    ):
        return
    if column.filled < table.rows:
        row, fault = int((column.codes == BLANK).argmax()), "is empty"
    else:
        row = int((column.codes == column.counts.argmax()).nonzero()[0][1])
        fault = f"repeats {column.texts[column.codes[row]].as_py()!r}"
    raise InputError(
        f"{table.source.place(row)}: {column.name!r} looks like the key but {fault}. Correct it, "
        f"or name the key: with --key {shlex.quote(table.qualified(column))}, rows that have the "
        "same id are one record."
    )


def key_notices(keys: Keys) -> list[str]:
    numbered = (table for table, key in keys.items() if not key.columns)
    broken = [table.qualified(column) for table in numbered if (column := _broken_id(table))]
    if not broken:
        return []
    return [
        f"Records are known by their row's number in {counted(len(broken), 'table')} whose id has "
        f"repeats or blanks: {quote_list(broken)}. To read rows with the same id as one record, "
        f"pass --key {shlex.quote(broken[0])}."
    ]


def _unclear(table: EncodedTable, columns: Sequence[EncodedColumn]) -> InputError:
    return InputError(
        f"{table.source.origin}: it is unclear which of {quote_list([c.name for c in columns])} "
        f"is the key. Name it, as in --key {shlex.quote(table.qualified(columns[0]))}, or join "
        "several with +."
    )
