"""Training's state on disk, so that a killed run can go on and end as if it never stopped."""

import hashlib
import json
import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from rulemine.embedding.scoring import Weights
from rulemine.embedding.storage import read_tensors, write_tensors
from rulemine.embedding.training.trainer import State
from rulemine.errors import InputError
from rulemine.graph.arrays import Ints

SECONDS_BETWEEN = 30.0
PLAIN_FIELDS = ("n3", "last_epoch", "history", "best_epoch", "best_mrr")
START_AFRESH = "Leave out --resume to start afresh."


class Checkpoint:
    """A file for one job, which is what `settings` and `facts` describe."""

    def __init__(self, path: Path, settings: dict[str, Any], *facts: Ints) -> None:
        self.path, self.written = path, time.monotonic()
        digests = [hashlib.sha256(part.astype("<i4").tobytes()).hexdigest() for part in facts]
        self.job = json.loads(json.dumps(settings | {"facts": digests}, default=str))

    def write_if_due(self, state: State) -> None:
        if time.monotonic() - self.written < SECONDS_BETWEEN:
            return
        tensors = _tensors(state)
        if state.best:
            tensors |= {"best_entities": state.best.entities, "best_steps": state.best.steps}
        notes = {name: getattr(state, name) for name in PLAIN_FIELDS} | {"job": self.job}
        write_tensors(self.path, {name: tensor.cpu() for name, tensor in tensors.items()}, notes)
        self.written = time.monotonic()

    def restore(self, state: State) -> str:
        """Put the saved state in place of a fresh one. Returns what to tell the user."""
        if not self.path.exists():
            return "There is no checkpoint to resume, so training started from the beginning."
        arrays, notes = read_tensors(self.path, fix=START_AFRESH)
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        saved = notes.get("job", {})
        if changed := [name for name, value in self.job.items() if saved.get(name) != value]:
            raise InputError(
                f"The checkpoint {self.path} is of a run that differs in: {', '.join(changed)}. "
                f"Repeat that run's command. {START_AFRESH}"
            )
        for name, tensor in _tensors(state).items():
            tensor.copy_(tensors[name])
        for name in PLAIN_FIELDS:
            setattr(state, name, notes[name])
        if "best_entities" in tensors:
            device = state.parameters.entities.weights.device
            best = (tensors[name].to(device) for name in ("best_entities", "best_steps"))
            state.best = Weights(state.parameters.model, *best)
        return f"Training resumed after epoch {len(state.history)}."


def _tensors(state: State) -> dict[str, Tensor]:
    entities, relations = state.parameters.entities, state.parameters.relations
    return {
        "entities": entities.weights,
        "entity_squares": entities.squares,
        "relations": relations.weights,
        "relation_squares": relations.squares,
    }
