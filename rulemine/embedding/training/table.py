"""An embedding table with sparse updates, by SGD or AdaGrad (Duchi et al. 2011).

Nothing here touches a row that the batch didn't, so an epoch's cost follows the facts.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rulemine.embedding.training.operators import as_index
from rulemine.graph.arrays import Ints, run_starts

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
        self.gradients = torch.zeros_like(weights)
        """Summed since the last step."""
        self._touched: list[Ints] = []

    def take(self, rows: Ints) -> Tensor:
        """A copy of the rows. Whatever gradient reaches it counts towards the next step."""
        index = as_index(rows, self.weights)
        copy = self.weights.index_select(0, index)

        def gather(leaf: Any) -> None:
            self.gradients.index_add_(0, index, leaf.grad)
            self._touched.append(rows)

        if torch.is_grad_enabled():
            copy.requires_grad_().register_post_accumulate_grad_hook(gather)
        return copy

    def step(self, rate: float, *, l2: float = 0.0, unit_length: bool = False) -> None:
        """One step of the optimiser, on the rows that have a gradient."""
        touched = np.sort(np.concatenate([np.empty(0, np.int32), *self._touched]))
        self._touched.clear()
        at_once = max(1, CHUNK_NUMBERS // self.weights[0].numel())
        for rows in as_index(touched[run_starts(touched)], self.weights).split(at_once):
            self._update(rows, rate, l2, unit_length)

    def _update(self, rows: Tensor, rate: float, l2: float, unit_length: bool) -> None:
        gradient = self.gradients.index_select(0, rows)
        self.gradients.index_fill_(0, rows, 0)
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
