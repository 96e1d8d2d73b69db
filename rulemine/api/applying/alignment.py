"""Numbers a new graph's names so that a run's rules, model and predictors fit it.

Relations keep the run's numbers, and new ones follow. Entities are numbered anew: first those of
train that have a vector, then the rest of train, those of valid and test, and last the names that
only the run's rules or earlier records have.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.api.applying.records import (
    counterparts,
    is_numbered,
    lacking_records,
    records_by_table,
    referred_to,
)
from rulemine.api.run import Run
from rulemine.graph.arrays import Facts, Ints, as_set
from rulemine.graph.graph import Graph, Split
from rulemine.graph.names import Names, Texts
from rulemine.graph.typed.schema import Schema, TableSchema
from rulemine.progress import counted
from rulemine.readers.tables.grid import quote_list

Rows = dict[TableSchema, int]
"""How many, by table."""


class Aligned(NamedTuple):
    graph: Graph
    earlier: Facts
    """Those of the run's records that the new export leaves behind."""
    entities: Ints
    """For each of the run's entities, its new number, or -1."""
    vectors: Ints
    """For each of the first entities, its row in the run's model."""
    notices: list[str]

    def renumbered(self, facts: Ints) -> Facts:
        """Those of the run's facts whose names are still there."""
        moved = _renumbered(facts, self.entities)
        return as_set(moved[(moved >= 0).all(axis=1)])


def align(run: Run, new: Graph, schema: Schema) -> Aligned:
    """Records that the new ones link to, and that the export leaves behind, join its facts."""
    old, known = run.graph, np.concatenate([run.graph.facts, run.earlier])
    pooled = counterparts(old, known, new)
    tables = schema if new.schema.tables else Schema()
    earlier, deleted = lacking_records(old, known, new, pooled, tables)
    is_linked = referred_to(earlier, pooled >= 0)
    linked, earlier = earlier[is_linked], earlier[~is_linked]

    # The pool has the new graph's entities, and then the run's that are still needed.
    needed = np.concatenate([run.rule_set.constants, *linked.T[::2], *earlier.T[::2]])
    extra = np.unique(needed[pooled[needed] < 0])
    pooled[extra] = len(new.entities) + np.arange(len(extra))
    old_numbers = np.full(len(new.entities) + len(extra), -1)
    old_numbers[pooled[pooled >= 0]] = np.flatnonzero(pooled >= 0)
    in_train = np.arange(len(old_numbers)) < new.entities.seen
    in_train[pooled[linked[:, ::2]]] = True
    has_vector = (
        in_train
        & (old_numbers >= 0)
        & (old_numbers < (run.model.entities.seen if run.model else 0))
    )
    order = np.lexsort([~has_vector, ~in_train])
    numbers = np.argsort(order)
    entities = np.where(pooled >= 0, numbers[pooled], -1)

    ids = np.append(new.entities.ids, _old_ids(run, extra))
    labels = _labels(ids, new.entities.labels, old.entities, old_numbers)
    types = np.append(np.asarray(new.types, object), np.asarray(old.types[extra], object))
    relations = _relations(old.relations, new.relations)
    codes = relations.numbers(pd.Series(new.relations.ids))
    train, valid, test = (_renumbered(part, numbers, codes) for part in vars(new.given).values())
    parts = Split(*map(as_set, (np.vstack([train, _renumbered(linked, entities)]), valid, test)))
    taken = records_by_table(old, linked, schema)
    graph = Graph(
        Names("entity", ids[order], labels[order], int(in_train.sum())),
        relations,
        as_set(np.concatenate([*vars(parts).values()])),
        np.append(new.literals, old.literals[extra])[order],
        pd.Categorical(pd.array(types[order], "str")),
        parts if new.parts else None,
        new.source,
        old.record_columns | {int(codes[column]) for column in new.record_columns},
        _with_tables(new.schema, taken),
    )
    left, lost = (records_by_table(old, facts, schema) for facts in (earlier, deleted))
    notices = _notices(schema, new.schema, taken, left, lost)
    vectors = old_numbers[order][: has_vector.sum()]
    return Aligned(graph, as_set(_renumbered(earlier, entities)), entities, vectors, notices)


def _renumbered(facts: Ints, entities: Ints, relations: Ints | None = None) -> Ints:
    middle = facts[:, 1] if relations is None else relations[facts[:, 1]]
    return np.column_stack([entities[facts[:, 0]], middle, entities[facts[:, 2]]])


def _old_ids(run: Run, entities: Ints) -> Texts:
    """A row's number now names another record, so an earlier one says which export it was in."""
    ids, export = run.graph.entities.ids[entities], run.about.get("applied", {}).get("times", 0) + 1
    is_renamed = is_numbered(run.graph)[entities] & np.isin(entities, run.graph.facts[:, ::2])
    return np.where(is_renamed, ids + f" (export {export})", ids)


def _labels(ids: Texts, own: Texts, old: Names, old_numbers: Ints) -> Texts:
    """The first names' `own` labels. A name that has none keeps the one that it had."""
    labels = np.append(own, ids[len(own) :])
    had_one = np.append(old.labels != old.ids, False)[old_numbers]
    return np.where((labels == ids) & had_one, old.labels[old_numbers], labels)


def _relations(old: Names, new: Names) -> Names:
    is_added = ~new.index.isin(old.ids)
    ids = np.append(old.ids, new.ids[is_added])
    places = new.numbers(pd.Series(ids))
    own = np.where(places < 0, ids, new.labels[places])
    old_numbers = np.append(np.arange(len(old)), np.full(is_added.sum(), -1))
    seen = len(old) + int(is_added[: new.seen].sum())
    return Names("relation", ids, _labels(ids, own, old, old_numbers), seen)


def _with_tables(schema: Schema, rows: Rows) -> Schema:
    own = {table.name for table in schema.tables}
    added = (replace(table, rows=count) for table, count in rows.items() if table.name not in own)
    return replace(schema, tables=(*schema.tables, *added))


def _notices(mined: Schema, new: Schema, linked: Rows, earlier: Rows, deleted: Rows) -> list[str]:
    own, notices = {table.name for table in new.tables}, []
    if own and (lacking := [table.name for table in mined.tables if table.name not in own]):
        tables = counted(len(lacking), "table")
        notices.append(
            f"The new data has no rows for {tables} of the run's: {quote_list(lacking, 5)}."
        )
    if linked:
        notices.append(
            f"Took {counted(sum(linked.values()), 'row')} from the run, since the new records link "
            f"to them: of {quote_list([table.name for table in linked], 5)}."
        )
    if partial := {table.name: count for table, count in earlier.items() if table.name in own}:
        notices.append(
            f"The new data lacks most of the run's records of {quote_list([*partial], 5)}, so it "
            f"is taken to add to them. Those {sum(partial.values()):,} are evidence for "
            "conflicts and blanks, but are not counted in rules.csv."
        )
    for table, count in deleted.items():
        notices.append(
            f"The new data lacks {counted(count, 'row')} of the run's {table.name!r}, taken as "
            f"{'deleted' if table.key else 'deleted or edited'}."
        )
    return notices
