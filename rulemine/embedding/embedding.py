"""A trained model with the names that its rows stand for: `run.model`."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from rulemine.embedding.models import MODELS
from rulemine.embedding.scoring import Weights, blas_threads
from rulemine.embedding.storage import group_of, read_tensors, write_tensors
from rulemine.embedding.vectors.folder import Vectors
from rulemine.errors import InputError, UnknownNameError
from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.graph.graph import Graph
from rulemine.graph.names import Names
from rulemine.matching.workers import Threads

FILE_NAME = "model.safetensors"
HISTORY = {"epoch": "int64"} | dict.fromkeys(
    ("loss", "valid_mrr", "seconds", "train_mrr", "n3"), "float64"
)
PAIRS_PER_BLOCK = 1024
"""A matrix model has a query for each pair and relation. So many of them stay in the cache."""


@dataclass(frozen=True, eq=False)
class Composition:
    """What the miner needs of a model."""

    weights: np.ndarray
    """For each step, a diagonal (real or complex), an offset or a matrix."""
    compose: np.ufunc
    """The weights of one path followed by another: np.multiply, np.add or np.matmul."""


@dataclass(frozen=True, eq=False, repr=False)
class Embedding:
    weights: Weights
    entities: Names
    relations: Names
    about: dict[str, Any]
    """The model's name, the recipe as it was resolved, and how training went."""
    epochs: list[dict[str, float]] = field(default_factory=list)
    notices: tuple[str, ...] = ()
    companions: dict[str, Weights] = field(default_factory=dict)
    """Other models of the same facts, by name. Only the combined predictor's ranker asks them."""

    def __repr__(self) -> str:
        count, dim = self.weights.entities.shape
        return f"<Embedding {self.about['model']}: {count:,} entities, {dim} dimensions>"

    @property
    def history(self) -> pd.DataFrame:
        """A row an epoch. `valid_mrr`, `train_mrr` and `n3` are empty where not measured."""
        return pd.DataFrame(self.epochs, columns=list(HISTORY)).astype(HISTORY)

    @cached_property
    def entity_vectors(self) -> np.ndarray:
        """A row for each entity seen in training, as scoring uses it. Read-only."""
        return _read_only(self.weights.model.unpack(self.weights.entities))

    @cached_property
    def step_weights(self) -> np.ndarray:
        """Row 2r is relation r and row 2r + 1 its inverse. Read-only."""
        return _read_only(self.weights.model.unpack(self.weights.steps))

    @property
    def composition(self) -> Composition | None:
        compose = self.weights.model.compose
        return None if compose is None else Composition(self.step_weights, compose)

    def entity_vector(self, name: object) -> np.ndarray:
        return self.entity_vectors[_trained(self.entities, name)].copy()

    def relation_weights(self, name: object, inverse: bool = False) -> np.ndarray:
        """A diagonal, an offset or a matrix, as the model has it."""
        return self.step_weights[2 * _trained(self.relations, name) + bool(inverse)].copy()

    def covers(self, facts: Ints) -> Flags:
        """Which facts have only names with weights."""
        seen = [self.entities.seen, self.relations.seen, self.entities.seen]
        return np.asarray((facts < seen).all(axis=1))

    def score_answers(self, entities: Ints, steps: Ints) -> Floats:
        """(queries, seen entities): how well each answers each query. Higher is better."""
        return self.weights.score_answers(entities, steps)

    def score_relations(self, subjects: Ints, objects: Ints, threads: int = 1) -> Floats:
        """(pairs, seen relations): how well each links each pair. Higher is better."""

        def score(weights: Weights, pairs: Ints, halt: Flags) -> Floats:
            return weights.score_relations(*pairs.T)

        pairs = np.column_stack([subjects, objects])
        blocks = np.array_split(pairs, len(pairs) // PAIRS_PER_BLOCK + 1)
        with blas_threads(1):
            return np.vstack([*Threads(threads).map(score, self.weights, blocks)])

    def vectors(self) -> Vectors:
        """The weights as flat rows beside their ids, for `write_vectors`."""
        entities = self.weights.entities.view()
        steps = self.weights.steps.reshape(len(self.weights.steps), -1)
        return Vectors(
            entity_ids=self.entities.ids[: self.entities.seen],
            entities=_read_only(entities),
            relation_ids=self.relations.ids[: self.relations.seen],
            relations=_read_only(steps[0::2]),
            inverses=_read_only(steps[1::2]),
            model=self.about["model"],
            norm=self.weights.model.norm,
        )

    def carried_to(self, graph: Graph, rows: Ints) -> Self:
        """For a graph that has the same first relations, and whose first entities are `rows`."""
        others = {n: replace(w, entities=w.entities[rows]) for n, w in self.companions.items()}
        return replace(
            self,
            weights=replace(self.weights, entities=self.weights.entities[rows]),
            entities=replace(graph.entities, seen=len(rows)),
            relations=replace(graph.relations, seen=self.relations.seen),
            about=self.about | {"carried": True},
            companions=others,
        )

    def save(self, folder: str | Path) -> None:
        tensors = {"entities": self.weights.entities, "steps": self.weights.steps}
        for name, other in self.companions.items():
            tensors |= {f"{name}.entities": other.entities, f"{name}.steps": other.steps}
        notes = {"about": self.about, "epochs": self.epochs, "notices": self.notices}
        notes["companions"] = {name: asdict(w.model) for name, w in self.companions.items()}
        write_tensors(
            Path(folder, FILE_NAME), tensors, notes | {"model": asdict(self.weights.model)}
        )

    @classmethod
    def load(cls, folder: str | Path, graph: Graph) -> Self:
        path = Path(folder, FILE_NAME)
        tensors, notes = read_tensors(path, fix="Train the model again.")
        model = MODELS[notes["about"]["model"]](**notes["model"])
        weights = Weights(model, tensors["entities"], tensors["steps"])
        sizes = len(weights.entities), len(weights.steps) // 2
        if sizes != (graph.entities.seen, graph.relations.seen) and "carried" not in notes["about"]:
            raise InputError(
                f"{path} has {sizes[0]:,} entities and {sizes[1]:,} relations, so it is the "
                "model of another graph. Train the model again."
            )
        names = replace(graph.entities, seen=sizes[0]), replace(graph.relations, seen=sizes[1])
        others = {
            name: Weights(MODELS[name](**options), **group_of(tensors, name))
            for name, options in notes.get("companions", {}).items()
        }
        notices = tuple(notes["notices"])
        return cls(weights, names[0], names[1], notes["about"], notes["epochs"], notices, others)


def _trained(names: Names, name: object) -> int:
    number = names.number(name)
    if number >= names.seen:
        raise UnknownNameError(
            f"The {names.kind} {name!r} is only in the held-out facts, or came after training, so "
            "it has no weights."
        )
    return number


def _read_only(array: np.ndarray) -> np.ndarray:
    """The array may share its memory with the model."""
    array.flags.writeable = False
    return array
