"""OpenKE's layout: numbered names, and facts as the numbers of subject, object and relation."""

from collections.abc import Callable, Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.graph.build import PARTS
from rulemine.readers.delimited import text_grid
from rulemine.readers.files import File
from rulemine.readers.named_facts import NamedFacts, fact_table
from rulemine.readers.tables.grid import Grid, check_widths

REQUIRED_FILES = ("train2id.txt", "entity2id.txt", "relation2id.txt")


def read_openke(
    names: Collection[str], load: Callable[[str], File], encoding: str
) -> dict[str, NamedFacts]:
    """The parts among `names`, the files of a folder."""
    entities, relations = (_rows(load(name), encoding, width=2) for name in REQUIRED_FILES[1:])
    results = {}
    for part in (part for part in PARTS if f"{part}2id.txt" in names):
        rows = _rows(load(f"{part}2id.txt"), encoding, width=3)
        columns = _named(rows, 0, entities), _named(rows, 2, relations), _named(rows, 1, entities)
        results[part] = NamedFacts(rows.origin, fact_table(*columns), "OpenKE's layout")
    return results


def _rows(file: File, encoding: str, width: int) -> Grid:
    """The rows under the first line, which counts them."""
    grid = text_grid(file.name, file.text(encoding))
    if len(grid) and (count := " ".join(grid.row(0))).isdecimal():
        if int(count) != len(grid) - 1:
            raise InputError(
                f"{grid.place(0)}: expected {int(count):,} rows, found {len(grid) - 1:,}. "
                "If the file isn't cut off, correct the number on this line."
            )
        grid = grid[1:]
    check_widths(grid, width)
    return grid


def _named(facts: Grid, position: int, listing: Grid) -> pa.Array:
    ids = listing.column(1)
    if (repeated := np.bincount(ids)[ids] > 1).any():
        row = int(np.flatnonzero(repeated)[-1])
        raise InputError(f"{listing.place(row)}: the id {listing.row(row)[1]} is used twice.")
    rows = pc.index_in(facts.texts, listing.texts.take(ids)).take(facts.column(position))
    if rows.null_count:
        row = pc.index(rows.is_null(), True).as_py()
        id_ = facts.texts[facts.column(position)[row]]
        raise InputError(f"{facts.place(row)}: the id {id_} is not in {listing.origin}. Add it.")
    return listing.named(listing.column(0)[rows.to_numpy()])
