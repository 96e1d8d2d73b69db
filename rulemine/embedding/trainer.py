"""The one training loop, which every model and recipe goes through."""

import math
import time
from dataclasses import dataclass, field

import numpy as np

from rulemine.embedding.parameters import Parameters
from rulemine.embedding.recipes import Recipe
from rulemine.embedding.softmax import SoftmaxLoss
from rulemine.embedding.validation import Sample
from rulemine.embedding.weights import Weights
from rulemine.errors import TrainingError
from rulemine.graph.arrays import Facts
from rulemine.progress import Progress

LOSSES = {"softmax": SoftmaxLoss}
FIRST_N3 = 0.02


@dataclass(eq=False)
class State:
    """All that changes from one epoch to the next."""

    parameters: Parameters
    n3: float
    history: list[dict[str, float]] = field(default_factory=list)
    best: Weights | None = None
    best_epoch: int = 0
    best_mrr: float = 0.0


@dataclass(eq=False)
class Trainer:
    state: State
    facts: Facts
    samples: tuple[Sample, Sample] | None
    recipe: Recipe
    seed: int
    threads: int
    progress: Progress

    def __post_init__(self) -> None:
        self.loss = LOSSES[self.recipe.loss](self.state.parameters, self.facts, self.recipe)

    def finished(self) -> bool:
        epoch, patience = len(self.state.history), self.recipe.patience
        stale = self.state.best is not None and 0 < patience <= epoch - self.state.best_epoch
        return stale or epoch >= self.recipe.epochs

    def run_epoch(self) -> None:
        epoch, began = len(self.state.history) + 1, time.perf_counter()
        loss = self._descend(epoch)
        row = {"epoch": epoch, "loss": loss, "seconds": time.perf_counter() - began}
        if epoch % self.recipe.check_every == 0 or epoch == self.recipe.epochs:
            row |= self._validate(epoch)
        self.state.history.append(row)

    def _descend(self, epoch: int) -> float:
        """One pass over the facts. Returns the mean loss."""
        recipe, parameters = self.recipe, self.state.parameters
        # Each epoch has its own random numbers, so a checkpoint needn't hold a generator.
        rng = np.random.default_rng([self.seed, epoch])
        order = rng.permutation(len(self.facts))
        total = 0.0
        for start in range(0, len(order), recipe.batch_size):
            done = (epoch - 1 + start / len(order)) / recipe.epochs
            self.progress("Training", done, f"epoch {epoch} of {recipe.epochs}")
            batch = self.facts[order[start : start + recipe.batch_size]]
            total += self.loss.backward(
                batch[np.argsort(batch[:, 1], kind="stable")], rng, self.state.n3
            )
            if not math.isfinite(total):
                raise TrainingError("diverged")
            rate = recipe.learning_rate * (
                min(1, (1 - done) / recipe.cooling) if recipe.cooling else 1
            )
            parameters.entities.descend(rate, unit_length=recipe.unit_length)
            parameters.relations.descend(rate, l2=recipe.l2)
        return total / len(order)

    def _validate(self, epoch: int) -> dict[str, float]:
        if self.samples is None:
            return {}
        state, weights = self.state, self.state.parameters.weights()
        mrr = self.samples[0].mrr(weights, self.threads)
        if mrr >= state.best_mrr:
            state.best, state.best_epoch, state.best_mrr = weights, epoch, mrr
        if self.recipe.loss != "softmax":
            return {"valid_mrr": mrr}
        fit = self.samples[1].mrr(weights, self.threads)
        row = {"valid_mrr": mrr, "train_mrr": fit, "n3": state.n3}
        if self.recipe.n3 is None:
            state.n3 = math.sqrt(state.n3 * max(0.002, 0.15 * (1 - mrr / fit)))
        return row
