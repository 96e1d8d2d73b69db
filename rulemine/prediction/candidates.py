"""Lists the candidates of queries. A query is an entity and a step: (s, r, ?) or (?, r, o)."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple, TypeVar

import numpy as np

from rulemine.embedding.embedding import Embedding
from rulemine.embedding.scoring import blas_threads
from rulemine.evaluation.ranks import queries_per_batch
from rulemine.evaluation.scores import Scores
from rulemine.graph.arrays import Flags, Floats, Ints, runs
from rulemine.graph.graph import Graph
from rulemine.graph.steps import forwards, relation_of
from rulemine.graph.typed.labels import is_identifying
from rulemine.graph.typed.types import Signatures
from rulemine.matching.matcher import Matcher
from rulemine.matching.reach import BATCH, Walk
from rulemine.matching.workers import Threads
from rulemine.prediction.listing import (
    EVIDENCE,
    LISTED,
    ListBuffers,
    Lists,
    Scope,
    Step,
    fill_lists,
)
from rulemine.prediction.rules import PredictorRules
from rulemine.prediction.scoring.aggregation import AnswerCounts, Mix
from rulemine.prediction.scoring.graph_statistics import Levels, affinity
from rulemine.prediction.scoring.votes import VoteBuffers, find_firings

Result = TypeVar("Result")
MIN_SCORE_TO_COPY = 0.5
"""A value that occurs once is never guessed: only a rule with this score may give it."""
ANY_RULE, NEVER = 1e-30, np.inf
MAX_CACHED_OVERLAPS = 2**23
"""Pairs of steps: all of them, up to 1,448 relations."""
MAX_CACHED_COUNTS = 2**22


class Shortlist(NamedTuple):
    """A row for each query."""

    steps: Ints
    entities: Ints
    base: Scores
    """The embedding's scores; without one, how common each answer is. The thread's next shortlist
    overwrites them."""
    by_rules: Scores
    """The rules predictor's, if they were asked for."""
    candidates: Ints
    """(queries, LISTED or more): none is a known answer. -1 is an empty place."""
    evidence: Floats
    """(queries, candidates, EVIDENCE)."""

    def only(self, rows: Ints) -> "Shortlist":
        base = Scores.of(self.base.table, self.base.rows[rows], self.base.column_of)
        lists = self.candidates[rows], self.evidence[rows]
        return Shortlist(self.steps[rows], self.entities[rows], base, base, *lists)


class Workspace(NamedTuple):
    """One thread's scratch space. It is as large as the graph, so it is kept and used again."""

    walk: Walk
    lists: ListBuffers
    votes: VoteBuffers
    levels: Levels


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
        cached = lru_cache(4 + MAX_CACHED_COUNTS // index.entity_count)
        self.answer_counts = cached(partial(AnswerCounts.of, index))
        self.graph: Graph = self.signatures.graph
        self.is_literal, degrees = self.graph.literals[: index.entity_count], adjacency.degrees()
        self.occurs_once = self.is_literal & (degrees == 1)
        self.in_no_fact = np.flatnonzero(degrees == 0)
        self.is_identifying = is_identifying(self.graph)
        subjects, relations, objects = self.signatures.facts.T
        self.with_loops = set(relations[subjects == objects].tolist())
        self._idle, self._thread = list[Workspace](), threading.local()
        self.batch_size = queries_per_batch(index.entity_count)

    @cached_property
    def inverse_lengths(self) -> Floats:
        """Of each entity's vector; 0 for an entity that has none."""
        assert self.model is not None
        vectors = self.model.weights.entities
        inverses = 1 / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-12)
        return np.pad(inverses, (0, self.index.entity_count - len(vectors)))

    @cached_property
    def without_model(self) -> "PredictionContext":
        return replace(self, model=None)

    def has_vectors(self, steps: Ints, entities: Ints) -> Flags:
        """Which queries the model can score."""
        if (model := self.model) is None:
            return np.zeros(len(steps), bool)
        return (entities < model.entities.seen) & (relation_of(steps) < model.relations.seen)

    @contextmanager
    def workspace(self) -> Iterator[Workspace]:
        """After an error it may be in any state, so it isn't kept."""
        try:
            space = self._idle.pop()
        except IndexError:
            walk, count = (
                self.matcher.new_walk(self.rules.paths.bodies.shape[1]),
                len(self.is_literal),
            )
            lists = ListBuffers.of(self.adjacency, min(BATCH, self.batch_size))
            space = Workspace(walk, lists, VoteBuffers.of(count), Levels.of(count))
        yield space
        self._idle.append(space)

    def affinity(self, entities: Ints, step: int) -> Floats:
        return affinity(self.index, self.overlap(step), entities, step)

    def walks(self, steps: Ints) -> Iterator[tuple[slice, int]]:
        """Rows of equal steps, as many as one walk takes, with their step."""
        size = min(BATCH, self.batch_size)
        for run in runs(steps):
            for start in range(run.start, run.stop, size):
                yield slice(start, min(start + size, run.stop)), int(steps[start])

    def map_batches(
        self, task: Callable[[slice], Result], count: int, threads: int
    ) -> Iterator[Result]:
        """`task(rows)` for batches of `count` queries, which should be sorted by step."""
        size = min(self.batch_size, max(2 * BATCH, count // 8))
        batches = [slice(start, min(start + size, count)) for start in range(0, count, size)]
        with blas_threads(1):
            yield from Threads(threads).map(lambda _, rows, halt: task(rows), None, batches)

    def shortlist(
        self,
        steps: Ints,
        entities: Ints,
        *,
        extra: int = 0,
        wanted: Ints | None = None,
        mix: Callable[[int, AnswerCounts], Mix] | None = None,
    ) -> Shortlist:
        """For one batch. `extra` places after each list hold the embedding's next best.

        Or one place holds the query's `wanted` answer, unless that is listed or never guessed.
        With `mix`, it has the rules' scores of all entities too.
        """
        steps, entities = np.array(steps, np.int32), np.array(entities, np.int32)
        scope, firsts = self._scope(steps, entities)
        base = self._base_scores(steps, entities, scope, firsts)
        candidates = np.full((len(steps), LISTED + extra + (wanted is not None)), -1, np.int32)
        candidates[:, -1] = -1 if wanted is None else wanted
        ties = self._ties(steps[firsts], scope) if mix else np.empty((0, 0))
        room = len(steps) * ties.shape[1]
        by_rules = Scores.of(ties, scope.group_of, scope.column_of)._replace(
            columns=np.empty(room, np.int32), values=np.empty(room)
        )
        lists = Lists(
            candidates,
            np.zeros((*candidates.shape, len(EVIDENCE)), np.float32),
            by_rules,
        )
        with self.workspace() as (walk, buffers, *_):
            for rows, number in self.walks(steps):
                rules, counts = self.rules.for_step(number), self.answer_counts(number)
                mixed = mix(number, counts) if mix else counts.plain
                has_loops = relation_of(number) in self.with_loops
                step = Step(number, has_loops, rules.score, rules.power, counts, mixed)
                find_firings(walk, self.adjacency, rules.bodies, entities[rows], buffers.firings)
                asked, top = (step, rows.start, entities[rows]), np.empty(candidates.shape[1])
                fill_lists(self.adjacency, *asked, scope, base, buffers, top, lists)
        used = slice(by_rules.first[-1])
        by_rules = by_rules._replace(columns=by_rules.columns[used], values=by_rules.values[used])
        return Shortlist(steps, entities, base, by_rules, candidates, lists.evidence)

    def _scope(self, steps: Ints, entities: Ints) -> tuple[Scope, Ints]:
        """With a query of each group."""
        count, has_vectors = self.index.entity_count, self.has_vectors(steps, entities)
        groups = [*self.signatures.grouped(entities, steps)] or [
            (np.arange(run.start, run.stop), np.ones(count, bool)) for run in runs(steps)
        ]
        groups = [(r[has_vectors[r] == h], e) for r, e in groups for h in set(has_vectors[r])]
        allowed = np.array([ends[:count] for _, ends in groups])
        is_column = np.asarray(allowed.any(axis=0))
        is_column[0] = True  # so that there is one
        columns = column_of = self._all_entities
        if not is_column.all():
            columns, column_of = columns[is_column], np.full(count, -1, np.int32)
            allowed, column_of[columns] = allowed.take(columns, axis=1), np.arange(len(columns))
        group_of, needed = np.empty(len(steps), np.int64), np.empty(allowed.shape, np.float32)
        for group, (rows, _) in enumerate(groups):
            least = self._needed(int(steps[rows[0]]), int(entities[rows[0]]), has_vectors[rows[0]])
            least = least if len(columns) == count else least[columns]
            group_of[rows], needed[group] = group, np.where(allowed[group], least, NEVER)
        firsts = np.array([rows[0] for rows, _ in groups])
        return Scope(columns, column_of, group_of, allowed, needed), firsts

    @cached_property
    def _all_entities(self) -> Ints:
        return np.arange(self.index.entity_count, dtype=np.int32)

    def _needed(self, step: int, entity: int, has_vectors: bool) -> Floats:
        """For each entity, the score that a path rule needs to make it a candidate."""
        relation, needed = relation_of(step), self.occurs_once * np.float32(MIN_SCORE_TO_COPY)
        if not self.index.relation_sizes[relation]:  # no answer is common, so one needs a reason
            embedded = self.model.entities.seen if self.model and has_vectors else 0
            needed[embedded:] = needed[embedded:].clip(ANY_RULE)
        if self.is_literal[entity] and self.index.is_functional[forwards(relation)]:
            needed[self.index.sources[forwards(relation)]] = NEVER  # they have a value already
        needed[slice(None) if self.is_identifying[relation] else self.in_no_fact] = NEVER
        return needed

    def _ties(self, steps: Ints, scope: Scope) -> Floats:
        """(groups, columns): the score of an answer that no rule gives."""
        ties = np.array([self.answer_counts(step).ties for step in steps.tolist()])
        if not self.signatures.restricts:
            return ties
        return np.where(scope.allowed, ties[:, scope.entities], -np.inf)

    def _base_scores(self, steps: Ints, entities: Ints, scope: Scope, firsts: Ints) -> Scores:
        model, seen = self.model, self.has_vectors(steps, entities)
        count, width = int(seen.sum()), len(scope.entities)
        table, rows = self._table(count + len(firsts), width), scope.group_of + count
        if model is not None and count:
            embedded = scope.entities[: np.searchsorted(scope.entities, model.entities.seen)]
            scores, rows[seen] = table[:count], np.arange(count)
            model.weights.score_into(scores, entities[seen], steps[seen], embedded)
            if len(embedded) < width:  # the others have no vector
                scores[:, len(embedded) :] = scores[:, : len(embedded)].mean(axis=1, keepdims=True)
            if not scope.allowed.all():
                np.putmask(scores, ~scope.allowed[scope.group_of[seen]], -np.inf)
        for group in np.flatnonzero(~seen[firsts]):
            uses = self.answer_counts(int(steps[firsts[group]])).uses[scope.entities]
            table[count + group] = np.where(scope.allowed[group], np.log1p(10 * uses), -np.inf)
        return Scores.of(table, rows, scope.column_of)

    def _table(self, rows: int, width: int) -> Floats:
        """In this thread's own memory: fresh pages would cost as much as the scores do."""
        if len(getattr(self._thread, "cells", ())) < rows * width:
            self._thread.cells = np.empty(rows * width, np.float32)
        return self._thread.cells[: rows * width].reshape(rows, width)
