"""Families of rules: those of one head that predict nearly the same pairs."""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints, row_keys, runs
from rulemine.graph.names import Names
from rulemine.rules.compiled import kernel
from rulemine.rules.counting import Counter
from rulemine.rules.rule import Rules
from rulemine.rules.sketch import likeness, sketch_bodies
from rulemine.rules.workers import Workers

NEARLY_THE_SAME = 0.7
"""The share of two rules' pairs that both must predict."""
WORK = 1e9
"""For all sketches together: about ten seconds of one core."""
FIRST_WAVE, MOST_RULES = 64, 10**6
LEADERS_A_HEAD = 4096
"""A rule is compared with this many of its head's best families."""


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


def _sketch_best_first(counter: Counter, bodies: Ints, sizes: Ints, workers: Workers) -> Ints:
    """The sketches of as many leading rules as WORK pays for, in ever larger waves."""
    waves: list[Ints] = []
    done, spent, size = 0, 0, FIRST_WAVE
    while done < len(bodies) and size > done / 20:
        keys = row_keys(bodies[done : done + size])[0]
        _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
        # Most bodies cost far less than the mean, so each may take several times its share.
        most_work = 8 * (WORK - spent) / len(first)
        rows = done + first
        sketches, work = sketch_bodies(counter, bodies[rows], sizes[rows], most_work, workers)
        waves.append(sketches[copies])
        done, spent = done + len(keys), spent + work
        size = int(min(15, (WORK - spent) / max(spent, 1)) * done)
    return np.concatenate(waves)


@kernel
def _follow_leaders(rows: Ints, sketches: Ints, sizes: Ints, leaders: Ints, leader: Ints) -> None:
    """Each of one head's rules, best first, joins the first leader that is like it, or leads."""
    leading, their_sizes, count = leaders[0], leaders[1], 0
    for row in rows:
        least, most = sizes[row] * NEARLY_THE_SAME, sizes[row] / NEARLY_THE_SAME
        for i in range(count):
            if (
                least <= their_sizes[i] <= most
                and likeness(sketches[row], sketches[leading[i]]) >= NEARLY_THE_SAME
            ):
                leader[row] = leading[i]
                break
        if leader[row] < 0 and count < len(leading):
            leading[count], their_sizes[count] = row, sizes[row]
            count += 1
