"""What training changes: a table of entities and a table of relations, and their first values."""

from dataclasses import dataclass
from math import prod, sqrt

import numpy as np
import torch
from torch import Tensor

from rulemine.embedding.models import Model
from rulemine.embedding.scoring import Weights
from rulemine.embedding.training.recipes import Recipe
from rulemine.embedding.training.table import Table
from rulemine.embedding.vectors.pretrained import Pretrained
from rulemine.errors import LimitError
from rulemine.graph.arrays import Floats, Ints

ACTIVATIONS = {"linear": lambda vectors: vectors, "tanh": torch.tanh, "relu": torch.relu}
MAX_WEIGHTS = 1_000_000_000
"""Training holds each five times: with its gradient, AdaGrad's sum, the best and a validation."""


@dataclass(frozen=True, eq=False)
class Parameters:
    model: Model
    entities: Table
    relations: Table
    """A row for each relation, or for each step with learned inverses (reciprocal relations)."""
    inverses: bool

    def vectors(self, entities: Ints) -> Tensor:
        return ACTIVATIONS[self.model.activation](self.entities.take(entities))

    def steps(self, steps: Ints) -> tuple[Tensor, Ints]:
        """The weights of the distinct steps, and which of them each of `steps` has."""
        table = self.relations
        if self.inverses:
            used, which = np.unique(steps, return_inverse=True)
            return table.take(used), which
        count = len(table.weights)
        used, which = np.unique(steps % 2 * count + steps // 2, return_inverse=True)
        forwards, backwards = (
            table.take(used[used < count]),
            table.take(used[used >= count] - count),
        )
        return torch.cat([forwards, self.model.invert(backwards)]), which

    def weights(self) -> Weights:
        """A copy, which further training leaves alone."""
        entities = ACTIVATIONS[self.model.activation](self.entities.weights.clone())
        relations = self.relations.weights
        steps = relations.clone() if self.inverses else self.model.with_inverses(relations)
        return Weights(self.model, entities, steps)


def small(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Near zero, so that what isn't learned adds no noise to a score or a distance."""
    return rng.standard_normal(shape, np.float32) * np.float32(0.001)


def uniform(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """As in Bordes et al. 2013: uniform in ±6/√k, then each row scaled to length 1."""
    numbers = (2 * rng.random(shape, np.float32) - 1) * np.float32(6 / sqrt(shape[-1]))
    return numbers / np.linalg.norm(numbers, axis=-1, keepdims=True)


INITIALISERS = {"small": small, "uniform": uniform}


def check_size(model: Model, recipe: Recipe, sizes: tuple[int, int]) -> None:
    """Refuse now a model that would run out of memory later."""
    count = sizes[0] * recipe.dim + 2 * sizes[1] * prod(model.shape(recipe.dim))
    if count > MAX_WEIGHTS:
        raise LimitError(
            f"With {recipe.dim:,} dimensions this model has {count:,} weights, and the limit is "
            f"{MAX_WEIGHTS:,}. Give a smaller --dim."
        )


def initial_parameters(
    model: Model,
    recipe: Recipe,
    sizes: tuple[int, int],
    pretrained: Pretrained | None,
    seed: int,
    device: torch.device,
) -> Parameters:
    """`sizes` are the numbers of entities and of relations."""
    draw, rng = INITIALISERS[recipe.start], np.random.default_rng([seed, 0])
    entities = torch.from_numpy(draw(rng, (sizes[0], recipe.dim)))
    rows = 2 * sizes[1] if recipe.inverses else sizes[1]
    relations = torch.from_numpy(draw(rng, (rows, *model.shape(recipe.dim))))
    if pretrained:
        entities[pretrained.rows] = torch.from_numpy(pretrained.vectors)
    if recipe.unit_length:
        entities = torch.nn.functional.normalize(entities)
    tables = [Table(weights.to(device), recipe.optimizer) for weights in (entities, relations)]
    return Parameters(model, tables[0], tables[1], recipe.inverses)
