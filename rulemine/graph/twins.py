"""Facts that can be copied from one another, because they link the same two entities.

A twin of r(s, o) is q(s, o), and a mirror is r(o, s) or q(o, s). A relation is *twinned* if at
least half of its facts have either. A model can get such facts right just by copying (Toutanova
and Chen 2015; Akrami et al. 2020), so they are held out together.
"""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Ints, sorted_distinct


def twinned_relations(facts: Ints, record_columns: frozenset[int]) -> Ints:
    """Columns of records take no part: that two of them agree is a finding, not a repetition."""
    return _twinned(facts, _shared_pairs(facts, record_columns)[0])


def twin_groups(facts: Ints, record_columns: frozenset[int]) -> Ints:
    """For each fact, the first row of its group: the facts on a pair that a twinned relation links.

    >>> twin_groups(np.array([[0, 0, 1], [1, 0, 0], [1, 0, 2]]), frozenset()).tolist()
    [0, 0, 2]
    """
    rows, pairs = _shared_pairs(facts, record_columns)
    twinned = np.isin(facts[rows, 1], _twinned(facts, rows))
    grouped: Flags = np.bincount(pairs, twinned)[pairs] > 0
    first = np.full(len(rows), len(facts))
    np.minimum.at(first, pairs, rows)
    groups = np.arange(len(facts))
    groups[rows[grouped]] = first[pairs[grouped]]
    return groups


def _twinned(facts: Ints, with_twin: Ints) -> Ints:
    sizes = np.bincount(facts[:, 1])
    counts = np.bincount(facts[with_twin, 1], minlength=len(sizes))
    return np.flatnonzero((counts > 0) & (2 * counts >= sizes))


def _shared_pairs(facts: Ints, record_columns: frozenset[int]) -> tuple[Ints, Ints]:
    """The rows that have a twin or mirror, and for each a number for its unordered pair."""
    rows = np.flatnonzero(~np.isin(facts[:, 1], list(record_columns)))
    subjects, objects = facts[rows, 0], facts[rows, 2]
    keys = np.minimum(subjects, objects).astype(np.int64) << 32 | np.maximum(subjects, objects)
    ordered = np.sort(keys)
    shared = sorted_distinct(ordered[1:][ordered[1:] == ordered[:-1]])
    pairs = pd.Index(shared).get_indexer(pd.Index(keys, copy=False))
    return rows[pairs >= 0], pairs[pairs >= 0]
