"""The one pass over a block of scores that ranking needs."""

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import Floats, Ints


@kernel
def rank_answers(
    scores: Floats,
    answers: Ints,
    known: Ints,
    starts: Ints,
    stops: Ints,
    ranks: Floats,
    queries: Ints,
    rows: Ints,
) -> None:
    """Write the raw and filtered rank of each of `queries`, whose scores are in `rows`.

    known[starts[q]:stops[q]] are query q's known answers. A rival that scores higher costs two
    half places and one that ties costs one. Where the answer is NaN, `ranks` stays as it was.
    """
    for i in range(len(queries)):
        query, row = queries[i], scores[rows[i]]
        answer = answers[query]
        target = row[answer]
        if np.isnan(target):
            continue
        halves = -1  # the answer ties with itself
        for rival in range(len(row)):
            halves += (row[rival] > target) + (row[rival] >= target)
        ranks[query, 0] = 1 + halves / 2
        for rival in known[starts[query] : stops[query]]:
            if rival != answer and rival < len(row):
                halves -= (row[rival] > target) + (row[rival] >= target)
        ranks[query, 1] = 1 + halves / 2
