"""A graph as two Parquet files, which give back the same numbers for the same names."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rulemine.errors import InputError
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Facts, Ints, as_set, chunks
from rulemine.graph.build import COLUMNS, PARTS, no_types, numbers_of
from rulemine.graph.graph import Graph, Split
from rulemine.graph.names import Names
from rulemine.graph.typed.schema import Schema

ROWS_PER_GROUP = 2**20


def save_graph(graph: Graph, facts_file: Path, names_file: Path) -> None:
    """Facts with the part that the user put them in; names in the order of their numbers."""
    entities, relations, parts = map(_text, (graph.entities.ids, graph.relations.ids, PARTS))
    schema = pa.schema((name, pa.large_string()) for name in (*COLUMNS, "part"))
    with pq.ParquetWriter(facts_file, schema, compression="zstd") as writer:
        for part, facts in enumerate(vars(graph.given).values()):
            for some in chunks(facts, ROWS_PER_GROUP):
                numbers = *some.T, np.full(len(some), part)
                names = map(pc.take, (entities, relations, entities, parts), numbers)
                writer.write_table(pa.table([*names], schema=schema))

    is_column = np.isin(np.arange(len(relations)), list(graph.record_columns))
    types = pa.array(graph.types).cast(pa.large_string())
    lists = [
        _listed(graph.entities, literal=graph.literals, type=types),
        _listed(graph.relations, record_column=is_column),
    ]
    names = pa.concat_tables(lists, promote_options="default")
    names = names.replace_schema_metadata({"schema": graph.schema.to_json()})
    pq.write_table(names, names_file, compression="zstd")


class StoredIndex(NamedTuple):
    """With the names, all of a graph and of its index. Loading it needs no hashing or sorting."""

    adjacency: Adjacency
    all_sources: Ints
    parts: Split | None

    def save(self, path: Path) -> None:
        parts = vars(self.parts) if self.parts else {}
        np.savez(path, all_sources=self.all_sources, **self.adjacency._asdict(), **parts)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            arrays = dict(file)
        adjacency, sources = (
            Adjacency(*map(arrays.pop, Adjacency._fields)),
            arrays.pop("all_sources"),
        )
        return cls(adjacency, sources, Split(**arrays) if arrays else None)


def load_graph(facts_file: Path, names_file: Path, index: StoredIndex | None = None) -> Graph:
    """The graph that `save_graph` wrote, but for its `source`. An index stands in for the facts."""
    try:
        with pq.ParquetFile(names_file) as names:
            return _graph(names.read(), index or facts_file)
    except (OSError, KeyError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"{facts_file.parent}: its stored graph is missing or damaged ({error})."
        ) from error


def _graph(names: pa.Table, stored: StoredIndex | Path) -> Graph:
    entities, relations = (names.filter(pc.equal(names["kind"], k)) for k in ("entity", "relation"))
    if isinstance(stored, StoredIndex):
        facts, split = stored.adjacency.facts(), stored.parts
    else:
        facts, split = _numbered_facts(stored, entities["id"], relations["id"])
    literals = entities["literal"].to_numpy()
    named = _names("entity", entities), _names("relation", relations)
    graph = Graph(*named, facts, literals, no_types(len(entities)), split)
    if "type" not in names.column_names:  # format version 1
        return graph
    return replace(
        graph,
        types=pd.Categorical(entities["type"].to_pandas()),
        record_columns=frozenset(np.flatnonzero(relations["record_column"]).tolist()),
        schema=Schema.from_json(names.schema.metadata[b"schema"]),
    )


def _numbered_facts(
    path: Path, entities: pa.Array, relations: pa.Array
) -> tuple[Facts, Split | None]:
    with pq.ParquetFile(path, read_dictionary=[*COLUMNS, "part"]) as file:
        table = file.read([*COLUMNS, "part"])
    *columns, part = map(numbers_of, table.columns, (entities, relations, entities, _text(PARTS)))
    facts: Ints = np.stack(columns, axis=1)
    split = Split(*(as_set(facts[part == number]) for number in range(3))) if part.any() else None
    return as_set(facts), split


def _listed(names: Names, **columns: object) -> pa.Table:
    return pa.table(
        {
            "kind": pa.repeat(names.kind, len(names)),
            "id": _text(names.ids),
            "label": _text(names.labels),
            "seen": np.arange(len(names)) < names.seen,
            **columns,
        }
    )


def _names(kind: str, table: pa.Table) -> Names:
    seen = int(table["seen"].to_numpy().sum())
    return Names(kind, table["id"].to_numpy(), table["label"].to_numpy(), seen)


def _text(values: object) -> pa.Array:
    return pa.array(values, pa.large_string())
