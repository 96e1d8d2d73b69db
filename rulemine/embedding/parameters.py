"""What training changes: a table of entities and a table of relations."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from rulemine.embedding.models import Model
from rulemine.embedding.table import Table
from rulemine.embedding.weights import Weights, with_inverses
from rulemine.graph.arrays import Ints


@dataclass(frozen=True, eq=False)
class Parameters:
    model: Model
    entities: Table
    relations: Table
    """A row for each step if inverses are learned, else for each relation."""
    inverses: bool

    def vectors(self, entities: Ints) -> Tensor:
        return self.model.activate(self.entities.take(entities))

    def steps(self, steps: Ints) -> tuple[Tensor, Tensor]:
        """The weights of the distinct steps, and which of them each of `steps` has."""
        used, which = np.unique(steps, return_inverse=True)
        if self.inverses:
            return self.relations.take(used), self.relations.index(which)
        weights = self.relations.take(used // 2)
        backwards = self.relations.index(np.flatnonzero(used % 2))
        inverted = self.model.invert(weights.index_select(0, backwards))
        return weights.index_copy(0, backwards, inverted), self.relations.index(which)

    def weights(self) -> Weights:
        """A copy, which further training leaves alone."""
        entities = self.model.activate(self.entities.weights.clone())
        relations = self.relations.weights
        steps = relations.clone() if self.inverses else with_inverses(self.model, relations)
        return Weights(self.model, entities, steps)
