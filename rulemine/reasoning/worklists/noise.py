"""The chance that a cell is wrong, from the votes of its column's rules.

A cell that disagrees with a rule is an error or a true exception. Errors are assumed to strike all
groups alike and independently, and to be misspellings or else draws from the column's own values.
The chance is a product, with a factor for each way of being an exception.

The constants here and in laws.py and spelling.py were tuned on the data of benchmarks/worklists.py.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints, row_keys
from rulemine.graph.graph import Graph
from rulemine.matching.grouping import BLANK
from rulemine.reasoning.worklists.laws import reliability
from rulemine.reasoning.worklists.spelling import are_alike, misspelling_chances
from rulemine.reasoning.worklists.votes import Cells, Votes, copies
from rulemine.rules.ruleset import RuleSet

RATES, MIXED_SHARES = np.geomspace(1e-4, 0.6, 25), np.array([1e-3, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7])
EVENNESS = 4
"""The first parameter of the beta distribution of groups' noise rates: they vary by about half."""
MIXED_SHAPE, MIXED_PENALTY = (1, 3), 10
"""The beta distribution of a mixed group's minority; and the log prior falls by that much from no
mixed groups to all."""
SECOND_VALUE = 0.02
"""Copies of one value that noise explains less often than this are likelier a true second value."""
COMMON = 0.2
"""A value that is used this often, for each use of the expected one, is a usual one."""
NARROW_LEAD = 3
ACCUSER_ODDS = 5
"""The odds of an accusation against a rule that gives the recorded value."""


class Accusations(NamedTuple):
    """A row for each rule's case against each cell."""

    facts: Ints
    expected: Ints
    rules: Ints
    misspelt: Floats
    replaced: Floats
    """The chance that the cell is a misspelling; and, if it is none, that it is wrong."""

    @classmethod
    def concat(cls, parts: Iterable["Accusations"]) -> "Accusations":
        no_rows, no_chances = np.empty(0, int), np.empty(0)
        nothing = cls(np.empty((0, 3), int), no_rows, no_rows, no_chances, no_chances)
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))


class Verdict(NamedTuple):
    """What one rule makes of a column, before the others are heard."""

    votes: Votes
    agrees: Flags
    error_ratio: float
    checked: int
    """How many cells it could accuse."""
    noise: float
    """The share of cells that disagree, other than by misspelling, in groups of one true value."""
    noise_limit: float
    """The most that this shows the column's own rate of such errors to be."""
    misspelt: Floats
    replaced: Floats
    """For each accused cell, as in Accusations."""


def judge_column(
    graph: Graph, rules: RuleSet, cells: Cells, all_votes: Iterable[Votes]
) -> tuple[Accusations, bool]:
    """Its accusations, and whether a rule could check half of its cells."""
    verdicts, size = [], len(cells.subjects)
    for votes in all_votes:
        if len(votes.cells):
            verdicts.append(last := _verdict(graph, rules, cells, votes))
            if last.checked == size and last.agrees.all():
                return Accusations.concat([]), True

    # Were the cell wrong, a rule that gives its value would have to fail, and hit that by chance.
    frequency, backing, widest = cells.uses(cells.recorded) / size, np.ones(size), np.zeros(size)
    for verdict in verdicts:
        backed, fails = verdict.votes.cells[verdict.agrees], min(verdict.error_ratio, 1)
        by_chance = fails * frequency[backed]
        backing[backed] = np.minimum(backing[backed], by_chance / (by_chance + 1 - fails))
        widest[backed] = np.maximum(widest[backed], verdict.checked)
    unbacked = ACCUSER_ODDS * backing / (ACCUSER_ODDS * backing + 1 - backing)

    column_noise, parts = min((verdict.noise_limit for verdict in verdicts), default=1), []
    for verdict in verdicts:
        votes, noise = verdict.votes, verdict.noise
        places = votes.cells[votes.accused]
        # Disagreement beyond the column's noise, and as much again in the premises, is no error.
        is_noise = min(1, 2 * column_noise / noise) * (1 - noise / 2)
        replaced = verdict.replaced * is_noise * unbacked[places]
        # Copies of a misspelling agree in smaller groups, so only a wider rule can back one.
        misspelt = verdict.misspelt * (widest[places] <= verdict.checked)
        repairs = votes.expected[votes.accused], votes.rules[votes.accused]
        parts.append(Accusations(cells.facts(places), *repairs, misspelt, replaced))
    return Accusations.concat(parts), any(2 * verdict.checked >= size for verdict in verdicts)


def _verdict(graph: Graph, rules: RuleSet, cells: Cells, votes: Votes) -> Verdict:
    recorded, rows = cells.recorded[votes.cells], votes.accused
    agrees, expected = recorded == votes.expected, votes.expected[rows]
    own_uses, expected_uses = cells.uses(recorded[rows]), cells.uses(expected)
    usual = votes.expected[votes.expected != BLANK]
    if votes.kind == "value":  # they may conclude only some of the common values
        usual = np.append(usual, recorded[rows][own_uses >= COMMON * expected_uses])
    near = misspelling_chances(graph, recorded[rows], expected, pd.unique(usual))
    far = 1 - near.sum() / max(len(rows), 1)
    errors = np.count_nonzero(~agrees) * far
    error_ratio, is_law = reliability(graph, rules, cells, votes, far)

    chance, rate, independent = is_law[rows], 1 - agrees.mean(), np.ones(len(rows))
    if votes.kind in ("dependency", "value") and chance.any():
        rate, is_single = _single_valued(votes, recorded)
        chance *= is_single[votes.groups[rows]]
        independent[:] = _independent(votes, recorded, own_uses / len(cells.subjects), rate)
    chance /= 1 + np.clip(rate, 1e-3, 0.5) ** votes.lead[rows]
    if votes.kind == "referrers" and graph.has_values:
        chance *= expected_uses > 0  # they may all have copied it in a spelling of their own
    # A rare spelling is no repair, though it may lead a small group.
    chance *= (near < 0.5) | (expected_uses > own_uses)
    rare = np.flatnonzero((expected_uses < COMMON * own_uses) & (votes.lead[rows] <= NARROW_LEAD))
    if len(rare) and graph.has_values:
        chance[rare] *= ~are_alike(graph, recorded[rows][rare], expected[rare])

    is_sample = votes.kind != "value" or votes.coverage >= 0.5
    limit = (errors + 1 + np.sqrt(errors)) / len(agrees) if is_sample else 1
    checked, noise = int((is_law > 0.5).sum()), max(rate * far, 1e-9)
    misspelt, replaced = chance * near, chance * independent
    return Verdict(votes, agrees, error_ratio, checked, noise, limit, misspelt, replaced)


def _single_valued(votes: Votes, recorded: Ints) -> tuple[float, Floats]:
    """The noise rate, and for each group the chance that it has one true value and isn't mixed.

    In either kind of group, the number of odd cells is beta-binomial. The rate and the share of
    mixed groups are the most probable on a grid.
    """
    from scipy.special import betaln

    groups, is_tied = votes.groups, votes.expected == BLANK
    sizes = np.bincount(groups)
    agreeing = np.bincount(groups[recorded == votes.expected], minlength=len(sizes))
    np.maximum.at(agreeing, groups[is_tied], copies(groups[is_tied], recorded[is_tied]))
    counts = np.column_stack([sizes - agreeing, agreeing])
    _, first, shape, weights = np.unique(row_keys(counts)[0], True, True, True)
    odd, even = counts[first].T

    def log_likelihood(a: float, b: float | Floats) -> Floats:
        return np.asarray(betaln(odd + a, even + b) - betaln(a, b))

    if_single = log_likelihood(EVENNESS, EVENNESS * (1 / RATES[:, None] - 1))
    ratio, mixed = np.exp(if_single - log_likelihood(*MIXED_SHAPE)), MIXED_SHARES[:, None, None]
    fit = np.log((1 - mixed) * ratio + mixed) @ weights - MIXED_PENALTY * mixed[:, 0]
    row, column = np.unravel_index(fit.argmax(), fit.shape)
    share = MIXED_SHARES[row]
    single = (1 - share) * ratio[column]
    # Where many groups are mixed, so may be one that looks single.
    return float(RATES[column]), ((1 - share) * single / (single + share))[shape]


def _independent(votes: Votes, recorded: Ints, frequency: Floats, rate: float) -> Floats:
    """For each accused cell, the chance that the copies of its value in its group are noise too."""
    from scipy.special import gammainc

    groups, recorded = votes.groups[votes.accused], recorded[votes.accused]
    others = copies(groups, recorded) - 1
    # A value's share of the errors is seen in the other groups, or else is its frequency.
    share = (copies(recorded) - others - 1 + frequency) / (len(recorded) - others)
    mean = np.bincount(votes.groups)[groups] * rate * np.maximum(share, frequency)
    poisson_tail = np.where(others > 0, gammainc(others.clip(1), mean), 1)
    return np.asarray((1 + SECOND_VALUE) * poisson_tail / (poisson_tail + SECOND_VALUE))
