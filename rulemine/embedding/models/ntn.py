"""The neural tensor network (Socher et al. 2013), with four slices as in Yang et al. 2015.

score(s, r, o) = Σₖ uₖ·tanh(sᵀ Bₖ o + aₖ·s + bₖ·o). Slice k is stored as [[Bₖ, aₖ], [bₖᵀ, uₖ]], so
that transposing it swaps subject and object.
"""

from rulemine.embedding.models.bilinear import with_one
from rulemine.embedding.models.model import MatrixModel
from rulemine.embedding.models.operators import Array, namespace, split

SLICES = 4


class NeuralTensorNetwork(MatrixModel):
    def shape(self, dim: int) -> tuple[int, ...]:
        return (SLICES, dim + 1, dim + 1)

    def query(self, entities: Array, weights: Array) -> Array:
        """For each entity and slice: sᵀB + b, then a·s + u, then u."""
        xp, vectors = namespace(entities), with_one(entities)
        products = (xp.broadcast_to(vectors, (SLICES, *vectors.shape)) @ weights).swapaxes(0, 1)
        u = xp.broadcast_to(weights[:, -1, -1:], (len(entities), SLICES, 1))
        return xp.concatenate([products, u], axis=-1)

    def score(self, queries: Array, answers: Array) -> Array:
        products, u = split(queries, [queries.shape[-1] - 1, 1], axis=-1)
        inputs = (products * with_one(answers)[..., None, :]).sum(axis=-1, keepdims=True)
        return (u * namespace(u).tanh(inputs - u)).sum(axis=(-2, -1))

    def score_all(self, queries: Array, candidates: Array) -> Array:
        products, u = split(queries, [queries.shape[-1] - 1, 1], axis=-1)
        rows = products.reshape(*products.shape[:-3], -1, products.shape[-1])
        inputs = super().score_all(rows, with_one(candidates)).reshape(*u.shape[:-1], -1)
        return (u * namespace(u).tanh(inputs - u)).sum(axis=-2)
