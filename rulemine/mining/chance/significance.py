"""Whether chance explains a rule, once the number of rules tried is allowed for.

The method is Webb's (2007, 2008): a one-sided test against each simpler rule, and a Bonferroni
correction in layers. The risk is divided equally among the kinds, a kind's share among its layers
(the sizes of its rules), and a layer's share among the rules tried there.
"""

from typing import Any

import numpy as np

from rulemine.graph.arrays import Floats
from rulemine.mining.settings import KINDS


def log_correction(tried: Any, layers: int = 1) -> Any:
    return np.log(np.maximum(tried, 1.0) * layers * len(KINDS))


def p_values(log_p: Any, tried: Any, layers: int = 1) -> Floats:
    """The column `p_value`: the least `--significance` at which each rule would be listed.

    >>> p_values(np.log([1e-6, 0.01]), tried=1000).round(6).tolist()
    [0.004, 1.0]
    """
    return corrected(log_p, log_correction(tried, layers))


def corrected(log_p: Any, correction: Any) -> Floats:
    """The same, given the `log_correction`."""
    return np.asarray(np.exp(np.minimum(np.asarray(log_p) + correction, 0)))


def log_binomial_tail(hits: Any, trials: Any, rate: Any, weight: Any) -> Floats:
    """Of so many hits or more, where a trial counts as `weight` of an independent one.

    Trials of unequal rates have a lighter tail than those of their mean rate (Hoeffding 1956).
    """
    from scipy.special import betainc, rel_entr

    tail = betainc(np.maximum(hits, 1), trials - hits + 1, np.minimum(rate, 1))
    # Where the tail is too small for a float, Chernoff's bound takes over.
    share = hits / np.maximum(trials, 1)
    chernoff = -trials * (rel_entr(share, rate) + rel_entr(1 - share, 1 - np.minimum(rate, 1)))
    log_tail = np.where(tail > 1e-300, np.log(np.maximum(tail, 1e-300)), chernoff)
    return np.where(hits > 0, log_tail * weight, 0.0)
