"""Conventions of Gephi's edge files."""

import shlex

from rulemine.readers.tables.header import Table
from rulemine.readers.tables.vocabulary import Columns, name_key


def gephi_directions(table: Table) -> list[int]:
    """Gephi's column Type says whether an edge has a direction, not what it means."""
    body = table.body
    typed = [position for position, cell in enumerate(table.header) if name_key(cell) == "type"]
    return [p for p in typed if body.matching("(?i)^((un)?directed|)$")[body.column(p)].all()]


def gephi_notices(table: Table, columns: Columns) -> list[str]:
    body = table.body
    for position in set(gephi_directions(table)) - set(columns):
        if (undirected := body.matching("(?i)^undirected$")[body.column(position)]).any():
            relation = body.row(int(undirected.argmax()))[columns[1]]
            return [
                f"{body.origin} marks edges as undirected. Each is read one way; "
                f"--undirected {shlex.quote(relation)} adds that relation's mirrors."
            ]
    return []
