"""The weights that training starts from."""

from math import sqrt

import numpy as np
import torch

from rulemine.embedding.models import Model
from rulemine.embedding.parameters import Parameters
from rulemine.embedding.recipes import Recipe
from rulemine.embedding.table import Table
from rulemine.graph.arrays import Floats


def small(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Near zero, so that what isn't learned adds no noise to a score or a distance."""
    return rng.standard_normal(shape, np.float32) * np.float32(0.001)


def uniform(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Bordes's start: uniform in ±6/√k, then each row scaled to length 1."""
    numbers = (2 * rng.random(shape, np.float32) - 1) * np.float32(6 / sqrt(shape[-1]))
    return numbers / np.linalg.norm(numbers, axis=-1, keepdims=True)


STARTS = {"small": small, "uniform": uniform}


def first_parameters(
    model: Model, recipe: Recipe, entities: int, relations: int, seed: int, device: torch.device
) -> Parameters:
    rng = np.random.default_rng([seed, 0])
    rows = 2 * relations if recipe.inverses else relations
    tables = (
        Table(torch.from_numpy(STARTS[recipe.start](rng, shape)).to(device), recipe.optimizer)
        for shape in [(entities, recipe.dim), (rows, *model.shape(recipe.dim))]
    )
    return Parameters(model, next(tables), next(tables), recipe.inverses)
