"""Filtered MRR during training, on a fixed sample so that its cost is bounded."""

import numpy as np

from rulemine.embedding.weights import Weights
from rulemine.evaluation.ranks import all_seen, rank_facts
from rulemine.graph.arrays import Facts, Ints, both_ways, row_keys
from rulemine.graph.graph import Graph

FEWEST_FACTS = 20
"""With fewer valid facts, their MRR is too noisy to decide anything."""
CELLS = 60_000_000
"""About how many scores one validation computes."""


class Sample:
    """Some of `facts`, with the facts of `known` that answer the same queries."""

    def __init__(
        self, facts: Facts, size: int, known: Facts, graph: Graph, rng: np.random.Generator
    ) -> None:
        self.facts = facts[rng.choice(len(facts), min(size, len(facts)), replace=False)]
        keys, known_keys = row_keys(both_ways(self.facts)[:, :2], both_ways(known)[:, :2])
        self.known = known[np.isin(known_keys, keys).reshape(2, -1).any(axis=0)]
        self.graph = graph

    def mrr(self, weights: Weights, threads: int) -> float:
        ranks = rank_facts(
            lambda entities, steps: {"embedding": weights.score_answers(entities, steps)},
            self.facts,
            self.known,
            self.graph,
            threads=threads,
        )
        return float((1 / ranks["filtered"]).mean())


def samples(
    graph: Graph, train: Facts, valid: Facts, heads: Ints | None, seed: int
) -> tuple[Sample, Sample] | None:
    """A sample of the valid facts and a smaller one of the training facts, if there are enough."""
    valid = valid[all_seen(valid, graph)]
    known = np.concatenate([train, valid])
    if heads is not None:
        train, valid = (facts[np.isin(facts[:, 1], heads)] for facts in (train, valid))
    if min(len(train), len(valid)) < FEWEST_FACTS:
        return None
    size = int(np.clip(CELLS // (2 * graph.entities.seen), 200, 2000))
    rng = np.random.default_rng([seed, 0, 1])
    return Sample(valid, size, known, graph, rng), Sample(train, size // 4, known, graph, rng)
