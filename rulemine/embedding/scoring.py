"""A model's weights, and the scores of queries."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from rulemine.embedding.models import Model
from rulemine.embedding.models.operators import Array, take
from rulemine.graph.arrays import Ints

CELLS_PER_BLOCK = 2**19


@dataclass(frozen=True, eq=False)
class Weights:
    """numpy arrays once trained; tensors on the training device for validation.

    >>> from rulemine.embedding.models import DistMult
    >>> weights = Weights(DistMult(), np.array([[1, 0], [1, 2]]), np.array([[3, 1], [3, 1]]))
    >>> weights.score_answers(entities=np.array([1]), steps=np.array([0]))
    array([[3, 7]])
    """

    model: Model
    entities: Array
    """After the activation."""
    steps: Array
    """Row 2r is relation r, row 2r + 1 its inverse."""

    def score_answers(self, entities: Ints, steps: Ints) -> Array:
        """(queries, entities): how well each entity answers each query. Higher is better."""
        if len(entities) == 0:
            return self.entities.T[:0]
        return self.model.score_all(self.queries(entities, steps), self.entities)

    def score_into(self, out: Array, entities: Ints, steps: Ints, answers: Ints) -> None:
        """The same for some answers, a sorted set, with temporaries that stay in the cache."""
        queries, size = self.queries(entities, steps), CELLS_PER_BLOCK // max(len(entities), 64)
        for start in range(0, len(answers), size):
            some = answers[start : start + size]
            is_range = some[-1] - some[0] < len(some)
            vectors = self.entities[slice(some[0], some[-1] + 1) if is_range else some]
            out[:, start : start + len(some)] = self.model.score_all(queries, vectors)

    def queries(self, entities: Ints, steps: Ints) -> Array:
        """Each entity combined with its step: the vector that answers are compared with."""
        used, which = np.unique(steps, return_inverse=True)
        return self.model.query_each(take(self.entities, entities), take(self.steps, used), which)

    def score_relations(self, subjects: Ints, objects: Ints) -> Array:
        """(pairs, relations): the mean of each fact's score forwards and backwards."""
        starts, ends = take(self.entities, subjects), take(self.entities, objects)
        return self.model.score_relations(starts, ends, self.steps[0::2], self.steps[1::2])


def blas_threads(threads: int) -> AbstractContextManager[Any]:
    """Limit numpy's matrix products to `threads` threads, in a `with` block.

    The limit holds for the whole process. To score from several Python threads, enter
    `blas_threads(1)` once, around all of them.
    """
    return _thread_pools().limit(limits=threads, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding the libraries takes longer than scoring a query."""
    return ThreadpoolController()
