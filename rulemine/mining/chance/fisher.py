"""Fisher's exact test, for kernels and for arrays."""

import math

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import Floats, Ints


def log_fishers(whole: Ints, part: Ints) -> Floats:
    """`log_fisher` for rows of (hits, rows)."""
    log_p = np.empty(len(part))
    _fill_fishers(np.empty(0), np.hstack([whole, part], dtype=np.int64), log_p)
    return log_p


@kernel
def _fill_fishers(factorials: Floats, counts: Ints, log_p: Floats) -> None:
    for row, (all_hits, all_rows, hits, rows) in enumerate(counts):
        log_p[row] = log_fisher(factorials, all_hits, all_rows, hits, rows, 0.0)


@kernel
def log_fisher(
    factorials: Floats, all_hits: int, all_rows: int, hits: int, rows: int, enough: float
) -> float:
    """The log of the chance of so many hits or more among `rows` drawn.

    It is 0 for no more hits than expected. Above `enough`, it is only the first term of the tail.
    """
    if float(hits) * all_rows <= float(rows) * all_hits:
        return 0.0
    all_misses, misses = all_rows - all_hits, rows - hits
    first = log_choose(factorials, all_hits, hits)
    first += log_choose(factorials, all_misses, misses)
    first -= log_choose(factorials, all_rows, rows)
    tail = term = 1.0
    for more in range(min(all_hits - hits, misses) if first <= enough else 0):
        term *= (all_hits - hits - more) / (hits + more + 1)
        term *= (misses - more) / (all_misses - misses + more + 1)
        tail += term
        if term < 1e-9 * tail:
            break
    return min(first + math.log(tail), 0.0)


@kernel
def log_choose(factorials: Floats, count: int, chosen: int) -> float:
    """`factorials` has the logs of the first few, if any, since looking up is faster."""
    rest = count - chosen
    if count < len(factorials):
        return max(0.0, factorials[count] - factorials[chosen] - factorials[rest])
    return max(0.0, math.lgamma(count + 1.0) - math.lgamma(chosen + 1.0) - math.lgamma(rest + 1.0))
