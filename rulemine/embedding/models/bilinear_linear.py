"""Bilinear + linear: score(s, r, o) = sᵀ B o + a·s + b·o + c.

With a 1 appended to both vectors this is [s, 1]ᵀ M [o, 1], where M = [[B, a], [bᵀ, c]].
"""

from torch import Tensor
from torch.nn.functional import pad

from rulemine.embedding.models.model import MatrixModel


def with_one(vectors: Tensor) -> Tensor:
    return pad(vectors, (0, 1), value=1.0)


class BilinearLinear(MatrixModel):
    def shape(self, dim: int) -> tuple[int, ...]:
        return (dim + 1, dim + 1)

    def ask(self, entities: Tensor, weights: Tensor) -> Tensor:
        return with_one(entities) @ weights

    def match(self, queries: Tensor, answers: Tensor) -> Tensor:
        return super().match(queries, with_one(answers))

    def match_all(self, queries: Tensor, candidates: Tensor) -> Tensor:
        return super().match_all(queries, with_one(candidates))
