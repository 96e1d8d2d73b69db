"""All the tables of records of an input become facts, with types, values and a schema."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import starmap

import numpy as np
import pyarrow as pa

from rulemine.graph.build import COLUMNS
from rulemine.graph.typed.schema import Schema
from rulemine.progress import counted
from rulemine.readers.named_facts import NamedFacts, no_facts
from rulemine.readers.records.columns import (
    BLANK,
    EncodedColumn,
    EncodedTable,
    joined,
    value_notices,
)
from rulemine.readers.records.exclusion import names_column
from rulemine.readers.records.fields import Field, find_fields
from rulemine.readers.records.keys import Keys, find_keys, key_notices
from rulemine.readers.records.links import Links, find_links, link_notices
from rulemine.readers.records.naming import RecordNames, label_column
from rulemine.readers.records.parsing import parse_tables
from rulemine.readers.records.schema import table_schema
from rulemine.readers.records.table import RecordTable
from rulemine.readers.settings import ReadSettings


def read_records(sources: Sequence[RecordTable], settings: ReadSettings) -> NamedFacts:
    filled = distinctly_named([source for source in sources if len(source.cells)])
    keys = find_keys(parse_tables(filled, settings), settings)
    links = find_links(keys, settings.link)
    return as_facts(sources, keys, links, *find_fields(keys, links), settings)


def as_facts(
    sources: Sequence[RecordTable],
    keys: Keys,
    links: Links,
    fields: dict[EncodedTable, list[Field]],
    pairs: Sequence[EncodedTable],
    settings: ReadSettings,
) -> NamedFacts:
    """A table with no rows only stands for the target of links."""
    tables, earlier = [table for table in keys if table.rows], settings.stored_schema
    excluded = [f for own in fields.values() for f in own if _is_excluded(f, settings.exclude)]
    for field in excluded:
        rest = [] if field.table in pairs else fields[field.table]
        fields[field.table] = [other for other in rest if other is not field]
    kept = [field for own in fields.values() for field in own]

    names = RecordNames(keys, links, kept, earlier)
    columns = []
    for table, own in fields.items():
        if own and table in pairs:
            columns.append((names.objects[own[0]], own[0].relation, names.objects[own[1]]))
        else:
            columns += [(names.subjects[table], f.relation, names.objects[f]) for f in own]
    if not columns:
        raise no_facts(_origin(sources))

    values = [field for field in kept if not field.link]
    labels = {t: label_column(t.name, [f.column for f in fields[t] if not f.link]) for t in keys}
    made = [field.link for field in kept if field.link and field.link.target.rows]
    doubtful = [
        link for link in links.doubtful if all(f.column not in link.columns for f in excluded)
    ]
    notices = (
        *(notice for source in sources for notice in source.notices),
        *key_notices(keys),
        *link_notices(made, doubtful),
        *value_notices([(field.relation, field.column) for field in values]),
    )
    schema = Schema(
        tuple(
            table_schema(t, keys, fields[t], links, labels[t], t in pairs, names.prefix(t))
            for t in tables
        ),
        (
            *(item for source in sources for item in source.left_out),
            *(f"{source.name} (no rows)" for source in sources if not len(source.cells)),
            *(f"{field.table.qualified(field.column)} (excluded)" for field in excluded),
        ),
        missing=settings.missing,
    )
    return NamedFacts(
        _origin(sources),
        pa.concat_tables(starmap(_facts, columns)),
        _description({table: keys[table] for table in tables}),
        notices,
        literals=joined([field.column.texts for field in values]),
        types=names.types(),
        labels=names.labels(labels),
        schema=schema,
    )


def distinctly_named(sources: Sequence[RecordTable]) -> list[RecordTable]:
    """A table's name is a type, so a second `orders` is `orders (2)`."""
    renamed: dict[str, RecordTable] = {}
    for source in sources:
        numbered = (f"{source.name} ({n})" for n in range(2, len(sources) + 2))
        name = next(name for name in (source.name, *numbered) if name not in renamed)
        renamed[name] = replace(source, name=name)
    names = {(_place(old), old.name): new for old, new in zip(sources, renamed, strict=True)}

    def relinked(source: RecordTable) -> RecordTable:
        """A foreign key refers to a table of its own database."""
        foreign_keys = (
            replace(key, target=names.get((_place(source), key.target), key.target))
            for key in source.foreign_keys
        )
        return replace(source, foreign_keys=(*foreign_keys,))

    return [*map(relinked, renamed.values())]


def _is_excluded(field: Field, exclude: Sequence[str]) -> bool:
    return any(names_column(name, field.table.name, field.column.name) for name in exclude)


def _facts(subjects: EncodedColumn, relation: str, objects: EncodedColumn) -> pa.Table:
    """One for each row with both ends."""
    filled = (subjects.codes != BLANK) & (objects.codes != BLANK)
    codes = subjects.codes[filled], np.zeros(filled.sum(), np.int32), objects.codes[filled]
    names = subjects.texts, pa.array([relation], pa.large_string()), objects.texts
    return pa.table([*map(pa.DictionaryArray.from_arrays, codes, names)], COLUMNS)


def _place(source: RecordTable) -> str:
    """Its folder, workbook or database."""
    return re.sub(r"(.+)(, (sheet|table) .*|[/\\][^/\\]*)$", r"\1", source.origin)


def _origin(sources: Sequence[RecordTable]) -> str:
    origins, places = [source.origin for source in sources], {*map(_place, sources)}
    if len(origins) == 1:
        return origins[0]
    if len(places) == 1:
        return places.pop()
    return ", ".join(origins[:3]) + (f" and {len(origins) - 3:,} more" if origins[3:] else "")


def _description(keys: Keys) -> str:
    if len(keys) > 1:
        return f"{counted(len(keys), 'table')} of records"
    (key,) = keys.values()
    return f"records by {key.column.name!r}" if key.columns else "records by row number"
