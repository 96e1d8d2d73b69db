"""Which table of an earlier reading a new table is, whatever this month's file is called."""

from collections.abc import Sequence

import numpy as np

from rulemine.graph.arrays import Floats
from rulemine.graph.typed.schema import TableSchema
from rulemine.readers.records.words import series_name
from rulemine.readers.tables.vocabulary import name_key


def likeness(columns: Sequence[str], name: str, stored: Sequence[TableSchema]) -> Floats:
    """For each stored table, 0 if this isn't it, and otherwise more for a better fit.

    It has that table's name, and one of the two has most of the other's columns; or it has its
    key, and each has most of the other's.
    """
    ours, found = {*map(name_key, columns)}, np.zeros(len(stored))
    for place, table in enumerate(stored):
        theirs = {name_key(column.name) for column in table.stored}
        shared = len(ours & theirs)
        share = shared / max(len(ours), len(theirs))
        names = [(name_key(n), name_key(series_name(n))) for n in (name, table.name)]
        named = sum(one == other for one, other in zip(*names, strict=True))
        if (named and 2 * shared > min(len(ours), len(theirs))) or (
            share > 0.5 and ours.issuperset(map(name_key, table.key))
        ):
            found[place] = named + share
    return found
