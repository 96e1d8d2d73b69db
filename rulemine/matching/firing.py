"""Which rules fire for given facts: whose body joins the fact's subject to its object."""

from dataclasses import replace

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Flags, Ints, chunks
from rulemine.matching.groundings import Work
from rulemine.matching.matcher import Matcher
from rulemine.matching.predictions import predict
from rulemine.matching.reach import BATCH, Walk, reach, start_walk
from rulemine.matching.screening import OBJECT, SEEDS_PER_SCREEN, SUBJECT, Screen
from rulemine.primitives import ONE
from rulemine.rules.ruleset import RuleSet

NO_RULE = -1
WORK_PER_PAIR = 1e7
"""A rule for which backtracking finds no grounding within this is taken not to fire."""


def firing_rules(matcher: Matcher, rules: RuleSet, pairs: Ints, count: int) -> Ints:
    """(pairs, count): the first of one head's rules that fire for each pair, then NO_RULE."""
    constants = rules.head_constants
    fits = [(constants[:, end] < 0) | np.isin(constants[:, end], pairs[:, end]) for end in (0, 1)]
    rows = np.flatnonzero(fits[0] & fits[1])
    rules, blocks = rules[rows], chunks(pairs, SEEDS_PER_SCREEN) or [pairs]
    found = np.concatenate([_first_firing(matcher, rules, some, count) for some in blocks])
    return np.append(rows, NO_RULE)[found]


def _first_firing(matcher: Matcher, rules: RuleSet, pairs: Ints, count: int) -> Ints:
    """Padded with len(rules). Paths are walked together, and the others matched one by one."""
    paths = np.append(np.flatnonzero(rules.is_path), len(rules))
    by_paths = paths[firing_paths(matcher, rules.paths.bodies[paths[:-1]], pairs, count)]
    by_others, filled = np.full_like(by_paths, len(rules)), np.zeros(len(pairs), int)

    others, is_open = np.flatnonzero(~rules.is_path), np.ones(len(pairs), bool)
    rest = rules[others]
    path_of, joins = _joining_paths(matcher, rest, pairs)
    screen = Screen.of(matcher, rest, {SUBJECT: pairs[:, 0], OBJECT: pairs[:, 1]})
    for row, seeds in screen.candidates(np.flatnonzero(joins.sum(axis=1)[path_of]), is_open):
        is_open[seeds] = by_paths[seeds, -1] > others[row]
        if len(seeds := seeds[is_open[seeds] & joins[path_of[row], seeds]]):
            work = Work(WORK_PER_PAIR * len(seeds))
            fired = seeds[predict(matcher, rest.rule(row), pairs[seeds], work=work).seeds]
            by_others[fired, filled[fired]] = others[row]
            filled[fired] += 1
            is_open[fired] = filled[fired] < count
    return np.sort(np.hstack([by_paths, by_others]))[:, :count]


def _joining_paths(matcher: Matcher, rules: RuleSet, pairs: Ints) -> tuple[Ints, Flags]:
    """Each rule's row in (distinct paths, pairs): whether the path that it refines joins the pair.

    A rule without a path has the last row, which is all True.
    """
    has_path = rules.paths.lengths > 0
    bodies, places = np.unique(rules.paths.bodies[has_path], axis=0, return_inverse=True)
    path_of = np.full(len(rules), len(bodies))
    path_of[has_path] = places
    # A compared variable may repeat an entity even where the others are distinct.
    fired = firing_paths(replace(matcher, distinct=False), bodies, pairs, len(bodies) + 1)
    joins = np.zeros((len(bodies) + 1, len(pairs)), bool)
    joins[fired, np.arange(len(pairs))[:, None]] = True
    return path_of, joins


def firing_paths(matcher: Matcher, bodies: Ints, pairs: Ints, count: int) -> Ints:
    """The same for bodies that are paths."""
    rules = np.full((len(pairs), count), NO_RULE, np.int32)
    walk, pairs = matcher.new_walk(bodies.shape[1]), np.array(pairs, np.int32, order="C")
    _fire(walk, matcher.adjacency, bodies, pairs, rules)
    return rules


@kernel
def _fire(walk: Walk, adjacency: Adjacency, bodies: Ints, pairs: Ints, rules: Ints) -> None:
    last = rules.shape[1] - 1
    for first in range(0, len(pairs), BATCH):
        batch, found = pairs[first : first + BATCH], rules[first : first + BATCH]
        start_walk(walk, batch[:, 0])
        unfilled = len(batch)
        for rule in range(len(bodies)):
            level = reach(walk, adjacency, bodies[rule])
            for i in range(len(batch) if walk.size[level] else 0):
                if walk.mask[level, batch[i, 1]] >> np.uint64(i) & ONE and found[i, last] < 0:
                    place = 0
                    while found[i, place] >= 0:
                        place += 1
                    found[i, place] = rule
                    unfilled -= place == last
            if unfilled == 0:
                break
