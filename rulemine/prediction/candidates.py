"""Lists the candidates of queries. A query is an entity and a step: (s, r, ?) or (?, r, o)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, TypeVar

import numpy as np

from rulemine.compiled import kernel
from rulemine.embedding.embedding import Embedding
from rulemine.embedding.scoring import blas_threads
from rulemine.graph.arrays import Flags, Floats, Ints, runs
from rulemine.graph.graph import Graph
from rulemine.graph.steps import forwards, relation_of
from rulemine.graph.typed.labels import is_identifying
from rulemine.graph.typed.types import Signatures
from rulemine.matching.matcher import Matcher
from rulemine.matching.reach import BATCH, Walk
from rulemine.matching.workers import Threads
from rulemine.prediction.rules import PredictorRules, RulesForQuery
from rulemine.prediction.scoring.aggregation import (
    GROUPS,
    NO_RULE,
    AnswerCounts,
    noisy_or,
)
from rulemine.prediction.scoring.graph_statistics import affinity
from rulemine.prediction.scoring.value_rules import Items, add_value_rules
from rulemine.prediction.scoring.votes import PLACE_VALUES, add_keys, key_digits

Result = TypeVar("Result")
LISTED, FROM_RULES = 100, 50
"""A list has the rules' best answers, and then the embedding's until it is full."""
MIN_SCORE_TO_COPY = 0.5
"""A value that occurs once is never guessed: only a rule with this score may give it."""
SCORES_PER_BATCH = 2**23
MAX_CACHED_OVERLAPS = 2**23
"""Pairs of steps: all of them, up to 1,448 relations."""
MAX_CACHED_STEPS = 8


class Shortlist(NamedTuple):
    steps: Ints
    entities: Ints
    base: Floats
    """(queries, all entities): the embedding's scores; without one, how common each answer is."""
    keys: Floats
    """(queries, all entities): the best path rules that fire."""
    powers: Floats
    """(GROUPS, queries, all entities): the summed `weight_power` of each group of rules."""
    by_rules: Floats
    """(queries, all entities): their noisy-or."""
    candidates: Ints
    """(queries, LISTED or more): none is a known answer. -1 is an empty place."""


@dataclass(eq=False)
class PredictionContext:
    """The facts taken as known, the rules and the embedding."""

    signatures: Signatures
    matcher: Matcher
    rules: PredictorRules
    model: Embedding | None

    def __post_init__(self) -> None:
        self.index, self.adjacency = index, adjacency = self.matcher.index, self.matcher.adjacency
        self.overlap = lru_cache(MAX_CACHED_OVERLAPS // index.step_count)(index.overlap)
        self.answer_counts = lru_cache(MAX_CACHED_STEPS)(partial(AnswerCounts.of, index))
        self.graph: Graph = self.signatures.graph
        self.is_literal = self.graph.literals[: index.entity_count]
        self.occurs_once = self.is_literal & (adjacency.degrees() == 1)
        self.in_no_fact = np.flatnonzero(adjacency.degrees() == 0)
        self.is_identifying = is_identifying(self.graph)
        sizes = adjacency.fan_sizes()
        is_loop = np.repeat(adjacency.fan_sources(), sizes) == adjacency.neighbour
        self.has_loops = (
            np.bincount(np.repeat(adjacency.step, sizes), is_loop, index.step_count) > 0
        )

    @cached_property
    def unit_vectors(self) -> Floats:
        """Each entity's vector at length 1; zeros for an entity that has none."""
        assert self.model is not None
        vectors = self.model.weights.entities
        unit = np.zeros((self.index.entity_count, vectors.shape[1]), np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
        np.divide(vectors, lengths + 1e-12, out=unit[: len(vectors)])
        return unit

    @cached_property
    def items(self) -> Items:
        return Items.of(self.adjacency)

    @cached_property
    def without_model(self) -> "PredictionContext":
        return replace(self, model=None)

    def has_vectors(self, steps: Ints, entities: Ints) -> Flags:
        """Which queries the model can score."""
        if (model := self.model) is None:
            return np.zeros(len(steps), bool)
        return (entities < model.entities.seen) & (relation_of(steps) < model.relations.seen)

    def new_walk(self) -> Walk:
        return self.matcher.new_walk(self.rules.paths.bodies.shape[1])

    def affinity(self, entities: Ints, step: int) -> Floats:
        return affinity(self.index, self.overlap(step), entities, step)

    def rules_by_step(self, steps: Ints) -> Iterator[tuple[slice, int, RulesForQuery]]:
        """Each run of equal steps that has rules: its rows, its step and those rules."""
        for rows in runs(steps):
            if len((rules := self.rules.for_step(step := int(steps[rows.start]))).score):
                yield rows, step, rules

    def map_batches(
        self, task: Callable[[slice], Result], steps: Ints, threads: int
    ) -> Iterator[Result]:
        """`task(rows)` for batches of the queries, which are sorted by step, a batch to a thread.

        Rules are walked once for each step of a batch, so a step is split only if it must be.
        Steps with few queries share a batch, and so one pass over the entity vectors.
        """
        size = int(np.clip(SCORES_PER_BATCH // self.index.entity_count, 16, BATCH))
        batches: list[slice] = []
        for run in runs(steps):
            for start in range(run.start, run.stop, size):
                stop = min(start + size, run.stop)
                has_room = batches and stop - batches[-1].start <= size
                batches.append(slice(batches.pop().start if has_room else start, stop))
        with blas_threads(1):
            yield from Threads(threads).map(lambda _, rows, halt: task(rows), None, batches)

    def shortlist(self, steps: Ints, entities: Ints, extra: int = 0) -> Shortlist:
        """For one batch. `extra` places after each list hold the embedding's next best."""
        steps, entities = np.array(steps, np.int32), np.array(entities, np.int32)
        base = self._base_scores(steps, entities)
        keys, walk = np.zeros(base.shape), self.new_walk()
        powers, by_rules = np.zeros((len(GROUPS), *base.shape), np.float32), np.empty(base.shape)
        for rows, _, rules in self.rules_by_step(steps):
            add_keys(walk, self.adjacency, rules, entities[rows], keys[rows], powers[0, rows])
        add_value_rules(self.adjacency, self.items, steps, entities, powers[1:])
        for rows in runs(steps):
            noisy_or(powers[:, rows], self.answer_counts(int(steps[rows.start])), by_rules[rows])

        excluded = self.never_guessed(steps, entities, keys)
        excluded[np.arange(len(entities)), entities] |= ~self.has_loops[steps]
        excluded[self.adjacency.expand(entities, steps)] = True
        candidates = np.full((len(entities), LISTED + extra), -1, np.int32)
        _fill_lists(by_rules, base, excluded, candidates)
        return Shortlist(steps, entities, base, keys, powers, by_rules, candidates)

    def never_guessed(self, steps: Ints, entities: Ints, keys: Floats) -> Flags:
        """(queries, all entities): wrong types, labels, and values that occur once."""
        barred = np.zeros(keys.shape, bool)
        barred[self.is_identifying[relation_of(steps)]] = barred[:, self.in_no_fact] = True
        if self.signatures.restricts:
            barred |= ~self.signatures.answers(entities, steps)[:, : keys.shape[1]]
            strong = key_digits(np.array(MIN_SCORE_TO_COPY)) * PLACE_VALUES[0]
            barred |= self.occurs_once & (keys < strong)
            for row in np.flatnonzero(self.is_literal[entities]):  # who else may have this value?
                if self.index.is_functional[step := forwards(relation_of(steps[row]))]:
                    barred[row, self.index.sources[step]] = True
        return barred

    def _base_scores(self, steps: Ints, entities: Ints) -> Floats:
        model, count, seen = self.model, self.index.entity_count, self.has_vectors(steps, entities)
        if model is not None and seen.all() and count == model.entities.seen:
            return model.score_answers(entities, steps)
        base = np.zeros((len(entities), count), np.float32)
        for rows in runs(steps):
            base[rows] = np.log1p(10 * self.answer_counts(int(steps[rows.start])).uses)
        if model is not None and seen.any():
            scores = model.score_answers(entities[seen], steps[seen])
            base[seen] = scores.mean(axis=1, keepdims=True)  # for entities that have no vector
            base[seen, : scores.shape[1]] = scores
        return base


@kernel
def _fill_lists(by_rules: Floats, base: Floats, excluded: Flags, candidates: Ints) -> None:
    for i in range(len(by_rules)):
        taken = _top_k(by_rules[i], base[i], NO_RULE, excluded[i], candidates[i, :FROM_RULES])
        for candidate in candidates[i, :taken]:
            excluded[i, candidate] = True
        _top_k(base[i], by_rules[i], -np.inf, excluded[i], candidates[i, taken:])


@kernel
def _top_k(values: Floats, ties: Floats, floor: float, excluded: Flags, best: Ints) -> int:
    """Fill `best` with the entities of highest value above `floor`, in order; give how many."""
    count, least = 0, floor
    for entity in range(len(values)):
        value = values[entity]
        if value < least or not value > floor or excluded[entity]:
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
