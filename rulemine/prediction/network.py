"""A small network that knows which step is asked, and a loop that fits it without overfitting."""

import math
from collections.abc import Callable
from itertools import count

import torch
from torch import Tensor
from torch.nn.functional import embedding, relu

Weights = dict[str, Tensor]
Loss = Callable[[Weights, Tensor], Tensor]
"""The mean loss of some weights on some rows."""

CHECKS_AN_EPOCH, PATIENCE = 2, 4


def first_weights(linear: Tensor, steps: int, hidden: int, random: torch.Generator) -> Weights:
    """A network that is the linear model `linear` until it is fitted."""

    def drawn(rows: int, columns: int) -> Tensor:
        return torch.randn(rows, columns, generator=random) / math.sqrt(rows)

    features = len(linear)
    return {
        "linear": linear.clone(),
        "bias": torch.zeros(1),
        "first": drawn(features, hidden),
        "first_bias": torch.zeros(hidden),
        "second": drawn(hidden, hidden // 2),
        "second_bias": torch.zeros(hidden // 2),
        "last": torch.zeros(hidden // 2),
        "step_first": torch.zeros(steps, hidden),
        "step_linear": torch.zeros(steps, features),
        "step_bias": torch.zeros(steps, 1),
    }


def apply(weights: Weights, features: Tensor, steps: Tensor) -> Tensor:
    """From (queries, candidates, features) to (queries, candidates)."""

    def own(name: str) -> Tensor:
        return embedding(steps, weights[f"step_{name}"])[:, None]

    hidden = relu(features @ weights["first"] + (weights["first_bias"] + own("first")))
    hidden = relu(hidden @ weights["second"] + weights["second_bias"])
    linear = features @ (weights["linear"] + own("linear")).mT + own("bias") + weights["bias"]
    return hidden @ weights["last"] + linear[..., 0]


def fit(
    weights: Weights, loss: Loss, rows: Tensor, held: Tensor, epochs: int, random: torch.Generator
) -> Weights:
    """The running average of the weights at the moment when it did best on the `held` rows."""
    live = {name: tensor.clone().requires_grad_() for name, tensor in weights.items()}
    moments = {name: torch.zeros(2, *tensor.shape) for name, tensor in weights.items()}
    size = min(128, max(16, len(rows) // 24))
    batches = math.ceil(len(rows) / size)
    every, memory = math.ceil(batches / CHECKS_AN_EPOCH), min(0.5, 2 / batches)

    def held_loss(tried: Weights) -> float:
        return sum(float(loss(tried, some)) * len(some) for some in held.split(256))

    average = best = weights
    least, patience, clock = held_loss(weights), PATIENCE, count(1)
    for _ in range(epochs):
        for batch in rows[torch.randperm(len(rows), generator=random)].split(size):
            time = next(clock)
            with torch.enable_grad():
                gradients = torch.autograd.grad(loss(live, batch), [*live.values()])
            with torch.no_grad():
                for (name, tensor), gradient in zip(live.items(), gradients, strict=True):
                    _adam(tensor, gradient, moments[name], time, name.startswith("step"))
                average = {name: average[name].lerp(live[name], memory) for name in live}
            if time % every == 0:
                if (now := held_loss(average)) < least:
                    best, least, patience = average, now, PATIENCE
                elif (patience := patience - 1) == 0:
                    return best
    return best


RATE, STEP_RATE, DECAY, STEP_DECAY = 0.008, 0.002, 0.01, 1.0


def _adam(tensor: Tensor, gradient: Tensor, moments: Tensor, time: int, by_step: bool) -> None:
    """One step of AdamW. A step's own terms see few rows, so they move slowly and shrink fast."""
    rate, decay = (STEP_RATE, STEP_DECAY) if by_step else (RATE, DECAY)
    mean, square = moments[0].lerp_(gradient, 0.1), moments[1].lerp_(gradient**2 + 1e-16, 0.005)
    spread = (square / (1 - 0.995**time)).sqrt_()
    tensor.mul_(1 - rate * decay).addcdiv_(mean, spread, value=-rate / (1 - 0.9**time))
