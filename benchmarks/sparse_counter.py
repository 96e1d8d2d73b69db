"""Rules of length 1 and 2 by scipy's sparse products: the plain way to count them."""

import numpy as np
from scipy import sparse


def count_rules(facts: np.ndarray) -> int:
    """How many rules pass the default thresholds, with distinct variables."""
    size, relations = facts[:, ::2].max() + 1, facts[:, 1].max() + 1
    steps = []
    for relation in range(relations):
        s, _, o = facts[(facts[:, 1] == relation) & (facts[:, 0] != facts[:, 2])].T
        matrix = sparse.csr_array((np.ones(len(s), bool), (s, o)), shape=(size, size))
        steps += [matrix, matrix.T.tocsr()]
    # Row p of `heads` has the relations that link the p-th pair of `linked`.
    linked, pair = np.unique(facts[:, 0].astype(np.int64) * size + facts[:, 2], return_inverse=True)
    heads = sparse.csr_array((np.ones(len(facts), np.int32), (pair, facts[:, 1])))
    head_sizes = np.bincount(facts[:, 1])

    def passing(body: sparse.csr_array) -> np.ndarray:
        a, c = body.nonzero()
        pairs = (a.astype(np.int64) * size + c)[a != c]
        places = np.searchsorted(linked, pairs).clip(max=len(linked) - 1)
        support = heads[places[linked[places] == pairs]].sum(axis=0)
        return (
            (support >= 2) & (support / max(1, len(pairs)) >= 0.1) & (support / head_sizes >= 0.01)
        )

    starts = sparse.csr_array(
        np.array([np.diff(step.indptr) > 0 for step in steps]), dtype=np.int32
    )
    meet = (starts @ starts.T).toarray() > 0
    total = 0
    for first, matrix in enumerate(steps):
        trivial = 2 * np.arange(relations) == first
        total += (passing(matrix) & ~trivial).sum()
        total += sum(
            passing(matrix @ steps[second]).sum() for second in np.flatnonzero(meet[first ^ 1])
        )
    return int(total)
