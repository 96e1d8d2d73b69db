"""The names of records, and the names that they are shown by."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.readers.records.columns import EncodedColumn, EncodedTable, encode_column
from rulemine.readers.records.words import is_named_for, words_of
from rulemine.readers.tables.vocabulary import name_key

_NAMES = ("name", "fullname", "displayname")
_FIRST_NAMES = ("firstname", "givenname", "forename")
_LAST_NAMES = ("lastname", "surname", "familyname")
_TITLES = ("title", "label", "companyname", "username")


def prefixes(
    keys: Mapping[EncodedTable, pa.Array], plain: Sequence[EncodedTable], values: Sequence[pa.Array]
) -> dict[EncodedTable, str]:
    """What goes before each table's keys, so that no two things have one name.

    It is `table:`, or nothing for those of the `plain` tables whose keys are nothing else's name.
    """
    others = pa.chunked_array(values, pa.large_string())
    bare = [
        table
        for table in plain
        if not _overlap(others, keys[table])
        and not any(_overlap(keys[other], keys[table]) for other in plain if other is not table)
    ]
    taken = pa.chunked_array([*values, *(keys[table] for table in bare)], pa.large_string())
    taken = taken.filter(pc.match_substring(taken, ":"))
    found = dict.fromkeys(bare, "")
    for table in keys:
        if table not in found:
            found[table] = f"{table.name}:"
            while len(taken) and _overlap(taken, prefixed(found[table], keys[table])):
                found[table] += ":"
            if any(other.name.startswith(f"{table.name}:") for other in keys) or ":" in table.name:
                taken = pa.chunked_array([*taken.chunks, prefixed(found[table], keys[table])])
    return found


def prefixed(prefix: str, texts: pa.Array) -> pa.Array:
    return pc.binary_replace_slice(texts, 0, 0, prefix) if prefix else texts


def _overlap(names: pa.Array, keys: pa.Array) -> bool:
    shorter, longer = sorted((names, keys), key=len)
    return bool(pc.any(pc.is_in(longer, shorter)).as_py())


def row_numbers(table: EncodedTable) -> EncodedColumn:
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
