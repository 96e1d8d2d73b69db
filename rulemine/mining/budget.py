"""Counts as many rules as a budget of work allows: first from samples, then the best exactly."""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Floats, row_keys
from rulemine.matching.counting import count_paths, sample_paths
from rulemine.matching.matcher import Matcher
from rulemine.progress import Report
from rulemine.rules.measures import score
from rulemine.rules.paths import Paths

WORK_PER_SECOND = 2.2e8
"""Measured on two cores of a server. Budgets are spent in work, so no clock changes a result."""
FIRST_ROUND = 64
MORE_BUDGET = "A larger --budget searches more."


def work_in(seconds: float, matcher: Matcher) -> float:
    """Past a million edges a graph outgrows the processor's caches, and each visit takes longer."""
    return seconds * WORK_PER_SECOND / max(1, len(matcher.adjacency.neighbour) / 1e6) ** 0.4


def count_within(
    matcher: Matcher, paths: Paths, work: float, min_confidence: float, seed: int, report: Report
) -> tuple[pd.DataFrame, float]:
    """The counts of as many leading rules as could be afforded, and the work spent.

    Sampling takes half of the work, or more if the exact counts won't need the rest.
    """
    rounds, done, spent, reserved = [], 0, 0.0, 0.0
    size = FIRST_ROUND
    while size > done / 20:
        some = paths[done : done + size]
        rounds.append(sampled := sample_paths(matcher, some, seed))
        sampled["cost"] = _cost_of_exact_counts(some, sampled, min_confidence)
        done, spent = done + len(some), spent + sampled["work"].sum()
        reserved += sampled["cost"].sum()
        report(spent / work)
        growth = max(work / max(spent + reserved, 1), work / 2 / max(spent, 1)) - 1
        size = int(done * min(3, growth)) if done < len(paths) else 0
    counts = pd.concat(rounds, ignore_index=True)

    cost = counts.pop("cost").to_numpy()
    estimates = score(counts["support"] + 1, counts["body_size"])
    waiting = np.flatnonzero(cost)
    waiting = waiting[np.argsort(-estimates[waiting], kind="stable")]
    while len(waiting := waiting[cost[waiting] <= work - spent]):
        affordable = np.searchsorted(np.cumsum(cost[waiting]), min(work - spent, work / 8))
        rows, waiting = np.split(waiting, [max(1, int(affordable))])
        exact = count_paths(matcher, paths[rows])
        counts.loc[rows] = exact.set_axis(rows)
        spent += max(exact["work"].sum(), work / 200)  # a floor, so that rounds don't dwindle
        report(spent / work)
    return counts, spent


def _cost_of_exact_counts(paths: Paths, sampled: pd.DataFrame, min_confidence: float) -> Floats:
    """0 where the sample was already exact, or is two standard deviations short of passing."""
    support, share = sampled["support"], sampled["share"]
    may_pass = support + 2 * support**0.5 + 2 >= min_confidence * sampled["body_size"]
    # Of the rules that share a body, the sample charged only the first for walking it.
    work = sampled["work"].groupby(row_keys(paths.bodies)[0]).transform("max")
    return (work / share).where(may_pass & (share < 1), 0).to_numpy()
