"""Margin ranking loss (Bordes et al. 2013): Σ max(0, margin − score(fact) + score(negative))."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from rulemine.embedding.training.negatives import Corrupter, radix_argsort
from rulemine.embedding.training.parameters import Parameters
from rulemine.embedding.training.recipes import Recipe
from rulemine.graph.arrays import Facts, Floats, Ints, run_starts

CHUNK_NUMBERS, CHUNK_WEIGHTS = 1 << 18, 1 << 20
"""A batch may be a tenth of the graph, so it is scored in chunks that stay in the cache. These
bound the numbers in a chunk's entities and in its steps."""

Term = Callable[[Ints], Tensor]


class MarginLoss:
    def __init__(self, parameters: Parameters, facts: Facts, recipe: Recipe) -> None:
        self.parameters, self.recipe = parameters, recipe
        self.corrupter = Corrupter(facts, len(parameters.entities.weights), recipe.negatives)

    def shuffle(self, rng: np.random.Generator) -> Ints:
        return rng.permutation(len(self.corrupter.facts))

    def backward(self, rows: Ints, rng: np.random.Generator, n3: float) -> float:
        """Give the tables the gradient of these facts' loss; return the entities' part of it."""
        pairs = self.corrupter.corrupt_ends(rows, self.recipe.negative_count, rng)
        losses = (self.recipe.margin - self._evaluate(self._score_gap, pairs)).clip(min=0)
        # Most pairs are soon a margin apart, and those have no gradient.
        self._add_to_loss(self._score_gap, pairs.compress(losses > 0, axis=0), -1.0)
        if self.recipe.relation_loss:
            self._predict_relations(self.corrupter.corrupt_relations(rows, rng))
        return float(losses.sum())

    def _predict_relations(self, pairs: Ints) -> None:
        """The facts and the corrupted ones are scored apart, each in the order of its steps."""
        if len(pairs) == 0:
            return
        order, weight = radix_argsort(pairs[:, 3]), self.recipe.relation_loss
        right, wrong = pairs[:, :3], pairs[order][:, [0, 3, 2]]
        losses = self.recipe.margin - self._evaluate(self._score, right)
        losses[order] += self._evaluate(self._score, wrong)
        self._add_to_loss(self._score, right[losses > 0], -weight)
        self._add_to_loss(self._score, wrong[losses[order] > 0], weight)

    def _evaluate(self, term: Term, rows: Ints) -> Floats:
        with torch.no_grad():
            values = [term(chunk).cpu().numpy() for chunk in self._chunks(rows)]
        return np.concatenate([np.empty(0, np.float32), *values])

    def _add_to_loss(self, term: Term, rows: Ints, weight: float) -> None:
        for chunk in self._chunks(rows):
            (weight * term(chunk).sum()).backward()

    def _chunks(self, rows: Ints) -> list[Ints]:
        """Of rows that are sorted by their second column, the step."""
        most_steps = max(1, CHUNK_WEIGHTS // self.parameters.relations.weights[0].numel())
        by_size = np.arange(0, len(rows), CHUNK_NUMBERS // self.recipe.dim)
        return np.split(rows, np.union1d(by_size, run_starts(rows[:, 1])[::most_steps]))[1:]

    def _score(self, edges: Ints) -> Tensor:
        return self._score_answers(self._queries(edges), edges[:, 2])

    def _score_gap(self, pairs: Ints) -> Tensor:
        """The right answer's score minus the negative's."""
        queries = self._queries(pairs)
        return self._score_answers(queries, pairs[:, 2]) - self._score_answers(queries, pairs[:, 3])

    def _queries(self, rows: Ints) -> Tensor:
        parameters = self.parameters
        vectors = parameters.vectors(rows[:, 0])
        return parameters.model.query_each(vectors, *parameters.steps(rows[:, 1]))

    def _score_answers(self, queries: Tensor, answers: Ints) -> Tensor:
        return self.parameters.model.score(queries, self.parameters.vectors(answers))
