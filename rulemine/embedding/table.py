"""Rows of weights that training reads and updates a few at a time.

Nothing here touches a row that the batch didn't, so an epoch's cost follows the facts.
"""

import numpy as np
import torch
from torch import Tensor

from rulemine.graph.arrays import Ints

SMALLEST_SQUARE = 1e-20
"""Where AdaGrad's sums start, so that a gradient of zero is a step of zero."""


class Table:
    def __init__(self, weights: Tensor, optimizer: str) -> None:
        self.weights = weights
        self.optimizer = optimizer
        shape = weights.shape if optimizer == "adagrad" else (0,)
        self.squares = weights.new_full(shape, SMALLEST_SQUARE)
        """AdaGrad's sums of squared gradients."""
        self._gradients: list[tuple[Ints, Tensor]] = []

    def index(self, rows: Ints) -> Tensor:
        return torch.as_tensor(rows, dtype=torch.int64, device=self.weights.device)

    def take(self, rows: Ints) -> Tensor:
        """A copy of the rows. Whatever gradient reaches it counts towards the next `gradient`."""
        copy = self.weights.index_select(0, self.index(rows))
        if torch.is_grad_enabled():
            copy.requires_grad_().register_post_accumulate_grad_hook(
                lambda leaf: self._gradients.append((rows, leaf.grad))
            )
        return copy

    def gradient(self) -> tuple[Tensor, Tensor]:
        """The distinct rows that had a gradient since the last call, and the sum for each."""
        parts, self._gradients = self._gradients, []
        every = np.concatenate([np.empty(0, np.int32), *(rows for rows, _ in parts)])
        rows, places = np.unique(every, return_inverse=True)
        total = self.weights.new_zeros((len(rows), *self.weights.shape[1:]))
        places_by_part = self.index(places).split([len(rows) for rows, _ in parts])
        for where, (_, gradient) in zip(places_by_part, parts, strict=True):
            total.index_add_(0, where, gradient)
        return self.index(rows), total

    def descend(self, rate: float, *, l2: float = 0.0, unit_length: bool = False) -> None:
        """One step of the optimiser, on the rows that have a gradient."""
        rows, gradient = self.gradient()
        weights = self.weights.index_select(0, rows)
        if l2:
            gradient.add_(weights, alpha=2 * l2)
        if self.optimizer == "adagrad":
            squares = self.squares.index_select(0, rows).addcmul_(gradient, gradient)
            self.squares.index_copy_(0, rows, squares)
            gradient.mul_(squares.rsqrt_())
        weights.sub_(gradient, alpha=rate)
        if unit_length:
            torch.nn.functional.normalize(weights, out=weights)
        self.weights.index_copy_(0, rows, weights)
