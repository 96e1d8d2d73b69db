"""The door: columns of names become a Graph of numbers."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.arrays import NO_FACTS, Ints, as_set
from rulemine.graph.graph import Graph, Split
from rulemine.graph.names import Names

PARTS = ("train", "valid", "test")


def build_graph(parts: Mapping[str, pa.Table]) -> Graph:
    """A graph from tables of three text columns, keyed "train" and perhaps "valid" and "test".

    With "train" alone, the graph has no split of its own.
    """
    tables = [parts[part] for part in PARTS if part in parts]
    entities, ends = _number("entity", [(table[0], table[2]) for table in tables])
    relations, links = _number("relation", [(table[1],) for table in tables])
    sets = {
        part: as_set(np.stack([subjects, link, objects], axis=1))
        for part, (subjects, objects), (link,) in zip(
            (part for part in PARTS if part in parts), ends, links, strict=True
        )
    }
    literals = np.zeros(len(entities), bool)
    if len(sets) == 1:
        return Graph(entities, relations, sets["train"], literals)
    split = Split(*(sets.get(part, NO_FACTS) for part in PARTS))
    return Graph(entities, relations, as_set(np.concatenate([*sets.values()])), literals, split)


def _number(
    kind: str, parts: Sequence[Sequence[pa.ChunkedArray]]
) -> tuple[Names, list[list[Ints]]]:
    """Number the names part by part, each part's new ones in sorted order."""
    known = pa.array([], pa.large_string())
    sizes = []
    for columns in parts:
        found = [pc.unique(column).cast(pa.large_string()) for column in columns]
        distinct = pc.unique(pa.concat_arrays(found))
        new = distinct.filter(pc.invert(pc.is_in(distinct, known)))
        known = pa.concat_arrays([known, new.sort()])
        sizes.append(len(known))
    numbers = [[pc.index_in(column, known).to_numpy() for column in part] for part in parts]
    ids = known.to_numpy(zero_copy_only=False)
    return Names(kind, ids, ids, seen=sizes[0]), numbers
