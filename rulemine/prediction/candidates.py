"""The candidates of a batch of queries that are worth a closer look, and what is known of them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import Flags, Floats, Ints, chunks, runs
from rulemine.graph.graph import Graph
from rulemine.matching.matcher import Matcher
from rulemine.matching.reach import BATCH, Walk
from rulemine.prediction import firing, surroundings
from rulemine.prediction.rules import PredictorRules
from rulemine.rules.paths import reversed_bodies

if TYPE_CHECKING:
    from rulemine.embedding.embedding import Embedding

LISTED, FROM_RULES = 100, 50
"""A list has the rules' best answers, and then the embedding's until it is full."""
CELLS_A_BATCH = 2**23
CACHED_OVERLAPS = 2**23
"""Pairs of steps whose overlap is kept: all of them, up to 1,448 relations."""


class Shortlist(NamedTuple):
    step: int
    entities: Ints
    base: Floats
    """(queries, all entities): the embedding's scores; without one, how common each answer is."""
    keys: Floats
    """(queries, all entities): the order of the rules predictor."""
    candidates: Ints
    """(queries, LISTED or more): none is a known answer. -1 is an empty place."""


@dataclass(eq=False)
class PredictionContext:
    """The facts taken as known, the rules and the embedding."""

    graph: Graph
    matcher: Matcher
    rules: PredictorRules
    model: "Embedding | None"

    def __post_init__(self) -> None:
        self.adjacency = self.matcher.adjacency
        relations = self.matcher.index
        self.overlap = lru_cache(CACHED_OVERLAPS // relations.step_count)(relations.overlap)
        self.is_literal = self.graph.literals[: self.adjacency.entity_count]
        self.is_functional = self.matcher.index.is_functional[::2]
        owners = np.repeat(self.adjacency.fan_sources(), self.adjacency.fan_sizes())
        steps = np.repeat(self.adjacency.step, self.adjacency.fan_sizes())
        self.looping = set(steps[owners == self.adjacency.neighbour].tolist())

    @cached_property
    def directions(self) -> Floats:
        """Each entity's vector at length 1; zeros for an entity that has none."""
        assert self.model is not None
        vectors = self.model.entity_vectors
        vectors = np.hstack([vectors.real, vectors.imag]) if np.iscomplexobj(vectors) else vectors
        unit = np.zeros((self.adjacency.entity_count, vectors.shape[1]), np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
        np.divide(vectors, lengths + 1e-12, out=unit[: len(vectors)])
        return unit

    def new_walk(self) -> Walk:
        return self.matcher.new_walk(self.rules.paths.bodies.shape[1])

    def affinity(self, entities: Ints, step: int) -> Floats:
        return surroundings.affinity(self.matcher.index, self.overlap(step), entities, step)

    def may_have(self, entities: Ints, step: int) -> Flags:
        """False where no rule for the step can start: nothing like the entity has such a fact."""
        return (self.affinity(entities, step) > 0) | (self.answer_counts(entities, step) > 0)

    def heads_between(self, subjects: Ints, objects: Ints) -> list[int]:
        """The relations with a rule that starts at one of the subjects and ends at an object."""
        rules, relations = self.rules.paths, self.matcher.index
        starts = relations.step_counts(subjects)[rules.bodies[:, 0]] > 0
        ends = relations.step_counts(objects)[reversed_bodies(rules.bodies)[:, 0]] > 0
        return np.unique(rules.heads[starts & ends]).tolist()

    def answer_counts(self, entities: Ints, step: int) -> Ints:
        starts, stops = self.adjacency.edge_ranges(entities, step)
        return stops - starts

    def batches(self, steps: Ints) -> list[Ints]:
        """The rows of queries sorted by step, in batches that share their step."""
        size = int(np.clip(CELLS_A_BATCH // self.adjacency.entity_count, 16, BATCH))
        rows = np.arange(len(steps))
        return [batch for run in runs(steps) for batch in chunks(rows[run], size)]

    def shortlist(self, step: int, entities: Ints, more: int = 0) -> Shortlist:
        """With `more` places after the list for the embedding's next best."""
        entities, page = np.array(entities, np.int32), self.rules.for_step(step)
        base = self._base(step, entities)
        keys = np.zeros(base.shape)
        had = np.zeros((base.shape[1], firing.DEPTH), np.uint64)
        grades = firing.grades(page.score)
        firing.grade_answers(
            self.new_walk(), self.adjacency, page.bodies, grades, entities, had, keys
        )

        barred = np.zeros(base.shape, bool)
        barred[self.adjacency.expand(entities, step)] = True
        if step not in self.looping:
            barred[np.arange(len(entities)), entities] = True
        if step & 1:
            barred[:, self.is_literal] = True
        candidates = np.full((len(entities), LISTED + more), -1, np.int32)
        _choose(keys, base, barred, candidates)
        return Shortlist(step, entities, base, keys, candidates)

    def _base(self, step: int, entities: Ints) -> Floats:
        shape = len(entities), self.adjacency.entity_count
        model, seen = self.model, entities < self.graph.entities.seen
        if model is None or step >> 1 >= self.graph.relations.seen:
            seen[:] = False
        elif seen.all() and shape[1] == self.graph.entities.seen:
            return model.score_answers(entities, np.full(len(entities), step))
        base = np.zeros(shape, np.float32)
        answers = self.matcher.index.sources[step ^ 1]
        base[:, answers] = np.log1p(10 * self.answer_counts(answers, step ^ 1))
        if model is not None and seen.any():
            scores = model.score_answers(entities[seen], np.full(seen.sum(), step))
            base[seen] = scores.mean(axis=1, keepdims=True)  # for entities that have no vector
            base[seen, : scores.shape[1]] = scores
        return base


@kernel
def _choose(keys: Floats, base: Floats, barred: Flags, candidates: Ints) -> None:
    for i in range(len(keys)):
        taken = _best(keys[i], base[i], 0.0, barred[i], candidates[i, :FROM_RULES])
        for candidate in candidates[i, :taken]:
            barred[i, candidate] = True
        _best(base[i], keys[i], -np.inf, barred[i], candidates[i, taken:])


@kernel
def _best(values: Floats, ties: Floats, floor: float, barred: Flags, best: Ints) -> int:
    """Fill `best` with the entities of highest value above `floor`, in order; give how many."""
    count, least = 0, floor
    for entity in range(len(values)):
        value = values[entity]
        if value < least or not value > floor or barred[entity]:
            continue
        place = count
        while place and (value, ties[entity]) > (values[best[place - 1]], ties[best[place - 1]]):
            if place < len(best):
                best[place] = best[place - 1]
            place -= 1
        if place < len(best):
            best[place], count = entity, min(count + 1, len(best))
        if count == len(best):
            least = values[best[count - 1]]
    return count
