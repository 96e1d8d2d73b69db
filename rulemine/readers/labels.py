"""Display names for entities and relations. Ids still identify them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.graph.graph import Graph
from rulemine.graph.names import Names
from rulemine.readers.delimited import text_grid
from rulemine.readers.excel import WORKBOOKS
from rulemine.readers.files import load
from rulemine.readers.formats import read_file
from rulemine.readers.frames import read_frame
from rulemine.readers.settings import NamesInMemory, ReadSettings
from rulemine.readers.tables.grid import EMPTY, Grid, check_widths, quote_list
from rulemine.readers.tables.vocabulary import name_key

RDFS_LABEL = ["http://www.w3.org/2000/01/rdf-schema#label", "rdfs:label"]
_LITERAL = r'^"(?P<text>.+)"(?:@(?P<language>[\w-]+)|\^\^.+)?$'
_IRI = r"^[a-zA-Z][\w+.-]*://[^/]+/(.*[/#])?([^/#]+)/?$"


def relabelled(graph: Graph, labels: Mapping[str, str]) -> Graph:
    """Apply display names. Relations that share one get their id too, so that rules differ."""
    entities, relations = (_labelled(names, labels) for names in (graph.entities, graph.relations))
    # Entities and relations that are both numbered share ids, so the names are for one of them.
    if all(map(str.isdecimal, relations.ids)) and relations.index.isin(entities.ids).any():
        if set(labels) <= set(relations.ids):
            entities = graph.entities
        else:
            relations = graph.relations
    shared = pd.Series(relations.labels).duplicated(keep=False) & (
        relations.labels != relations.ids
    )
    distinct = np.where(shared, relations.labels + " (" + relations.ids + ")", relations.labels)
    return replace(graph, entities=entities, relations=replace(relations, labels=distinct))


def shortened(names: Names) -> Names:
    """Each IRI shown as its last segment, where no other name ends or is spelled the same."""
    ids = pa.array(names.ids, pa.large_string())
    if not pc.any(pc.match_substring(ids, "://")).as_py():
        return names
    short = pc.replace_substring_regex(ids, _IRI, r"\2").to_pandas()
    return replace(names, labels=np.where(short.duplicated(keep=False), names.ids, short))


def rdfs_labels(graph: Graph) -> dict[str, str]:
    """English where there is a choice, then no language, then the first in the alphabet."""
    relations = np.flatnonzero(graph.relations.index.isin(RDFS_LABEL))
    if not len(relations):
        return {}
    subjects, _, objects = graph.facts[np.isin(graph.facts[:, 1], relations)].T
    literals = pd.Series(graph.entities.ids[objects], dtype=object)
    found = literals.str.extract(_LITERAL).assign(id=graph.entities.ids[subjects])
    found["text"] = found["text"].fillna(literals).str.replace(r'\\(["\\])', r"\1", regex=True)
    language = found["language"].fillna("")
    found["choice"] = np.select([language.str.fullmatch("eng?(-.*)?"), language == ""], [0, 1], 2)
    best = found.sort_values(["choice", "text"]).drop_duplicates("id")
    return dict(zip(best["id"], best["text"], strict=True))


def read_labels(path: str, encoding: str, graph: Graph) -> dict[str, str]:
    """The first two columns, or those headed id and name. An id's first name counts."""
    grids = _grids(path, encoding)
    labels = dict(pair for grid in grids[::-1] for pair in _pairs(grid[grid.filled_widths > 1]))
    if not any(names.index.isin(labels).any() for names in (graph.entities, graph.relations)):
        examples = quote_list([*graph.entities.ids[:3]])
        raise InputError(
            f"{path} names none of the graph's ids, such as {examples}. "
            "--names takes a table with ids in its first column and names in its second."
        )
    return labels


def _grids(path: str, encoding: str) -> list[Grid]:
    if isinstance(path, NamesInMemory):
        table = path.table
        if not isinstance(table, pd.DataFrame):
            table = pd.DataFrame(list(table.items()), columns=["id", "name"], dtype=object)
        return [read_frame(table.reset_index() if table.shape[1] == 1 else table, path)]
    file = load(Path(path))
    if file.suffix in (*WORKBOOKS, ".parquet"):
        return [found for _, found in read_file(file, ReadSettings()) if isinstance(found, Grid)]
    return [text_grid(file.name, file.text(encoding))]


def _pairs(grid: Grid) -> list[tuple[str, str]]:
    """Last row first, so that the first wins in a dict."""
    if not len(grid):
        return []
    words = [name_key(cell).removeprefix("node") for cell in grid.row(0)]
    columns = [
        next((words.index(word) for word in wanted if word in words), default)
        for default, wanted in enumerate([("index", "id"), ("name", "label")])
    ]
    width = max(len(words), grid.modal_width())
    check_widths(grid[grid.filled_widths > width], width)
    named = grid[grid.column(columns[1]) != EMPTY][::-1]
    return list(zip(*(grid.texts.take(named.column(p)).to_pylist() for p in columns), strict=True))


def _labelled(names: Names, labels: Mapping[str, str]) -> Names:
    found = names.index.get_indexer(pd.Index(list(labels), dtype=object))
    texts = names.labels.copy()
    texts[found[found >= 0]] = np.array(list(labels.values()), object)[found >= 0]
    return replace(names, labels=texts)
