"""Facts as numbers, beside a dictionary of entities and one of relations."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.readers.delimited import text_grid
from rulemine.readers.files import File, name_parts
from rulemine.readers.named_facts import NamedFacts, fact_table
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.columns import chosen_columns
from rulemine.readers.tables.grid import Grid, check_widths, quote_list
from rulemine.readers.tables.header import Table, split_header
from rulemine.readers.tables.negation import true_rows
from rulemine.readers.tables.vocabulary import Columns, known_columns


class Layout(NamedTuple):
    tool: str
    dictionaries: tuple[str, str]
    id_column: int
    """Where both columns of a dictionary could be the ids."""
    ending: str = r"\.(txt|tsv|csv)"
    """Of a file of facts, after the name of its part."""
    columns: Columns = ()
    """Empty where the tool takes any order, and takes names in place of numbers too."""


LAYOUTS = [
    Layout("OpenKE", ("entity2id.txt", "relation2id.txt"), 1, r"2id\.txt", (0, 2, 1)),
    Layout("LibKGE", ("entity_ids.del", "relation_ids.del"), 0, r"\.del", (0, 1, 2)),
    Layout("DGL-KE", ("entities.dict", "relations.dict"), 0),
    Layout("DGL-KE", ("entity.dict", "relation.dict"), 0),
    Layout("DGL-KE", ("entities.tsv", "relations.tsv"), 0),
    Layout("DGL-KE", ("entity2id.txt", "relation2id.txt"), 1),
]
_PART = r"((?:train|valid|val|dev|test)(?:[-_]?(?:part)?\d+)?)"
_ORDERS: list[Columns] = [(0, 1, 2), (0, 2, 1), (1, 0, 2)]  # nothing tells subject from object
_NUMBER = r"^\d+$"


class Dictionary(NamedTuple):
    origin: str
    ids: pa.Array
    names: pa.Array

    def rows(self, facts: Grid, position: int) -> pa.Array:
        """For each fact, the row that has its id, or null."""
        return pc.index_in(facts.texts, self.ids).take(facts.column(position))


def read_numbered(
    origin: str, paths: Sequence[str], load: Callable[[str], File], settings: ReadSettings
) -> tuple[list[tuple[str, NamedFacts]], list[str]] | None:
    """A folder's parts by name, and the files that were read. None if it has no such layout."""

    def rows(path: str) -> Grid:
        return _without_count(load(path), settings.encoding)

    names = {path: "".join(name_parts(path)) for path in paths}
    for layout in LAYOUTS:
        parts = {p: m[1] for p in paths if (m := re.fullmatch(_PART + layout.ending, names[p]))}
        train = [path for path in parts if parts[path].startswith("train")]
        listings = [p for name in layout.dictionaries for p in paths if names[p] == name]
        if not train or {names[path] for path in listings} != set(layout.dictionaries):
            continue
        tables = {path: split_header(rows(path), settings) for path in train}
        if not layout.columns and not _are_ids(tables[train[0]], rows(listings[-1])):
            continue
        if len(listings) > 2 or len(set(parts.values())) < len(parts):
            found = quote_list([*parts, *listings])
            raise InputError(f"{origin} has several copies of a file: {found}. Keep one there.")
        tables |= {path: split_header(rows(path), settings) for path in parts if path not in train}
        entities, relations = (_dictionary(rows(path), layout.id_column) for path in listings)
        if settings.columns:
            columns = chosen_columns(tables[train[0]], settings.chosen_columns)
        else:
            columns = layout.columns or known_columns(tables[train[0]].header) or ()
            columns = columns or _infer_order([*tables.values()], entities, relations)
        results = [
            (parts[path], _named(table, columns, (entities, relations, entities), layout, settings))
            for path, table in tables.items()
        ]
        return results, [*listings, *parts]
    return None


def _without_count(file: File, encoding: str) -> Grid:
    """OpenKE's files start with the number of their rows."""
    grid = text_grid(file, encoding)
    if len(grid) and (count := " ".join(grid.row(0))).isdecimal():
        if int(count) != len(grid) - 1:
            raise InputError(
                f"{grid.place(0)}: expected {int(count):,} rows, found {len(grid) - 1:,}. "
                "If the file isn't cut off, correct the number on this line."
            )
        grid = grid[1:]
    return grid


def _are_ids(train: Table, relations: Grid) -> bool:
    """Whether the facts are numbers, while their dictionary gives the relations other names."""
    numbers = [train.body.matches(position, _NUMBER) for position in range(3)]
    are_numbers = 2 * np.all(numbers, axis=0).sum() > len(train.body)
    return bool(are_numbers and relations.modal_width() == 2 and relations.matching(r"\D").any())


def _dictionary(grid: Grid, usual: int) -> Dictionary:
    """The ids are the column of numbers. Of two, they are the one that counts from 0."""
    check_widths(grid, 2)
    if not any(grid[:1].matches(position, _NUMBER).any() for position in range(2)):
        grid = grid[1:]  # a header
    counting = pa.array(np.arange(len(grid))).cast(pa.large_string())
    columns = [grid.texts.take(grid.column(position)) for position in range(2)]
    numbers = [grid.matches(position, _NUMBER).sum() for position in range(2)]
    counts = [not pc.is_in(counting, column).false_count for column in columns]
    at = max((usual, 1 - usual), key=lambda position: (numbers[position], counts[position]))
    ids, names = columns[at].to_pandas(), columns[1 - at].to_pandas()
    if (repeated := ids.duplicated()).any():
        row = int(repeated.argmax())
        raise InputError(f"{grid.place(row)}: the id {ids[row]} is used twice.")
    names = names.mask(names.duplicated(keep=False), names + " (" + ids + ")").mask(
        names == "", ids
    )
    return Dictionary(grid.origin, columns[at], pa.array(names.tolist(), pa.large_string()))


def _infer_order(tables: Sequence[Table], entities: Dictionary, relations: Dictionary) -> Columns:
    """The order with the fewest ids that the dictionaries lack, then the fewest left unused."""

    def misfit(order: Columns) -> tuple[int, int]:
        unknown = unused = 0
        for dictionary, positions in ((entities, order[::2]), (relations, order[1:2])):
            rows = pa.chunked_array([dictionary.rows(t.body, p) for t in tables for p in positions])
            unknown += rows.null_count
            unused += len(dictionary.ids) - pc.count_distinct(rows).as_py()
        return unknown, unused > 0

    (best, order), (second, _), _ = sorted((misfit(order), order) for order in _ORDERS)
    if best == second and not best[0]:
        raise InputError(
            f"{tables[0].body.origin}: the ids don't show which column holds the relations. Pass "
            "--columns 1,2,3 for subject, relation, object, or --columns 1,3,2 if it is the last."
        )
    return order


def _named(
    table: Table,
    columns: Columns,
    dictionaries: Sequence[Dictionary],
    layout: Layout,
    settings: ReadSettings,
) -> NamedFacts:
    """A fourth column is DGL-KE's weight of each fact, or says which are true."""
    check_widths(table.body, max(table.width, 3))
    others = [position for position in range(table.width) if position not in columns]
    table, _ = true_rows(table, others, settings.where, labelled=True)
    facts, named = table.body, []
    for position, dictionary in zip(columns, dictionaries, strict=True):
        rows = dictionary.rows(facts, position)
        if rows.null_count:
            row = pc.index(rows.is_null(), True).as_py()
            id_ = facts.texts[facts.column(position)[row]]
            raise InputError(
                f"{facts.place(row)}: the id {id_} is not in {dictionary.origin}. Add it."
            )
        named.append(pa.DictionaryArray.from_arrays(rows, dictionary.names))
    description = f"{layout.tool}'s layout, columns {', '.join(str(p + 1) for p in columns)}"
    return NamedFacts(facts.origin, fact_table(*named), description, table.notices)
