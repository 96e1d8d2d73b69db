"""TransE: score(s, r, o) = −‖s + r − o‖₁, or −‖s + r − o‖₂² (squared) with norm 2."""

import numpy as np
import torch
from torch import Tensor

from rulemine.embedding.models.model import VectorModel
from rulemine.embedding.models.products import products


class TransE(VectorModel):
    compose = np.add

    def invert(self, weights: Tensor) -> Tensor:
        return -weights

    def ask(self, entities: Tensor, weights: Tensor) -> Tensor:
        return entities + weights

    def between(self, starts: Tensor, ends: Tensor) -> Tensor:
        return ends - starts

    def match(self, queries: Tensor, answers: Tensor) -> Tensor:
        gaps = queries - answers
        return -(gaps.abs() if self.norm == 1 else gaps.square()).sum(dim=-1)

    def match_all(self, queries: Tensor, candidates: Tensor) -> Tensor:
        if self.norm == 1:
            return -torch.cdist(queries, candidates, p=1)
        # −‖q − c‖² = 2·q·c − ‖c‖² − ‖q‖², which is mostly one matrix product.
        scores = products(2 * queries, candidates).sub_(candidates.square().sum(-1).unsqueeze(-2))
        return scores.sub_(queries.square().sum(-1, keepdim=True))
