"""What a model is: algebra over entity vectors and step weights that it doesn't own.

A score comes in two halves. `ask` turns an entity and a step into a query, and `match` says how
well an answer fits that query, so one query serves any number of candidates.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from rulemine.embedding.models.products import products

ACTIVATIONS = {"linear": lambda vectors: vectors, "tanh": torch.tanh, "relu": torch.relu}


@dataclass(frozen=True)
class Model(ABC):
    activation: str = "linear"
    norm: int = 2
    """For a model that scores by distance."""

    compose: ClassVar[np.ufunc | None] = None
    """The weights of one step followed by another, if the model can say."""

    @abstractmethod
    def shape(self, dim: int) -> tuple[int, ...]:
        """Of one step's weights."""

    @abstractmethod
    def invert(self, weights: Tensor) -> Tensor:
        """The weights that give the same scores with subject and object swapped."""

    @abstractmethod
    def ask(self, entities: Tensor, weights: Tensor) -> Tensor:
        """A query for each entity, all by the one step that has these weights."""

    @abstractmethod
    def ask_each(self, entities: Tensor, weights: Tensor, which: Tensor) -> Tensor:
        """A query for each entity i, by the step that has weights[which[i]]."""

    def match(self, queries: Tensor, answers: Tensor) -> Tensor:
        """The score of each query with its own answer."""
        return torch.linalg.vecdot(queries, answers)

    def match_all(self, queries: Tensor, candidates: Tensor) -> Tensor:
        """The score of each query with each candidate. Both may come in groups."""
        return products(queries, candidates)

    def match_steps(self, starts: Tensor, ends: Tensor, weights: Tensor) -> Tensor:
        """The score of each pair of entities with each step."""
        return torch.stack([self.match(self.ask(starts, step), ends) for step in weights], dim=1)

    def match_relations(
        self, subjects: Tensor, objects: Tensor, forwards: Tensor, backwards: Tensor
    ) -> Tensor:
        """The score of each pair with each relation: the mean of its two directions."""
        there = self.match_steps(subjects, objects, forwards)
        return (there + self.match_steps(objects, subjects, backwards)) / 2

    def activate(self, vectors: Tensor) -> Tensor:
        return ACTIVATIONS[self.activation](vectors)

    def magnitudes(self, numbers: Tensor) -> Tensor:
        """|x| in the N3 penalty, whose gradient is 3·|x|·x."""
        return numbers.abs()

    def to_numpy(self, numbers: Tensor) -> np.ndarray:
        """Vectors or weights as users and the miner see them."""
        return numbers.cpu().numpy()


class VectorModel(Model):
    """A step's weights are one vector, so every query can have its own copy."""

    def shape(self, dim: int) -> tuple[int, ...]:
        return (dim,)

    @abstractmethod
    def between(self, starts: Tensor, ends: Tensor) -> Tensor:
        """The query that a step's weights answer."""

    def ask_each(self, entities: Tensor, weights: Tensor, which: Tensor) -> Tensor:
        return self.ask(entities, weights.index_select(0, which))

    def match_steps(self, starts: Tensor, ends: Tensor, weights: Tensor) -> Tensor:
        return self.match_all(self.between(starts, ends), weights)


class MatrixModel(Model):
    """A step's weights are too big to copy, so queries are asked a run of equal steps at a time."""

    def invert(self, weights: Tensor) -> Tensor:
        return weights.mT

    def ask_each(self, entities: Tensor, weights: Tensor, which: Tensor) -> Tensor:
        steps, sizes = which.unique_consecutive(return_counts=True)
        matrices = weights.unbind()
        runs = zip(entities.split(sizes.tolist()), steps.tolist(), strict=True)
        return torch.cat([self.ask(run, matrices[step]) for run, step in runs])
