"""Which blanks mean "doesn't apply": those of a group of records in which none has a value."""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Ints
from rulemine.matching.grouping import single_values
from rulemine.matching.matcher import Matcher
from rulemine.prediction.blanks.votes import one_valued_columns

SIGNIFICANCE = 0.01
MAX_CATEGORIES = 20
"""A column sorts records into kinds if it has no dates, and no more values than this or than the
square root of their number. Not tuned."""
NO_COLUMN = -1


def empty_groups(matcher: Matcher, records: Ints, is_filled: Flags) -> tuple[Ints, Flags]:
    """For each record, a column by whose value it is in such a group, or NO_COLUMN; and whether
    that column has few values, as a kind of customer has and a customer's number has not."""
    index = matcher.index
    columns = one_valued_columns(index, records)
    found, is_category = np.full(len(records), NO_COLUMN), np.zeros(len(records), bool)
    for column in columns.tolist():
        values = single_values(index.adjacency, records, column)
        rows = np.flatnonzero(values >= 0)
        groups, distinct = pd.factorize(values[rows])
        sizes, filled = (
            np.bincount(groups),
            np.bincount(groups[is_filled[rows]], minlength=len(distinct)),
        )
        rows = rows[_is_empty_by_nature(sizes, filled, SIGNIFICANCE / len(columns))[groups]]
        rows = rows[~is_category[rows]]
        has_few = len(distinct) <= max(MAX_CATEGORIES, np.sqrt(len(records)))
        found[rows] = column
        is_category[rows] = has_few and np.isnan(matcher.values[distinct, 1]).all()
    return found, is_category


def _is_empty_by_nature(sizes: Ints, filled: Ints, significance: float) -> Flags:
    """By a zero-inflated binomial model (Hall 2000), if it beats blanks that fall at random.

    So where countries have a state in all records or in none, one record speaks for its country.
    """
    is_empty = filled == 0
    if is_empty.all() or not is_empty.any():
        return np.zeros(len(sizes), bool)
    empty_sizes, counts = np.unique(sizes[is_empty], return_counts=True)
    hits, others = filled.sum(), sizes[~is_empty].sum()

    def log_likelihood(share: float, rate: float) -> float:
        empty = np.logaddexp(np.log(share), np.log1p(-share) + empty_sizes * np.log1p(-rate))
        rest = (~is_empty).sum() * np.log1p(-share) + (others - hits) * np.log1p(-rate)
        return float(counts @ empty + rest + hits * np.log(rate))

    share, rate = 0.5, 0.5
    for _ in range(50):  # expectation-maximisation
        by_nature = share / (share + (1 - share) * (1 - rate) ** empty_sizes)
        share = max(counts @ by_nature / len(sizes), 1e-9)
        rate = hits / (others + (counts * empty_sizes) @ (1 - by_nature) + 0.5)
    gain = log_likelihood(share, rate) - log_likelihood(1e-300, hits / sizes.sum())
    return is_empty & np.isin(sizes, empty_sizes[by_nature > 0.5]) & (gain > -np.log(significance))
