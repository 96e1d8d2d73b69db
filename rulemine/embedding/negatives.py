"""Wrong answers to train against."""

import numpy as np

from rulemine.evaluation.cardinality import fan_outs
from rulemine.graph.arrays import Facts, Floats


def subject_shares(facts: Facts, negatives: str) -> Floats:
    """For each relation, how often the corrupted side is the subject: ½, or tph / (tph + hpt)."""
    if negatives == "uniform":
        return np.full(facts[:, 1].max() + 1, 0.5)
    fans = fan_outs(facts).clip(min=1)
    return fans[:, 0] / fans.sum(axis=1)
