"""Tables of records: the key column names the subject, and every other column is a relation."""

import shlex
from collections.abc import Sequence
from itertools import combinations, permutations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError, OptionError, did_you_mean
from rulemine.readers.named_facts import NamedFacts, fact_table, no_facts
from rulemine.readers.tables.grid import EMPTY, check_scalar, check_widths, quote_list
from rulemine.readers.tables.header import Table, position_of
from rulemine.readers.tables.vocabulary import name_key

_NULL_PLACEHOLDER = r"(?i)^(\(?(null|none|blank)\)?|\\N|#?n/a|<na>|na[nt]?|nil|-+|\?)$"


def key_column(table: Table, keys: Sequence[str]) -> int | None:
    """The first of `keys` that the table has."""
    found = (position_of(key, table.header, table.body.origin) for key in keys)
    return next((position for position in found if position is not None), None)


def read_records(table: Table, key: int) -> NamedFacts:
    header, body = table.header, table.body
    check_widths(body, table.width)
    subjects = body.column(key)
    if EMPTY in subjects:
        row = int(subjects.argmin())
        raise InputError(
            f"{body.place(row)}: the key {header[key]!r} is empty ({quote_list(body.row(row))}). "
            f"Fill it in or remove the {body.unit}."
        )
    fields = [position for position in table.used_columns() if position != key]
    if not fields:
        raise no_facts(body.origin)
    if unnamed := [position + 1 for position in fields if not header[position]]:
        raise InputError(f"{body.origin}: column {unnamed[0]} has values but no name. Give it one.")
    check_scalar(body, [key, *fields])

    values = np.stack([body.column(position) for position in fields])
    field, row_numbers = np.nonzero(values != EMPTY)
    relations = pa.array([header[position] for position in fields]).dictionary_encode().take(field)
    facts = fact_table(
        body.named(subjects[row_numbers]), relations, body.named(values[field, row_numbers])
    )
    return NamedFacts(
        body.origin, facts, f"records by {header[key]!r}", table.notices, key=header[key]
    )


def check_keys(keys: Sequence[str], headers: Sequence[list[str]]) -> None:
    """Refuse a key that no table uses: it is misspelled, or an earlier key takes precedence."""
    tables = [set(map(name_key, header)) for header in headers]
    taken = {
        next((name_key(key) for key in keys if name_key(key) in table), None) for table in tables
    }
    for key in keys:
        if not any(name_key(key) in table for table in tables):
            hint = did_you_mean(key, [name for header in headers for name in header])
            raise OptionError(f"No table has a column {key!r} for --key.{hint}")
    if unused := [key for key in keys if name_key(key) not in taken]:
        better = " ".join(f"--key {shlex.quote(key)}" for key in _specific_first(keys, tables))
        raise OptionError(
            f"No table is read by --key {unused[0]!r}, since each takes only the first key that it "
            f"has. Name one key a table, the most specific first: {better}"
        )


def _specific_first(keys: Sequence[str], tables: list[set[str]]) -> list[str]:
    """Order the keys greedily, next the one that the fewest remaining tables have."""
    counts = {key: count for key in keys if (count := sum(name_key(key) in t for t in tables))}
    if not counts:
        return []
    first = min(counts, key=counts.__getitem__)
    return [first, *_specific_first(keys, [t for t in tables if name_key(first) not in t])]


def record_notices(records: Sequence[NamedFacts]) -> list[str]:
    return [*_shared_keys(records), *_unmatched_foreign_keys(records), *_null_placeholders(records)]


def _shared_keys(records: Sequence[NamedFacts]) -> list[str]:
    """Notices for keys that two tables share: order 17 and customer 17 become one entity."""
    ids = [(r.key, _distinct(r.facts["subject"]), r) for r in records]
    return [
        f"{first.origin} ({key!r}) and {second.origin} ({other!r}) have {len(both):,} keys in "
        f"common, such as {both[0].as_py()!r}. Each is one entity; if they are different things, "
        "give one table's ids a prefix wherever they occur."
        for (key, ours, first), (other, theirs, second) in combinations(ids, 2)
        # Two tables keyed by "Customer" mean the same customers; two keyed by "id" may not.
        if (name_key(key) != name_key(other) or name_key(key) == "id")
        and len(both := ours.filter(pc.is_in(ours, theirs)))
    ]


def _unmatched_foreign_keys(records: Sequence[NamedFacts]) -> list[str]:
    """Notices for a foreign key that matches no key, as when 1001.0 is written for 1001."""
    notices = []
    for ours, theirs in permutations(records, 2):
        for name in _distinct(ours.facts["relation"]).to_pylist():
            if name_key(name) != name_key(theirs.key):
                continue
            values = _distinct(ours.facts["object"].filter(pc.equal(ours.facts["relation"], name)))
            keys = _distinct(theirs.facts["subject"])
            if not pc.is_in(values, keys).true_count:
                notices.append(
                    f"{ours.origin}: no {name!r} (such as {values[0].as_py()!r}) is a key of "
                    f"{theirs.origin} (such as {keys[0].as_py()!r}), so the two don't join. "
                    "Write the ids the same way in both."
                )
    return notices


def _null_placeholders(records: Sequence[NamedFacts]) -> list[str]:
    """Notices for placeholders such as NULL, which would link every record that lacks a value."""
    notices = []
    for result in records:
        names, counts = pc.value_counts(result.facts["object"]).flatten()
        names = names.dictionary_decode()
        suspect = pc.and_(pc.match_substring_regex(names, _NULL_PLACEHOLDER), pc.greater(counts, 1))
        found = (column.filter(suspect).to_pylist() for column in (names, counts))
        notices += [
            f"{result.origin}: {count:,} cells hold {shlex.quote(name)}, which is read as a name. "
            f"If it stands for no value, pass --missing {shlex.quote(name)}."
            for name, count in zip(*found, strict=True)
        ]
    return notices


def _distinct(column: pa.ChunkedArray) -> pa.Array:
    return pc.unique(column).dictionary_decode()
