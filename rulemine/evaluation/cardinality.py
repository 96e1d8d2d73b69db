"""How many objects a relation gives a subject, and how many subjects an object."""

import numpy as np

from rulemine.graph.arrays import Facts, Floats, as_set


def fan_outs(facts: Facts) -> Floats:
    """For each relation, (objects a subject, subjects an object); zeros if it has no facts.

    The papers call these tph and hpt.
    """
    sizes = np.bincount(facts[:, 1])
    ends = [np.bincount(as_set(facts[:, [1, side]])[:, 0]) for side in (0, 2)]
    return sizes[:, None] / np.stack(ends, axis=1).clip(min=1)
