"""Which rules fire for given facts: whose body joins the fact's subject to its object."""

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Ints
from rulemine.matching.groundings import Work, first_groundings
from rulemine.matching.matcher import Matcher
from rulemine.matching.reach import BATCH, Walk, reach, start_walk
from rulemine.primitives import ONE
from rulemine.rules.ruleset import RuleSet

NO_RULE = -1
WORK_PER_PAIR = 1e7
"""A rule for which backtracking finds no grounding within this is taken not to fire."""


def firing_rules(matcher: Matcher, rules: RuleSet, pairs: Ints, count: int) -> Ints:
    """(pairs, count): the first of one head's rules that fire for each pair, then NO_RULE."""
    rows = np.append(np.flatnonzero(rules.is_path), len(rules))
    found = rows[firing_paths(matcher, rules.paths.bodies[rows[:-1]], pairs, count)]
    for row in np.flatnonzero(~rules.is_path).tolist():
        plan, work = matcher.plan(rules.rule(row)), Work(WORK_PER_PAIR * len(pairs))
        ends = plan.subject, plan.object
        fired = first_groundings(
            matcher.adjacency, plan, ends, pairs, len(pairs), per_seed=1, work=work
        ).seeds
        found[fired, -1] = np.minimum(found[fired, -1], row)
        found[fired] = np.sort(found[fired])
    return np.where(found < len(rules), found, NO_RULE)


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
