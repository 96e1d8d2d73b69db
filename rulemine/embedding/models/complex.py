"""ComplEx: score(s, r, o) = Re Σ sᵢ·rᵢ·conj(oᵢ).

A vector holds its real parts, then its imaginary parts, so `match` is the plain dot product.
"""

import numpy as np
import torch
from torch import Tensor

from rulemine.embedding.models.model import VectorModel


class ComplEx(VectorModel):
    compose = np.multiply

    def invert(self, weights: Tensor) -> Tensor:
        real, imaginary = weights.chunk(2, dim=-1)
        return torch.cat([real, -imaginary], dim=-1)

    def ask(self, entities: Tensor, weights: Tensor) -> Tensor:
        (a, b), (c, d) = entities.chunk(2, dim=-1), weights.chunk(2, dim=-1)
        return torch.cat([a * c - b * d, a * d + b * c], dim=-1)

    def between(self, starts: Tensor, ends: Tensor) -> Tensor:
        return self.ask(self.invert(starts), ends)

    def magnitudes(self, numbers: Tensor) -> Tensor:
        real, imaginary = numbers.chunk(2, dim=-1)
        return real.square().addcmul_(imaginary, imaginary).sqrt_().tile(2)

    def to_numpy(self, numbers: Tensor) -> np.ndarray:
        return torch.complex(*numbers.chunk(2, dim=-1)).cpu().numpy()
