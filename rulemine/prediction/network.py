"""The ranker's perceptron, its gradient and its optimizer.

They are in numpy: at this size torch is slower, and takes seconds to import.
"""

import math
from collections.abc import Callable

import numpy as np

from rulemine.graph.arrays import Floats, Ints

Network = dict[str, Floats]
"""Weights by name. Those named `step_` have a row for each fitted step, and then one of zeros."""
BY_STEP = ("first_bias", "linear", "bias")
BETAS, EPSILON = (0.9, 0.995), 1e-8


def new_network(linear: Floats, steps: int, width: int, random: np.random.Generator) -> Network:
    """One that equals the linear model `linear` until it is fitted."""
    network = {
        "first": random.normal(size=(len(linear), width)) / math.sqrt(len(linear)),
        "first_bias": np.zeros(width),
        "second": random.normal(size=(width, width // 2)) / math.sqrt(width),
        "second_bias": np.zeros(width // 2),
        "last": np.zeros(width // 2),
        "linear": linear,
        "bias": np.zeros(1),
    }
    network |= {f"step_{name}": np.zeros((steps + 1, len(network[name]))) for name in BY_STEP}
    return {name: weights.astype(np.float32) for name, weights in network.items()}


def perceptron(
    network: Network, inputs: Floats, step_rows: Ints
) -> tuple[Floats, Callable[[Floats], Network]]:
    """Two hidden layers beside a linear model: (queries, candidates, inputs) to the first two.

    It also gives the backward pass, from a loss's slope by each output to its gradient.
    """
    first_bias, linear, bias = (network[n] + network[f"step_{n}"][step_rows] for n in BY_STEP)
    shape, flat = inputs.shape[:2], inputs.reshape(-1, inputs.shape[2])
    first = flat @ network["first"]
    first.reshape(*shape, -1)[:] += first_bias[:, None]
    second = np.maximum(first, 0, out=first) @ network["second"]
    second += network["second_bias"]
    outputs = (np.maximum(second, 0, out=second) @ network["last"]).reshape(shape)

    def backward(slopes: Floats) -> Network:
        column, ones = slopes.reshape(-1, 1), np.ones(shape[1], np.float32)
        by_second = column * network["last"]
        by_second *= second > 0
        by_first = by_second @ network["second"].T
        by_first *= first > 0
        gradient: Network = {
            "first": flat.T @ by_first,
            "second": first.T @ by_second,
            "second_bias": np.ones(len(flat), np.float32) @ by_second,
            "last": column[:, 0] @ second,
        }
        by_query = ones @ by_first.reshape(*shape, -1), slopes[:, None] @ inputs, slopes @ ones
        for name, parts in zip(BY_STEP, by_query, strict=True):
            own = sum_by_step(parts.reshape(len(slopes), -1), step_rows, len(network["step_bias"]))
            gradient |= {name: parts.sum(axis=0).ravel(), f"step_{name}": own}
        return gradient

    return outputs + (inputs @ linear[..., None])[..., 0] + bias, backward


def sum_by_step(parts: Floats, step_rows: Ints, count: int) -> Floats:
    """(count, columns): the sums of the parts that have each of the rows."""
    width = parts.shape[1]
    cells = (step_rows % count * width)[:, None] + np.arange(width)
    sums = np.zeros(count * width, parts.dtype)
    np.add.at(sums, cells.ravel(), parts.ravel())
    return sums.reshape(count, width)


class AdamW:
    """Loshchilov and Hutter 2019, on a copy of the weights that are views of one flat array.

    `rates` has the learning rate and the weight decay, by whether weights are named `step_`.
    """

    def __init__(self, start: Network, rates: dict[bool, tuple[float, float]]) -> None:
        self._start, self._sizes = start, [weights.size for weights in start.values()]
        self.flat = np.concatenate([*start.values()], axis=None)
        self.weights = self.named(self.flat)
        each = np.array([rates[name.startswith("step_")] for name in start], np.float32)
        self._rate, decay = (np.repeat(column, self._sizes) for column in each.T)
        self._kept, self._count = 1 - self._rate * decay, 0
        self._mean, self._square = np.zeros((2, len(self.flat)), np.float32)

    def named(self, flat: Floats) -> Network:
        parts = zip(self._start.items(), np.split(flat, np.cumsum(self._sizes[:-1])), strict=True)
        return {name: part.reshape(weights.shape) for (name, weights), part in parts}

    def step(self, gradient: Network) -> None:
        slopes = np.concatenate([gradient[name] for name in self._start], axis=None)
        self._count += 1
        self._mean += (1 - BETAS[0]) * (slopes - self._mean)
        self._square += (1 - BETAS[1]) * (slopes * slopes - self._square)
        mean_bias, square_bias = (1 - beta**self._count for beta in BETAS)
        deviation = np.sqrt(self._square * (mean_bias**2 / square_bias)) + EPSILON
        self.flat *= self._kept
        self.flat -= self._rate * self._mean / deviation
