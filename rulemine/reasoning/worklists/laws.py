"""Whether a rule is a law, which only errors break, or a tendency, which has true exceptions."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints
from rulemine.graph.graph import Graph
from rulemine.reasoning.worklists.votes import RecordedColumn, RuleVotes
from rulemine.rules.measures import SMOOTHING
from rulemine.rules.ruleset import RuleSet

MAX_ERROR_RATIO = 0.6
"""A rule that makes more than this share of the errors of guessing accuses nobody, even if
they look like misspellings."""
WIDE_LAW_MAX_ERROR, NARROW_LAW_MAX_ERROR, STEEPNESS = 0.3, 0.03, 6
"""The error at which a tendency is as likely as a law, if the rule covers its column, and if it
covers next to none of it."""
FULL_COVERAGE = 0.8
NATURAL_VARIATION = 0.7
"""The share of that error which a rule loses if its exceptions all lie near the expected number."""


class Reliability(NamedTuple):
    error_ratio: float
    """The rule's errors as a share of those of guessing the commonest value."""
    is_law: float
    """The chance that it is a law."""


def reliability(
    graph: Graph, rules: RuleSet, cells: RecordedColumn, votes: RuleVotes, misspelt_share: float = 0
) -> Reliability:
    """The `misspelt_share` of its errors doesn't count against it.

    A rule that was counted on more facts than these is judged by those counts.
    """
    recorded = cells.recorded[votes.cells]
    errors, guessed_errors = votes.error_rate(cells) * len(recorded), 0.0
    if votes.kind == "value":  # judged on the whole column, whose other cells are guessed
        uncovered, recorded = np.delete(cells.recorded, votes.cells), cells.recorded
        guessed_errors = _guess_error(uncovered) * len(uncovered)
    kept = np.array([1, 1 - misspelt_share])  # with the misspellings, and without
    error, row = (errors * kept + guessed_errors + 1) / (len(recorded) + 2), votes.rules[0]
    if votes.kind != "value" and rules.column("pca_side")[row] == "subject":
        counted = _counted_error(rules, row)
        is_of_more = rules.column("support")[row] > len(recorded)
        error = counted * kept if is_of_more else np.minimum(error, counted)
    full_ratio, ratio = error / _guess_error(recorded)

    coverage = min(votes.coverage / FULL_COVERAGE, 1)
    max_error = NARROW_LAW_MAX_ERROR + (WIDE_LAW_MAX_ERROR - NARROW_LAW_MAX_ERROR) * coverage**2
    max_error *= 1 - NATURAL_VARIATION * _closeness(graph, cells, votes)
    # Mostly the ratio, but few errors of any ratio are likelier noise than many.
    is_law = 1 / (1 + (error[1] ** 0.25 * ratio**0.75 / max_error) ** STEEPNESS)
    return Reliability(float(ratio), float(is_law * (full_ratio < MAX_ERROR_RATIO)))


def _counted_error(rules: RuleSet, row: int) -> float:
    support, confidence = rules.column("support")[row], rules.column("pca_confidence")[row]
    return float(1 - support / (support / max(confidence, 1e-9) + SMOOTHING))


def _guess_error(values: Ints) -> float:
    """The share that don't have the commonest value, smoothed."""
    commonest = np.bincount(pd.factorize(values)[0]).max(initial=0)
    return float((len(values) - commonest + 1) / (len(values) + 2))


def _closeness(graph: Graph, cells: RecordedColumn, votes: RuleVotes) -> float:
    """From 0 to 1: how much nearer than chance accused numbers or dates are to those expected."""
    recorded, expected = cells.recorded[votes.cells[votes.accused]], votes.expected[votes.accused]
    if not graph.literals[recorded].any():
        return 0.0
    found, wanted = (np.fmax(*graph.values[values].T) for values in (recorded, expected))
    gap, by_chance = abs(found - wanted), abs(found - np.roll(wanted, len(wanted) // 2))
    return max(float(np.nansum(np.sign(by_chance - gap))) / (len(wanted) + 2), 0)
