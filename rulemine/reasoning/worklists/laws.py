"""Whether a rule is a law, which only errors break, or a tendency, which has true exceptions."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Floats, Ints
from rulemine.graph.graph import Graph
from rulemine.reasoning.worklists.votes import Cells, Votes
from rulemine.rules.measures import SMOOTHING
from rulemine.rules.ruleset import RuleSet

MAX_ERROR_RATIO = 0.45
"""A rule that makes more than this share of the errors of guessing accuses nobody."""
TENDENCY, LONE_TENDENCY, STEEPNESS = 0.3, 0.03, 6
"""The error at which a tendency is as likely as a law, if the rule covers its column, and if it
covers next to none of it."""
FULL_COVERAGE = 0.8
NATURAL_VARIATION = 0.7
"""The share of that error which a rule loses if its exceptions all lie near the expected number."""


class Reliability(NamedTuple):
    error_ratio: float
    """The rule's errors as a share of those of guessing the commonest value."""
    is_law: Floats
    """For each vote, the chance that its rule is a law."""


def reliability(
    graph: Graph, rules: RuleSet, cells: Cells, votes: Votes, far: float
) -> Reliability:
    """`far` is the share of its errors that count, being no misspellings.

    A rule that was counted on more facts than these is judged by those counts.
    """
    recorded = cells.recorded[votes.cells]
    errors = np.count_nonzero(recorded != votes.expected) * far
    if votes.kind == "value":  # judged on the whole column, whose other cells are guessed
        uncovered, recorded = np.delete(cells.recorded, votes.cells), cells.recorded
        errors += _guess_error(uncovered) * len(uncovered)
    error, row = float(errors + 1) / (len(recorded) + 2), votes.rules[0]
    if votes.kind != "value" and rules.column("pca_side")[row] == "subject":
        counted = float(_counted_error(rules, row))
        is_of_more = rules.column("support")[row] > len(recorded)
        error = counted * far if is_of_more else min(error, counted)
    ratio = error / _guess_error(recorded)

    coverage = min(votes.coverage / FULL_COVERAGE, 1)
    tendency = LONE_TENDENCY + (TENDENCY - LONE_TENDENCY) * coverage**2
    tendency *= 1 - NATURAL_VARIATION * _closeness(graph, cells, votes)
    # Mostly the ratio, but few errors of any ratio are likelier noise than many.
    chance = _law(error**0.25 * ratio**0.75, tendency) * (ratio < MAX_ERROR_RATIO)
    is_law = np.full(len(votes.cells), chance)
    if votes.kind == "value":
        others = 1 - cells.uses(votes.expected) / len(cells.recorded)
        alone = _law(_counted_error(rules, votes.rules) / others.clip(1e-9), LONE_TENDENCY)
        is_law = np.maximum(is_law, alone)
    return Reliability(ratio, is_law)


def _law(error: Floats | float, tendency: float) -> Floats:
    return np.asarray(1 / (1 + (error / tendency) ** STEEPNESS))


def _counted_error(rules: RuleSet, rows: Ints) -> Floats:
    support, confidence = rules.column("support")[rows], rules.column("pca_confidence")[rows]
    return np.asarray(1 - support / (support / np.maximum(confidence, 1e-9) + SMOOTHING))


def _guess_error(values: Ints) -> float:
    """The share that don't have the commonest value, smoothed."""
    commonest = np.bincount(pd.factorize(values)[0]).max(initial=0)
    return float((len(values) - commonest + 1) / (len(values) + 2))


def _closeness(graph: Graph, cells: Cells, votes: Votes) -> float:
    """From 0 to 1: how much nearer than chance accused numbers or dates are to those expected."""
    recorded, expected = cells.recorded[votes.cells[votes.accused]], votes.expected[votes.accused]
    if not graph.literals[recorded].any():
        return 0.0
    found, wanted = (np.fmax(*graph.values[values].T) for values in (recorded, expected))
    gap, by_chance = abs(found - wanted), abs(found - np.roll(wanted, len(wanted) // 2))
    return max(float(np.nansum(np.sign(by_chance - gap))) / (len(wanted) + 2), 0)
