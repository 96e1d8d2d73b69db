"""Every query's dot product with every candidate, a group at a time."""

from typing import Any

import torch
from torch import Tensor


class Products(torch.autograd.Function):
    """queries @ candidates.mT. Torch's own backward gives the candidates' gradient transposed,
    and turning it round again costs half as much as the product."""

    @staticmethod
    def forward(ctx: Any, queries: Tensor, candidates: Tensor) -> Tensor:
        ctx.save_for_backward(queries, candidates)
        return queries @ candidates.mT

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        queries, candidates = ctx.saved_tensors
        return gradient @ candidates, gradient.mT @ queries


products = Products.apply
