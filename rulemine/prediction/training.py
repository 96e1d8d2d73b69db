"""Fits the ranker and its calibration to described lists.

The network's size was compared with wider ones on FB15k-237's valid facts. Five networks were
compared with eight on held-out valid facts of UMLS and the sample.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from rulemine.embedding.scoring import blas_threads
from rulemine.graph.arrays import Flags, Floats, Ints, chunks
from rulemine.prediction.features import log_sum_exp
from rulemine.prediction.network import AdamW, Network, new_network, perceptron, sum_by_step
from rulemine.prediction.ranker import ABSENT, FIXED_ORDERS, Ranker, sigmoid
from rulemine.prediction.scoring.aggregation import GROUPS

Loss = Callable[[Network, Ints], tuple[float, Callable[[], Network]]]
"""The mean loss of a network on some lists, and what gives its gradient."""

BATCH_SIZE, MIN_BATCHES, LISTS_PER_CHUNK = 128, 8, 128
UPDATES, MIN_EPOCHS, MAX_EPOCHS, PATIENCE = 600, 5, 12, 3
RATES = {False: (0.012, 0.01), True: (0.004, 1.0)}
"""The learning rate and weight decay, by whether a weight belongs to one step. Those see few lists,
so they are regularised more."""

RANKER_WIDTH, RANKER_FOLDS, NEGATIVES, MIN_LISTS = 64, 8, 24, 60
ENSEMBLE_LIMITS = {False: (5, 10_000), True: (8, 80_000)}
"""By whether the run is thorough: the most networks, and a bound on networks × lists. Each network
holds out another fold, and a full ensemble's folds cover all the lists."""

MIX_FEATURES = (*(f"log_{group}_weight" for group in GROUPS), "log_room", "log_uses_as_answer")
MIX_UPDATES, MIX_BATCH_SIZE, MIX_PRIOR, MIX_RATE = 200, 1000, 1.0, 0.03

CALIBRATION_WIDTH, CALIBRATION_FOLDS, CALIBRATIONS = 32, 6, 2
MIN_ANSWERS, AMPLE_ANSWERS = 20, 2500
PRIOR_DEVIATIONS = {"linear": 0.2, "last": 0.1, "step_linear": 0.05}
"""A Gaussian prior on the calibration. With less than ample answers it is narrower, since small
graphs otherwise get probabilities that are too high."""


class Lists(NamedTuple):
    """A row for each query."""

    steps: Ints
    features: Floats
    listed: Flags
    positive: Flags
    """Which candidates are valid facts."""
    weights: Floats
    """How many of the graph's queries each stands for."""

    def in_chunks(self, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
        return ((some, self.features[some]) for some in chunks(rows, LISTS_PER_CHUNK))

    def logits(self, ranker: Ranker, rows: Ints) -> Floats:
        parts = [ranker.logits(f, self.steps[r], self.listed[r]) for r, f in self.in_chunks(rows)]
        return np.vstack([np.empty((0, self.listed.shape[1]), np.float32), *parts])

    def reciprocal_ranks(self, logits: Floats, rows: Ints) -> float:
        """Their sum over the positives, each ranked among its list's negatives."""
        queries, places = np.nonzero(positive := self.positive[rows])
        negatives, own = np.where(positive, ABSENT, logits)[queries], logits[queries, places, None]
        ahead = ((negatives > own).sum(axis=1) + (negatives >= own).sum(axis=1)) / 2
        return float((1 / (1 + ahead)).sum())


def train_ranker(
    lists: Lists, features: tuple[str, ...], seed: int, *, thorough: bool = False
) -> Ranker:
    sample = lists.features[:: len(lists.steps) // 1000 + 1].reshape(-1, len(features))
    mean, deviation = (f(sample, axis=0, dtype=float).astype(np.float32) for f in (np.mean, np.std))
    deviation = np.where(deviation > 1e-3, deviation.clip(0.1), 1)
    ranker = Ranker(features, mean, deviation, np.unique(lists.steps))
    with blas_threads(1):  # the batches are small, and threads would wait for each other
        random = np.random.default_rng(seed)
        ranker, logits = _fit_order(ranker, lists, thorough, random)
        if lists.positive.sum() < MIN_ANSWERS:
            return ranker
        if thorough:
            ranker = replace(ranker, mixes=(_fit_mix(ranker, lists, random),))
        return replace(ranker, calibrations=_fit_calibrations(ranker, lists, logits, random))


def _fit_order(
    blend: Ranker, lists: Lists, thorough: bool, random: Generator
) -> tuple[Ranker, Floats]:
    """The best ranker, and its logits: out of fold where possible, since a network is
    overconfident on the lists that it was fitted to."""
    every = np.arange(len(lists.steps))
    rows = random.permutation(np.flatnonzero(lists.positive.any(axis=1)))

    def quality(ranker: Ranker, some: Ints) -> float:
        return lists.reciprocal_ranks(lists.logits(ranker, some), some)

    sample = rows[:2000]
    qualities = {name: quality(replace(blend, method=name), sample) for name in FIXED_ORDERS}
    qualities["blend"] += 0.3 * len(sample) ** 0.5  # about the standard error of that sum
    fixed = replace(blend, method=max(qualities, key=qualities.__getitem__))
    if len(rows) < MIN_LISTS:
        return fixed, lists.logits(fixed, every)

    proposal = np.zeros(lists.listed.shape, np.float32)
    logits = np.where(lists.positive[rows], ABSENT, lists.logits(blend, rows))
    proposal[rows] = np.exp((logits - log_sum_exp(logits)).clip(-50)) + 0.003
    sampled = partial(_sampled_loss, fixed, lists, proposal, random)
    most, most_lists = ENSEMBLE_LIMITS[thorough]
    size = max(1, most_lists // len(rows))
    networks, folds = [], np.array_split(rows, most if size >= most else RANKER_FOLDS)[:size]
    for fold in folds:
        linear = fixed.fixed_weights() * fixed.deviation
        start = new_network(linear, len(fixed.steps), RANKER_WIDTH, random)
        held_out = partial(_sampled_loss, fixed, lists, proposal, None), fold
        networks.append(_fit(start, (sampled, rows[~np.isin(rows, fold)]), held_out, random))
    ranker = replace(fixed, method="network", networks=tuple(networks))
    held, logits = np.concatenate(folds), np.empty(lists.listed.shape, np.float32)
    others = np.array_split(np.delete(every, held), len(folds))
    for network, fold, share in zip(networks, folds, others, strict=True):
        own = np.append(fold, share)  # one network for each list, held out or not
        logits[own] = lists.logits(replace(ranker, networks=(network,)), own)
    if lists.reciprocal_ranks(logits[held], held) > quality(fixed, held):
        return ranker, logits
    return fixed, lists.logits(fixed, every)


def cross_entropy(
    logits: Floats, as_negatives: Floats, listed: Flags, positive: Flags
) -> tuple[float, Floats]:
    """Its mean over the lists, and its slope by each logit."""
    negatives = np.where(positive | ~listed, ABSENT, as_negatives)
    total = log_sum_exp(negatives)
    margins = (total - logits).clip(-30)
    errors = sigmoid(margins) * positive
    softmax = np.exp((negatives - total).clip(-30)) * (listed & ~positive)
    slopes = (errors.sum(axis=1, keepdims=True) * softmax - errors) / len(logits)
    return float(np.logaddexp(0, margins[positive]).sum()) / len(logits), slopes


def _sampled_loss(
    ranker: Ranker,
    lists: Lists,
    proposal: Floats,
    random: Generator | None,
    network: Network,
    rows: Ints,
) -> tuple[float, Callable[[], Network]]:
    """Sampled softmax (Bengio and Senécal 2008), with negatives drawn by priority sampling.

    Without `random`, the same rows always get the same ones.
    """
    weights, each = proposal[rows], np.arange(len(rows))[:, None]
    random = random or np.random.default_rng(rows[0])
    priorities = weights / (1 - random.random(weights.shape, np.float32))
    priorities[lists.positive[rows]] = 1e9
    order = np.argpartition(-priorities, NEGATIVES, axis=1)
    places, threshold = order[:, :NEGATIVES], priorities[each, order[:, NEGATIVES, None]]
    inclusion = (weights[each, places] / threshold.clip(max=1)).clip(max=1)
    index = rows[:, None], places
    inputs = ranker.standardised(lists.features[index])
    logits, backward = perceptron(network, inputs, ranker.step_rows(lists.steps[rows]))
    flags = lists.listed[index], lists.positive[index]
    loss, slopes = cross_entropy(logits, logits - np.log(inclusion), *flags)
    return loss, partial(backward, slopes)


def _fit_mix(ranker: Ranker, lists: Lists, random: Generator) -> Network:
    """What `AnswerCounts.mix` takes, for each step. A Gaussian prior holds it near a shared one."""
    rows, groups = np.flatnonzero(lists.positive.any(axis=1)), len(GROUPS)
    inputs = np.stack([lists.features[rows, :, ranker.features.index(f)] for f in MIX_FEATURES])
    # The last column is the log of the softmax's slope, which no order depends on.
    own = np.zeros((len(ranker.steps) + 1, len(MIX_FEATURES) + 1), np.float32)
    optimizer = AdamW({"mix": own[0], "step_mix": own}, dict.fromkeys(RATES, (MIX_RATE, 0)))
    shared, own = optimizer.weights.values()
    for _ in range(MIX_UPDATES):
        some = random.permutation(len(rows))[:MIX_BATCH_SIZE]
        step_rows, logs = ranker.step_rows(lists.steps[rows[some]]), inputs[:, some]
        mix = (shared + own[step_rows]).T[..., None]
        weights, slope = np.exp(logs[:groups] + mix[:groups]), np.exp(mix[-1])
        total = weights.sum(axis=0) + 0.003
        logits = slope * (np.log(total) + (logs[groups:] * mix[groups:-1]).sum(axis=0))
        _, slopes = cross_entropy(
            logits, logits, lists.listed[rows[some]], lists.positive[rows[some]]
        )
        by_mix = np.vstack([slope * weights / total, slope * logs[groups:], logits[None]])
        by_list = (by_mix * slopes).sum(axis=2).T
        by_step = sum_by_step(by_list, step_rows, len(own)) + 2 * MIX_PRIOR * own / len(rows)
        optimizer.step({"mix": by_list.sum(axis=0), "step_mix": by_step})
    return {"mix": shared[:-1].copy(), "step_mix": own[:, :-1].copy()}


def _fit_calibrations(
    ranker: Ranker, lists: Lists, logits: Floats, random: Generator
) -> tuple[Network, ...]:
    every, answers = np.arange(len(logits)), int(lists.positive.sum())
    summaries = np.vstack([ranker.summaries(f, logits[r]) for r, f in lists.in_chunks(every)])
    log_softmax, step_rows = logits - log_sum_exp(logits), ranker.step_rows(lists.steps)
    strength = max(1, AMPLE_ANSWERS / answers) / len(every)

    def loss(network: Network, rows: Ints) -> tuple[float, Callable[[], Network]]:
        """If each held-out part has a fact with probability p, then a candidate that isn't in
        train is in valid with probability p / (1 + p), which is all that the fit can see."""
        offsets, backward = perceptron(network, summaries[rows], step_rows[rows])
        scaled, positive = np.exp(network["log_slope"]) * log_softmax[rows], lists.positive[rows]
        p = sigmoid(scaled + offsets)
        weights = lists.listed[rows] * lists.weights[rows, None] / len(rows)

        def gradient() -> Network:
            slopes = weights * (p / (1 + p) - positive) * (1 - p)
            found = backward(slopes.sum(axis=1, keepdims=True))
            for name, deviation in PRIOR_DEVIATIONS.items():
                found[name] += network[name] * (strength / deviation**2)
            return found | {"log_slope": (slopes * scaled).sum()}

        return float((weights * (np.log1p(p) - np.log(p) * positive)).sum()), gradient

    networks = []
    for fold in np.array_split(random.permutation(every), CALIBRATION_FOLDS)[:CALIBRATIONS]:
        linear = np.zeros(summaries.shape[2])
        start = new_network(linear, len(ranker.steps), CALIBRATION_WIDTH, random)
        start["bias"] += math.log(answers / lists.weights.sum())
        start["log_slope"] = np.zeros(1, np.float32)
        networks.append(_fit(start, (loss, np.delete(every, fold)), (loss, fold), random))
    return tuple(networks)


def _fit(
    start: Network, training: tuple[Loss, Ints], held_out: tuple[Loss, Ints], random: Generator
) -> Network:
    """Stopped early by a moving average of the weights."""
    (loss, rows), (held_loss, held) = training, held_out
    optimizer = AdamW(start, RATES)
    average = optimizer.flat.copy()
    batches = min(len(rows), max(MIN_BATCHES, len(rows) // BATCH_SIZE))
    best, least, patience = start, math.inf, PATIENCE
    for epoch in range(1 + min(max(MIN_EPOCHS, UPDATES // batches), MAX_EPOCHS)):
        for batch in np.array_split(random.permutation(rows), batches) if epoch else ():
            optimizer.step(loss(optimizer.weights, batch)[1]())
            average += min(0.5, 2 / batches) * (optimizer.flat - average)
        network = optimizer.named(average.copy())
        now = sum(held_loss(network, some)[0] * len(some) for some in chunks(held, LISTS_PER_CHUNK))
        if now < least:
            best, least, patience = network, now, PATIENCE
        elif (patience := patience - 1) == 0:
            break
    return best
