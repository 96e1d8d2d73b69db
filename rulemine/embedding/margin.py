"""The papers' loss: Σ max(0, margin − score(fact) + score(corrupted fact))."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from rulemine.embedding.negatives import Corrupter
from rulemine.embedding.parameters import Parameters
from rulemine.embedding.recipes import Recipe
from rulemine.graph.arrays import Facts, Ints

CHUNK_NUMBERS = 1 << 18
"""A batch may be a tenth of the graph, so it is scored in chunks that stay in the cache."""


class MarginLoss:
    def __init__(self, parameters: Parameters, facts: Facts, recipe: Recipe) -> None:
        self.parameters, self.recipe = parameters, recipe
        self.corrupter = Corrupter(facts, len(parameters.entities.weights), recipe.negatives)

    def shuffle(self, rng: np.random.Generator) -> Ints:
        return rng.permutation(self.corrupter.fact_count)

    def backward(self, rows: Ints, rng: np.random.Generator, n3: float) -> float:
        """Give the tables the gradient of these facts' loss, and return the loss."""
        pairs = self.corrupter.corrupt(rows, self.recipe.negative_count, rng)
        if len(pairs) == 0:
            return 0.0
        with torch.no_grad():
            losses = torch.cat([self._shortfalls(chunk) for chunk in self._chunks(pairs)]).relu()
        # Most pairs are soon a margin apart, and those have no gradient.
        for chunk in self._chunks(pairs.compress((losses > 0).cpu().numpy(), axis=0)):
            self._shortfalls(chunk).sum().backward()
        return float(losses.sum())

    def _chunks(self, pairs: Ints) -> Iterator[Ints]:
        size = CHUNK_NUMBERS // self.recipe.dim
        return (pairs[start : start + size] for start in range(0, len(pairs), size))

    def _shortfalls(self, pairs: Ints) -> Tensor:
        parameters, model = self.parameters, self.parameters.model
        entities, steps, right, wrong = pairs.T
        queries = model.ask_each(parameters.vectors(entities), *parameters.steps(steps))
        right_scores = model.match(queries, parameters.vectors(right))
        return self.recipe.margin - right_scores + model.match(queries, parameters.vectors(wrong))
