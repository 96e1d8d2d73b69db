"""Readings become one Graph, with a word on what was read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.arrays import Flags
from rulemine.graph.build import build_graph
from rulemine.graph.graph import Graph, Source
from rulemine.graph.names import Names
from rulemine.readers.grid import tidy
from rulemine.readers.labels import rdfs_labels, shortened, with_labels
from rulemine.readers.reading import Reading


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
        graph = with_labels(graph, labels)

    notices = [notice for reading in readings for notice in reading.notices]
    notices += _lookalikes(graph.entities) + _lookalikes(graph.relations)
    source = replace(source, summary=_summary(graph, readings), notices=tuple(notices))
    return replace(graph, source=source)


def _literal_flags(graph: Graph, literals: pa.Array) -> Flags:
    """A name that some table uses as a subject is no literal, however it is spelled."""
    quoted = pc.is_in(pa.array(graph.entities.ids, pa.large_string()), literals)
    is_subject = np.bincount(graph.facts[:, 0], minlength=len(graph.entities)) > 0
    return quoted.to_numpy(zero_copy_only=False) & ~is_subject


def _lookalikes(names: Names) -> list[str]:
    """Names from Parquet, Python and RDF are exact, so two of them can look like one."""
    ids = pa.array(names.ids, pa.large_string())
    tidied = tidy(ids)
    odd = pc.not_equal(ids, tidied)
    twins = ids.filter(odd).filter(pc.is_in(tidied.filter(odd), ids)) if odd.true_count else []
    if not len(twins):
        return []
    return [
        f"Some {names.kind} names, such as {twins[0].as_py()!a}, differ from another only in "
        "padding or in how an accent is encoded. They are kept apart."
    ]


def _summary(graph: Graph, readings: Sequence[Reading]) -> str:
    sizes = {part: len(facts) for part, facts in vars(graph.parts).items()} if graph.parts else {}
    repeats = sum(len(reading.facts) for reading in readings) - (sum(sizes.values()) or len(graph))
    counts = [
        _count(len(graph), "fact", "facts"),
        _count(len(graph.entities), "entity", "entities"),
        _count(len(graph.relations), "relation", "relations"),
        *([_count(repeats, "repeated line", "repeated lines")] if repeats else []),
    ]
    if sizes:
        parts = ", ".join(f"{part} {size:,}" for part, size in sizes.items() if size)
        origins = f"{readings[0].origin} ({readings[0].how}) and its other parts: {parts}"
    else:
        origins = "; ".join(f"{reading.origin} ({reading.how})" for reading in readings)
    return f"Read {', '.join(counts)} from {origins}."


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"
