"""Columns of names become a Graph of numbers."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import LimitError, OptionError
from rulemine.graph.arrays import NO_FACTS, Facts, Ints, as_set
from rulemine.graph.graph import Graph, Split
from rulemine.graph.names import Names

PARTS = ("train", "valid", "test")
COLUMNS = ("subject", "relation", "object")

LONGEST_NAME = 100_000
MAX_RELATIONS = 20_000


def build_graph(parts: Mapping[str, pa.Table]) -> Graph:
    """A graph from tables of three text columns, keyed "train" and perhaps "valid" and "test".

    The columns may be dictionary-encoded. With "train" alone, the graph has no split of its own.
    """
    tables = {part: parts[part] for part in PARTS if part in parts}
    entities, entity_ids = _names("entity", [(table[0], table[2]) for table in tables.values()])
    relations, relation_ids = _names("relation", [(table[1],) for table in tables.values()])
    _check_size(len(entities), len(relations))
    known = (entity_ids, relation_ids, entity_ids)
    sets = {
        part: as_set(np.stack([*map(numbers_of, table.columns, known)], axis=1))
        for part, table in tables.items()
    }
    plain = np.zeros(len(entities), bool), no_types(len(entities))
    if len(sets) == 1:
        return Graph(entities, relations, sets["train"], *plain)
    split = Split(*(sets.get(part, NO_FACTS) for part in PARTS))
    return Graph(entities, relations, as_set(np.concatenate([*sets.values()])), *plain, split)


def without_relations(graph: Graph, relations: Collection[int]) -> Graph:
    """The graph as if its input had never had them. What stays keeps its label and type."""
    ends = graph.entities, graph.relations, graph.entities
    ids = [pa.array(names.ids, pa.large_string()) for names in ends]

    def named(facts: Facts) -> pa.Table:
        kept = facts[~np.isin(facts[:, 1], [*relations])]
        return pa.table([*map(pa.DictionaryArray.from_arrays, kept.T, ids)], COLUMNS)

    parts = {part: named(facts) for part, facts in vars(graph.given).items()}
    if not len(parts["train"]):
        raise OptionError("--exclude leaves no facts.")
    rest = build_graph({part: table for part, table in parts.items() if len(table)})
    entities = graph.entities.numbers(pd.Series(rest.entities.ids))
    kept = graph.relations.numbers(pd.Series(rest.relations.ids))
    return replace(
        graph,
        entities=replace(rest.entities, labels=graph.entities.labels[entities]),
        relations=replace(rest.relations, labels=graph.relations.labels[kept]),
        facts=rest.facts,
        parts=rest.parts,
        literals=graph.literals[entities],
        types=graph.types[entities],
        record_columns=frozenset(np.flatnonzero(np.isin(kept, [*graph.record_columns])).tolist()),
    )


def no_types(entity_count: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.full(entity_count, -1), pd.Index([], dtype="str"))


def numbers_of(column: pa.ChunkedArray, known: pa.Array) -> Ints:
    """Where each name of `column` is in `known`, which must have them all."""
    encoded = _encoded(column)
    numbers = pc.index_in(encoded.dictionary, known)
    return numbers.take(encoded.indices).to_numpy()


def _encoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    return pc.dictionary_encode(column).combine_chunks()


def _names(kind: str, parts: Sequence[Sequence[pa.ChunkedArray]]) -> tuple[Names, pa.Array]:
    """Number the names part by part, each part's new ones in sorted order."""
    known = pa.array([], pa.large_string())
    sizes = []
    for columns in parts:
        found = [pc.unique(_encoded(column)).cast(pa.large_string()) for column in columns]
        distinct = pc.unique(pa.concat_arrays(found))
        new = distinct.filter(pc.invert(pc.is_in(distinct, known)))
        known = pa.concat_arrays([known, new.sort()])
        sizes.append(len(known))
    if len(long := known.filter(pc.greater(pc.utf8_length(known), LONGEST_NAME))):
        raise LimitError(
            f"The name that starts {long[0].as_py()[:40]!r} is longer than the limit of "
            f"{LONGEST_NAME:,} characters. Shorten it or leave its column out."
        )
    ids = known.to_numpy(zero_copy_only=False)
    return Names(kind, ids, ids, seen=sizes[0]), known


def _check_size(entities: int, relations: int) -> None:
    if relations > MAX_RELATIONS:
        raise LimitError(
            f"There are {relations:,} relations, and the limit is {MAX_RELATIONS:,}. If the wrong "
            "column was taken for the relation, choose with --columns."
        )
    if entities**2 * 2 * relations >= 2**63:  # an edge must fit in one sortable int64
        raise LimitError(
            f"{entities:,} entities with {relations:,} relations are past the limit: "
            "entities² × relations must stay under 2⁶². Mine a part of the graph."
        )
