"""The names of records, and the names that they are shown by."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.typed.schema import Schema
from rulemine.readers.records.columns import (
    BLANK,
    EncodedColumn,
    EncodedTable,
    encode_column,
    joined,
)
from rulemine.readers.records.fields import Field
from rulemine.readers.records.keys import Keys
from rulemine.readers.records.links import Link, Links
from rulemine.readers.records.words import is_named_for, words_of
from rulemine.readers.tables.vocabulary import name_key

_NAMES = ("name", "fullname", "displayname")
_FIRST_NAMES = ("firstname", "namefirst", "givenname", "forename")
_LAST_NAMES = ("lastname", "namelast", "surname", "familyname")
_TITLES = ("title", "label", "companyname", "username")


class RecordNames:
    """Each table's rows, and each field's cells, as the names of entities."""

    def __init__(self, keys: Keys, links: Links, fields: Sequence[Field], earlier: Schema) -> None:
        """A table keeps the prefix that an `earlier` reading gave it."""
        self._owners = {table: links.extended.get(table, table) for table in keys}
        rows = {t: key.column if key.columns else _row_numbers(t) for t, key in keys.items()}
        linked = {field: field.link for field in fields if field.link}
        referred = {f: _referred_keys(link, rows[link.target]) for f, link in linked.items()}

        spelled: dict[EncodedTable, list[pa.Array]] = {owner: [] for owner in self._owners.values()}
        for table, column in rows.items():
            spelled[self._owners[table]].append(column.texts)
        for field, link in linked.items():  # a dangling reference is a record too
            spelled[self._owners[link.target]].append(referred[field].filter(link.matches < 0))
        self._keys = {owner: joined(texts) for owner, texts in spelled.items()}
        plain = [owner for owner in spelled if keys[owner].only and rows[owner].is_words]
        values = [field.column.texts for field in fields if not field.link]
        stored = {table.name: table.prefix for table in earlier.tables}
        chosen = _prefixes(self._keys, plain, values)
        self._prefixes = {t: stored.get(t.name, prefix) for t, prefix in chosen.items()}

        self.subjects = {t: replace(c, texts=self._named(t, c.texts)) for t, c in rows.items()}
        self.objects = {field: field.column for field in fields} | {
            field: replace(field.column, texts=self._named(link.target, referred[field]))
            for field, link in linked.items()
        }

    def _named(self, table: EncodedTable, keys: pa.Array) -> pa.Array:
        return _prefixed(self.prefix(table), keys)

    def prefix(self, table: EncodedTable) -> str:
        return self._prefixes[self._owners[table]]

    def types(self) -> pa.Table:
        names = joined([self._named(table, keys) for table, keys in self._keys.items()])
        codes = np.repeat(np.arange(len(self._keys)), [*map(len, self._keys.values())])
        types = pa.array([table.name for table in self._keys]).take(codes)
        return pa.table([names, types], ["name", "type"])

    def labels(self, columns: Mapping[EncodedTable, EncodedColumn | None]) -> dict[str, str]:
        """`columns` has each table's `label_column`."""
        labels: dict[str, str] = {}
        for table, records in self.subjects.items():
            if column := columns[table]:
                filled = column.codes != BLANK
                names, shown = (c.cells().filter(filled).to_numpy(False) for c in (records, column))
                labels |= zip(names, shown, strict=True)
        return labels


def _referred_keys(link: Link, records: EncodedColumn) -> pa.Array:
    """The key of the record that each of the link's texts refers to."""
    column = link.target_column
    if column is records:
        return link.column.texts
    rows = np.zeros(len(column.texts) + 1, np.int64)  # the last place takes the blanks
    rows[column.codes] = np.arange(len(column.codes))
    found = records.cells().take(pa.array(rows[link.matches], mask=link.matches < 0))
    return pc.coalesce(found, _prefixed(f"{column.name}=", link.column.texts))


def _prefixes(
    keys: Mapping[EncodedTable, pa.Array], plain: Sequence[EncodedTable], values: Sequence[pa.Array]
) -> dict[EncodedTable, str]:
    """What goes before each table's keys, so that no two things have one name.

    It is `table:`, or nothing for those of the `plain` tables whose keys are nothing else's name.
    """
    bare = []
    if plain:
        own = [pc.unique(keys[table]) for table in plain]
        codes = joined([*own, *values]).dictionary_encode().indices.to_numpy()
        is_shared = np.split(np.bincount(codes)[codes] > 1, np.cumsum([*map(len, own)]))
        bare = [table for table, shared in zip(plain, is_shared, strict=False) if not shared.any()]
    taken = pa.chunked_array([*values, *(keys[table] for table in bare)], pa.large_string())
    taken = taken.filter(pc.match_substring(taken, ":"))
    found = dict.fromkeys(bare, "")
    for table in keys:
        if table not in found:
            found[table] = f"{table.name}:"
            while len(taken) and _overlap(taken, _prefixed(found[table], keys[table])):
                found[table] += ":"
            if any(other.name.startswith(f"{table.name}:") for other in keys) or ":" in table.name:
                taken = pa.chunked_array([*taken.chunks, _prefixed(found[table], keys[table])])
    return found


def _prefixed(prefix: str, texts: pa.Array) -> pa.Array:
    return pc.binary_replace_slice(texts, 0, 0, prefix) if prefix else texts


def _overlap(names: pa.Array, keys: pa.Array) -> bool:
    shorter, longer = sorted((names, keys), key=len)
    return bool(pc.any(pc.is_in(longer, shorter)).as_py())


def _row_numbers(table: EncodedTable) -> EncodedColumn:
    rows = np.arange(table.rows, dtype=np.int32)
    return EncodedColumn("", pa.array(rows + 1).cast(pa.large_string()), rows, "number")


def label_column(table: str, columns: Sequence[EncodedColumn]) -> EncodedColumn | None:
    """A record's name or title, among its columns of values. One that many share is neither."""
    named = {name_key(column.name): column for column in columns if column.kind == "text"}

    def among(words: Sequence[str]) -> list[EncodedColumn]:
        return [named[word] for word in words if word in named]

    def own(*endings: str) -> list[EncodedColumn]:
        """Such as ProductName in the table Products."""
        split = ((words_of(column.name), column) for column in named.values())
        return [c for w, c in split if w[-1] in endings and is_named_for(" ".join(w[:-1]), table)]

    full = []
    if (first := among(_FIRST_NAMES)) and (last := among(_LAST_NAMES)):
        space, parts = pa.scalar(" ", pa.large_string()), (first[0].cells(), last[0].cells())
        full = [encode_column("", pc.coalesce(pc.binary_join_element_wise(*parts, space), *parts))]
    found = [*among(_NAMES), *own("name"), *full, *among(_TITLES), *own("title", "description")]
    return next((c for c in found if 2 * len(c.texts) > c.filled), None)
