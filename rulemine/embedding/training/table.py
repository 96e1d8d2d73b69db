"""An embedding table with sparse updates, by SGD or AdaGrad (Duchi et al. 2011).

Nothing here touches a row that the batch didn't, so an epoch's cost follows the facts.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from rulemine.embedding.training.operators import as_index
from rulemine.graph.arrays import Ints

ADAGRAD_EPSILON = 1e-20
"""Where AdaGrad's sums start, so that a gradient of zero is a step of zero."""
CHUNK_NUMBERS = 1 << 19
"""Rows are updated in chunks that stay in the cache: a batch may touch thousands of matrices."""


class Table:
    def __init__(self, weights: Tensor, optimizer: str) -> None:
        self.weights = weights
        self.optimizer = optimizer
        shape = weights.shape if optimizer == "adagrad" else (0,)
        self.squares = weights.new_full(shape, ADAGRAD_EPSILON)
        """AdaGrad's sums of squared gradients."""
        self._gradients: list[tuple[Ints, Tensor]] = []
        """Rows and their gradients, since the last step."""
        self._most_pending = max(weights.numel(), 8 * CHUNK_NUMBERS)
        """Past this many numbers they are summed, since a batch may be a tenth of the graph."""

    def take(self, rows: Ints) -> Tensor:
        """A copy of the rows. Whatever gradient reaches it counts towards the next step."""
        copy = self.weights.index_select(0, as_index(rows, self.weights))

        def collect(leaf: Any) -> None:
            self._gradients.append((rows, leaf.grad))
            leaf.grad = None
            if sum(part.numel() for _, part in self._gradients[1:]) > self._most_pending:
                self._gradients = [self.summed_gradients()]

        if torch.is_grad_enabled():
            copy.requires_grad_().register_post_accumulate_grad_hook(collect)
        return copy

    def summed_gradients(self) -> tuple[Ints, Tensor]:
        """The distinct rows that have a gradient, and its sum for each."""
        taken = [rows for rows, _ in self._gradients]
        rows, places = np.unique(np.concatenate(taken), return_inverse=True)
        sums = self.weights.new_zeros(len(rows), *self.weights.shape[1:])
        indexes = as_index(places, sums).split([len(part) for part in taken])
        for index, (_, gradient) in zip(indexes, self._gradients, strict=True):
            sums.index_add_(0, index, gradient)
        return rows, sums

    def step(self, rate: float, *, l2: float = 0.0, unit_length: bool = False) -> None:
        """One step of the optimiser, on the rows that have a gradient."""
        if not self._gradients:
            return
        rows, sums = self.summed_gradients()
        self._gradients.clear()
        at_once = max(1, CHUNK_NUMBERS // self.weights[0].numel())
        for part in zip(as_index(rows, sums).split(at_once), sums.split(at_once), strict=True):
            self._update(*part, rate, l2, unit_length)

    def _update(
        self, rows: Tensor, gradient: Tensor, rate: float, l2: float, unit_length: bool
    ) -> None:
        if l2:
            gradient.add_(self.weights.index_select(0, rows), alpha=2 * l2)
        if self.optimizer == "adagrad":
            squares = self.squares.index_select(0, rows).addcmul_(gradient, gradient)
            self.squares.index_copy_(0, rows, squares)
            gradient.mul_(squares.rsqrt_())
        self.weights.index_add_(0, rows, gradient.mul_(-rate))
        if unit_length:
            self.weights.index_copy_(0, rows, normalize(self.weights.index_select(0, rows)))
