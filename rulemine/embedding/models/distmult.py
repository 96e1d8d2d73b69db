"""DistMult (Yang et al. 2015): score(s, r, o) = Σ sᵢ·rᵢ·oᵢ.

>>> model, (s, r, o) = DistMult(), np.array([[1, 2], [3, 4], [5, 6]])
>>> int(model.score(model.query(s, r), o))
63
"""

import numpy as np

from rulemine.embedding.models.model import VectorModel
from rulemine.embedding.models.operators import Array


class DistMult(VectorModel):
    compose = np.multiply

    def invert(self, weights: Array) -> Array:
        return weights

    def query(self, entities: Array, weights: Array) -> Array:
        return entities * weights

    def relation_query(self, starts: Array, ends: Array) -> Array:
        return starts * ends
