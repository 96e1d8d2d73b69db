"""networkx graphs, and the files that networkx parses: GraphML and GEXF."""

import io
import warnings
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import networkx as nx
import pandas as pd
import pyarrow as pa

from rulemine.errors import InputError
from rulemine.readers.files import File, refusing_damage
from rulemine.readers.frames import blank_to_empty, frame_grid
from rulemine.readers.named_facts import NamedFacts
from rulemine.readers.rdf import xml_text
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import EMPTY, facts_in
from rulemine.readers.tables.header import Table
from rulemine.readers.tables.negation import true_rows
from rulemine.readers.tables.vocabulary import known_relation, name_key

# A node's attributes, best first. TinkerPop writes labelV and labelE, and Neo4j labels.
_DISPLAY_NAMES = ("name", "label")
_TYPES = ("type", "nodetype", "entitytype", "labelv", "labels", "category", "kind")


def read_graphml(file: File, settings: ReadSettings) -> NamedFacts:
    return _read_xml(file, settings, _parse_graphml)


def read_gexf(file: File, settings: ReadSettings) -> NamedFacts:
    return _read_xml(file, settings, _parse_gexf)


def read_network(network: Any, attribute: str, origin: str = "the networkx graph") -> NamedFacts:
    """An undirected edge is a fact each way."""
    defaults = network.graph.get("edge_default", {})
    edges = [(*ends, defaults | data) for *ends, data in network.edges(data=True)]
    attribute = _relation_attribute([data for *_, data in edges], attribute)
    rows = [(*ends, data.get(attribute), data.get("negated")) for *ends, data in edges]
    frame = pd.DataFrame(rows, columns=range(4), dtype=object)
    if len(bare := frame[frame[2].isna()]):
        subject, object_, *_ = bare.iloc[0]
        others = sorted({str(name) for *_, data in edges for name in data})
        raise InputError(
            f"In {origin}, the edge from {subject!r} to {object_!r} has no attribute "
            f"{attribute!r}. Give every edge one, or name another with --edge-attribute "
            f"(edge_attribute in Python). The edges have: {others}."
        )
    if not nx.is_directed(network):
        mirrors = frame[frame[0] != frame[1]].rename(columns={0: 1, 1: 0})
        frame = pd.concat([frame, mirrors])
    grid = replace(frame_grid(origin, frame, blank_to_empty), unit="edge")
    table = Table(["source", "target", attribute, "negated"], grid, width=4)
    table, _ = true_rows(table, [3] if len(grid) else [], where=(), labelled=False)
    facts = facts_in(table.body, (0, 2, 1), table.width)
    types = _node_attribute(network, _TYPES, origin)
    labels = _node_attribute(network, _DISPLAY_NAMES, origin).to_pydict()
    return NamedFacts(
        origin,
        facts,
        f"edge attribute {attribute!r}",
        table.notices,
        types=types if len(types) else None,
        labels=dict(zip(*labels.values(), strict=True)),
    )


def check_shared_ids(tables: Sequence[object]) -> None:
    """Graph files often number their nodes from 0, so joining them would merge strangers."""
    seen: dict[str, tuple[str, str]] = {}
    for table in (table for table in tables if isinstance(table, NamedFacts)):
        for node, name in table.labels.items():
            first, origin = seen.setdefault(node, (name, table.origin))
            if name != first and node not in (name, first):
                raise InputError(
                    f"The node {node!r} is {first!r} in {origin} but {name!r} in {table.origin}. "
                    "Read one file, or give each node the same id in all of them."
                )


def _relation_attribute(edges: Sequence[dict[Any, Any]], chosen: str) -> str:
    """Unless one is chosen, the attribute that is named as a table's column of relations is."""
    if chosen != ReadSettings.edge_attribute or any(chosen in data for data in edges):
        return chosen
    names = {
        name
        for data in edges
        for name, value in data.items()
        if isinstance(name, str) and str(value).lower() not in ("", "directed", "undirected")
    }
    found = known_relation(["label" if name == "labelE" else name for name in sorted(names)])
    return chosen if found is None else sorted(names)[found]


def _node_attribute(network: Any, wanted: Sequence[str], origin: str) -> pa.Table:
    """Nodes as the facts name them, and the first of the `wanted` attributes that each has."""
    defaults, rows = network.graph.get("node_default", {}), []
    for node, data in network.nodes(data=True):
        values = {name_key(str(name)): value for name, value in (defaults | data).items()}
        rows += [(node, values[w]) for w in wanted if isinstance(values.get(w), str)][:1]
    grid = frame_grid(origin, pd.DataFrame(rows, columns=range(2), dtype=object), blank_to_empty)
    grid = grid[grid.column(1) != EMPTY]
    return pa.table([grid.texts.take(grid.column(p)) for p in range(2)], ["node", "value"])


def _read_xml(file: File, settings: ReadSettings, parse: Callable[[Element], Any]) -> NamedFacts:
    """ElementTree resolves no external entity, and limits how far internal ones expand."""
    text = xml_text(file, settings)
    errors = (SyntaxError, nx.NetworkXError, KeyError, TypeError, ValueError, RuntimeError)
    with refusing_damage(file.name, *errors), warnings.catch_warnings(action="ignore"):
        network = parse(ElementTree.fromstring(text))
    return read_network(network, settings.edge_attribute, file.name)


def _parse_graphml(root: Element) -> Any:
    """networkx would read only the first graph, without those nested in its nodes."""
    graphs = root.findall(".//{*}graph")
    if not graphs:
        raise ValueError("it has no <graph>")
    elements = []
    for graph in graphs:
        directed = graph.get("edgedefault", "directed") == "directed"
        edges = graph.findall("{*}edge")
        elements += _directed(edges, "directed", "true", directed)
        elements += graph.findall("{*}node") + graph.findall("{*}hyperedge")
    for number, element in enumerate(elements):
        element.attrib.pop("yfiles.foldertype", None)
        if element.tag.endswith("edge"):
            element.set("id", str(number))
    merged = Element(graphs[0].tag, edgedefault="directed")
    merged.extend(elements)
    # Every attribute is read as text. Neo4j leaves some undeclared, and yEd some unnamed.
    keys = {key.attrib["id"]: key for key in root.findall("{*}key")}
    for name in {data.attrib["key"] for data in merged.iterfind(".//{*}data")} - set(keys):
        keys[name] = Element(root.tag.removesuffix("graphml") + "key", id=name)
    for name, key in keys.items():
        key.attrib = {"attr.name": name} | key.attrib | {"attr.type": "string"}
    root[:] = [*keys.values(), merged]
    return nx.read_graphml(_document(root, nx.GraphMLReader.NS_GRAPHML), force_multigraph=True)


def _parse_gexf(root: Element) -> Any:
    """networkx doesn't know an edge's `kind`, which is how Gephi tells parallel edges apart."""
    for graph in root.findall("{*}graph"):
        directed = graph.get("defaultedgetype") == "directed"
        graph.attrib |= {"defaultedgetype": "directed", "timeformat": "string"}
        for attribute in graph.iterfind(".//{*}attribute"):
            attribute.set("type", "string")
        edges = _directed(graph.findall(".//{*}edge"), "type", "directed", directed)
        for number, edge in enumerate(edges):
            edge.set("id", f"edge {number}")
            if kind := edge.get("kind"):
                edge.set("label", kind)
        for listing in graph.findall("{*}edges"):
            listing[:] = edges
    return nx.read_gexf(_document(root, "http://www.gexf.net/1.2draft"))


def _directed(edges: list[Element], attribute: str, yes: str, default: bool) -> list[Element]:
    """Each undirected edge as two directed ones, since networkx refuses a mix of the two."""
    mirrors = []
    for edge in edges:
        ends = {"source": edge.attrib["target"], "target": edge.attrib["source"]}
        if edge.attrib.pop(attribute, yes if default else "") != yes and len({*ends.values()}) > 1:
            mirrors.append(copy(edge))
            mirrors[-1].attrib = edge.attrib | ends
    return edges + mirrors


def _document(root: Element, namespace: str) -> io.BytesIO:
    """In the namespace that networkx expects, whichever version the file has, or none."""
    own = root.tag.rpartition("}")[0]
    for element in root.iter():
        space, _, name = element.tag.rpartition("}")
        if space == own:
            element.tag = f"{{{namespace}}}{name}"
    return io.BytesIO(ElementTree.tostring(root))
