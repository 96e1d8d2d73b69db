"""The one way in: every command and `rulemine.read_graph` read through here."""

import io
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import networkx as nx
import pandas as pd

from rulemine.errors import InputError
from rulemine.graph.graph import Graph, Source
from rulemine.graph.mirrors import with_mirrors
from rulemine.options import refuse_unknown
from rulemine.readers.assemble import assemble
from rulemine.readers.folders import into_parts
from rulemine.readers.labels import read_labels, relabelled
from rulemine.readers.objects import read_frame, read_network, read_triples
from rulemine.readers.paths import Tables, graph_name, read_paths
from rulemine.readers.sample import sample_facts
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables import read_tables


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
