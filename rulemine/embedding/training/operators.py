"""The versions of models/operators.py for tensors. Importing this module registers them."""

from typing import Any

import torch
from torch import Tensor

from rulemine.embedding.models.operators import dot_products, l1_distances, split, take
from rulemine.graph.arrays import Ints


class DotProducts(torch.autograd.Function):
    """queries @ candidates.mT. Torch's own backward gives the candidates' gradient transposed,
    and transposing it back costs half as much as the product."""

    @staticmethod
    def forward(ctx: Any, queries: Tensor, candidates: Tensor) -> Tensor:
        ctx.save_for_backward(queries, candidates)
        return queries @ candidates.mT

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        queries, candidates = ctx.saved_tensors
        return gradient @ candidates, gradient.mT @ queries


class LossWithGradients(torch.autograd.Function):
    """A loss known only by its gradients at some tensors. Handing those to torch's own `backward`
    would import sympy, to check their shapes."""

    @staticmethod
    def forward(ctx: Any, gradients: list[Tensor], *tensors: Tensor) -> Tensor:
        ctx.gradients = gradients
        return tensors[0].new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        return None, *vars(ctx).pop("gradients")


def as_index(rows: Ints, of: Tensor) -> Tensor:
    return torch.as_tensor(rows, dtype=torch.int64, device=of.device)


split.register(Tensor, lambda tensor, sizes, axis: tensor.split(sizes, axis))
take.register(Tensor, lambda tensor, rows: tensor.index_select(0, as_index(rows, tensor)))
dot_products.register(Tensor, DotProducts.apply)
l1_distances.register(Tensor, lambda queries, candidates: torch.cdist(queries, candidates, p=1))
