"""What lets one formula run on numpy arrays and on torch tensors, without importing torch.

Arithmetic, `@`, `.mT`, `.reshape` and `.sum(axis=...)` are shared already, and `namespace` gives
the functions that have one name in both. The four operators below differ in name, or need their
own gradient to train quickly; training/operators.py registers their versions for tensors.
"""

import sys
from functools import singledispatch
from typing import Any, TypeAlias

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import Floats, Ints

Array: TypeAlias = Any
"""A numpy array or a torch tensor. A result is of the same kind as the arguments."""


def namespace(array: Array) -> Any:
    """numpy or torch, whichever the array belongs to."""
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


@singledispatch
def split(array: Array, sizes: list[int], axis: int) -> list[Array]:
    """Consecutive views of these sizes.

    >>> split(np.arange(3), [2, 1], axis=0)
    [array([0, 1]), array([2])]
    """
    return np.split(array, np.cumsum(sizes[:-1], dtype=int), axis)


@singledispatch
def take(array: Array, rows: Ints) -> Array:
    return array[rows]


@singledispatch
def dot_products(queries: Array, candidates: Array) -> Array:
    """Of each query with each candidate."""
    return queries @ candidates.mT


@singledispatch
def l1_distances(queries: Array, candidates: Array) -> Array:
    """From each query to each candidate.

    >>> l1_distances(np.array([[0.0, 0.0]]), np.array([[1.0, 2.0], [0.0, -4.0]]))
    array([[3., 4.]])
    """
    distances = np.zeros((len(queries), len(candidates)), queries.dtype)
    columns = np.empty((candidates.shape[1], 256), queries.dtype)
    _add_l1_distances(queries, candidates, columns, distances)
    return distances


@kernel
def _add_l1_distances(queries: Floats, candidates: Floats, columns: Floats, sums: Floats) -> None:
    """Candidates are transposed into `columns` a block at a time, so the inner loop vectorises."""
    dim, block = columns.shape
    for start in range(0, len(candidates), block):
        count = min(block, len(candidates) - start)
        for c in range(count):
            for d in range(dim):
                columns[d, c] = candidates[start + c, d]
        for q in range(len(queries)):
            row = sums[q, start:]
            for d in range(dim):
                coordinate, column = queries[q, d], columns[d]
                for c in range(count):
                    row[c] += abs(coordinate - column[c])
