"""TransE (Bordes et al. 2013): score(s, r, o) = −‖s + r − o‖₁, or −‖s + r − o‖₂² with norm 2."""

import numpy as np

from rulemine.embedding.models.model import VectorModel
from rulemine.embedding.models.operators import Array, dot_products, l1_distances


class TransE(VectorModel):
    compose = np.add

    def invert(self, weights: Array) -> Array:
        return -weights

    def query(self, entities: Array, weights: Array) -> Array:
        return entities + weights

    def relation_query(self, starts: Array, ends: Array) -> Array:
        return ends - starts

    def score(self, queries: Array, answers: Array) -> Array:
        gaps = queries - answers
        return -(abs(gaps) if self.norm == 1 else gaps**2).sum(axis=-1)

    def score_all(self, queries: Array, candidates: Array) -> Array:
        if self.norm == 1:
            return -l1_distances(queries, candidates)
        # −‖q − c‖² = 2·q·c − ‖c‖² − ‖q‖², which is mostly one matrix product.
        scores = dot_products(2 * queries, candidates)
        scores -= (candidates**2).sum(axis=-1)[..., None, :]
        scores -= (queries**2).sum(axis=-1)[..., None]
        return scores
