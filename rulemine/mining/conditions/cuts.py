"""Where a bound goes: at the cut that best separates a rule's hits, on a round number."""

import math
from decimal import Decimal

import numpy as np
from scipy.special import xlogy

from rulemine.graph.arrays import Flags, Floats, Ints, run_starts

NEARLY_BEST = 1.0
"""Cuts whose log-likelihood is within this of the best are as good, so the roundest is taken."""


def roundest(low: float, high: float, is_date: bool) -> float:
    """The value from `low` to `high` that a person would say. Both may be negated dates.

    Where the two ends are as round, it is `low`, so that an upper bound reads "at most".

    >>> roundest(17, 18, False), roundest(99, 100, False), roundest(0.231, 0.27, False)
    (17.0, 100.0, 0.25)
    >>> roundest(20191224, 20200203, True), roundest(-20200430, -20200317, True)
    (20200101.0, -20200401.0)
    """
    if is_date:
        first, last = sorted([int(abs(low)), int(abs(high))])
        starts = last // 10_000 * 10_000 + 101, last // 100 * 100 + 1
        return math.copysign(next((day for day in starts if day >= first), low), low)
    if low <= 0 <= high:
        return 0.0
    exact = Decimal(repr(float(low)))
    unit = Decimal(10) ** math.ceil(math.log10(max(abs(low), abs(high))))
    while True:
        for step in (unit, unit / 2):
            if (multiple := float(math.ceil(exact / step) * step)) <= high:
                return multiple
        unit /= 10


def best_cut(
    values: Floats, sums: Ints, totals: Ints, is_allowed: Flags, is_date: bool, is_upper: bool
) -> tuple[float, bool] | None:
    """An upper bound on sorted values, and whether it is strict; None if no cut is allowed.

    `sums[i]` is the (hits, known rows) up to value i, and `totals` those without any bound.
    The values of a lower bound are negated. Between two values an upper bound is strict, so that
    "under 60" and "at least 60" are each other's opposite.
    """
    lasts = run_starts(values)[1:] - 1
    (hits, known), (all_hits, all_known) = sums[lasts].T, totals
    fit = _log_likelihood(hits, known) + _log_likelihood(all_hits - hits, all_known - known)
    fit[~is_allowed[lasts] | (hits * all_known <= all_hits * known)] = -np.inf
    if fit.max(initial=-np.inf) == -np.inf:
        return None
    best = int(fit.argmax())
    worse = np.flatnonzero(fit < fit[best] - NEARLY_BEST)
    first, stop = worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(fit))
    near, fit = lasts[first:stop], fit[first:stop]
    limit = roundest(values[near[0]], values[near[-1] + 1], is_date)
    fit_if_strict = fit[values[near + 1] == limit].max(initial=-np.inf)
    fit_if_not = fit[(values[near] <= limit) & (limit < values[near + 1])].max(initial=-np.inf)
    return limit, bool(fit_if_strict > fit_if_not or (is_upper and limit not in values[near]))


def _log_likelihood(hits: Ints, rows: Ints) -> Floats:
    return np.asarray(xlogy(hits, hits) + xlogy(rows - hits, rows - hits) - xlogy(rows, rows))
