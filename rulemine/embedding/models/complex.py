"""ComplEx (Trouillon et al. 2016): score(s, r, o) = Re Σ sᵢ·rᵢ·conj(oᵢ).

A vector holds its real parts, then its imaginary parts, so `score` is the plain dot product.

>>> ComplEx().unpack(np.array([1, 2, 3, 4]))
array([1.+3.j, 2.+4.j])
"""

import numpy as np

from rulemine.embedding.models.model import VectorModel
from rulemine.embedding.models.operators import Array, namespace, split


def _parts(array: Array) -> list[Array]:
    return split(array, [array.shape[-1] // 2] * 2, axis=-1)


class ComplEx(VectorModel):
    compose = np.multiply

    def invert(self, weights: Array) -> Array:
        real, imaginary = _parts(weights)
        return namespace(weights).concatenate([real, -imaginary], axis=-1)

    def query(self, entities: Array, weights: Array) -> Array:
        (a, b), (c, d) = _parts(entities), _parts(weights)
        return namespace(entities).concatenate([a * c - b * d, a * d + b * c], axis=-1)

    def relation_query(self, starts: Array, ends: Array) -> Array:
        return self.query(self.invert(starts), ends)

    def moduli(self, tensor: Array) -> Array:
        real, imaginary = _parts(tensor)
        return real.square().addcmul_(imaginary, imaginary).sqrt_().tile(2)

    def unpack(self, array: np.ndarray) -> np.ndarray:
        real, imaginary = _parts(array)
        return real + 1j * imaginary
