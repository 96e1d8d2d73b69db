"""`read_graph`, the entry point that every command reads its input through."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError, OptionError
from rulemine.graph.arrays import Flags
from rulemine.graph.build import build_graph
from rulemine.graph.graph import Graph, Source
from rulemine.graph.mirrors import with_mirrors
from rulemine.graph.sample import sample_facts
from rulemine.graph.typed.schema import Schema
from rulemine.options import refuse_unknown
from rulemine.progress import counted
from rulemine.readers.frames import read_frame, read_triples
from rulemine.readers.labels import read_labels, relabelled, shortened, stated_labels
from rulemine.readers.layouts.networks import read_network
from rulemine.readers.named_facts import NamedFacts
from rulemine.readers.records.exclusion import apply_exclusions, names_table
from rulemine.readers.settings import ReadSettings, RereadSettings
from rulemine.readers.sources.folders import into_parts
from rulemine.readers.sources.paths import Tables, graph_name, is_address, read_paths
from rulemine.readers.tables.grid import Grid, near_duplicates
from rulemine.readers.tables.interpret import read_tables


def read_graph(source: Any = None, **options: Any) -> Graph:
    """Read facts; without a source, the sample.

    `source` is a file, a folder, an archive, a database's URL or Engine, a data set's name, "-" for
    standard input, or a list of these; a DataFrame, or a list or dict of them; a networkx graph; a
    list of triples; or a Graph. The options are the fields of `ReadSettings`.

    >>> read_graph([("Ada", "BornIn", "Paris"), ("Paris", "CityOf", "France")])
    <Graph graph: 2 facts, 3 entities, 2 relations>
    """
    refuse_unknown(options, ReadSettings)
    return read_with(source, ReadSettings(**options))


def read_with(source: Any, settings: ReadSettings) -> Graph:
    if isinstance(source, Graph):
        graph = apply_exclusions(source, settings, ()) if settings.exclude else source
    else:
        graph = _read(source, settings)
    if settings.names is not None:
        graph = relabelled(graph, read_labels(settings.names, settings.encoding, graph))
    if settings.undirected:
        lacking = {n for n in settings.stored_schema.undirected if graph.relations.find(n) is None}
        mirrored = [graph.relations.number(n) for n in settings.undirected if n not in lacking]
        undirected = (*graph.schema.undirected, *graph.relations.ids[mirrored])
        schema = replace(graph.schema, undirected=undirected)
        graph = replace(with_mirrors(graph, mirrored), schema=schema)
    return graph


def _read(source: Any, settings: ReadSettings) -> Graph:
    tables, origin = _tables(source, settings)
    if isinstance(settings, RereadSettings) and settings.is_trimmed:
        tables = [(name, t.trimmed() if isinstance(t, Grid) else t) for name, t in tables]
    names = [getattr(found, "name", "") or name for name, found in tables]
    excluded = [n for n in names if n and any(names_table(typed, n) for typed in settings.exclude)]
    excluded = excluded if len(tables) > 1 else []  # of sales.csv alone, Sales is the column
    kept = [table for table, name in zip(tables, names, strict=True) if name not in excluded]
    parts = into_parts(kept, settings)
    if "train" not in parts:
        raise OptionError("--exclude leaves no facts.")
    results = read_tables(parts, settings)
    graph = apply_exclusions(_assemble(results), settings, excluded)
    return replace(graph, source=_described(origin, graph, [*chain(*results.values())]))


def _tables(source: Any, settings: ReadSettings) -> tuple[Tables, Source]:
    if source is None:
        sample = read_triples(sample_facts(), ReadSettings())
        return [("", replace(sample, origin="the sample"))], Source("sample")
    if isinstance(source, nx.Graph):
        return [("", read_network(source, settings.edge_attribute))], Source()
    if isinstance(source, pd.DataFrame):
        return [("", read_frame(source))], Source()
    if isinstance(source, Mapping) and _are_frames([*source.values()]):
        return [(str(n), read_frame(f, f"DataFrame {n!r}")) for n, f in source.items()], Source()
    if is_address(source):
        source = [source]
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes | io.IOBase):
        raise InputError(
            f"Can't read facts from a {type(source).__name__}. Give a path, a DataFrame, "
            "a dict of DataFrames, a networkx graph or a list of triples."
        )
    items = list(source)
    if items and all(map(is_address, items)):
        tables, hashes = read_paths(items, settings)
        return tables, Source(graph_name(items[0]), hashes=hashes)
    if _are_frames(items):
        return [("", read_frame(f, f"DataFrame {n}")) for n, f in enumerate(items, 1)], Source()
    return [("", read_triples(items, settings))], Source()


def _are_frames(items: Sequence[Any]) -> bool:
    return bool(items) and all(isinstance(item, pd.DataFrame) for item in items)


def _assemble(parts: Mapping[str, Sequence[NamedFacts]]) -> Graph:
    results = [result for part in parts.values() for result in part]
    graph = build_graph({p: pa.concat_tables([r.facts for r in parts[p]]) for p in parts})
    if literals := [result.literals for result in results if result.literals is not None]:
        graph = replace(graph, literals=_literal_flags(graph, pa.concat_arrays(literals)))
    if types := [result.types for result in results if result.types is not None]:
        graph = replace(graph, types=_types(graph, types))

    graph = replace(graph, entities=shortened(graph.entities), relations=shortened(graph.relations))
    labels = stated_labels(graph)
    for result in results:
        labels |= result.labels
    graph = relabelled(graph, labels)

    schema = next((result.schema for result in results if result.schema), Schema())
    columns = [c.relation for t in schema.tables if not t.is_relation for c in t.columns]
    numbers = np.flatnonzero(graph.relations.index.isin(columns))
    return replace(graph, schema=schema, record_columns=frozenset(numbers.tolist()))


def _described(source: Source, graph: Graph, results: Sequence[NamedFacts]) -> Source:
    notices = [notice for result in results for notice in result.notices]
    notices += near_duplicates(graph.entities.ids[~graph.literals], "entities")
    notices += near_duplicates(graph.relations.ids, "relations")
    return replace(source, summary=_summary(graph, results), notices=tuple(notices))


def _literal_flags(graph: Graph, literals: pa.Array) -> Flags:
    """Which entities are RDF literals. A name that is a subject in some table is not one."""
    quoted = pc.is_in(pa.array(graph.entities.ids, pa.large_string()), literals)
    is_subject = np.bincount(graph.facts[:, 0], minlength=len(graph.entities)) > 0
    return quoted.to_numpy(zero_copy_only=False) & ~is_subject


def _types(graph: Graph, tables: Sequence[pa.Table]) -> pd.Categorical:
    """The first type that is given for each entity."""
    names, types = (
        pa.chunked_array([c for table in tables for c in table[n].cast(pa.large_string()).chunks])
        for n in range(2)
    )
    rows = pc.index_in(pa.array(graph.entities.ids, pa.large_string()), names)
    return pd.Categorical(types.take(rows).to_pandas())


def _summary(graph: Graph, results: Sequence[NamedFacts]) -> str:
    sizes = {part: len(facts) for part, facts in vars(graph.parts).items()} if graph.parts else {}
    relations = pa.array(graph.relations.ids, pa.large_string())  # those not excluded
    columns = (c for result in results for c in pc.dictionary_encode(result.facts[1]).chunks)
    read = sum(pc.is_in(c.dictionary, relations).take(c.indices).true_count for c in columns)
    repeats = read - (sum(sizes.values()) or len(graph))
    unit = "fact" if any(result.schema for result in results) else "line"
    counts = [
        counted(len(graph), "fact"),
        counted(len(graph.entities), "entity"),
        counted(len(graph.relations), "relation"),
        *([counted(repeats, f"repeated {unit}")] if repeats else []),
    ]
    if sizes:
        parts = ", ".join(f"{part} {size:,}" for part, size in sizes.items() if size)
        origins = f"{results[0].origin} ({results[0].description}) and its other parts: {parts}"
    else:
        origins = "; ".join(f"{result.origin} ({result.description})" for result in results)
    return f"Read {', '.join(counts)} from {origins}."
