"""Facts that can be copied from one another, because they link the same two entities.

A twin of r(s, o) is q(s, o), and a mirror is r(o, s) or q(o, s). A relation is *twinned* if at
least half of its facts have either. A model can get such facts right just by copying (Toutanova
and Chen 2015; Akrami et al. 2020), so they are held out together.
"""

import numpy as np

from rulemine.graph.arrays import Flags, Ints, row_keys


def twinned_relations(facts: Ints, record_columns: frozenset[int]) -> Ints:
    """Columns of records take no part: that two of them agree is a finding, not a repetition."""
    rows, pairs = _entity_pairs(facts, record_columns)
    relations = facts[rows, 1]
    with_twin = np.bincount(relations, np.bincount(pairs)[pairs] > 1)
    return np.flatnonzero((with_twin > 0) & (2 * with_twin >= np.bincount(relations)))


def twin_groups(facts: Ints, record_columns: frozenset[int]) -> Ints:
    """For each fact, the first row of its group: the facts on a pair that a twinned relation links.

    >>> twin_groups(np.array([[0, 0, 1], [1, 0, 0], [1, 0, 2]]), frozenset()).tolist()
    [0, 0, 2]
    """
    rows, pairs = _entity_pairs(facts, record_columns)
    twinned = np.isin(facts[rows, 1], twinned_relations(facts, record_columns))
    grouped: Flags = np.bincount(pairs, twinned)[pairs] > 0
    first = np.full(len(facts), len(facts))
    np.minimum.at(first, pairs, rows)
    groups = np.arange(len(facts))
    groups[rows[grouped]] = first[pairs[grouped]]
    return groups


def _entity_pairs(facts: Ints, record_columns: frozenset[int]) -> tuple[Ints, Ints]:
    """The rows that aren't cells of records, and for each a number for its unordered pair."""
    rows = np.flatnonzero(~np.isin(facts[:, 1], list(record_columns)))
    (keys,) = row_keys(np.sort(facts[rows, ::2], axis=1))
    return rows, np.unique(keys, return_inverse=True)[1]
