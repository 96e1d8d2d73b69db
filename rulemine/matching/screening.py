"""Rules out most pairs of a rule and a seed with arrays, before any rule is planned.

Each constant, `_` and bound within two steps of a head's variable is a *test* of that end: some
entity, number or date in a range must lie along those steps. Rules share their tests, so each is
run once, into a bit for each seed. A rule's candidates are the seeds that pass all its tests.
They include every seed for which it fires, and matching has the last word.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rulemine.compiled import kernel
from rulemine.graph.arrays import Flags, Floats, Ints, row_keys, runs
from rulemine.graph.steps import NO_STEP, backwards, forwards
from rulemine.graph.typed.values import value_of
from rulemine.matching.matcher import Matcher
from rulemine.primitives import ONE, Masks
from rulemine.rules.rule import OPERATORS, ORDERINGS
from rulemine.rules.ruleset import ANY_TERM, RuleSet

SUBJECT, OBJECT, NO_END = 0, 1, -1
END, FIRST_STEP, SECOND_STEP, OPERATOR, TERM = range(5)
EQUALS = OPERATORS.index("=")
SEEDS_PER_SCREEN = 2**18
"""Callers screen more than these in parts, since a test takes a bit for each."""
MAX_EDGES = 2**22
"""A test that would follow more edges in one step, through hubs, is passed by every seed."""


class Screen(NamedTuple):
    tests: Ints
    """(rules, tests): rows of `passed`."""
    passed: Masks
    """(distinct tests, seeds / 64)."""

    @classmethod
    def of(cls, matcher: Matcher, rules: RuleSet, ends: Mapping[int, Ints]) -> Self:
        """`ends` has the seeds' entities for SUBJECT, OBJECT or both."""
        tests = _tests(rules)
        flat = tests.reshape(-1, 5)
        used = np.flatnonzero(np.isin(flat[:, END], list(ends)))
        codes, keys = pd.factorize(row_keys(flat[used])[0], sort=True)
        distinct, numbers = np.empty((len(keys), 5), np.int32), np.full(len(flat), len(keys))
        distinct[codes], numbers[used] = flat[used], codes

        passed = np.zeros((len(keys) + 1, max(map(len, ends.values())) // 64 + 1), np.uint64)
        passed[-1] = ~passed[-1]
        kinds, ranges = _ranges(distinct, rules.bounds)
        for run in runs(row_keys(distinct[:, :OPERATOR])[0]):
            end, *steps = distinct[run.start, :OPERATOR].tolist()
            _run_tests(matcher, ends[end], steps, kinds[run], ranges[run], passed[run])
        return cls(numbers.reshape(tests.shape[:2]), passed)

    def candidates(self, rows: Ints, is_open: Flags) -> Iterator[tuple[int, Ints]]:
        """Those of some rules that have open candidates, in order, each with those seeds.

        The caller may close seeds in `is_open` as it goes.
        """
        tests, words, place = self.tests[rows], self.passed[-1].copy(), 0
        common, seeds = np.empty_like(words), np.empty(len(is_open), np.int32)
        while True:
            place, count = _next_rule(self.passed, tests, place, is_open, words, common, seeds)
            if count == 0:
                return
            yield int(rows[place]), seeds[:count].copy()
            place += 1

    def failures(self, seed: int) -> Ints:
        """For each rule, the number of its tests that a seed fails."""
        fails = self.passed[:, seed // 64] >> np.uint64(seed % 64) & ONE == 0
        return np.asarray(fails[self.tests].sum(axis=1))


def _tests(rules: RuleSet) -> Ints:
    """(rules, 2 + body literals, 5): for each term of the head and each literal, a row (END,
    FIRST_STEP, SECOND_STEP, OPERATOR, TERM). One that tests nothing has NO_END."""
    head, body = rules.literals[:, 0], rules.literals[:, 1:]
    tests = np.full((len(rules), 2 + body.shape[1], 5), NO_END, np.int32)
    routes = np.full((len(rules), rules.literals[..., ::2].max(initial=0) + 1, 3), NO_END, np.int32)

    def add(rows: Ints, place: int, route: Ints, operator: Ints | int, term: Ints) -> None:
        tests[rows, place, :OPERATOR] = route
        tests[rows, place, OPERATOR], tests[rows, place, TERM] = operator, term

    for end, term in enumerate(head[:, ::2].T):
        route = np.array([end, NO_STEP, NO_STEP])
        routes[np.flatnonzero(term >= 0), term[term >= 0]] = route
        add(np.flatnonzero(term < ANY_TERM), end, route, EQUALS, term[term < ANY_TERM])

    # A variable's route is how the atoms so far reach it. One out of reach is never tested.
    for place, (left, predicate, right) in enumerate(body.transpose(1, 2, 0), start=2):
        for near, step, far in ((left, forwards, right), (right, backwards, left)):
            rows = np.flatnonzero((predicate >= 0) & (near >= 0))
            route = routes[rows, near[rows]]
            has_room = (route[:, END] != NO_END) & (route[:, SECOND_STEP] == NO_STEP)
            rows, route = rows[has_room], route[has_room]
            free = np.where(route[:, FIRST_STEP] == NO_STEP, FIRST_STEP, SECOND_STEP)
            route[np.arange(len(rows)), free] = step(predicate[rows])
            term = far[rows]
            add(rows[term < 0], place, route[term < 0], EQUALS, term[term < 0])
            is_new = (term >= 0) & (routes[rows, term.clip(0), END] == NO_END)
            routes[rows[is_new], term[is_new]] = route[is_new]
        is_ordering = np.isin(-2 - predicate, [OPERATORS.index(o) for o in ORDERINGS])
        rows = np.flatnonzero(is_ordering & (left >= 0) & (right < ANY_TERM))
        add(rows, place, routes[rows, left[rows]], -2 - predicate[rows], right[rows])
    return tests


def _ranges(tests: Ints, bounds: tuple[str, ...]) -> tuple[Ints, Floats]:
    """What each test looks at (0 the number, 1 the date, 2 the entity), and its closed range."""
    kinds, ranges = np.full(len(tests), 2), np.tile([-np.inf, np.inf], (len(tests), 1))
    is_constant = (tests[:, OPERATOR] == EQUALS) & (tests[:, TERM] != ANY_TERM)
    ranges[is_constant] = -2 - tests[is_constant, TERM, None]
    for row in np.flatnonzero(tests[:, OPERATOR] != EQUALS).tolist():
        operator, value = OPERATORS[tests[row, OPERATOR]], value_of(bounds[-2 - tests[row, TERM]])
        kinds[row], is_upper = np.isnan(value[0]), operator in "<≤"
        limit, inwards = value[kinds[row]], -np.inf if is_upper else np.inf
        ranges[row, int(is_upper)] = np.nextafter(limit, inwards) if operator in "<>" else limit
    return kinds, ranges


def _run_tests(
    matcher: Matcher, entities: Ints, steps: list[int], kinds: Ints, ranges: Floats, passed: Masks
) -> None:
    """Those that follow the same steps from the same end."""
    seeds: Ints = np.arange(len(entities))
    for step in (step for step in steps if step != NO_STEP):
        if matcher.adjacency.neighbour_counts(entities, step).sum() > MAX_EDGES:
            passed[:] = ~np.uint64(0)
            return
        rows, entities = matcher.adjacency.expand(entities, step)
        seeds = seeds[rows]
    for kind in np.unique(kinds).tolist():
        keys = entities.astype(float) if kind == 2 else matcher.values[entities, kind]
        order, own = np.argsort(keys), np.flatnonzero(kinds == kind)
        starts = np.searchsorted(keys[order], ranges[own, 0], "left")
        stops = np.searchsorted(keys[order], ranges[own, 1], "right")
        _set_bits(passed, own, seeds[order], starts, stops)


@kernel
def _set_bits(passed: Masks, tests: Ints, seeds: Ints, starts: Ints, stops: Ints) -> None:
    for place, test in enumerate(tests):
        words = passed[test]
        for seed in seeds[starts[place] : stops[place]]:
            words[np.uint32(seed >> 6)] |= ONE << np.uint64(seed & 63)


@kernel
def _next_rule(
    passed: Masks, tests: Ints, first: int, is_open: Flags, words: Masks, common: Masks, seeds: Ints
) -> tuple[int, int]:
    """The first rule from `first` with open candidates, and how many it writes to `seeds`.

    `words` has a bit for every open seed. That of a closed one is cleared when it is first met.
    `common` is scratch of the same size.
    """
    for rule in range(first, len(tests)):
        for word in range(len(words)):
            common[word] = words[word]
        for test in tests[rule]:
            for word in range(len(words) if test < len(passed) - 1 else 0):
                common[word] &= passed[test, word]
        count = 0
        for word in range(len(words)):
            for bit in range(64 if common[word] else 0):
                if common[word] >> np.uint64(bit) & ONE:
                    seed = 64 * word + bit
                    if seed < len(is_open) and is_open[seed]:
                        seeds[count] = seed
                        count += 1
                    else:
                        words[word] ^= ONE << np.uint64(bit)
        if count:
            return rule, count
    return len(tests), 0
