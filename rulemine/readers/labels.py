"""Display names for entities and relations. Ids still identify them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.graph.arrays import Flags
from rulemine.graph.graph import Graph
from rulemine.graph.names import Names
from rulemine.graph.typed.values import literal_texts
from rulemine.readers.delimited import text_grid
from rulemine.readers.excel import WORKBOOKS
from rulemine.readers.files import load
from rulemine.readers.formats import read_file
from rulemine.readers.frames import read_frame
from rulemine.readers.settings import NamesInMemory, ReadSettings
from rulemine.readers.tables.grid import EMPTY, Grid, check_widths, quote_list
from rulemine.readers.tables.vocabulary import name_key

_DATATYPE = r"\^\^<http://www\.w3\.org/2001/XMLSchema#(\w+)>$"
# Wikidata states a fact by wdt:P19, p:P19 and more, and labels only the entity wd:P19.
_WIKIBASE_PROPERTY = r"/prop/(?:[a-z-]+/)*(P\d+)$"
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
    entities = _with_literal_texts(entities, graph.literals)
    return replace(graph, entities=entities, relations=replace(relations, labels=distinct))


def shortened(names: Names) -> Names:
    """Each IRI shown as its last segment, where no other name ends or is spelled the same."""
    ids = pa.array(names.ids, pa.large_string())
    if not pc.any(pc.match_substring(ids, "://")).as_py():
        return names
    short = pc.replace_substring_regex(ids, _IRI, r"\2").to_pandas()
    return replace(names, labels=np.where(short.duplicated(keep=False), names.ids, short))


def stated_labels(graph: Graph) -> dict[str, str]:
    """English where there is a choice, then no language; then by property, then by the alphabet."""
    facts = graph.facts[np.isin(graph.facts[:, 1], graph.label_relations)]
    if not len(facts):
        return {}
    literals = pa.array(graph.entities.ids[facts[:, 2]], pa.large_string())
    is_english, has_language = (
        np.asarray(pc.match_substring_regex(literals, f'"@{language}$'))
        for language in (r"eng?(-[\w-]+)?", r"[\w-]+")
    )
    found = pd.DataFrame(
        {
            "id": graph.entities.ids[facts[:, 0]],
            "language": np.where(is_english, 0, 1 + has_language),
            "property": pd.Index(graph.label_relations).get_indexer(pd.Index(facts[:, 1])),
            "text": literal_texts(literals).to_pandas(),
        }
    )
    best = found[found["text"] != ""].sort_values(["language", "property", "text"])
    best = best.drop_duplicates("id")
    labels = dict(zip(best["id"].tolist(), best["text"].tolist(), strict=True))
    entities = {id_: re.sub(_WIKIBASE_PROPERTY, r"/entity/\1", id_) for id_ in graph.relations.ids}
    return {id_: labels[entity] for id_, entity in entities.items() if entity in labels} | labels


def _with_literal_texts(names: Names, literals: Flags) -> Names:
    """An RDF literal is shown as its text, unless another name is too: then as "7"^^xsd:int."""
    ids = pa.array(names.ids[literals], pa.large_string())
    texts = literal_texts(ids)
    is_rdf = np.asarray(pc.not_equal(ids, texts))
    if not is_rdf.any():
        return names
    labels, rows = names.labels.copy(), np.flatnonzero(literals)[is_rdf]
    labels[rows] = texts.filter(is_rdf)
    is_unclear = pd.Series(labels).duplicated(keep=False).to_numpy()[rows] | (labels[rows] == "")
    unclear = ids.filter(is_rdf).filter(is_unclear)
    labels[rows[is_unclear]] = pc.replace_substring_regex(unclear, _DATATYPE, r"^^xsd:\1")
    return replace(names, labels=labels)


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
    return [text_grid(file, encoding)]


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
    if not labels:  # spares hashing every id
        return names
    found = names.index.get_indexer(pd.Index(list(labels), dtype=object))
    texts = names.labels.copy()
    texts[found[found >= 0]] = np.array(list(labels.values()), object)[found >= 0]
    return replace(names, labels=texts)
