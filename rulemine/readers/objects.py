"""Graphs that are already in Python: DataFrames, networkx graphs and lists of triples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from rulemine.errors import InputError
from rulemine.readers.grid import Grid
from rulemine.readers.header import Table
from rulemine.readers.named_facts import Reading, facts_in, no_facts
from rulemine.readers.negation import true_rows
from rulemine.readers.settings import ReadSettings
from rulemine.readers.values import frame_grid, untouched
from rulemine.readers.vocabulary import known_columns


def read_frame(frame: pd.DataFrame, origin: str = "the DataFrame") -> Grid:
    if frame.empty:
        raise no_facts(origin)
    if levels := [name for name in frame.index.names if name not in (None, *frame.columns)]:
        frame = frame.reset_index(levels)
    numbered = list(frame.columns) == list(range(frame.shape[1]))
    grid = frame_grid(origin, frame, untouched, [] if numbered else [*map(str, frame.columns)])
    nested = {p: name for p, (name, column) in enumerate(frame.items()) if _is_nested(column)}
    return replace(grid, header=not numbered, nested=nested)


def read_triples(triples: Sequence[Any], settings: ReadSettings) -> Grid | Reading:
    """Subject, relation and object, in that order unless the options say otherwise."""
    origin = "the list"
    kinds = set(map(type, triples))
    if all(issubclass(kind, dict) for kind in kinds):
        return read_frame(pd.DataFrame(triples), origin)
    if not all(issubclass(kind, tuple | list | np.ndarray) for kind in kinds):
        raise InputError("A list must hold either paths or triples: (subject, relation, object).")
    grid = frame_grid(origin, pd.DataFrame(map(tuple, triples), dtype=object), untouched)
    has_header = settings.header or (len(grid) and known_columns(grid.row(0)))
    if has_header or settings.columns or settings.key:
        return replace(grid, header=False)
    return Reading(origin, facts_in(grid, range(3), width=3), "triples")


def read_network(network: Any, attribute: str) -> Reading:
    """An undirected edge is a fact each way."""
    origin = "the networkx graph"
    frame = pd.DataFrame(list(network.edges(data=attribute)), columns=range(3), dtype=object)
    frame[3] = pd.Series([mark for *_, mark in network.edges(data="negated")], dtype=object)
    if len(bare := frame[frame[2].isna()]):
        subject, object_, *_ = bare.iloc[0]
        others = sorted({str(name) for *_, data in network.edges(data=True) for name in data})
        raise InputError(
            f"The edge from {subject!r} to {object_!r} has no attribute {attribute!r}. Give every "
            f"edge one, or name another with edge_attribute. The edges have: {others}."
        )
    if not nx.is_directed(network):
        mirrors = frame[frame[0] != frame[1]].rename(columns={0: 1, 1: 0})
        frame = pd.concat([frame, mirrors])
    grid = replace(frame_grid(origin, frame, untouched), unit="edge")
    table = Table(["source", "target", attribute, "negated"], grid, width=4)
    table, _ = true_rows(table, [3] if len(grid) else [], where=(), labelled=False)
    facts = facts_in(table.body, (0, 2, 1), table.width)
    return Reading(origin, facts, f"edge attribute {attribute!r}", table.notices)


def _is_nested(column: pd.Series) -> bool:
    """A tuple is one name, as it is for a networkx node."""
    if column.dtype != object or pd.api.types.infer_dtype(column) == "string":
        return column.dtype.type in (list, dict)
    return bool(column.map(type).isin([list, set, dict, np.ndarray]).any())
