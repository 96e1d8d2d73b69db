"""Variants: rules of one head that predict nearly the same pairs, found by leader clustering."""

import numpy as np
import pandas as pd

from rulemine.compiled import kernel
from rulemine.graph.arrays import Ints, row_keys, runs
from rulemine.graph.graph import Graph
from rulemine.graph.steps import relation_of
from rulemine.matching.matcher import Matcher
from rulemine.mining.sketch import BINS, sketch_bodies, sketch_steps
from rulemine.rules.ruleset import RuleSet

MIN_JACCARD = 0.7
"""Of the pairs that either of two rules predicts, the share that both must."""
TOTAL_WORK = 5e8
"""For all sketches together: about five seconds of one core, and more on a huge graph."""
FIRST_ROUND, MAX_RULES = 64, 10**6
LEADERS_PER_HEAD, LEADING_STEPS = 2048, 16384
"""A rule is compared with this many of its head's leaders, a step with this many others."""


def with_variants(rules: RuleSet, matcher: Matcher) -> RuleSet:
    """Give ranked rules `variant_of`: the best rule that is like this one and no variant itself."""
    rows = np.flatnonzero(rules.is_path)[:MAX_RULES]
    best, leader = rules[rows], np.full(len(rows), -1)
    sizes, leaders = best.column("body_size").copy(), np.empty((2, LEADERS_PER_HEAD), np.int64)
    sketches = _sketch_best_first(matcher, best.paths.bodies, sizes)
    order = np.argsort(best.heads[: len(sketches)], kind="stable")
    for run in runs(best.heads[order]):
        _follow_leaders(order[run], sketches, sizes, leaders, leader)
    ranks = pd.Series(best.column("rank")[leader], rows, "Int64")
    return rules.assign(variant_of=ranks.mask(leader < 0))


def synonyms(graph: Graph, relations: Ints) -> Ints:
    """For each step of `relations`, the first of them that joins nearly the same pairs, or itself.

    That is a duplicate of its relation, the inverse one backwards, or a symmetric one forwards.
    """
    sketches = sketch_steps(graph.facts, len(graph.entities), len(graph.relations))
    sizes = np.bincount(graph.facts[:, 1], minlength=len(graph.relations)).repeat(2)
    steps, leader = np.arange(len(sizes)), np.full(len(sizes), -1)
    compared = steps[np.isin(relation_of(steps), relations)]
    _follow_leaders(compared, sketches, sizes, np.empty((2, LEADING_STEPS), np.int64), leader)
    return np.where(leader < 0, steps, leader)


def _sketch_best_first(matcher: Matcher, bodies: Ints, sizes: Ints) -> Ints:
    """The sketches of as many leading rules as TOTAL_WORK allows, in ever larger rounds."""
    rounds: list[Ints] = [np.empty((0, BINS), np.uint8)]
    done, spent, size = 0, 0, FIRST_ROUND
    while done < len(bodies) and size > done / 20:
        keys = row_keys(bodies[done : done + size])[0]
        _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
        rows = done + first
        sketches, work = sketch_bodies(matcher, bodies[rows], sizes[rows], TOTAL_WORK - spent)
        rounds.append(sketches[copies])
        done, spent = done + len(keys), spent + work
        size = int(min(15, (TOTAL_WORK - spent) / max(spent, 1)) * done)
    return np.concatenate(rounds)


@kernel
def _follow_leaders(rows: Ints, sketches: Ints, sizes: Ints, leaders: Ints, leader: Ints) -> None:
    """Each of one head's rules, best first, joins the first leader that is like it, or leads.

    Half of `leaders` holds the best ones. The rest is a ring buffer of the latest, since a variant
    ranks near its leader.
    """
    leading, their_sizes, count, half = leaders[0], leaders[1], 0, leaders.shape[1] // 2
    for row in rows:
        least, most = sizes[row] * MIN_JACCARD, sizes[row] / MIN_JACCARD
        for i in range(min(count, 2 * half)):
            if (
                least <= their_sizes[i] <= most
                and _jaccard(sketches[row], sketches[leading[i]]) >= MIN_JACCARD
            ):
                leader[row] = leading[i]
                break
        if leader[row] < 0:
            place = min(count, half + count % half)
            leading[place], their_sizes[place] = row, sizes[row]
            count += 1


@kernel
def _jaccard(one: Ints, other: Ints) -> float:
    """Estimated from two sketches; 0 if both are empty."""
    differing = used = np.uint8(0)  # counted in bytes, 32 bins take one instruction
    for place in range(BINS):
        differing = np.uint8(differing + (one[place] != other[place]))
        used = np.uint8(used + (np.uint8(one[place] | other[place]) != 0))
    return float(used - differing) / max(float(used), 1.0)
