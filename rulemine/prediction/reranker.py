"""Orders a query's listed candidates by their features. Fitted on valid facts."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import softplus

from rulemine.prediction import network
from rulemine.prediction.features import BEST_RULE, BY_EMBEDDING, BY_RULES
from rulemine.prediction.network import Weights

ABSENT = -1e4
"""The logit of an empty place."""
FEWEST_QUERIES = 60
FOLDS, HIDDEN, EPOCHS = 6, 64, 20
QUERIES_IN_ALL = 30_000
"""Each fold gives a network, until they have had this many queries between them."""

BLENDS = {
    "blend": {BEST_RULE: 1.0, BY_RULES: 0.3, BY_EMBEDDING: 0.3},
    "rules": {BY_RULES: 2.0, BY_EMBEDDING: 1e-4},
    "embedding": {BY_EMBEDDING: 1.0},
}
"""Fixed orders. The best on valid stands unless a network beats it on facts that it hasn't seen."""


class Lists(NamedTuple):
    """Described shortlists, and which of their candidates are valid facts."""

    steps: Tensor
    features: Tensor
    listed: Tensor
    right: Tensor

    def rows(self, rows: Tensor) -> "Lists":
        return Lists(*(tensor[rows] for tensor in self))


@dataclass(frozen=True, eq=False)
class Reranker:
    scale: Tensor
    """Each feature's mean and spread."""
    networks: list[Weights]

    @classmethod
    def fixed(cls, blend: str, scale: Tensor, steps: int, random: torch.Generator) -> Self:
        linear = torch.zeros(scale.shape[1])
        for column, weight in BLENDS[blend].items():
            linear[column] = weight * scale[1, column]
        return cls(scale, [network.first_weights(linear, steps, HIDDEN, random)])

    def standard(self, features: Tensor) -> Tensor:
        return (features - self.scale[0]) / self.scale[1]

    def logits(self, features: Tensor, steps: Tensor, listed: Tensor) -> Tensor:
        standard = self.standard(features)
        each = [network.apply(weights, standard, steps) for weights in self.networks]
        return torch.stack(each).mean(dim=0).masked_fill(~listed, ABSENT)

    def logits_of(self, lists: Lists, rows: Tensor) -> Tensor:
        parts = (lists.rows(some) for some in rows.split(256))
        return torch.cat([self.logits(part.features, part.steps, part.listed) for part in parts])


def fit_reranker(lists: Lists, steps: int, random: torch.Generator) -> tuple[Reranker, str]:
    """The reranker, and whether it is a network or which fixed order."""
    sample = lists.features[:: len(lists.steps) // 2000 + 1].flatten(0, 1).float()
    spread = sample.std(dim=0, correction=0)
    scale = torch.stack([sample.mean(dim=0), torch.where(spread > 1e-3, spread.clamp(0.1), 1)])
    rows = lists.right.any(dim=1).nonzero()[:, 0]
    rows = rows[torch.randperm(len(rows), generator=random)]
    fixed = {name: Reranker.fixed(name, scale, steps, random) for name in BLENDS}
    safest = max(fixed, key=lambda name: _merit(fixed[name], lists, rows[:4000]))
    if len(rows) < FEWEST_QUERIES:
        return fixed[safest], safest

    def loss(weights: Weights, some: Tensor) -> Tensor:
        part = lists.rows(some)
        logits = Reranker(scale, [weights]).logits(part.features, part.steps, part.listed)
        rivals = logits.masked_fill(part.right, ABSENT).logsumexp(dim=1, keepdim=True)
        return (softplus(rivals - logits) * part.right).sum() / len(some)

    folds, networks, gain = rows.tensor_split(FOLDS), [], 0.0
    for k, held in enumerate(folds[: max(1, QUERIES_IN_ALL // len(rows))]):
        start = Reranker.fixed(safest, scale, steps, random).networks[0]
        others = torch.cat(folds[:k] + folds[k + 1 :])
        networks.append(network.fit(start, loss, others, held, EPOCHS, random))
        gain += _merit(Reranker(scale, networks[-1:]), lists, held) - _merit(
            fixed[safest], lists, held
        )
    return (Reranker(scale, networks), "network") if gain > 0 else (fixed[safest], safest)


def _merit(reranker: Reranker, lists: Lists, rows: Tensor) -> float:
    """The sum of the right answers' reciprocal ranks, each among the wrong candidates."""
    logits, right = reranker.logits_of(lists, rows), lists.right[rows]
    queries, places = right.nonzero().T
    rivals, own = logits.masked_fill(right, ABSENT)[queries], logits[queries, places, None]
    ahead = ((rivals > own).sum(dim=1) + (rivals >= own).sum(dim=1)) / 2
    return float((1 / (1 + ahead)).sum())
