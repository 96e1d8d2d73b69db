"""Counts as many rules as a budget of work allows: first from samples, then the best exactly."""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Floats, row_keys
from rulemine.rules.counting import Counter, Report
from rulemine.rules.measures import DOUBT
from rulemine.rules.rule import Rules

WORK_A_SECOND = 2.2e8
"""What two cores of a server do. Budgets are spent in work, so a clock never changes a result."""
FIRST_WAVE = 64


def count_within(
    counter: Counter, rules: Rules, work: float, *, min_confidence: float, seed: int, report: Report
) -> tuple[pd.DataFrame, float]:
    """The counts of as many leading rules as could be afforded, and the work spent.

    A rule whose sample leaves it no hope of `min_confidence` keeps its estimate.
    """
    counts = _sample(counter, rules, work / 2, seed, lambda done: report(done / 2))
    spent = float(counts["work"].sum())
    support, size, share = (counts[name].to_numpy() for name in ("support", "body_size", "share"))
    hopeful = support + 2 * np.sqrt(support) + 2 >= min_confidence * size
    waiting = np.flatnonzero(hopeful & (share < 1))
    waiting = waiting[np.argsort(-(support + 1)[waiting] / (size + DOUBT)[waiting], kind="stable")]
    # Of the rules that share a body, the sample charged only the first for walking it.
    (bodies,) = row_keys(rules.bodies[: len(counts)])
    price = counts["work"].groupby(bodies).transform("max").to_numpy() / share

    while len(waiting := waiting[price[waiting] <= work - spent]):
        wave = waiting[: _affordable(price[waiting], min(work - spent, work / 8))]
        exact = counter.count(rules[wave])
        counts.loc[wave] = exact.set_axis(wave)
        spent += max(exact["work"].sum(), work / 200)  # a floor, so that waves don't dwindle
        waiting = waiting[len(wave) :]
        report(max(0.5, spent / work))
    return counts, spent


def _sample(counter: Counter, rules: Rules, work: float, seed: int, report: Report) -> pd.DataFrame:
    waves = [counter.sample(rules[:FIRST_WAVE], seed)]
    done, spent = len(waves[0]), waves[0]["work"].sum()
    while done < len(rules):
        affordable = int((work - spent) * done / max(spent, 1))
        if affordable < done / 20:
            break
        waves.append(counter.sample(rules[done : done + min(3 * done, affordable)], seed))
        done, spent = done + len(waves[-1]), spent + waves[-1]["work"].sum()
        report(max(done / len(rules), spent / work))
    return pd.concat(waves, ignore_index=True)


def _affordable(prices: Floats, work: float) -> int:
    return max(1, int(np.searchsorted(np.cumsum(prices), work)))
