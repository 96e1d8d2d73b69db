"""All the tables of records of an input become facts, with types, values and a schema."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.build import COLUMNS
from rulemine.graph.schema import Column, Schema, TableSchema
from rulemine.progress import counted
from rulemine.readers.named_facts import NamedFacts, no_facts
from rulemine.readers.records.columns import (
    BLANK,
    EncodedColumn,
    EncodedTable,
    encode_table,
    value_notices,
)
from rulemine.readers.records.exclusion import names_column
from rulemine.readers.records.keys import Key, Keys, find_keys, key_notices
from rulemine.readers.records.links import Link, Links, find_links, link_notices
from rulemine.readers.records.naming import label_column, prefixed, prefixes, row_numbers
from rulemine.readers.records.table import RecordTable
from rulemine.readers.settings import ReadSettings


@dataclass(frozen=True, eq=False)
class Field:
    """A column, or a link of several, that gives a relation."""

    table: EncodedTable
    column: EncodedColumn
    link: Link | None
    relation: str = ""


def read_records(sources: Sequence[RecordTable], settings: ReadSettings) -> NamedFacts:
    tables = [encode_table(source, settings.missing) for source in _distinctly_named(sources)]
    keys = find_keys(tables, settings)
    links = find_links(keys, settings.link)
    fields = {table: _fields(table, keys[table], links) for table in tables}
    pairs = [table for table in tables if _is_relation(fields[table], keys[table], links)]
    fields = _with_relations(fields, pairs)

    everything = [field for table in tables for field in fields[table]]
    excluded = [field for field in everything if _is_excluded(field, settings.exclude)]
    kept = [field for field in everything if field not in excluded]
    kept = [f for f in kept if f.table not in pairs or not {*fields[f.table]} & {*excluded}]
    fields = {table: [field for field in fields[table] if field in kept] for table in tables}

    names = RecordNames(keys, links, kept)
    columns = []
    for table, own in fields.items():
        if own and table in pairs:
            columns.append((names.objects[own[0]], own[0].relation, names.objects[own[1]]))
        else:
            columns += [(names.subjects[table], f.relation, names.objects[f]) for f in own]
    if not columns:
        raise no_facts(_origin(sources))

    values = [field for field in kept if not field.link]
    doubtful = [link for link in links.doubtful if any(f.column in link.columns for f in values)]
    notices = (
        *(notice for source in sources for notice in source.notices),
        *key_notices(keys),
        *link_notices([field.link for field in kept if field.link], doubtful),
        *value_notices([(field.relation, field.column) for field in values]),
    )
    schema = Schema(
        tuple(_schema(t, keys[t], fields[t], links, is_relation=t in pairs) for t in tables),
        (
            *(item for source in sources for item in source.left_out),
            *(f"{field.table.qualified(field.column)} (excluded)" for field in excluded),
        ),
    )
    return NamedFacts(
        _origin(sources),
        _fact_table(columns),
        _description(keys),
        notices,
        literals=_joined([field.column.texts for field in values]),
        types=names.types(),
        labels=names.labels(values),
        schema=schema,
    )


def _distinctly_named(sources: Sequence[RecordTable]) -> list[RecordTable]:
    """A table's name is a type, so a second `orders` is `orders (2)`."""
    renamed: dict[str, RecordTable] = {}
    for source in sources:
        numbered = (f"{source.name} ({n})" for n in range(2, len(sources) + 2))
        name = next(name for name in (source.name, *numbered) if name not in renamed)
        renamed[name] = replace(source, name=name)
    return [*renamed.values()]


def _fields(table: EncodedTable, key: Key, links: Links) -> list[Field]:
    """A key of one column gives no relation, and a link of several gives one for them all."""
    own = [link for link in links.found if link.table is table]
    fields = []
    for column in table.columns:
        part_of = [link for link in own if column in link.columns]
        fields += [Field(table, link.column, link) for link in part_of if link.columns[0] is column]
        is_key_part = column in key.columns and all(len(link.columns) > 1 for link in part_of)
        if column is not key.only and (is_key_part or not part_of):
            fields.append(Field(table, column, None))
    return fields


def _is_relation(fields: Sequence[Field], key: Key, links: Links) -> bool:
    """Whether a table is nothing but two links, and no other refers to its rows."""
    if len(fields) != 2 or key.only or not all(field.link for field in fields):
        return False
    targets = [*(link.target for link in links.found), *links.extended.values(), *links.extended]
    return fields[0].table not in targets


def _with_relations(
    fields: Mapping[EncodedTable, Sequence[Field]], pairs: Sequence[EncodedTable]
) -> dict[EncodedTable, list[Field]]:
    """Names are chosen before --exclude applies, so excluding one column renames no other."""
    uses = Counter(table.name for table in pairs)
    for table in fields.keys() - pairs:
        uses.update({field.column.name for field in fields[table]})

    def relation(field: Field) -> str:
        if field.table in pairs:
            return field.table.name
        is_shared = uses[field.column.name] > 1
        return field.table.qualified(field.column) if is_shared else field.column.name

    return {t: [replace(f, relation=relation(f)) for f in own] for t, own in fields.items()}


def _is_excluded(field: Field, exclude: Sequence[str]) -> bool:
    return any(names_column(name, field.table.name, field.column.name) for name in exclude)


class RecordNames:
    """Each table's rows, and each field's cells, as the names of entities."""

    def __init__(self, keys: Keys, links: Links, fields: Sequence[Field]) -> None:
        self._owners = {table: links.extended.get(table, table) for table in keys}
        rows = {t: key.column if key.columns else row_numbers(t) for t, key in keys.items()}
        references = {f: _referred_keys(f.link, rows[f.link.target]) for f in fields if f.link}

        spelled: dict[EncodedTable, list[pa.Array]] = {owner: [] for owner in self._owners.values()}
        for table, column in rows.items():
            spelled[self._owners[table]].append(column.texts)
        for field, (target, texts) in references.items():
            assert field.link
            spelled[self._owners[target]].append(texts.filter(field.link.matches < 0))
        self._keys = {owner: _joined(texts) for owner, texts in spelled.items()}
        plain = [owner for owner in spelled if keys[owner].only and rows[owner].is_words]
        values = [field.column.texts for field in fields if not field.link]
        self._prefixes = prefixes(self._keys, plain, values)

        self.subjects = {t: replace(c, texts=self._named(t, c.texts)) for t, c in rows.items()}
        self.objects = {field: field.column for field in fields} | {
            field: replace(field.column, texts=self._named(*found))
            for field, found in references.items()
        }

    def _named(self, table: EncodedTable, keys: pa.Array) -> pa.Array:
        return prefixed(self._prefixes[self._owners[table]], keys)

    def types(self) -> pa.Table:
        names = _joined([self._named(table, keys) for table, keys in self._keys.items()])
        codes = np.repeat(np.arange(len(self._keys)), [*map(len, self._keys.values())])
        types = pa.array([table.name for table in self._keys]).take(codes)
        return pa.table([names, types], ["name", "type"])

    def labels(self, values: Sequence[Field]) -> dict[str, str]:
        labels: dict[str, str] = {}
        for table, records in self.subjects.items():
            column = label_column(table.name, [f.column for f in values if f.table is table])
            if column:
                filled = column.codes != BLANK
                names, shown = (c.cells().filter(filled).to_numpy(False) for c in (records, column))
                labels |= zip(names, shown, strict=True)
        return labels


def _referred_keys(link: Link, records: EncodedColumn) -> tuple[EncodedTable, pa.Array]:
    """The link's target, and the key of the record that each of the link's texts refers to."""
    column = link.target_column
    if column is records:
        return link.target, link.column.texts
    rows = np.zeros(len(column.texts) + 1, np.int64)  # the last place takes the blanks
    rows[column.codes] = np.arange(len(column.codes))
    found = records.cells().take(pa.array(rows[link.matches], mask=link.matches < 0))
    return link.target, pc.coalesce(found, prefixed(f"{column.name}=", link.column.texts))


def _fact_table(columns: Sequence[tuple[EncodedColumn, str, EncodedColumn]]) -> pa.Table:
    """A fact for each row with both ends. All share one dictionary, so that each is hashed once."""
    ends = [*dict.fromkeys(end for subject, _, object_ in columns for end in (subject, object_))]
    entities = _joined([end.texts for end in ends]).dictionary_encode()
    starts = np.cumsum([len(end.texts) for end in ends])
    numbers = dict(zip(ends, np.split(entities.indices.to_numpy(), starts), strict=False))
    relations = pa.array([name for _, name, _ in columns], pa.large_string()).dictionary_encode()

    blocks = []
    for (subject, _, object_), relation in zip(columns, relations.indices.to_numpy(), strict=True):
        filled = (subject.codes != BLANK) & (object_.codes != BLANK)
        subjects, objects = (numbers[end][end.codes[filled]] for end in (subject, object_))
        blocks.append((subjects, np.full_like(subjects, relation), objects))
    codes = map(np.concatenate, zip(*blocks, strict=True))
    names = entities.dictionary, relations.dictionary, entities.dictionary
    return pa.table([*map(pa.DictionaryArray.from_arrays, codes, names)], COLUMNS)


def _joined(arrays: Sequence[pa.Array]) -> pa.Array:
    return pa.chunked_array(arrays, pa.large_string()).combine_chunks()


def _schema(
    table: EncodedTable, key: Key, fields: Sequence[Field], links: Links, is_relation: bool
) -> TableSchema:
    columns, label = [], label_column(table.name, [f.column for f in fields if not f.link])
    for field in fields:
        column = Column(field.column.name, field.relation, table.rows - field.column.filled)
        if link := field.link:
            target = links.extended.get(link.target, link.target)
            columns.append(replace(column, target=target.name, basis=link.basis))
        else:
            columns.append(replace(column, kind=field.column.kind, is_label=field.column is label))
    extends = links.extended[table].name if table in links.extended else ""
    return TableSchema(
        table.name, table.rows, key.names, key.basis, tuple(columns), is_relation, extends
    )


def _origin(sources: Sequence[RecordTable]) -> str:
    """The folder, workbook or database that the tables share."""
    origins = [source.origin for source in sources]
    if len(origins) == 1:
        return origins[0]
    places = {
        re.sub(r"(.+)(, (sheet|table) .*|[/\\][^/\\]*)$", r"\1", origin) for origin in origins
    }
    if len(places) == 1:
        return places.pop()
    return ", ".join(origins[:3]) + (f" and {len(origins) - 3:,} more" if origins[3:] else "")


def _description(keys: Keys) -> str:
    if len(keys) > 1:
        return f"{counted(len(keys), 'table')} of records"
    (key,) = keys.values()
    return f"records by {key.column.name!r}" if key.columns else "records by row number"
