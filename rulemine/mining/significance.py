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
    return np.exp(np.minimum(np.asarray(log_p) + log_correction(tried, layers), 0))
