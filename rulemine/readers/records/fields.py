"""The relations that the columns of records give, and their names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rulemine.readers.records.columns import EncodedColumn, EncodedTable
from rulemine.readers.records.keys import Key, Keys
from rulemine.readers.records.links import Link, Links
from rulemine.readers.tables.vocabulary import name_key


@dataclass(frozen=True, eq=False)
class Field:
    """A column, or a link of several, that gives a relation."""

    table: EncodedTable
    column: EncodedColumn
    link: Link | None
    relation: str = ""


def find_fields(
    keys: Keys, links: Links
) -> tuple[dict[EncodedTable, list[Field]], list[EncodedTable]]:
    """Each table's fields, and the tables of two links, which are each one relation."""
    fields = {table: table_fields(table, key, links) for table, key in keys.items()}
    pairs = [table for table, key in keys.items() if _is_relation(fields[table], key, links)]
    return _with_relations(fields, pairs), pairs


def table_fields(table: EncodedTable, key: Key, links: Links) -> list[Field]:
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
    uses = Counter(name_key(table.name) for table in pairs)
    for table in fields.keys() - pairs:
        uses.update({name_key(field.column.name) for field in fields[table]})
    qualified = {table.qualified(field.column) for table in fields for field in fields[table]}

    def relation(field: Field) -> str:
        if field.table in pairs:
            return field.table.name
        is_shared = uses[name_key(field.column.name)] > 1 or field.column.name in qualified
        return field.table.qualified(field.column) if is_shared else field.column.name

    return {t: [replace(f, relation=relation(f)) for f in own] for t, own in fields.items()}
