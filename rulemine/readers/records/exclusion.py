"""What --exclude leaves out: tables, columns and relations."""

from collections.abc import Sequence
from dataclasses import replace

from rulemine.errors import OptionError, did_you_mean
from rulemine.graph.build import without_relations
from rulemine.graph.graph import Graph
from rulemine.graph.typed.schema import Schema, TableSchema
from rulemine.readers.records.words import series_name
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.vocabulary import name_key


def names_table(typed: str, table: str) -> bool:
    """`orders` also names orders_2024."""
    return name_key(typed) in (name_key(table), name_key(series_name(table)))


def names_column(typed: str, table: str, column: str) -> bool:
    """As COLUMN or TABLE.COLUMN, in any case and spacing."""
    is_qualified = "." in typed and name_key(typed) == name_key(table + column)
    return is_qualified or name_key(typed) == name_key(column)


def apply_exclusions(graph: Graph, settings: ReadSettings, tables: Sequence[str]) -> Graph:
    """Leave out the relations named, given the `tables` that were, and refuse unknown names."""
    left_out = [*graph.schema.left_out, *(f"{table} (excluded)" for table in tables)]
    done = [item.rpartition(" (")[0] for item in (*left_out, *settings.stored_schema.left_out)]
    exclude, relations = settings.exclude, set[int]()
    for typed in exclude:
        relations.update(found := graph.relations.matches(typed))
        if not (found or any(_names_item(typed, item) for item in done)):
            raise _unknown(typed, graph)
    left_out += [f"{graph.relations.labels[number]} (excluded)" for number in sorted(relations)]
    if relations:
        graph = without_relations(graph, relations)
    kept = (
        replace(t, columns=tuple(c for c in t.columns if c.relation not in exclude))
        for t in graph.schema.tables
    )
    return replace(graph, schema=replace(graph.schema, tables=(*kept,), left_out=(*left_out,)))


def without_excluded(schema: Schema, exclude: Sequence[str]) -> Schema:
    """Without the tables and columns that these options name."""

    def kept(table: TableSchema) -> TableSchema:
        named = (c for c in table.columns if c.relation not in exclude)
        columns = (
            c for c in named if not any(names_column(n, table.name, c.name) for n in exclude)
        )
        return replace(table, columns=(*columns,))

    of_tables = exclude if schema.tables[1:] else ()  # of sales.csv alone, Sales is the column
    tables = (t for t in schema.tables if not any(names_table(name, t.name) for name in of_tables))
    return replace(schema, tables=(*map(kept, tables),))


def _names_item(typed: str, item: str) -> bool:
    return names_table(typed, item) or name_key(typed) in (
        name_key(item[dot + 1 :]) for dot, mark in enumerate(item) if mark == "."
    )


def _unknown(typed: str, graph: Graph) -> OptionError:
    tables = graph.schema.tables
    for table in tables:
        if any(names_column(typed, table.name, column) for column in table.key):
            return OptionError(
                f"--exclude can't take {typed!r}, which names the records of {table.name!r}. "
                "Choose another with --key."
            )
    names = [*graph.relations.labels, *(table.name for table in tables)]
    names += [column.name for table in tables for column in table.columns]
    return OptionError(
        f"There is no relation, column or table {typed!r} for --exclude."
        f"{did_you_mean(typed, names)}"
    )
