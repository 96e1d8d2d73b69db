"""Filtered MRR during training, and what it decides: the N3 strength, and how long to train.

It is measured on fixed samples, so that its cost is bounded.
"""

from collections.abc import Mapping
from math import ceil, sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rulemine.embedding.scoring import Weights
from rulemine.evaluation.ranks import rank_facts
from rulemine.evaluation.scorers import typed_answers
from rulemine.graph.arrays import Facts, Ints, among, as_set
from rulemine.graph.graph import Graph
from rulemine.graph.typed.labels import guessable
from rulemine.graph.typed.types import Signatures

MIN_FACTS = 20
"""With fewer valid facts, their MRR is too noisy to decide anything."""
MIN_FACTS_TO_EXTEND = 500
"""With fewer, a gain of MIN_GAIN is as likely to be noise."""
CELLS = 40_000_000
"""About how many scores the valid sample takes."""
INITIAL_N3, MIN_N3, MAX_N3 = 0.04, 0.002, 0.1
MIN_EPOCHS_TO_ADAPT = 3
"""A model that young doesn't overfit yet, so it would be given too weak a penalty."""
OVERFITTING = 1.3
"""A model overfits once its training MRR is this multiple of its valid MRR."""
MIN_GAIN = 0.01
"""In valid MRR, to train longer. The constants of N3 and of training longer were tuned
with `recipes.fast`."""


class Sample:
    """A few facts, with those of `known` that answer the same queries."""

    def __init__(self, facts: Facts, known: Facts, signatures: Signatures) -> None:
        self.facts, self.signatures = facts, signatures
        objects, subjects = (among(known[:, by], as_set(facts[:, by])) for by in ([0, 1], [2, 1]))
        self.known = known[objects | subjects]

    def mrr(self, weights: Weights) -> float:
        scorer = typed_answers(
            lambda *queries: {"embedding": weights.score_answers(*queries).cpu().numpy()},
            self.signatures,
        )
        ranks = rank_facts(scorer, self.facts, self.known, self.signatures.graph)
        return float((1 / ranks["filtered"]).mean())


class Validation(NamedTuple):
    valid: Sample
    train: Sample
    """To see how far the model overfits."""


def draw_validation(
    graph: Graph, train: Facts, valid: Facts, *, heads: Ints | None, seed: int
) -> Validation | None:
    """Samples of the heads' facts, filtered by train and valid alone; None if there are too few."""
    valid = valid[graph.all_seen(valid)]
    known, signatures = np.concatenate([train, valid]), Signatures(graph, train)
    heads = guessable(graph, heads)
    train, valid = (facts[np.isin(facts[:, 1], heads)] for facts in (train, valid))
    if min(len(train), len(valid)) < MIN_FACTS:
        return None
    rng = np.random.default_rng([seed, 0, 1])

    def sample(facts: Facts, size: int) -> Sample:
        return Sample(rng.choice(facts, min(size, len(facts)), False), known, signatures)

    fewest = MIN_FACTS_TO_EXTEND if graph.entities.seen <= 250_000 else 200
    size = min(max(CELLS // (2 * graph.entities.seen), fewest), 2000)
    return Validation(sample(valid, size), sample(train, size // 5))


def next_n3(n3: float, valid_mrr: float, train_mrr: float) -> float:
    """Move half way, on a log scale, to the strength that the present overfitting calls for.

    That grows with the gap between the two MRRs, and with the gap's share of the training MRR.
    A stronger penalty narrows the gap, so the two settle together: 0.45 against 0.9 at about 0.07,
    0.3 against 0.6 at 0.05, and 0.6 against 0.85 at 0.008.

    >>> round(next_n3(0.02, valid_mrr=0.45, train_mrr=0.9), 3)
    0.038
    """
    gap = train_mrr - valid_mrr
    wanted = 1.3 * gap * (gap / train_mrr) ** 3
    return sqrt(n3 * min(max(wanted, MIN_N3), MAX_N3))


def still_rising(mrr_by_epoch: Mapping[int, float], train_mrr: float) -> bool:
    """Whether the last third of training so far has done better than the third before it.

    Each is the mean of its validations: one alone swings by as much as the gain in question.
    Two validations are too early to tell, for every model gains then, so they must show more.
    After one, any model may be rising that doesn't overfit yet.

    >>> [still_rising({2: 0.3, 4: 0.5, 6: mrr}, train_mrr=0.7) for mrr in (0.6, 0.505)]
    [True, False]
    """
    last = max(mrr_by_epoch)
    if len(mrr_by_epoch) == 1:
        return train_mrr < OVERFITTING * mrr_by_epoch[last]

    def mean_of_third(n: int) -> float:
        return fmean(
            [mrr for epoch, mrr in mrr_by_epoch.items() if ceil(3 * epoch / last) == n] or [0]
        )

    return mean_of_third(3) - mean_of_third(2) >= MIN_GAIN * (3 if len(mrr_by_epoch) < 3 else 1)
