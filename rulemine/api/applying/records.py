"""Which of a run's records a new export has, and what the run knows of those that it lacks."""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Facts, Flags, Ints
from rulemine.graph.graph import Graph
from rulemine.graph.typed.schema import Schema, TableSchema

RECURRING = 0.75
"""An export is the whole of a table with no key if that share of its distinct rows recur, each at
least as often. Among as many new rows, about half do so by chance."""


def counterparts(old: Graph, known: Facts, new: Graph) -> Ints:
    """For each old entity, its number in `new`, or -1. `known` are the facts about them.

    Entities are matched by name. A row's number says nothing, so such records are matched by their
    cells in the columns that both have, and equal rows in their order. In an export of new rows
    alone, one that equals an old row is another record.
    """
    found = new.entities.numbers(pd.Series(old.entities.ids))
    were_numbered, are_numbered = is_numbered(old), is_numbered(new)
    found[were_numbered | np.append(are_numbered, False)[found]] = -1
    if not (were_numbered.any() and are_numbered.any()):
        return found
    relations = new.relations.numbers(pd.Series(old.relations.ids))
    objects = np.where(found < 0, len(new.entities) + np.arange(len(found)), found)
    cells = known[were_numbered[known[:, 0]] & ~were_numbered[known[:, 2]]]
    cells = np.column_stack([cells[:, 0], relations[cells[:, 1]], objects[cells[:, 2]]])
    cells, own = cells[cells[:, 1] >= 0], new.facts[are_numbered[new.facts[:, 0]]]
    own = own[~are_numbered[own[:, 2]] & np.isin(own[:, 1], cells[:, 1])]
    pairs = _contents(cells).merge(_contents(own), "left", on=["content", "copy"])
    pairs = pairs.assign(table=old.types.codes[pairs["record_x"]], recurs=pairs["record_y"].notna())
    shares = pairs.groupby(["table", "content"])["recurs"].all().groupby("table").mean()
    pairs = pairs[pairs["recurs"] & (pairs["table"].map(shares) >= RECURRING)]
    found[pairs["record_x"]] = pairs["record_y"]
    return found


def is_numbered(graph: Graph) -> Flags:
    """For each entity, whether it is a record that is known only by its row's number."""
    return np.asarray(graph.types.isin([t.name for t in graph.schema.tables if not t.key]))


def _contents(cells: Ints) -> pd.DataFrame:
    """Each `record`, a hash of its `content`, and which `copy` of that content it is."""
    records, rows = np.unique(cells[:, 0], return_inverse=True)
    sums = np.zeros(len(records), np.uint64)
    np.add.at(sums, rows, pd.util.hash_array(cells[:, 1].astype(np.int64) << 32 | cells[:, 2]))
    table = pd.DataFrame({"record": records, "content": sums})
    return table.assign(copy=table.groupby("content").cumcount())


def lacking_records(
    old: Graph, known: Facts, new: Graph, found: Ints, schema: Schema
) -> tuple[Facts, Facts]:
    """The facts of the old records that `new` lacks: those left behind, and those deleted.

    An export that lacks most of a table holds only what is new, and leaves the rest behind.
    """
    is_left, is_lacking = np.zeros((2, len(known)), bool)
    for table in schema.tables:
        rows = np.flatnonzero(_relations_of(table, old)[known[:, 1]])
        has_cells = np.zeros(len(new.entities) + 1, bool)
        has_cells[new.facts[_relations_of(table, new)[new.facts[:, 1]], 0]] = True
        is_lacking[rows] = ~has_cells[found[known[rows, 0]]]
        is_left[rows] = is_lacking[rows] & (2 * is_lacking[rows].sum() > len(rows))
    return known[is_left], known[is_lacking & ~is_left]


def referred_to(facts: Facts, is_named: Flags) -> Flags:
    """Which facts are about the entities that are named, or about any that those lead to."""
    is_named = is_named.copy()
    while not is_named[objects := facts[is_named[facts[:, 0]], 2]].all():
        is_named[objects] = True
    return is_named[facts[:, 0]]


def records_by_table(old: Graph, facts: Facts, schema: Schema) -> dict[TableSchema, int]:
    """How many rows of each table these facts come from, where that is any."""
    found = {}
    for table in schema.tables:
        if len(subjects := facts[_relations_of(table, old)[facts[:, 1]], 0]):
            found[table] = len(subjects if table.is_relation else np.unique(subjects))
    return found


def _relations_of(table: TableSchema, graph: Graph) -> Flags:
    return graph.relations.index.isin([column.relation for column in table.columns])
