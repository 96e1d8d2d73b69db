"""Type columns beside the ids of an edge list, and a table of nodes beside it, as in KGX."""

import re
from collections.abc import Sequence

from rulemine.readers.files import name_parts
from rulemine.readers.tables.header import Table
from rulemine.readers.tables.vocabulary import (
    TYPES,
    Columns,
    first_column,
    name_column,
    name_key,
    own_column,
)
from rulemine.readers.typed.tables import Edges, Ids, Nodes, Property

_NODES = re.compile(r"(?i)(^|[-_. ])(nodes?|vertices)($|[-_. \d])")


def edges_of(table: Table, columns: Columns) -> Edges:
    """A lone `source_type` may say where a fact is from, so both ends must have a type column."""
    header, ends = table.header, columns[::2]
    types = [own_column(header, end, TYPES) for end in ends]
    if None in types or columns[1] in types:
        types = [None, None]
    has_names = None not in types or name_key(header[ends[0]]) == "xindex"
    subject, object_ = (
        Ids(end, type_, own_column(header, end, ["name"]) if has_names else None)
        for end, type_ in zip(ends, types, strict=True)
    )
    return Edges(table, (subject, object_), columns[1])


def is_nodes_header(origin: str, cells: Sequence[str]) -> bool:
    return bool(_NODES.search(name_parts(origin)[0])) and _id_column(cells) is not None


def nodes_of(table: Table) -> list[Edges | Nodes]:
    """KGX's other columns are provenance, synonyms and cross-references, which make no rules."""
    if (key := _id_column(table.header)) is None:
        return []
    words = _words(table.header)
    ids = Ids(key, first_column(words, TYPES), name_column(words))
    if ids.types is not None and table.body.matches(ids.types, "biolink:").any():
        return [Nodes(table, ids, {})]
    others = [p for p in table.used_columns() if p not in ids and table.header[p]]
    return [Nodes(table, ids, {position: Property(table.header[position]) for position in others})]


def _id_column(header: Sequence[str]) -> int | None:
    """PrimeKG's node_id is unique only within its source, and its edges use node_index."""
    if "nodeindex" in (keys := [*map(name_key, header)]):
        return keys.index("nodeindex")
    return first_column(_words(header), ["id"])


def _words(header: Sequence[str]) -> list[str]:
    return [name_key(cell).removeprefix("node") for cell in header]
