"""A model with its two tables, and the scores that follow from them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rulemine.embedding.models import Model
from rulemine.graph.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Weights:
    """Everything that scoring needs."""

    model: Model
    entities: Tensor
    """After the activation."""
    steps: Tensor
    """Row 2r is relation r, row 2r + 1 its inverse."""

    def score_answers(self, entities: Ints, steps: Ints) -> Floats:
        """(queries, entities): how well each entity answers each query. Higher is better."""
        if len(entities) == 0:
            return np.empty((0, len(self.entities)), np.float32)
        used, which = self._index(steps).unique(return_inverse=True)
        queries = self.model.ask_each(self.entities[self._index(entities)], self.steps[used], which)
        return self.model.match_all(queries, self.entities).cpu().numpy()

    def score_relations(self, subjects: Ints, objects: Ints) -> Floats:
        """(pairs, relations): the mean of each fact's score forwards and backwards."""
        starts, ends = self.entities[self._index(subjects)], self.entities[self._index(objects)]
        scores = self.model.match_relations(starts, ends, self.steps[0::2], self.steps[1::2])
        return scores.cpu().numpy()

    def in_range(self) -> bool:
        """Whether no weight is NaN, or so large that a score could overflow."""
        bounds = torch.stack([*self.entities.aminmax(), *self.steps.aminmax()])
        return bool((bounds.abs() < 1e9).all())

    def _index(self, numbers: Ints) -> Tensor:
        return torch.as_tensor(np.array(numbers, np.int64), device=self.entities.device)


def with_inverses(model: Model, relations: Tensor) -> Tensor:
    """The weights of both steps of each relation, where no inverse was learned."""
    return torch.stack([relations, model.invert(relations)], dim=1).flatten(0, 1)
