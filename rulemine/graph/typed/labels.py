"""The relations that name or identify their subject. No fact of theirs is guessed or held out."""

from weakref import WeakKeyDictionary

import numpy as np

from rulemine.graph.arrays import Flags, Ints, among, as_set
from rulemine.graph.graph import Graph

MOSTLY = 0.75
"""The share of a relation's facts that decides what it is. Not tuned."""
_found = WeakKeyDictionary[Graph, Flags]()


def is_identifying(graph: Graph) -> Flags:
    """For each relation, whether it is a label, a copy of one, or has values that occur once.

    The user's valid and test facts have no say.
    """
    if graph not in _found:
        _found[graph] = _find_identifying(graph, graph.given.train)
    return _found[graph]


def _find_identifying(graph: Graph, facts: Ints) -> Flags:
    columns = [c.relation for table in graph.schema.tables for c in table.columns if c.is_label]
    is_label = graph.relations.index.isin(columns)
    is_label[graph.label_relations] = True
    _, relations, objects = facts.T
    uses = np.bincount(objects, minlength=len(graph.entities)) * graph.literals
    labels = facts[is_label[relations], ::2]
    is_name = np.bincount(labels[:, 1], minlength=len(uses)) > 0
    cells = facts[((uses == 1) | (is_name & graph.literals))[objects]]
    identifies = (uses[cells[:, 2]] == 1) | among(cells[:, ::2], as_set(labels))
    sizes = np.bincount(relations, minlength=len(is_label)).clip(1)
    return is_label | (np.bincount(cells[:, 1], identifies, len(sizes)) >= MOSTLY * sizes)


def guessable(graph: Graph, relations: Ints | None = None) -> Ints:
    """Those of some relations, or of all, that aren't identifying."""
    found = np.flatnonzero(~is_identifying(graph))
    return found if relations is None else np.intersect1d(found, relations)
