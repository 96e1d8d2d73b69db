"""The one way in: every command and `rulemine.read_graph` read through here."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.graph.arrays import Flags
from rulemine.graph.build import build_graph
from rulemine.graph.graph import Graph, Source
from rulemine.graph.mirrors import with_mirrors
from rulemine.graph.names import Texts
from rulemine.graph.sample import sample_facts
from rulemine.options import refuse_unknown
from rulemine.progress import counted
from rulemine.readers.frames import read_frame, read_network, read_triples
from rulemine.readers.labels import rdfs_labels, read_labels, relabelled, shortened
from rulemine.readers.named_facts import Reading
from rulemine.readers.settings import ReadSettings
from rulemine.readers.sources.folders import into_parts
from rulemine.readers.sources.paths import Tables, graph_name, read_paths
from rulemine.readers.tables.grid import tidy
from rulemine.readers.tables.interpret import read_tables


def read_graph(source: Any = None, **options: Any) -> Graph:
    """Read facts; without a source, the sample.

    `source` is a file, a folder, an archive, a data set's name, "-" for standard input, or a list
    of these; a DataFrame or a list of them; a networkx graph; a list of triples; or a Graph. The
    options are the fields of `ReadSettings`.
    """
    refuse_unknown(options, ReadSettings)
    settings = ReadSettings(**options)
    graph = source
    if not isinstance(graph, Graph):
        tables, origin = _tables(source, settings)
        graph = assemble(read_tables(into_parts(tables), settings), origin)
    if settings.names is not None:
        graph = relabelled(graph, read_labels(settings.names, settings.encoding, graph))
    if settings.undirected:
        graph = with_mirrors(graph, [graph.relations.number(name) for name in settings.undirected])
    return graph


def _tables(source: Any, settings: ReadSettings) -> tuple[Tables, Source]:
    if source is None:
        sample = read_triples(sample_facts(), ReadSettings())
        return [("", replace(sample, origin="the sample"))], Source("sample")
    if isinstance(source, nx.Graph):
        return [("", read_network(source, settings.edge_attribute))], Source()
    if isinstance(source, pd.DataFrame):
        return [("", read_frame(source))], Source()
    if isinstance(source, str | os.PathLike):
        source = [source]
    if not isinstance(source, Iterable) or isinstance(source, Mapping | bytes | io.IOBase):
        raise InputError(
            f"Can't read facts from a {type(source).__name__}. Give a path, a DataFrame, "
            "a networkx graph or a list of triples."
        )
    items = list(source)
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        paths = [os.fspath(item) for item in items]
        tables, hashes = read_paths(paths, settings)
        return tables, Source(graph_name(paths[0]), hashes=hashes)
    if items and all(isinstance(item, pd.DataFrame) for item in items):
        return [("", read_frame(f, f"DataFrame {n}")) for n, f in enumerate(items, 1)], Source()
    return [("", read_triples(items, settings))], Source()


def assemble(parts: Mapping[str, Sequence[Reading]], source: Source) -> Graph:
    readings = [reading for part in parts.values() for reading in part]
    graph = build_graph({p: pa.concat_tables([r.facts for r in parts[p]]) for p in parts})
    if literals := [reading.literals for reading in readings if reading.literals is not None]:
        graph = replace(graph, literals=_literal_flags(graph, pa.concat_arrays(literals)))

    graph = replace(graph, entities=shortened(graph.entities), relations=shortened(graph.relations))
    labels = rdfs_labels(graph)
    for reading in readings:
        labels |= reading.labels
    if labels:
        graph = relabelled(graph, labels)

    notices = [notice for reading in readings for notice in reading.notices]
    notices += _lookalikes(graph.entities.ids[~graph.literals], "entities")
    notices += _lookalikes(graph.relations.ids, "relations")
    source = replace(source, summary=_summary(graph, readings), notices=tuple(notices))
    columns = {name for r in readings if r.key for name in r.facts["relation"].unique().to_pylist()}
    return replace(
        graph, source=source, record_columns=frozenset(map(graph.relations.number, columns))
    )


def _literal_flags(graph: Graph, literals: pa.Array) -> Flags:
    """A name that some table uses as a subject is no literal, however it is spelled."""
    quoted = pc.is_in(pa.array(graph.entities.ids, pa.large_string()), literals)
    is_subject = np.bincount(graph.facts[:, 0], minlength=len(graph.entities)) > 0
    return quoted.to_numpy(zero_copy_only=False) & ~is_subject


def _lookalikes(names: Texts, kind: str) -> list[str]:
    """Such names stay apart, but are more often a slip of the hand than two things."""
    ids = pa.array(names, pa.large_string())
    alike = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(tidy(ids), "NFKC")), ".")
    alike = pc.replace_substring_regex(alike, r"^0*(\d+)(\.0+)?$", r"\1")  # 7, 007 and 7.0
    kinds = alike.dictionary_encode().indices.to_numpy()
    if not len(shared := np.flatnonzero(np.bincount(kinds) > 1)):
        return []
    first, second = ids.filter(kinds == shared[0])[:2].to_pylist()
    more = f" ({len(shared) - 1:,} more like them)" if len(shared) > 1 else ""
    return [f"The {kind} {first!r} and {second!r} look alike but are kept apart{more}."]


def _summary(graph: Graph, readings: Sequence[Reading]) -> str:
    sizes = {part: len(facts) for part, facts in vars(graph.parts).items()} if graph.parts else {}
    repeats = sum(len(reading.facts) for reading in readings) - (sum(sizes.values()) or len(graph))
    unit = "fact" if any(reading.key for reading in readings) else "line"
    counts = [
        counted(len(graph), "fact"),
        counted(len(graph.entities), "entity"),
        counted(len(graph.relations), "relation"),
        *([counted(repeats, f"repeated {unit}")] if repeats else []),
    ]
    if sizes:
        parts = ", ".join(f"{part} {size:,}" for part, size in sizes.items() if size)
        origins = f"{readings[0].origin} ({readings[0].how}) and its other parts: {parts}"
    else:
        origins = "; ".join(f"{reading.origin} ({reading.how})" for reading in readings)
    return f"Read {', '.join(counts)} from {origins}."
