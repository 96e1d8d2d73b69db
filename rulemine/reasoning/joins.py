"""A growing set of facts, and the paths through it that its latest facts have opened."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulemine.graph.arrays import NO_FACTS, Flags, Ints, runs, spans

PATHS_A_BLOCK = 2**18


class Paths(NamedTuple):
    entities: Ints
    """(paths, steps + 1)."""
    premises: Ints
    """(paths, steps): the number of the fact that each step walks."""


class Edges(NamedTuple):
    """The facts of one step, sorted by where they start and then by where they end."""

    keys: Ints
    here: Ints
    there: Ints
    numbers: Ints


class FactStore:
    """Facts are numbered as they are added. Those of the last `add` are the fresh ones."""

    def __init__(self, facts: Ints, distinct: bool) -> None:
        self.facts: Ints = NO_FACTS
        self.distinct = distinct
        self.work = 0
        """Paths and parts of paths made so far: a clock that is the same on every machine."""
        self._numbers: dict[int, Ints] = defaultdict(lambda: np.empty(0, np.int32))
        self._edges: dict[int, Edges] = {}
        self.add(facts)

    def add(self, facts: Ints) -> None:
        self._first_fresh, self.fresh_relations = len(self.facts), set()
        self.facts = np.concatenate([self.facts, facts], dtype=np.int32)
        order = np.argsort(facts[:, 1], kind="stable")
        for run in runs(facts[order, 1]):
            relation = int(facts[order[run.start], 1])
            numbers = [self._numbers[relation], self._first_fresh + order[run]]
            self._numbers[relation] = np.concatenate(numbers, dtype=np.int32)
            self.fresh_relations.add(relation)
            for step in (2 * relation, 2 * relation + 1):
                self._edges.pop(step, None)

    def has_pair(self, relation: int, subjects: Ints, objects: Ints) -> Flags:
        return _within(_keys(subjects, objects), self._of(2 * relation).keys)

    def has_value(self, relation: int, subjects: Ints) -> Flags:
        return _within(subjects, self._of(2 * relation).here)

    def fresh_paths(self, body: list[int]) -> Iterator[Paths]:
        """Every path of a body that has a fresh fact, once: it grows from the first such fact."""
        for first in range(len(body) if self._first_fresh else 1):
            if body[first] >> 1 in self.fresh_relations:
                _, here, there, numbers = self._of(body[first])
                fresh = (numbers >= self._first_fresh) & ~(self.distinct & (here == there))
                seeds = Paths(np.column_stack([here, there])[fresh], numbers[fresh, None])
                self.work += len(numbers)
                yield from self._grown(seeds, body[:first], body[first + 1 :])

    def _grown(self, paths: Paths, before: list[int], after: list[int]) -> Iterator[Paths]:
        if before:
            for longer in self._stepped(_turned(paths), before[-1] ^ 1, self._first_fresh):
                yield from self._grown(_turned(longer), before[:-1], after)
        elif after:
            for longer in self._stepped(paths, after[0], len(self.facts)):
                yield from self._grown(longer, before, after[1:])
        else:
            yield paths

    def _stepped(self, paths: Paths, step: int, below: int) -> Iterator[Paths]:
        """The paths one step longer, by facts numbered `below` a bound, in blocks."""
        edges, ends = self._of(step), paths.entities[:, -1]
        starts, stops = edges.here.searchsorted(ends), edges.here.searchsorted(ends, "right")
        for block in runs(np.cumsum(stops - starts) // PATHS_A_BLOCK):
            rows, taken = spans(starts[block], stops[block])
            rows += block.start
            self.work += len(rows)
            there, numbers = edges.there[taken], edges.numbers[taken]
            fit = numbers < below
            for earlier in paths.entities.T if self.distinct else ():
                fit &= earlier[rows] != there
            rows = rows[fit]
            yield Paths(
                np.column_stack([paths.entities.take(rows, axis=0), there[fit]]),
                np.column_stack([paths.premises.take(rows, axis=0), numbers[fit]]),
            )

    def _of(self, step: int) -> Edges:
        if step not in self._edges:
            numbers = self._numbers[step >> 1]
            subjects, _, objects = self.facts[numbers].T
            here, there = (objects, subjects) if step & 1 else (subjects, objects)
            order = np.argsort(keys := _keys(here, there), kind="stable")
            self._edges[step] = Edges(keys[order], here[order], there[order], numbers[order])
        return self._edges[step]


def _turned(paths: Paths) -> Paths:
    return Paths(paths.entities[:, ::-1], paths.premises[:, ::-1])


def _keys(first: Ints, second: Ints) -> Ints:
    return first.astype(np.int64) << 32 | second


def _within(values: Ints, ordered: Ints) -> Flags:
    if len(ordered) == 0:
        return np.zeros(len(values), bool)
    return ordered.take(ordered.searchsorted(values), mode="clip") == values
