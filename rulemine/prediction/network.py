"""A small network that knows which step is asked, and a loop that fits it without overfitting."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.nn.functional import embedding

Layers = dict[str, Tensor]
Loss = Callable[[Layers, Tensor], Tensor]
"""The mean loss of some weights on some rows."""

BATCH, FEWEST_BATCHES = 128, 8
UPDATES, EPOCHS = 600, (5, 12)
"""Fitting takes about that many updates, within those bounds on the epochs."""
PATIENCE = 3
RATE, DECAY = 0.012, 0.01
STEP_RATE, STEP_DECAY = 0.004, 1.0
"""A step's own terms see few rows, so they move slowly and shrink fast."""


def first_weights(linear: Tensor, step_count: int, hidden: int, random: torch.Generator) -> Layers:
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
        "step_first": torch.zeros(step_count, hidden),
        "step_linear": torch.zeros(step_count, features),
        "step_bias": torch.zeros(step_count, 1),
    }


def for_all_steps(weights: Layers, fitted_steps: Tensor, step_count: int) -> Layers:
    """The step terms, from a row for each of `fitted_steps` to one for every step."""
    return {
        name: rows.new_zeros(step_count, rows.shape[1]).index_copy_(0, fitted_steps, rows)
        for name, rows in weights.items()
        if name.startswith("step")
    }


def apply(weights: Layers, features: Tensor, steps: Tensor) -> Tensor:
    """From (queries, candidates, features) to (queries, candidates)."""

    def own(name: str) -> Tensor:
        return embedding(steps, weights[f"step_{name}"])[:, None]

    hidden = (features @ weights["first"]).add_(weights["first_bias"] + own("first")).relu_()
    hidden = (hidden @ weights["second"]).add_(weights["second_bias"]).relu_()
    linear = (features * (weights["linear"] + own("linear"))).sum(dim=2)
    return hidden @ weights["last"] + linear + own("bias")[..., 0] + weights["bias"]


def fit(
    weights: Layers,
    fitting: tuple[Loss, Tensor],
    checking: tuple[Loss, Tensor],
    random: torch.Generator,
) -> Layers:
    """AdamW. Gives the weights' running average after the epoch that did best in checking."""
    (loss, rows), (check, held) = fitting, checking

    def flat(values: Iterable[Tensor]) -> Tensor:
        return torch.cat([value.flatten() for value in values])

    def shaped(vector: Tensor) -> Layers:
        parts = vector.split([tensor.numel() for tensor in weights.values()])
        return {
            name: part.view_as(weights[name]) for name, part in zip(weights, parts, strict=True)
        }

    def held_loss(vector: Tensor) -> float:
        return sum(float(check(shaped(vector), some)) * len(some) for some in held.split(256))

    by_step = flat(torch.full(w.shape, name.startswith("step")) for name, w in weights.items())
    rate = torch.where(by_step, STEP_RATE, RATE)
    kept = 1 - rate * torch.where(by_step, STEP_DECAY, DECAY)
    live = average = best = flat(weights.values())
    mean, square = torch.zeros(2, len(live))
    batches = min(len(rows), max(FEWEST_BATCHES, len(rows) // BATCH))
    least, patience, time = held_loss(best), PATIENCE, 0
    for _ in range(min(max(EPOCHS[0], UPDATES // batches), EPOCHS[1])):
        for batch in rows[torch.randperm(len(rows), generator=random)].tensor_split(batches):
            with torch.enable_grad():
                tracked = live.detach().requires_grad_()
                (gradient,) = torch.autograd.grad(loss(shaped(tracked), batch), tracked)
            time += 1
            mean.lerp_(gradient + 1e-20, 0.1)  # the small terms keep clear of denormal numbers
            square.lerp_(gradient**2 + 1e-16, 0.005)
            direction = mean / (1 - 0.9**time) / (square / (1 - 0.995**time)).sqrt()
            live = live * kept - rate * direction
            average = average.lerp(live, min(0.5, 2 / batches))
        if (now := held_loss(average)) < least:
            best, least, patience = average, now, PATIENCE
        elif (patience := patience - 1) == 0:
            break
    return {name: tensor.clone() for name, tensor in shaped(best).items()}
