"""Counts as many rules as a budget of work allows: first from samples, then the best exactly."""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Floats, row_keys
from rulemine.matching.counting import Counter, Report
from rulemine.rules.measures import score
from rulemine.rules.rule import Rules

WORK_A_SECOND = 2.2e8
"""What two cores of a server do. Budgets are spent in work, so a clock never changes a result."""
FIRST_WAVE = 64


def work_in(seconds: float, counter: Counter) -> float:
    """Past a million edges a graph outgrows the processor's caches, and each visit takes longer."""
    edges = len(counter.ground.graph.neighbour)
    return seconds * WORK_A_SECOND / max(1, edges / 1e6) ** 0.4


def count_within(
    counter: Counter, rules: Rules, work: float, *, min_confidence: float, seed: int, report: Report
) -> tuple[pd.DataFrame, float]:
    """The counts of as many leading rules as could be afforded, and the work spent.

    Sampling takes half of the work, or more if the exact counts won't need the rest.
    """
    waves, done, spent, owed = [], 0, 0.0, 0.0
    size = FIRST_WAVE
    while size > done / 20:
        some = rules[done : done + size]
        waves.append(sampled := counter.sample(some, seed))
        sampled["price"] = _price_of_exactness(some, sampled, min_confidence)
        done, spent = done + len(some), spent + sampled["work"].sum()
        owed += sampled["price"].sum()
        report(spent / work)
        growth = max(work / max(spent + owed, 1), work / 2 / max(spent, 1)) - 1
        size = int(done * min(3, growth)) if done < len(rules) else 0
    counts = pd.concat(waves, ignore_index=True)

    price = counts.pop("price").to_numpy()
    promise = score(counts["support"] + 1, counts["body_size"])
    waiting = np.flatnonzero(price)
    waiting = waiting[np.argsort(-promise[waiting], kind="stable")]
    while len(waiting := waiting[price[waiting] <= work - spent]):
        affordable = np.searchsorted(np.cumsum(price[waiting]), min(work - spent, work / 8))
        wave, waiting = np.split(waiting, [max(1, int(affordable))])
        exact = counter.count(rules[wave])
        counts.loc[wave] = exact.set_axis(wave)
        spent += max(exact["work"].sum(), work / 200)  # a floor, so that waves don't dwindle
        report(spent / work)
    return counts, spent


def _price_of_exactness(rules: Rules, sampled: pd.DataFrame, min_confidence: float) -> Floats:
    """0 where the sample was already exact, or leaves no hope of `min_confidence`."""
    support, share = sampled["support"], sampled["share"]
    hopeful = support + 2 * support**0.5 + 2 >= min_confidence * sampled["body_size"]
    # Of the rules that share a body, the sample charged only the first for walking it.
    work = sampled["work"].groupby(row_keys(rules.bodies)[0]).transform("max")
    return (work / share).where(hopeful & (share < 1), 0).to_numpy()
