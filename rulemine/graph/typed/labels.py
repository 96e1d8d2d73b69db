"""The relations that name or identify their subject. No fact of theirs is guessed or held out."""

import numpy as np

from rulemine.graph.arrays import Flags, Ints, among, as_set
from rulemine.graph.graph import Graph

MOSTLY = 0.75
"""The share of a relation's facts that decides what it is. Not tuned."""


def is_identifying(graph: Graph) -> Flags:
    """For each relation, whether it is a label, a copy of one, or has values that occur once.

    The user's valid and test facts have no say.
    """
    columns = [c.relation for table in graph.schema.tables for c in table.columns if c.is_label]
    is_label = graph.relations.index.isin(columns)
    is_label[graph.label_relations] = True
    facts = graph.given.train
    cells = facts[graph.literals[facts[:, 2]]]
    labels = as_set(cells[is_label[cells[:, 1]]][:, ::2])
    identifies = among(cells[:, ::2], labels) | (np.bincount(cells[:, 2])[cells[:, 2]] == 1)
    sizes = np.bincount(facts[:, 1], minlength=len(is_label)).clip(1)
    return is_label | (np.bincount(cells[:, 1], identifies, len(sizes)) >= MOSTLY * sizes)


def guessable(graph: Graph, relations: Ints | None = None) -> Ints:
    """Those of some relations, or of all, that aren't identifying."""
    found = np.flatnonzero(~is_identifying(graph))
    return found if relations is None else np.intersect1d(found, relations)
