"""DistMult: score(s, r, o) = Σ sᵢ·rᵢ·oᵢ."""

import numpy as np
from torch import Tensor

from rulemine.embedding.models.model import VectorModel


class DistMult(VectorModel):
    compose = np.multiply

    def invert(self, weights: Tensor) -> Tensor:
        return weights

    def ask(self, entities: Tensor, weights: Tensor) -> Tensor:
        return entities * weights

    def between(self, starts: Tensor, ends: Tensor) -> Tensor:
        return starts * ends
