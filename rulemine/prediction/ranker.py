"""From a list's features to its order and its probabilities. training.py fits the weights."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from rulemine.embedding.storage import group_of
from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.prediction.features import log_sum_exp
from rulemine.prediction.listing import LISTED
from rulemine.prediction.network import Network, perceptron
from rulemine.prediction.scoring.aggregation import AnswerCounts, Mix

ENSEMBLES = ("networks", "calibrations", "mixes")
ABSENT = -1e4
"""The logit of an empty place."""
FIXED_ORDERS = {
    "blend": {"best_rule_log_odds": 1.0, "rules_log_rank": -0.3, "base_log_softmax": 0.3},
    "rules": {"rules_log_rank": -2.0, "base_log_softmax": 1e-4},
    "embedding": {"base_log_softmax": 1.0},
}
"""Weighted sums of features. The best on valid is used unless a network beats it."""
PROBABILITY_WITHOUT_RULE = 0.02


def log_odds(network: Network, summaries: Floats, log_softmax: Floats, step_rows: Ints) -> Floats:
    """Platt scaling (Platt 1999) with an offset for each query, which keeps a list's order.

    A probability is that of being in a held-out part the size of valid, for a fact that is in
    neither train nor valid.
    """
    slope = np.exp(network["log_slope"])
    return slope * log_softmax + perceptron(network, summaries, step_rows)[0]


@dataclass(frozen=True, eq=False)
class Ranker:
    """By default, the blend with nothing fitted. Features come as `describe` gives them."""

    features: tuple[str, ...] = tuple(FIXED_ORDERS["blend"])
    mean: Floats = field(default_factory=lambda: np.zeros(1, np.float32))
    deviation: Floats = field(default_factory=lambda: np.ones(1, np.float32))
    steps: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    """Those that were fitted, in order."""
    method: str = "blend"
    """`network`, or one of FIXED_ORDERS."""
    networks: tuple[Network, ...] = ()
    calibrations: tuple[Network, ...] = ()
    """Both are ensembles, whose outputs are averaged."""
    mixes: tuple[Network, ...] = ()
    """None or one: how the rules predictor weighs its groups, as `mix` plus `step_mix`."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        """An ensemble's are named `ensemble.name`, and have a leading axis of its networks."""
        arrays = {"mean": self.mean, "deviation": self.deviation, "steps": self.steps}
        for ensemble in ENSEMBLES:
            if networks := getattr(self, ensemble):
                for name in networks[0]:
                    arrays[f"{ensemble}.{name}"] = np.stack([n[name] for n in networks])
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any], features: list[str], method: str) -> Self:
        fitted = {name: arrays[name] for name in ("mean", "deviation", "steps")}
        for ensemble in ENSEMBLES:
            members = zip(*(stacked := group_of(arrays, ensemble)).values(), strict=True)
            fitted[ensemble] = tuple(dict(zip(stacked, member, strict=True)) for member in members)
        return cls(tuple(features), method=method, **fitted)

    def standardised(self, features: Floats) -> Floats:
        centred = features - self.mean
        return np.divide(centred, self.deviation, out=centred)

    def step_rows(self, steps: Ints) -> Ints:
        return np.where(
            np.append(self.steps, -1)[rows := self.steps.searchsorted(steps)] == steps, rows, -1
        )

    def mix(self, step: int, counts: AnswerCounts) -> Mix:
        """The step's own, if those were fitted."""
        if not self.mixes:
            return counts.plain
        (network,), (row,) = self.mixes, self.step_rows(np.array([step]))
        return counts.mix(network["mix"] + network["step_mix"][row])

    def fixed_weights(self) -> Floats:
        return np.array([FIXED_ORDERS[self.method].get(f, 0) for f in self.features], np.float32)

    def logits(self, features: Floats, steps: Ints, listed: Flags) -> Floats:
        if self.networks:
            inputs = self.standardised(features), self.step_rows(steps)
            logits = np.mean([perceptron(each, *inputs)[0] for each in self.networks], axis=0)
        else:
            weights = self.fixed_weights()
            logits = features @ weights - (self.mean * weights).sum()
        return np.where(listed, logits, ABSENT)

    def summaries(self, features: Floats, logits: Floats) -> Floats:
        """(queries, 1, inputs): a list's expected features, and how confident the ranker is."""
        total = log_sum_exp(logits)
        softmax = np.exp((logits[:, :LISTED] - total).clip(-50))
        expected = softmax[:, None] @ self.standardised(features[:, :LISTED]).clip(-4, 4)
        confidence = total.clip(-30, 30) / 4, 3 * softmax.max(axis=1, keepdims=True) - 1
        return np.hstack([expected[:, 0], *confidence])[:, None]

    def probabilities(self, features: Floats, steps: Ints, listed: Flags, logits: Floats) -> Floats:
        """Without a calibration, a query's answers share the score of its best rule."""
        log_softmax = (logits - log_sum_exp(logits)).clip(max=0)  # a list may be empty
        if self.calibrations:
            inputs = self.summaries(features, logits), log_softmax, self.step_rows(steps)
            odds = np.mean([log_odds(network, *inputs) for network in self.calibrations], axis=0)
            return sigmoid(odds.astype(float)) * listed
        scores = sigmoid(features[..., self.features.index("best_rule_log_odds")]) * listed
        best = scores[:, :LISTED].max(axis=1, keepdims=True).clip(PROBABILITY_WITHOUT_RULE)
        return np.exp(log_softmax, dtype=float) * best * listed


def sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-logits.clip(-80)))
