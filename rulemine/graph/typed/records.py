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
    cells = {c.relation: (t.name, c.name) for t in graph.schema.tables for c in t.columns}
    table, column = (
        facts["relation"].map({relation: cell[part] for relation, cell in cells.items()})
        for part in range(2)
    )
    types = graph.types[graph.entities.numbers(facts["subject"])]
    prefixes = {t.name: t.prefix for t in graph.schema.tables}
    named = zip(facts["subject"].tolist(), types.tolist(), strict=True)
    keys = [name.removeprefix(prefixes.get(str(type_), "")) for name, type_ in named]
    key = pd.Series(keys, facts.index).where(table.notna())
    return facts.join(pd.DataFrame({"table": table, "key": key, "column": column}, dtype="str"))
