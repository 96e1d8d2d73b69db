"""Turns a query's logits into probabilities that can be compared across queries.

The probability is that of being in a held-out part the size of valid, given that the fact is in
neither train nor valid. With probability π for each part, a candidate that isn't in train is in
valid with probability π / (1 + π), and that is what the fit can see.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from rulemine.prediction import network
from rulemine.prediction.candidates import LISTED
from rulemine.prediction.network import Layers
from rulemine.prediction.reranker import ABSENT, Lists, Reranker, Reranking

HIDDEN, FOLDS, NETWORKS = 32, 6, 2
FEWEST_ANSWERS, AMPLE_ANSWERS = 20, 2500
PRIOR = {"linear": 0.2, "last": 0.1, "step_linear": 0.05}
"""The spread that is expected of these weights, given ample answers. With fewer it is narrower:
the queries that chance favoured in valid would otherwise get probabilities that test belies."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """Each query's log-probabilities are tilted and shifted, which keeps their order."""

    networks: list[Layers]

    def log_odds(self, summaries: Tensor, steps: Tensor, logits: Tensor) -> Tensor:
        shares = logits - logits[:, :LISTED].logsumexp(dim=1, keepdim=True)
        each = [
            w["tilt"].exp() * shares + network.apply(w, summaries, steps) for w in self.networks
        ]
        return torch.stack(each).mean(dim=0)


def summarise(reranker: Reranker, features: Tensor, logits: Tensor) -> Tensor:
    """(queries, 1, features): each query's likely answers on average, and how sure it is."""
    logits = logits[:, :LISTED]
    shares = logits.softmax(dim=1)
    likely = shares[:, None] @ reranker.standard(features[:, :LISTED]).clamp(-4, 4)
    sureness = [logits.logsumexp(dim=1).clamp(-30, 30) / 4, 3 * shares.amax(dim=1) - 1]
    return torch.cat([likely, torch.stack(sureness, dim=1)[:, None]], dim=2)


def fit_calibration(
    reranking: Reranking, lists: Lists, weights: Tensor, step_count: int, random: torch.Generator
) -> Calibration | None:
    """`weights` says how many queries each list stands for. None with too little to go by."""
    if (answers := int(lists.right.sum())) < FEWEST_ANSWERS:
        return None
    rows, (reranker, _, logits) = torch.arange(len(weights)), reranking
    summaries = torch.cat(
        [summarise(reranker, lists.features[r], logits[r]) for r in rows.split(256)]
    )

    def loss(tried: Layers, some: Tensor) -> Tensor:
        odds = Calibration([tried]).log_odds(summaries[some], lists.steps[some], logits[some])
        chance = logsigmoid(odds.clamp(min=ABSENT / 200))
        losses = chance.exp().log1p() - chance * lists.right[some]
        return (losses * lists.listed[some]).sum(dim=1) @ weights[some] / len(some)

    def with_prior(tried: Layers, some: Tensor) -> Tensor:
        """With few answers, no one feature may decide a probability."""
        size = sum(((tried[name] / spread) ** 2).sum() for name, spread in PRIOR.items())
        return loss(tried, some) + size * max(1, AMPLE_ANSWERS / answers) / 2 / len(rows)

    folds = rows[torch.randperm(len(rows), generator=random)].tensor_split(FOLDS)
    networks = []
    for k in range(NETWORKS):
        start = network.first_weights(torch.zeros(summaries.shape[2]), step_count, HIDDEN, random)
        start |= {"tilt": torch.zeros(1), "bias": (answers / weights.sum()).log()[None]}
        others = torch.cat(folds[:k] + folds[k + 1 :])
        networks.append(network.fit(start, (with_prior, others), (loss, folds[k]), random))
    return Calibration(networks)
