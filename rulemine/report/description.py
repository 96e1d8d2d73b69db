"""How the input was understood: in short before the work starts, and in full for `describe`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from rich.cells import cell_len

from rulemine.graph.arrays import Ints
from rulemine.graph.graph import Graph
from rulemine.graph.typed.schema import Basis, Schema, TableSchema
from rulemine.graph.typed.types import memberships
from rulemine.progress import counted

TABLES_SHOWN, LEFT_OUT_SHOWN, TYPES_SHOWN = 20, 6, 3
COUNTS = ("facts", "subjects", "objects", "blanks")


def account(graph: Graph) -> list[str]:
    """The summary, each table's key and links, and what was left out."""
    schema = graph.schema
    lines = [graph.source.summary, *_table_lines(schema, TABLES_SHOWN)]
    if schema.left_out:
        lines.append(f"Left out: {_first(list(schema.left_out), LEFT_OUT_SHOWN)}.")
    if len(schema.tables) > TABLES_SHOWN or len(schema.left_out) > LEFT_OUT_SHOWN:
        lines.append("`rulemine describe` lists them all.")
    return lines


@dataclass(frozen=True, eq=False, repr=False)
class Description:
    """Prints as `rulemine describe` does."""

    graph: Graph

    @cached_property
    def tables(self) -> pd.DataFrame:
        """A row for each table. `key` is empty where records are known by their row's number."""
        rows = [(t.name, t.rows, "+".join(t.key), t.basis) for t in self.graph.schema.tables]
        return pd.DataFrame(rows, columns=["table", "rows", "key", "basis"])

    @cached_property
    def links(self) -> pd.DataFrame:
        tables = self.graph.schema.tables
        rows = [(t.name, c.name, c.target, c.basis) for t in tables for c in t.columns if c.target]
        return pd.DataFrame(rows, columns=["table", "column", "target", "basis"])

    @cached_property
    def relations(self) -> pd.DataFrame:
        """`blanks` are empty cells; in a typed graph, entities of the main type with no fact."""
        graph = self.graph
        members = memberships(graph, graph.facts)
        columns = {c.relation: c for t in graph.schema.tables for c in t.columns}
        by_relation = graph.facts[np.argsort(graph.facts[:, 1], kind="stable")]
        ends = np.cumsum(np.bincount(graph.facts[:, 1], minlength=len(graph.relations)))
        type_sizes, by_entity = members["type"].value_counts(), members.set_index("entity")["type"]
        rows = []
        for name, facts in zip(graph.relations.ids, np.split(by_relation, ends[:-1]), strict=True):
            subjects, objects = np.unique(facts[:, 0]), np.unique(facts[:, 2])
            subject_types, object_types = (self._types(e, by_entity) for e in (subjects, objects))
            blanks = None
            if column := columns.get(name):
                blanks, object_types = column.blanks, pd.Series({column.kind or column.target: 1})
            elif (main := subject_types.index[0]) in type_sizes:
                blanks = type_sizes[main] - subject_types[main]
            types = (_first(list(t.index), TYPES_SHOWN) for t in (subject_types, object_types))
            rows.append((name, *types, len(facts), len(subjects), len(objects), blanks))
        titles = ["relation", "subject_type", "object_type", *COUNTS]
        table = pd.DataFrame(rows, columns=titles).astype({"blanks": "Int64"})
        return graph.with_labels(table, relation="relation")

    def __repr__(self) -> str:
        source, schema = self.graph.source, self.graph.schema
        left_out = [f"Left out: {part}" for part in schema.left_out]
        blocks = [source.summary], _table_lines(schema), self._relation_lines(), left_out
        return "\n\n".join(filter(None, map("\n".join, (*blocks, source.notices))))

    def _types(self, entities: Ints, by_entity: pd.Series) -> pd.Series:
        """How many of the entities have each type, commonest first. A value's is its kind."""
        is_value = self.graph.literals[entities]
        types = by_entity[by_entity.index.isin(entities)]
        untyped = (~is_value).sum() - types.index.nunique()
        counts = types.value_counts().to_dict() | {"entity": untyped}
        if is_value.any():
            numbers, dates = (~np.isnan(self.graph.values[entities[is_value]])).sum(axis=0)
            counts |= {"number": numbers, "date": dates, "text": is_value.sum() - numbers - dates}
        found = pd.Series(counts)
        return found[found > 0].sort_values(ascending=False, kind="stable")

    def _relation_lines(self) -> Iterator[str]:
        table = self.relations.assign(name=self.graph.relations.labels)
        table = table.sort_values("subject_type", kind="stable")
        yield "".join(f"{title:>11}" for title in COUNTS) + "  relation"
        for row in table.to_dict("records"):
            numbers = "".join(" " * 11 if row[c] is None else f"{row[c]:11,}" for c in COUNTS)
            yield f"{numbers}  {row['name']}: {row['subject_type']} → {row['object_type']}"


def _table_lines(schema: Schema, limit: int | None = None) -> Iterator[str]:
    """Where all keys and links have one basis, it is said once."""
    if not (tables := schema.tables):
        return
    links = [column for table in tables for column in table.columns if column.target]
    bases = {table.basis for table in tables if table.key} | {link.basis for link in links}
    common = bases.pop() if len(bases) == 1 and len(tables) > 1 else None
    if common:
        yield f"{counted(len(tables), 'table')}, with {common} keys{' and links' * bool(links)}:"
    width = max(cell_len(table.name) for table in tables[:limit])
    for table in tables[:limit]:
        name = table.name + " " * (width - cell_len(table.name))
        yield f"  {name}  {counted(table.rows, 'row')}; {_key_and_links(table, common)}"
    if more := len(tables) - len(tables[:limit]):
        yield f"  and {counted(more, 'more table')}"


def _key_and_links(table: TableSchema, common: Basis | None) -> str:
    def marked(text: str, basis: Basis | None) -> str:
        return text if basis in (common, None) else f"{text} ({basis})"

    key = marked(f"key {'+'.join(table.key) or 'is the row number'}", table.basis)
    key += f", shared with {table.extends}" * bool(table.extends)
    links = [marked(f"{c.name} → {c.target}", c.basis) for c in table.columns if c.target]
    return "; ".join(filter(None, ["one relation" if table.is_relation else key, ", ".join(links)]))


def _first(names: list[str], limit: int) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
