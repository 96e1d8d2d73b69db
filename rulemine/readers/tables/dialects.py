"""Conventions of PrimeKG's, Gephi's and Neo4j's edge files."""

import re
import shlex

import numpy as np

from rulemine.readers.tables.grid import quote_list
from rulemine.readers.tables.header import Table
from rulemine.readers.tables.vocabulary import Columns, name_key


def primekg_labels(table: Table, columns: Columns) -> dict[str, str]:
    """PrimeKG numbers its entities in x_index and y_index, and names them in x_name and y_name."""
    words, body = [name_key(cell) for cell in table.header], table.body
    labels: dict[str, str] = {}
    for side, position in zip("xy", columns[::2], strict=True):
        if f"{side}name" in words and words[position] == f"{side}index":
            ids, rows = np.unique(body.column(position), return_index=True)
            names = body[rows].column(words.index(f"{side}name"))
            texts = (body.texts.take(codes).to_pylist() for codes in (ids, names))
            labels |= {id_: label for id_, label in zip(*texts, strict=True) if label}
    return labels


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


def neo4j_notices(table: Table, columns: Columns) -> list[str]:
    """To Neo4j, id 1 of :START_ID(Person) and id 1 of :END_ID(Film) are two nodes."""
    ends = [table.header[position] for position in columns[::2] if table.header]
    spaces = {found[1] for end in ends if (found := re.search(r"_ID\((.+)\)", end))}
    body = table.body
    if len(spaces) < 2 or not np.isin(body.column(columns[0]), body.column(columns[2])).any():
        return []
    return [
        f"{body.origin}: some ids are in both {quote_list(ends)}. Each is one entity; if they are "
        "different things, give one column's ids a prefix."
    ]
