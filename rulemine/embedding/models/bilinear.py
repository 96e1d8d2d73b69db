"""The two bilinear models that Yang et al. 2015 compare."""

import numpy as np

from rulemine.embedding.models.model import MatrixModel
from rulemine.embedding.models.operators import Array, namespace


class Bilinear(MatrixModel):
    """RESCAL (Nickel et al. 2011): score(s, r, o) = sᵀ B o."""

    compose = np.matmul

    def shape(self, dim: int) -> tuple[int, ...]:
        return (dim, dim)

    def query(self, entities: Array, weights: Array) -> Array:
        return entities @ weights


class BilinearLinear(MatrixModel):
    """score(s, r, o) = sᵀ B o + a·s + b·o + c = [s, 1]ᵀ M [o, 1], where M = [[B, a], [bᵀ, c]]."""

    def shape(self, dim: int) -> tuple[int, ...]:
        return (dim + 1, dim + 1)

    def query(self, entities: Array, weights: Array) -> Array:
        return with_one(entities) @ weights

    def score(self, queries: Array, answers: Array) -> Array:
        return super().score(queries, with_one(answers))

    def score_all(self, queries: Array, candidates: Array) -> Array:
        return super().score_all(queries, with_one(candidates))


def with_one(vectors: Array) -> Array:
    """Each vector with a 1 appended."""
    xp = namespace(vectors)
    return xp.concatenate([vectors, xp.ones_like(vectors[..., :1])], axis=-1)
