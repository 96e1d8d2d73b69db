"""The values of all an input's columns. What one column leaves open, the others decide."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.typed.schema import Convention, TableSchema
from rulemine.readers.records.columns import BLANK, EncodedColumn, EncodedTable, encode_column
from rulemine.readers.records.table import RecordTable
from rulemine.readers.records.values.column import OPPOSITES, is_localised, parse_as, parse_values
from rulemine.readers.records.values.numbers import has_dotted_codes
from rulemine.readers.records.values.parsed import Values
from rulemine.readers.records.words import is_id, is_own_id
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.vocabulary import name_key


def parse_tables(sources: Sequence[RecordTable], settings: ReadSettings) -> list[EncodedTable]:
    typed = {source: _as_typed(source, settings.missing) for source in sources}
    codes = [c for s in sources for c in typed[s] if _is_dotted_code(c, s, settings.key_columns)]

    def parse(
        column: EncodedColumn, source: RecordTable, conventions: Collection[Convention] = ()
    ) -> Values:
        if any(_refers_to(column, other) for other in codes):
            return Values("text", column.texts)
        # Both ends of a declared link must be spelled alike, whatever their names.
        joining = {*source.key, *(name for key in source.foreign_keys for name in key.columns)}
        name = "" if column.name in joining else column.name
        declared = source.kinds.get(column.name)
        return parse_values(column.texts, column.counts, declared, name, conventions)

    alone = {column: parse(column, source) for source in sources for column in typed[source]}
    tables = []
    for source, columns in typed.items():
        conventions = _conventions([alone[column] for column in columns], alone.values())
        parsed = (parse(c, source, conventions) if alone[c].caveat else alone[c] for c in columns)
        spelled = (_respelled(*pair, conventions) for pair in zip(columns, parsed, strict=True))
        tables.append(EncodedTable(source, tuple(spelled)))
    return tables


def parse_as_stored(
    source: RecordTable, stored: TableSchema, missing: Sequence[str]
) -> EncodedTable:
    """With the kinds and conventions of an earlier reading, which had all of these columns."""
    known, columns = {column.name: column for column in stored.stored}, []
    for typed in _as_typed(source, missing):
        old, declared = known[typed.name], source.kinds.get(typed.name)
        values = parse_as(old.kind, typed.texts, typed.counts, declared, old.name, old.conventions)
        columns.append(_respelled(typed, values, old.conventions))
    return EncodedTable(source, tuple(columns))


def _as_typed(table: RecordTable, missing: Sequence[str]) -> list[EncodedColumn]:
    """The `missing` texts are blanks."""
    columns = map(encode_column, table.cells.column_names, table.cells.columns)
    blanks = pa.array(missing, pa.string())
    return [column.without(np.asarray(pc.is_in(column.texts, blanks))) for column in columns]


def _is_dotted_code(column: EncodedColumn, table: RecordTable, keys: Iterable[str]) -> bool:
    name = column.name
    if table.kinds.get(name) == "number":
        return False
    may_be_key = name == table.cells.column_names[0] or is_own_id(name, table.name)
    is_key = name_key(name) in map(name_key, keys) or (may_be_key and column.is_unique)
    return has_dotted_codes(column.texts, is_key or is_id(name))


def _refers_to(column: EncodedColumn, codes: EncodedColumn) -> bool:
    """A link that holds 1.10 must keep it, even if it never holds 1.1."""
    if not (is_id(column.name) or name_key(column.name) == name_key(codes.name)):
        return False
    is_dotted = column.matching(r"\.")
    return bool(pc.any(pc.is_in(column.texts.filter(is_dotted), codes.texts)).as_py())


def _conventions(own: Iterable[Values], every: Iterable[Values]) -> set[Convention]:
    """What most of a table's clear columns show; if it has none, most of the input's."""
    ours, all_ = (Counter(values.convention for values in columns) for columns in (own, every))
    found = set()
    for one, other in OPPOSITES:
        votes = ours if ours[one] or ours[other] else all_
        if votes[one] != votes[other]:
            found.add(one if votes[one] > votes[other] else other)
    return found


def _respelled(typed: EncodedColumn, values: Values, others: Iterable[Convention]) -> EncodedColumn:
    """`others` are the conventions that hold unless the values show their own."""
    conventions = (values.convention,) if values.convention else tuple(sorted(others))
    texts, codes, localised = typed.texts, typed.codes, False
    if not values.texts.equals(texts):
        localised = is_localised(texts, values)
        merged = encode_column(typed.name, values.texts)
        texts, codes = merged.texts, np.append(merged.codes, np.int32(BLANK))[codes]
    return EncodedColumn(
        typed.name, texts, codes, values.kind, values.caveat, localised, conventions
    )
