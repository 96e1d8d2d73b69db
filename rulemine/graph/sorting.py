"""Counting sort, for keys that are small whole numbers."""

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import Ints


def counting_order(keys: Ints, key_count: int) -> tuple[Ints, Ints]:
    """The rows in stable order of their keys, and where each key's rows start, then the end.

    >>> [part.tolist() for part in counting_order(np.array([2, 0, 2]), 3)]
    [[1, 0, 2], [0, 1, 1, 3]]
    """
    order, starts = np.empty(len(keys), np.int32), np.zeros(key_count + 2, np.int32)
    _place_rows(np.ascontiguousarray(keys, np.int32), starts, order)
    return order, starts[:-1]


@kernel
def _place_rows(keys: Ints, starts: Ints, order: Ints) -> None:
    """starts[key + 1] is the key's next free place, and so ends as the start of the next key."""
    for key in keys:
        starts[key + 2] += 1
    for key in range(2, len(starts)):
        starts[key] += starts[key - 1]
    for row, key in enumerate(keys):
        order[starts[key + 1]] = row
        starts[key + 1] += 1
