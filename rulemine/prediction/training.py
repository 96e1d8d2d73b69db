"""Fits the ranker and its calibration to described lists. Only this module needs torch.

The network's size was compared with wider ones on FB15k-237's valid facts.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor
from torch.nn.functional import logsigmoid, softplus
from torch.optim.adamw import adamw
from torch.optim.swa_utils import get_ema_multi_avg_fn

import rulemine.embedding.training.operators  # noqa: F401 (registers `take` for tensors)
from rulemine.embedding.scoring import blas_threads
from rulemine.embedding.training.devices import torch_threads
from rulemine.graph.arrays import Flags, Floats, Ints, chunks
from rulemine.prediction.features import log_sum_exp
from rulemine.prediction.ranker import (
    ABSENT,
    FIXED_ORDERS,
    Network,
    Ranker,
    log_odds,
    perceptron,
    relu,
)
from rulemine.prediction.scoring.aggregation import GROUPS

relu.register(Tensor, torch.relu_)

Loss = Callable[[Network, Ints], Tensor]
"""The mean loss of a network on some lists."""

BATCH_SIZE, MIN_BATCHES, LISTS_PER_CHUNK = 128, 8, 256
UPDATES, MIN_EPOCHS, MAX_EPOCHS, PATIENCE = 600, 5, 12, 3
ADAMW = {"beta1": 0.9, "beta2": 0.995, "eps": 1e-8, "amsgrad": False, "maximize": False}
RATES = {False: {"lr": 0.012, "weight_decay": 0.01}, True: {"lr": 0.004, "weight_decay": 1.0}}
"""By whether a weight belongs to one step. Those see few lists, so they are regularised more."""

RANKER_WIDTH, RANKER_FOLDS, NEGATIVES, MIN_LISTS = 64, 8, 32, 60
ENSEMBLE_LISTS = {False: 10_000, True: 80_000}
"""Each network holds out another fold. There are as many as keep networks × lists under this,
by whether the run is thorough."""

MIX_FEATURES = (*(f"log_{group}_weight" for group in GROUPS), "log_room", "log_uses_as_answer")
MIX_UPDATES, MIX_BATCH_SIZE, MIX_PRIOR = 200, 1000, 1.0

CALIBRATION_WIDTH, CALIBRATION_FOLDS, CALIBRATIONS = 32, 6, 2
MIN_ANSWERS, AMPLE_ANSWERS = 20, 2500
PRIOR_DEVIATIONS = {"linear": 0.2, "last": 0.1, "step_linear": 0.05}
"""A Gaussian prior on the calibration. With less than ample answers it is narrower, since small
graphs otherwise get probabilities that are too high."""


class Lists(NamedTuple):
    """A row for each query."""

    steps: Ints
    features: Floats
    """float16, to halve the memory."""
    listed: Flags
    positive: Flags
    """Which candidates are valid facts."""
    weights: Floats
    """How many of the graph's queries each stands for."""

    def features_of(self, *index: Ints) -> Floats:
        return torch.from_numpy(self.features[index]).float().numpy()  # faster than astype

    def in_chunks(self, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
        return ((some, self.features_of(some)) for some in chunks(rows, LISTS_PER_CHUNK))

    def logits(self, ranker: Ranker, rows: Ints) -> Floats:
        parts = [ranker.logits(f, self.steps[r], self.listed[r]) for r, f in self.in_chunks(rows)]
        return np.vstack([np.empty((0, self.listed.shape[1]), np.float32), *parts])

    def reciprocal_ranks(self, logits: Floats, rows: Ints) -> float:
        """Their sum over the positives, each ranked among its list's negatives."""
        queries, places = np.nonzero(positive := self.positive[rows])
        negatives, own = np.where(positive, ABSENT, logits)[queries], logits[queries, places, None]
        ahead = ((negatives > own).sum(axis=1) + (negatives >= own).sum(axis=1)) / 2
        return float((1 / (1 + ahead)).sum())


@torch_threads(1)  # the batches are small, and on a busy machine threads wait for each other
def train_ranker(
    lists: Lists, features: tuple[str, ...], seed: int, *, thorough: bool = False
) -> Ranker:
    sample = lists.features_of(np.arange(0, len(lists.steps), len(lists.steps) // 2000 + 1))
    deviation, mean = torch.std_mean(torch.from_numpy(sample), dim=(0, 1), correction=0)
    deviation = torch.where(deviation > 1e-3, deviation.clamp(0.1), 1)
    ranker = Ranker(features, mean.numpy(), deviation.numpy(), np.unique(lists.steps))
    with blas_threads(1):
        random = Generator().manual_seed(seed)
        ranker, logits = _fit_order(ranker, lists, ENSEMBLE_LISTS[thorough], random)
        if lists.positive.sum() < MIN_ANSWERS:
            return ranker
        if thorough:
            ranker = replace(ranker, mixes=(_fit_mix(ranker, lists, random),))
        return replace(ranker, calibrations=_fit_calibrations(ranker, lists, logits, random))


def _fit_order(
    blend: Ranker, lists: Lists, ensemble_lists: int, random: Generator
) -> tuple[Ranker, Floats]:
    """The best ranker, and its logits: out of fold where possible, since a network is
    overconfident on the lists that it was fitted to."""
    every, rows = (
        np.arange(len(lists.steps)),
        _shuffled(np.flatnonzero(lists.positive.any(axis=1)), random),
    )

    def quality(ranker: Ranker, some: Ints) -> float:
        return lists.reciprocal_ranks(lists.logits(ranker, some), some)

    sample = rows[:4000]
    qualities = {name: quality(replace(blend, method=name), sample) for name in FIXED_ORDERS}
    qualities["blend"] += 0.3 * len(sample) ** 0.5  # about the standard error of that sum
    fixed = replace(blend, method=max(qualities, key=qualities.__getitem__))
    if len(rows) < MIN_LISTS:
        return fixed, lists.logits(fixed, every)

    proposal = np.zeros(lists.listed.shape, np.float32)
    proposal[rows] = lists.logits(blend, rows)
    sampled = partial(_sampled_loss, fixed, lists, torch.from_numpy(proposal), random)
    networks, folds = [], np.array_split(rows, RANKER_FOLDS)[: max(1, ensemble_lists // len(rows))]
    for fold in folds:
        start = _new_network(fixed.fixed_weights() * fixed.deviation, fixed, RANKER_WIDTH, random)
        held_out = partial(_softmax_loss, fixed, lists), fold
        networks.append(_fit(start, (sampled, rows[~np.isin(rows, fold)]), held_out, random))
    ranker = replace(fixed, method="network", networks=tuple(networks))
    logits = lists.logits(ranker, every)
    for fold, network in zip(folds, networks, strict=True):
        logits[fold] = lists.logits(replace(ranker, networks=(network,)), fold)
    held = np.concatenate(folds)
    if lists.reciprocal_ranks(logits[held], held) > quality(fixed, held):
        return ranker, logits
    return fixed, lists.logits(fixed, every)


def _softmax_loss(
    ranker: Ranker,
    lists: Lists,
    network: Network,
    rows: Ints,
    places: Ints | None = None,
    log_inclusion: Tensor | float = 0.0,
) -> Tensor:
    """The cross-entropy of each positive against its list's negatives, or those in `places`."""
    index = (rows,) if places is None else (rows[:, None], places)
    inputs = torch.from_numpy(ranker.standardised(lists.features_of(*index)))
    listed, positive = (torch.from_numpy(flags[index]) for flags in (lists.listed, lists.positive))
    logits = perceptron(network, inputs, ranker.step_rows(lists.steps[rows]))
    return _cross_entropy(logits, logits - log_inclusion, listed, positive)


def _cross_entropy(
    logits: Tensor, as_negatives: Tensor, listed: Tensor, positive: Tensor
) -> Tensor:
    negatives = as_negatives.masked_fill(positive | ~listed, ABSENT)
    margins = negatives.logsumexp(dim=1, keepdim=True) - logits
    return (softplus(margins.clamp(min=-30)) * positive).sum() / len(logits)


def _sampled_loss(
    ranker: Ranker, lists: Lists, proposal: Tensor, random: Generator, network: Network, rows: Ints
) -> Tensor:
    """Sampled softmax (Bengio and Senécal 2008), with negatives drawn by priority sampling."""
    positive = torch.from_numpy(lists.positive[rows])
    weights = proposal[rows].masked_fill(positive, ABSENT).softmax(dim=1) + 0.003
    priorities = weights / (1 - torch.rand(weights.shape, generator=random))
    highest, places = priorities.masked_fill(positive, 1e9).topk(NEGATIVES + 1)
    inclusion = (weights.gather(1, places[:, :-1]) / highest[:, -1:].clamp(max=1)).clamp(max=1)
    return _softmax_loss(ranker, lists, network, rows, places[:, :-1].numpy(), inclusion.log())


def _fit_mix(ranker: Ranker, lists: Lists, random: Generator) -> Network:
    """The `mix` of `noisy_or` for each step. A Gaussian prior holds it near a shared one."""
    rows = np.flatnonzero(lists.positive.any(axis=1))
    columns = [ranker.features.index(name) for name in MIX_FEATURES]
    inputs = torch.from_numpy(lists.features[..., columns][rows]).float()
    listed, positive = (torch.from_numpy(flags[rows]) for flags in (lists.listed, lists.positive))
    step_rows, groups = ranker.step_rows(lists.steps[rows]), len(GROUPS)
    # The last column is the log of the softmax's slope, which no order depends on.
    shared, own = (
        torch.zeros(len(columns) + 1),
        torch.zeros(len(ranker.steps) + 1, len(columns) + 1),
    )
    step = _adamw([shared, own], {"lr": 0.03, "weight_decay": 0})
    with torch.enable_grad():
        for _ in range(MIX_UPDATES):
            some = _shuffled(np.arange(len(rows)), random)[:MIX_BATCH_SIZE]
            mix, logs = (shared + own[step_rows[some]])[:, None], inputs[some]
            total = (logs[..., :groups] + mix[..., :groups]).exp().sum(dim=2) + 0.003
            logits = total.log() + (logs[..., groups:] * mix[..., groups:-1]).sum(dim=2)
            logits = logits * mix[..., -1].exp()
            loss = _cross_entropy(logits, logits, listed[some], positive[some])
            (loss + MIX_PRIOR * own.square().sum() / len(rows)).backward()
            step()
    return {"mix": shared.detach().numpy()[:-1], "step_mix": own.detach().numpy()[:, :-1]}


def _fit_calibrations(
    ranker: Ranker, lists: Lists, logits: Floats, random: Generator
) -> tuple[Network, ...]:
    every, answers = np.arange(len(logits)), int(lists.positive.sum())
    summaries = np.vstack([ranker.summaries(f, logits[r]) for r, f in lists.in_chunks(every)])
    columns = summaries, logits - log_sum_exp(logits), lists.listed, lists.positive, lists.weights
    step_rows, strength = (
        ranker.step_rows(lists.steps),
        max(1, AMPLE_ANSWERS / answers) / len(every),
    )

    def loss(network: Network, rows: Ints) -> Tensor:
        """If each held-out part has a fact with probability p, then a candidate that isn't in
        train is in valid with probability p / (1 + p), which is all that the fit can see."""
        summary, log_softmax, listed, positive, weights = (
            torch.from_numpy(c[rows]) for c in columns
        )
        log_p = logsigmoid(log_odds(network, summary, log_softmax, step_rows[rows]).clamp(min=-50))
        return ((log_p.exp().log1p() - log_p * positive) * listed).sum(dim=1) @ weights / len(rows)

    def with_prior(network: Network, rows: Ints) -> Tensor:
        size = sum(((network[name] / sd) ** 2).sum() for name, sd in PRIOR_DEVIATIONS.items())
        return loss(network, rows) + size * strength / 2

    networks = []
    for fold in np.array_split(_shuffled(every, random), CALIBRATION_FOLDS)[:CALIBRATIONS]:
        start = _new_network(np.zeros(summaries.shape[2]), ranker, CALIBRATION_WIDTH, random)
        start["bias"] += math.log(answers / lists.weights.sum())
        start["log_slope"] = torch.zeros(1)
        networks.append(_fit(start, (with_prior, np.delete(every, fold)), (loss, fold), random))
    return tuple(networks)


def _new_network(linear: Floats, ranker: Ranker, width: int, random: Generator) -> Network:
    """One that equals the linear model `linear` until it is fitted."""
    network = {
        "first": torch.randn(len(linear), width, generator=random) / math.sqrt(len(linear)),
        "first_bias": torch.zeros(width),
        "second": torch.randn(width, width // 2, generator=random) / math.sqrt(width),
        "second_bias": torch.zeros(width // 2),
        "last": torch.zeros(width // 2),
        "linear": torch.tensor(linear, dtype=torch.float32),
        "bias": torch.zeros(1),
    }
    for name in ("first_bias", "linear", "bias"):
        network[f"step_{name}"] = torch.zeros(len(ranker.steps) + 1, len(network[name]))
    return network


def _fit(
    network: Network, training: tuple[Loss, Ints], held_out: tuple[Loss, Ints], random: Generator
) -> Network:
    """AdamW (Loshchilov and Hutter 2019), stopped early by a moving average of the weights."""
    (loss, rows), (held_loss, held) = training, held_out
    average = {name: weights.clone() for name, weights in network.items()}
    optimizers = [
        _adamw([w for name, w in network.items() if name.startswith("step_") == by_step], options)
        for by_step, options in RATES.items()
    ]
    batches = min(len(rows), max(MIN_BATCHES, len(rows) // BATCH_SIZE))
    update_average = get_ema_multi_avg_fn(max(0.5, 1 - 2 / batches))
    best: Network = {}
    least, patience = math.inf, PATIENCE
    for epoch in range(1 + min(max(MIN_EPOCHS, UPDATES // batches), MAX_EPOCHS)):
        for batch in np.array_split(_shuffled(rows, random), batches) if epoch else ():
            with torch.enable_grad():
                loss(network, batch).backward()
            for step in optimizers:
                step()
            update_average(list(average.values()), list(network.values()), None)
        now = sum(float(held_loss(average, r)) * len(r) for r in chunks(held, LISTS_PER_CHUNK))
        if now < least or not best:
            best, least, patience = {n: w.numpy().copy() for n, w in average.items()}, now, PATIENCE
        elif (patience := patience - 1) == 0:
            break
    return best


def _adamw(weights: list[Tensor], options: dict[str, Any]) -> Callable[[], None]:
    """A step by torch's function. Its AdamW class imports torch._dynamo, which takes seconds."""
    means, squares = ([torch.zeros_like(w.requires_grad_()) for w in weights] for _ in range(2))
    counts, options = [torch.zeros(()) for _ in weights], ADAMW | options

    @torch.no_grad()
    def step() -> None:
        gradients: list[Any] = [tensor.grad for tensor in weights]
        adamw(weights, gradients, means, squares, [], counts, fused=True, **options)
        for tensor in weights:
            tensor.grad = None

    return step


def _shuffled(rows: Ints, random: Generator) -> Ints:
    return rows[torch.randperm(len(rows), generator=random).numpy()]
