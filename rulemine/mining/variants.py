"""Families of rules: those of one head that predict nearly the same pairs."""

import numpy as np
import pandas as pd

from rulemine.compiled import kernel
from rulemine.graph.arrays import Ints, row_keys, runs
from rulemine.graph.graph import Graph
from rulemine.graph.names import Names
from rulemine.matching.counting import Counter
from rulemine.matching.workers import Workers
from rulemine.mining.sketch import BINS, sketch_bodies, sketch_steps
from rulemine.rules.rule import Rules

NEARLY_THE_SAME = 0.7
"""The share of two rules' pairs that both must predict."""
WORK = 5e8
"""For all sketches together: about five seconds of one core, and more on a huge graph."""
FIRST_WAVE, MOST_RULES = 64, 10**6
LEADERS_A_HEAD, LEADING_STEPS = 2048, 16384
"""A rule is compared with this many of its head's families, a step with this many others."""


def with_variants(
    table: pd.DataFrame, counter: Counter, relations: Names, workers: Workers
) -> pd.DataFrame:
    """Fill `variant_of` in a ranked table: the best rule that is like this one and no variant."""
    if table.empty:
        return table
    best = table.head(MOST_RULES)
    rules, sizes = Rules.from_table(best, relations), best["body_size"].to_numpy(np.int64)
    sketches = _sketch_best_first(counter, rules.bodies, sizes, workers)
    order = np.argsort(rules.heads[: len(sketches)], kind="stable")
    leader, leaders = np.full(len(table), -1), np.empty((2, LEADERS_A_HEAD), np.int64)
    for run in runs(rules.heads[order]):
        _follow_leaders(order[run], sketches, sizes, leaders, leader)
    ranks = pd.Series(table["rank"].to_numpy()[leader], table.index, "Int64")
    return table.assign(variant_of=ranks.mask(leader < 0))


def synonyms(graph: Graph) -> Ints:
    """For each step, the first that joins nearly the same pairs: often itself.

    That is a duplicate of its relation, the inverse one backwards, or a symmetric one forwards.
    """
    sketches = sketch_steps(graph.facts, len(graph.entities), len(graph.relations))
    sizes = np.bincount(graph.facts[:, 1], minlength=len(graph.relations)).repeat(2)
    steps, leader = np.arange(len(sizes)), np.full(len(sizes), -1)
    _follow_leaders(steps, sketches, sizes, np.empty((2, LEADING_STEPS), np.int64), leader)
    return np.where(leader < 0, steps, leader)


def _sketch_best_first(counter: Counter, bodies: Ints, sizes: Ints, workers: Workers) -> Ints:
    """The sketches of as many leading rules as WORK pays for, in ever larger waves."""
    waves: list[Ints] = []
    done, spent, size = 0, 0, FIRST_WAVE
    while done < len(bodies) and size > done / 20:
        keys = row_keys(bodies[done : done + size])[0]
        _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
        rows = done + first
        sketches, work = sketch_bodies(counter, bodies[rows], sizes[rows], WORK - spent, workers)
        waves.append(sketches[copies])
        done, spent = done + len(keys), spent + work
        size = int(min(15, (WORK - spent) / max(spent, 1)) * done)
    return np.concatenate(waves)


@kernel
def _follow_leaders(rows: Ints, sketches: Ints, sizes: Ints, leaders: Ints, leader: Ints) -> None:
    """Each of one head's rules, best first, joins the first leader that is like it, or leads.

    With more leaders than places, the best keep half of them and the latest take turns in the rest,
    since a variant ranks near its leader.
    """
    leading, their_sizes, count, half = leaders[0], leaders[1], 0, leaders.shape[1] // 2
    for row in rows:
        least, most = sizes[row] * NEARLY_THE_SAME, sizes[row] / NEARLY_THE_SAME
        for i in range(min(count, 2 * half)):
            if (
                least <= their_sizes[i] <= most
                and _likeness(sketches[row], sketches[leading[i]]) >= NEARLY_THE_SAME
            ):
                leader[row] = leading[i]
                break
        if leader[row] < 0:
            place = min(count, half + count % half)
            leading[place], their_sizes[place] = row, sizes[row]
            count += 1


@kernel
def _likeness(one: Ints, other: Ints) -> float:
    """The estimated Jaccard index of two sketches' pairs; 0 if both are empty."""
    differing = used = np.uint8(0)  # counted in bytes, 32 bins take one instruction
    for place in range(BINS):
        differing = np.uint8(differing + (one[place] != other[place]))
        used = np.uint8(used + (np.uint8(one[place] | other[place]) != 0))
    return float(used - differing) / max(float(used), 1.0)
