"""Filtered MRR during training, on fixed samples so that its cost is bounded."""

from typing import NamedTuple

import numpy as np

from rulemine.embedding.weights import Weights
from rulemine.evaluation.ranks import rank_facts
from rulemine.graph.arrays import Facts, Ints, among, as_set
from rulemine.graph.graph import Graph

FEWEST_FACTS = 20
"""With fewer valid facts, their MRR is too noisy to decide anything."""
CELLS = 120_000_000
"""About how many scores the valid sample takes."""


class Sample:
    """A few facts, with those of `known` that answer the same queries."""

    def __init__(self, facts: Facts, known: Facts, graph: Graph, threads: int) -> None:
        self.facts, self.graph, self.threads = facts, graph, threads
        objects, subjects = (among(known[:, by], as_set(facts[:, by])) for by in ([0, 1], [2, 1]))
        self.known = known[objects | subjects]

    def mrr(self, weights: Weights) -> float:
        ranks = rank_facts(
            lambda entities, steps: {"embedding": weights.score_answers(entities, steps)},
            self.facts,
            self.known,
            self.graph,
            threads=self.threads,
        )
        return float((1 / ranks["filtered"]).mean())


class Validation(NamedTuple):
    valid: Sample
    train: Sample
    """To see how far the model overfits."""


def draw_validation(
    graph: Graph, train: Facts, valid: Facts, *, heads: Ints | None, seed: int, threads: int
) -> Validation | None:
    """Samples of the heads' facts, filtered by train and valid alone; None if there are too few."""
    valid = valid[graph.all_seen(valid)]
    known = np.concatenate([train, valid])
    if heads is not None:
        train, valid = (facts[np.isin(facts[:, 1], heads)] for facts in (train, valid))
    if min(len(train), len(valid)) < FEWEST_FACTS:
        return None
    rng = np.random.default_rng([seed, 0, 1])

    def sample(facts: Facts, size: int) -> Sample:
        return Sample(rng.choice(facts, min(size, len(facts)), False), known, graph, threads)

    size = min(max(CELLS // (2 * graph.entities.seen), 200), 2000)
    return Validation(sample(valid, size), sample(train, size // 5))
