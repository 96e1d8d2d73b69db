"""From what users call a record to its entity, and from a fact back to its cell."""

import numpy as np
import pandas as pd

from rulemine.graph.graph import Graph
from rulemine.graph.steps import is_backwards, relation_of


def entity_number(graph: Graph, name: object, step: int | None = None) -> int:
    """The entity with this id, display name or bare key: `12` for `Invoice:12`.

    Of several, it is the one whose type `step` leaves; without a step, a record before a value.
    """
    entities, text = graph.entities, str(name).strip()
    keyed = entities.index.get_indexer(graph.types.categories.astype(str) + f":{text}")
    found = list(dict.fromkeys([*entities.matches(name), *keyed[keyed >= 0].tolist()]))
    if len(found) > 1:
        sorts = np.where(graph.literals, -2, graph.types.codes)
        fitting = sorts[sorts != -2]
        if step is not None:
            facts = graph.facts[graph.facts[:, 1] == relation_of(step)]
            fitting = sorts[facts[:, 2 if is_backwards(step) else 0]]
        found = np.array(found)[np.isin(sorts[found], fitting)].tolist() or found
    return entities.only(name, found)


def with_cells(graph: Graph, facts: pd.DataFrame) -> pd.DataFrame:
    """Where the input is records, add the `table`, `key` and `column` of each fact's cell."""
    if not graph.schema.tables:
        return facts
    # Of a table of two links, the key is the first and the column the second.
    cells = {
        column.relation: (table.name, column.name, graph.schema.subject_prefix(table))
        for table in graph.schema.tables
        for column in table.columns
    }
    found = pd.DataFrame([*cells.values()], [*cells], ["table", "column", "prefix"], "str")
    found = found.reindex(facts["relation"]).set_axis(facts.index)
    key = facts["subject"].where(found["table"].notna())
    for prefix in found["prefix"].dropna().unique():
        key = key.mask(found["prefix"] == prefix, key.str.removeprefix(prefix))
    return facts.assign(table=found["table"], key=key, column=found["column"])
