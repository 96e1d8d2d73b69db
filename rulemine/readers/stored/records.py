"""Records become facts with the keys, links, kinds and names of an earlier reading."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from rulemine.errors import InputError
from rulemine.graph.typed.schema import TableSchema
from rulemine.progress import counted
from rulemine.readers.named_facts import NamedFacts, no_facts
from rulemine.readers.records.columns import EncodedTable, combined
from rulemine.readers.records.facts import as_facts, distinctly_named
from rulemine.readers.records.fields import Field, table_fields
from rulemine.readers.records.keys import Key, Keys, given_keys
from rulemine.readers.records.links import Link, Links, given_links
from rulemine.readers.records.parsing import parse_as_stored
from rulemine.readers.records.table import RecordTable
from rulemine.readers.settings import ReadSettings, RereadSettings
from rulemine.readers.stored.tables import as_stored

Stored = Mapping[EncodedTable, TableSchema]


def read_stored_records(sources: Sequence[RecordTable], settings: ReadSettings) -> NamedFacts:
    """Nothing is guessed. A --key or --link that is given anew replaces the stored one."""
    assert isinstance(settings, RereadSettings)
    if not (filled := [source for source in sources if len(source.cells)]):
        raise no_facts(sources[0].origin)
    found = {source.name: source for source in as_stored(distinctly_named(filled), settings)}
    stored = {
        parse_as_stored(found.get(old.name) or _no_rows(old), old, settings.missing): old
        for old in settings.stored_schema.tables
    }
    given = given_keys([t for t in stored if t.rows], settings.key * ("key" in settings.typed))
    keys = {table: given.get(table) or _key(table, old) for table, old in stored.items()}
    named = {table.name: table for table in stored}
    linked = *_links(stored, keys), *given_links(keys, settings.link * ("link" in settings.typed))
    links = Links(
        [*{(link.table, link.columns): link for link in linked}.values()],
        {table: named[old.extends] for table, old in stored.items() if old.extends},
        (),
    )
    fields = {t: _fields(t, old, keys[t], links) if t.rows else [] for t, old in stored.items()}
    pairs = [table for table, old in stored.items() if old.is_relation]
    facts = as_facts([*found.values()], keys, links, fields, pairs, settings)
    return replace(facts, notices=(*facts.notices, *_repeated_keys(keys)))


def _no_rows(stored: TableSchema) -> RecordTable:
    """Stands for a table that the input lacks, so that links to it still name its records."""
    columns = {column.name: pa.array([], pa.large_string()) for column in stored.stored}
    return RecordTable(stored.name, stored.name, pa.table(columns))


def _key(table: EncodedTable, stored: TableSchema) -> Key:
    if stored.key and not table.find_all(stored.key):
        raise InputError(
            f"{table.source.origin} lacks {'+'.join(stored.key)!r}, which names the records of "
            f"{stored.name!r} in the run. Add it, or name another key with --key."
        )
    return Key(table.find_all(stored.key), stored.basis)


def _links(stored: Stored, keys: Keys) -> Iterator[Link]:
    named = {table.name: table for table in stored}
    for table, old in stored.items():
        for column in old.columns:
            if not (column.basis and (parts := table.find_all(column.parts))):
                continue
            name, *referred = column.referred or (column.target,)
            target = named[name]
            if theirs := target.find_all(referred):
                yield Link(table, parts, target, combined(theirs), column.basis, theirs)
            elif keys[target].columns and not referred:
                yield Link(table, parts, target, keys[target].column, column.basis)


def _fields(table: EncodedTable, stored: TableSchema, key: Key, links: Links) -> list[Field]:
    """Those that gave a relation before, under its name. A table of two links needs both."""
    own = {field.column.name: field for field in table_fields(table, key, links)}
    fields = [replace(own[c.name], relation=c.relation) for c in stored.columns if c.name in own]
    return [] if stored.is_relation and len(fields) < 2 else fields


def _repeated_keys(keys: Keys) -> Iterator[str]:
    for table, key in keys.items():
        if key.columns and key.basis != "given" and not table.is_identified_by(key.column):
            repeats = counted(table.rows - len(key.column.texts), "row")
            yield (
                f"{table.source.origin}: {key.column.name!r} repeats in {repeats}, as with "
                f"{key.column.texts[key.column.counts.argmax()].as_py()!r}. Rows with the same key "
                "are read as one record."
            )
