"""A model is a score function. It holds no weights, and takes numpy arrays or torch tensors.

A score has two halves: `query` combines an entity with a step, and `score` compares the result with
an answer, so one query serves any number of candidates. A step is a relation or its inverse.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rulemine.embedding.models.operators import Array, dot_products, namespace, split, take
from rulemine.graph.arrays import Ints, runs


@dataclass(frozen=True)
class Model(ABC):
    activation: str = "linear"
    """Applied to entity vectors in training. Trained vectors are stored after it."""
    norm: int = 2
    """For a model that scores by distance."""

    compose: ClassVar[np.ufunc | None] = None
    """The weights of one step followed by another, if the model can say."""

    @abstractmethod
    def shape(self, dim: int) -> tuple[int, ...]:
        """Of one step's weights."""

    @abstractmethod
    def invert(self, weights: Array) -> Array:
        """The weights that give the same scores with subject and object swapped."""

    @abstractmethod
    def query(self, entities: Array, weights: Array) -> Array:
        """A query for each entity, all by the one step that has these weights."""

    @abstractmethod
    def query_each(self, entities: Array, weights: Array, which: Ints) -> Array:
        """A query for each entity i, by the step that has weights[which[i]]."""

    def score(self, queries: Array, answers: Array) -> Array:
        """Of each query with its own answer."""
        return namespace(queries).linalg.vecdot(queries, answers)

    def score_all(self, queries: Array, candidates: Array) -> Array:
        """Of each query with each candidate. Tensors may have a leading axis of groups."""
        return dot_products(queries, candidates)

    def score_steps(self, starts: Array, ends: Array, weights: Array) -> Array:
        """Of each pair of entities with each step."""
        scores = [self.score(self.query(starts, step), ends) for step in weights]
        return namespace(starts).stack(scores, axis=1)

    def score_relations(
        self, subjects: Array, objects: Array, forwards: Array, backwards: Array
    ) -> Array:
        """Of each pair with each relation: the mean of its two directions."""
        there = self.score_steps(subjects, objects, forwards)
        return (there + self.score_steps(objects, subjects, backwards)) / 2

    def with_inverses(self, relations: Array) -> Array:
        """The weights of both steps of each relation, where no inverse was learned."""
        pairs = namespace(relations).stack([relations, self.invert(relations)], axis=1)
        return pairs.reshape(-1, *relations.shape[1:])

    def moduli(self, tensor: Array) -> Array:
        """|x| in the N3 penalty, whose gradient is 3·|x|·x."""
        return abs(tensor)

    def unpack(self, array: np.ndarray) -> np.ndarray:
        """Stored vectors or weights as users and the miner see them."""
        return array.view()


class VectorModel(Model):
    """A step's weights are one vector, so every query can have its own copy."""

    def shape(self, dim: int) -> tuple[int, ...]:
        return (dim,)

    @abstractmethod
    def relation_query(self, starts: Array, ends: Array) -> Array:
        """The query (s, ?, o), which a step's weights answer."""

    def query_each(self, entities: Array, weights: Array, which: Ints) -> Array:
        return self.query(entities, take(weights, which))

    def score_steps(self, starts: Array, ends: Array, weights: Array) -> Array:
        return self.score_all(self.relation_query(starts, ends), weights)


class MatrixModel(Model):
    """A step's weights are too big to copy, so each run of equal steps is one product."""

    def invert(self, weights: Array) -> Array:
        return weights.mT

    def query_each(self, entities: Array, weights: Array, which: Ints) -> Array:
        matrices, groups = list(weights), runs(which)
        parts = split(entities, [run.stop - run.start for run in groups], axis=0)
        pairs = zip(parts, groups, strict=True)
        queries = [self.query(part, matrices[which[run.start]]) for part, run in pairs]
        return namespace(entities).concatenate(queries)
