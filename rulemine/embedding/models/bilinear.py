"""Bilinear (RESCAL): score(s, r, o) = sᵀ B o."""

import numpy as np
from torch import Tensor

from rulemine.embedding.models.model import MatrixModel


class Bilinear(MatrixModel):
    compose = np.matmul

    def shape(self, dim: int) -> tuple[int, ...]:
        return (dim, dim)

    def ask(self, entities: Tensor, weights: Tensor) -> Tensor:
        return entities @ weights
