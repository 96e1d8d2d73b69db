"""Reads all tables of a typed graph together, so that an entity has one name in all of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.graph.arrays import Ints
from rulemine.readers.named_facts import NamedFacts, fact_table
from rulemine.readers.records.values.column import parse_values
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.decoration import without_decoration, without_rulers
from rulemine.readers.tables.facts import fact_rows, ignored_notices
from rulemine.readers.tables.grid import EMPTY, Grid, check_widths, facts_in, quote_list
from rulemine.readers.tables.header import TITLE_ROWS, split_header
from rulemine.readers.tables.vocabulary import known_columns, name_key
from rulemine.readers.typed import neo4j
from rulemine.readers.typed.columns import edges_of, is_nodes_header, nodes_of
from rulemine.readers.typed.naming import name_entities
from rulemine.readers.typed.tables import Edges, Nodes, named_columns

Other = TypeVar("Other")
_NO_TEXTS = pa.array([], pa.large_string())


class _Read(NamedTuple):
    """A table's facts, but for the names of its entities."""

    part: str
    source: Edges | Nodes
    relations: pa.Array
    rows: Ints | None = None
    """For nodes, the row of each fact."""
    values: pa.Array = _NO_TEXTS


def read_typed(
    parts: Mapping[str, Sequence[Grid | Other]], settings: ReadSettings
) -> Mapping[str, Sequence[Grid | NamedFacts | Other]]:
    """The parts with a typed graph's tables read. Without such a graph, the parts as they are."""
    grids = [found for part in parts.values() for found in part if isinstance(found, Grid)]
    tops = [table for grid in grids for table in _recognise(grid[:TITLE_ROWS], settings)]
    if all(isinstance(table, Edges) and table.is_plain for table in tops):
        return parts
    tables = {grid: _recognise(grid, settings) for grid in grids}
    if not any(isinstance(table, Edges) for found in tables.values() for table in found):
        return parts

    result: dict[str, list[Grid | NamedFacts | Other]] = {part: [] for part in parts}
    read = []
    for part, found in ((name, found) for name in parts for found in parts[name]):
        if isinstance(found, Grid) and tables[found]:
            with found.hinting():
                read += [_read(part, table, settings) for table in tables[found]]
        else:
            result[part].append(found)
    for part, facts in _named(read, settings):
        result[part].append(facts)
    if not result["train"]:
        raise InputError(f"{grids[0].origin} has nodes but no edges, and so no facts.")
    return {part: found for part, found in result.items() if found}


def _recognise(grid: Grid, settings: ReadSettings) -> Sequence[Edges | Nodes]:
    """Nothing for a table that --key makes records, or whose header is of no known dialect."""
    top = [grid.row(row) for row in range(min(len(grid), TITLE_ROWS))]
    keys = set(map(name_key, settings.key_columns))
    if not top or settings.header is False or keys & {name_key(c) for row in top for c in row}:
        return []
    is_edges = any(map(known_columns, top))
    is_nodes = not is_edges and any(is_nodes_header(grid.origin, row) for row in top)
    if neo4j.is_header(top[0]) or (is_nodes and is_nodes_header(grid.origin, top[0])):
        grid = replace(grid, header=True)
    elif is_nodes or any(map(neo4j.is_header, top)):  # under a title
        settings = replace(settings, header=True)
    elif not (is_edges or settings.columns):
        return []
    table = without_decoration(split_header(without_rulers(grid), settings))
    if neo4j.is_header(table.header):
        return neo4j.read_neo4j(table, settings)
    if not (table.header and len(table.body)):
        return []
    if is_nodes:
        return nodes_of(table)
    return [edges_of(table, columns)] if (columns := named_columns(table, settings)) else []


def _read(part: str, table: Edges | Nodes, settings: ReadSettings) -> _Read:
    if isinstance(table, Edges):
        return _read_edges(part, table, settings)
    return _read_nodes(part, table, settings)


def _read_edges(part: str, edges: Edges, settings: ReadSettings) -> _Read:
    subjects, objects = edges.ends
    position = edges.relation if isinstance(edges.relation, int) else subjects.column
    columns = subjects.column, position, objects.column
    read = [p for end in edges.ends for p in (end.types, end.names) if p is not None]
    table = fact_rows(edges.table, columns, settings.where, part != "train", read)
    relations = facts_in(table.body, columns, table.width)["relation"].combine_chunks()
    if isinstance(edges.relation, str):
        relations = pa.array([edges.relation]).take(np.zeros(len(relations), np.int32))
    return _Read(part, edges._replace(table=table), relations)


def _read_nodes(part: str, nodes: Nodes, settings: ReadSettings) -> _Read:
    """Each property of a node is a fact, whose object is a value."""
    table, body = nodes.table, nodes.table.body
    check_widths(body, table.width)
    if len(blank := np.flatnonzero(body.column(nodes.ids.column) == EMPTY)):
        raise InputError(
            f"{body.place(blank[0])}: the id is missing ({quote_list(body.row(blank[0]))}). "
            f"Fill it in, or remove the {body.unit}."
        )
    ignored = [p for p in table.used_columns() if p not in (*nodes.ids, *nodes.properties)]
    notices = [*table.notices, *ignored_notices(table, ignored)]
    no_value = pa.array(["", *settings.missing], pa.large_string())
    rows, values = [np.empty(0, np.int64)], [_NO_TEXTS]
    for position, (name, kind, is_array) in nodes.properties.items():
        cells, owners = body.texts.take(body.column(position)), np.arange(len(body))
        if is_array:
            lists = pc.split_pattern(cells, ";")
            cells, owners = lists.flatten(), pc.list_parent_indices(lists).to_numpy()
        is_filled = ~np.asarray(pc.is_in(cells, no_value))
        cells = cells.filter(is_filled).dictionary_encode()
        counts = np.bincount(cells.indices.to_numpy())
        parsed = parse_values(cells.dictionary, counts, kind, name)
        if parsed.caveat:
            notices.append(f"{body.origin}, column {name!r}: {parsed.caveat.text}.")
        spelled = parsed.texts.take(cells.indices)
        rows.append(owners[is_filled][np.asarray(spelled.is_valid())])
        values.append(spelled.drop_null())
    names = pa.array([name for name, *_ in nodes.properties.values()], pa.large_string())
    relations = names.take(np.repeat(np.arange(len(names)), [*map(len, rows[1:])]))
    nodes = nodes._replace(table=table._replace(notices=tuple(notices)))
    return _Read(part, nodes, relations, np.concatenate(rows), pa.concat_arrays(values))


def _named(read: Sequence[_Read], settings: ReadSettings) -> Iterator[tuple[str, NamedFacts]]:
    """The first result has all types, names and notices, since nodes may give no facts."""
    ids = [
        (source.table.body, column)
        for _, source, *_ in read
        for column in (source.ends if isinstance(source, Edges) else [source.ids])
    ]
    values = pc.unique(pa.concat_arrays([table.values for table in read]))
    entities = name_entities(ids, values, settings.missing)
    notices = (*(n for table in read for n in table.source.table.notices), *entities.notices)
    names, is_first = iter(entities.columns), True
    for part, source, relations, rows, objects in read:
        header, subjects = source.table.header, next(names)
        if isinstance(source, Edges):
            facts = fact_table(subjects, relations, next(names))
            start, end = (header[end.column] for end in source.ends)
            if isinstance(source.relation, int):
                description = f"columns {start}, {header[source.relation]}, {end}"
            else:
                description = f"columns {start}, {end}; the relation is the file's name"
        else:
            facts = fact_table(subjects.take(rows), relations, objects)
            description = f"nodes by {header[source.ids.column]!r}"
        if not len(facts):
            continue
        result = NamedFacts(source.table.body.origin, facts, description)
        if is_first:
            result = replace(result, types=entities.types, labels=entities.labels, notices=notices)
            result, is_first = replace(result, literals=values if len(values) else None), False
        yield part, result
