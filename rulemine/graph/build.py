"""Columns of names become a Graph of numbers."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import LimitError, OptionError
from rulemine.graph.arrays import NO_FACTS, Facts, Ints, as_set, set_of_columns
from rulemine.graph.graph import Graph, Split
from rulemine.graph.names import Names

PARTS = ("train", "valid", "test")
COLUMNS = ("subject", "relation", "object")

LONGEST_NAME = 100_000
MAX_RELATIONS = 20_000
MAX_FACTS = 10**9
"""The index numbers their edges, two for each, in 32 bits."""


def build_graph(parts: Mapping[str, pa.Table]) -> Graph:
    """A graph from tables of three text columns, keyed "train" and perhaps "valid" and "test".

    The columns may be dictionary-encoded. With "train" alone, the graph has no split of its own.
    """
    tables = {part: parts[part] for part in PARTS if part in parts}
    entities, ends = _numbered("entity", [(table[0], table[2]) for table in tables.values()])
    relations, links = _numbered("relation", [(table[1],) for table in tables.values()])
    _check_size(sum(map(len, tables.values())), len(entities), len(relations))
    sets = {part: set_of_columns([next(ends), next(links), next(ends)]) for part in tables}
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
    texts, (codes,) = encoded_together([column])
    return pc.index_in(texts, known).take(codes).to_numpy()


def encoded_together(columns: Sequence[pa.ChunkedArray]) -> tuple[pa.Array, Iterator[Ints]]:
    """The distinct texts of the columns' dictionaries, and each column as places among them.

    A dictionary that several columns share is hashed once.
    """
    encoded = [pc.dictionary_encode(column).chunks for column in columns]
    shared = {_identity(c.dictionary): c.dictionary for chunks in encoded for c in chunks}
    texts = [dictionary.cast(pa.large_string()) for dictionary in shared.values()]
    joined = pa.chunked_array(texts, pa.large_string()).dictionary_encode().combine_chunks()
    starts = np.cumsum([*map(len, texts)], dtype=int)
    places = dict(zip(shared, np.split(joined.indices.to_numpy(), starts), strict=False))

    def codes(chunks: Sequence[pa.DictionaryArray]) -> Ints:
        parts = (places[_identity(c.dictionary)][c.indices.to_numpy()] for c in chunks)
        return np.concatenate([np.empty(0, np.int32), *parts])

    return joined.dictionary, map(codes, encoded)


def _identity(texts: pa.Array) -> tuple[int, ...]:
    return texts.offset, len(texts), *(part.address for part in texts.buffers() if part)


def _numbered(
    kind: str, parts: Sequence[Sequence[pa.ChunkedArray]]
) -> tuple[Names, Iterator[Ints]]:
    """Number the names part by part, each part's new ones in sorted order; and so each column."""
    columns = [column for part in parts for column in part]
    texts, lazy = encoded_together(columns)
    codes, first_part = [*lazy], np.full(len(texts), len(parts), np.int8)
    owners = [number for number, part in enumerate(parts) for _ in part]
    for number, column in reversed([*zip(owners, codes, strict=True)]):
        first_part[column] = number
    new = [np.flatnonzero(first_part == number) for number in range(len(parts))]
    order = np.concatenate([rows[pc.sort_indices(texts.take(rows))] for rows in new])
    known, numbers = texts.take(order), np.empty(len(texts), np.int32)
    numbers[order] = np.arange(len(order))
    if len(long := known.filter(pc.greater(pc.utf8_length(known), LONGEST_NAME))):
        raise LimitError(
            f"The name that starts {long[0].as_py()[:40]!r} is longer than the limit of "
            f"{LONGEST_NAME:,} characters. Shorten it or leave its column out."
        )
    ids = known.to_numpy(zero_copy_only=False)
    return Names(kind, ids, ids, seen=len(new[0])), (numbers[codes.pop(0)] for _ in columns)


def _check_size(facts: int, entities: int, relations: int) -> None:
    if facts > MAX_FACTS:
        raise LimitError(
            f"There are {facts:,} facts, and the limit is {MAX_FACTS:,}. Mine a part of the graph."
        )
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
