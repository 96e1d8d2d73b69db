"""The one training loop, which every model and recipe goes through."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil, isfinite

import numpy as np

from rulemine.embedding.scoring import Weights
from rulemine.embedding.training.margin import MarginLoss
from rulemine.embedding.training.parameters import Parameters
from rulemine.embedding.training.recipes import Recipe
from rulemine.embedding.training.softmax import SoftmaxLoss
from rulemine.embedding.training.validation import (
    MIN_EPOCHS_TO_ADAPT,
    MIN_FACTS_TO_EXTEND,
    Validation,
    next_n3,
    still_rising,
)
from rulemine.errors import TrainingError
from rulemine.graph.arrays import Facts
from rulemine.progress import Progress

LOSSES: dict[str, Callable[[Parameters, Facts, Recipe], SoftmaxLoss | MarginLoss]] = {
    "softmax": SoftmaxLoss,
    "margin": MarginLoss,
}


@dataclass(eq=False)
class State:
    """All that changes from one epoch to the next."""

    parameters: Parameters
    n3: float
    last_epoch: int
    history: list[dict[str, float]] = field(default_factory=list)
    best: Weights | None = None
    best_epoch: int = 0
    best_mrr: float = 0.0


@dataclass(eq=False)
class Trainer:
    state: State
    facts: Facts
    validation: Validation | None
    recipe: Recipe
    seed: int
    progress: Progress

    def __post_init__(self) -> None:
        self.loss = LOSSES[self.recipe.loss](self.state.parameters, self.facts, self.recipe)
        self.check_every = ceil(self.recipe.epochs / self.recipe.checks)

    def finished(self) -> bool:
        state, epoch = self.state, len(self.state.history)
        stale = state.best is not None and 0 < self.recipe.patience <= epoch - state.best_epoch
        return stale or epoch >= state.last_epoch

    def run_epoch(self) -> None:
        epoch, began = len(self.state.history) + 1, time.perf_counter()
        row = {
            "epoch": epoch,
            "loss": self._train_epoch(epoch),
            "seconds": time.perf_counter() - began,
        }
        self.state.history.append(row)
        if self.validation and (epoch % self.check_every == 0 or self.finished()):
            row |= self._validate(self.validation, epoch)
            if len(self.validation.valid.facts) >= MIN_FACTS_TO_EXTEND:
                self._extend_if_rising(epoch)

    def best_weights(self) -> Weights:
        """Those of the best validation, or without validation the last, as numpy arrays."""
        best = self.state.best or self._finite_weights()
        return Weights(best.model, best.entities.cpu().numpy(), best.steps.cpu().numpy())

    def _train_epoch(self, epoch: int) -> float:
        """One pass over the facts. Returns the mean loss."""
        recipe, state = self.recipe, self.state
        # Each epoch has its own random numbers, so a checkpoint needn't hold a generator.
        rng = np.random.default_rng([self.seed, epoch])
        rows, total = self.loss.shuffle(rng), 0.0
        note = f"epoch {epoch} of {state.last_epoch}"
        note += f", valid MRR {state.best_mrr:.3f}" if state.best else ""
        for start in range(0, len(rows), recipe.batch_size):
            done = (epoch - 1 + start / len(rows)) / state.last_epoch
            self.progress("Training", done, note)
            decay = recipe.decay_at(done)
            n3 = state.n3 * decay if recipe.decays_n3 else state.n3
            total += self.loss.backward(rows[start : start + recipe.batch_size], rng, n3)
            if not isfinite(total):
                raise self._diverged(epoch)
            rate = recipe.learning_rate * decay
            state.parameters.entities.step(rate, unit_length=recipe.unit_length)
            state.parameters.relations.step(rate * recipe.relation_rate_scale, l2=recipe.l2)
        return total / len(rows)

    def _validate(self, validation: Validation, epoch: int) -> dict[str, float]:
        state, weights = self.state, self._finite_weights()
        mrr = validation.valid.mrr(weights)
        if mrr >= state.best_mrr:
            state.best, state.best_epoch, state.best_mrr = weights, epoch, mrr
        row = {"valid_mrr": mrr, "train_mrr": validation.train.mrr(weights), "n3": state.n3}
        if self.recipe.n3 is None and epoch >= min(MIN_EPOCHS_TO_ADAPT, self.recipe.epochs / 2):
            state.n3 = next_n3(state.n3, mrr, row["train_mrr"])
        return row

    def _extend_if_rising(self, epoch: int) -> None:
        """Put off the learning-rate decay, if it hasn't begun, until after the next validation."""
        state, steady = self.state, 1 - self.recipe.decay_share
        mrrs = {int(row["epoch"]): row["valid_mrr"] for row in state.history if "valid_mrr" in row}
        if epoch <= steady * state.last_epoch and still_rising(
            mrrs, state.history[-1]["train_mrr"]
        ):
            wanted = ceil((epoch + self.check_every) / steady)
            state.last_epoch = max(state.last_epoch, min(wanted, self.recipe.max_epochs))

    def _finite_weights(self) -> Weights:
        weights = self.state.parameters.weights()
        extremes = *weights.entities.aminmax(), *weights.steps.aminmax()
        if not all(abs(extreme) < 1e9 for extreme in extremes):  # NaN, or a score could overflow
            raise self._diverged(len(self.state.history))
        return weights

    def _diverged(self, epoch: int) -> TrainingError:
        return TrainingError(
            f"Training diverged in epoch {epoch}: its numbers grew past all bounds. "
            f"Give a --learning-rate below {self.recipe.learning_rate:g}."
        )
