"""The chance that a cell is wrong, from the votes of its column's rules.

A cell that disagrees with a rule is an error or a true exception. Errors are assumed to strike all
groups alike and independently, and to be misspellings or else draws from the column's own values.
The chance is a product, with a factor for each way of being an exception.

The constants here and in laws.py and spelling.py were tuned on the data of benchmarks/worklists.py
and on the tables of planes and baseball teams that docs/worklists.md names.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints, row_keys
from rulemine.graph.graph import Graph
from rulemine.matching.grouping import BLANK
from rulemine.reasoning.worklists.laws import FULL_COVERAGE, reliability
from rulemine.reasoning.worklists.spelling import are_alike, misspelling_chances
from rulemine.reasoning.worklists.votes import RecordedColumn, RuleVotes, copies
from rulemine.rules.ruleset import RuleSet

RATES, MIXED_SHARES = np.geomspace(1e-4, 0.6, 25), np.array([1e-3, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7])
EVENNESS = 4
"""The first parameter of the beta distribution of groups' noise rates: they vary by about half."""
MIXED_SHAPE, MIXED_PENALTY = (1, 3), 10
"""The beta distribution of a mixed group's minority; and the log prior falls by that much from no
mixed groups to all."""
SECOND_VALUE = 0.02
"""Copies of one value that noise explains less often than this are likelier a true second value."""
MAX_COPIES, MAX_COPY_SHARE = 20, 0.05
"""A value used more often, and above that share of the expected one's, is no misspelling."""
MUCH_BETTER = 5
"""Nor is one given by a rule that covers the column and errs that many times less often."""
MAX_REAL_SHARE = 0.2
"""If that share of a rule's look-alikes are real values, none is taken for a misspelling."""
RARE, NARROW_LEAD = 0.2, 3
"""A spelling with under that share of the recorded one's uses needs a wider lead."""
ACCUSATION_ODDS = 5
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
    """What one rule makes of a column, taken alone."""

    votes: RuleVotes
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
    graph: Graph, rules: RuleSet, cells: RecordedColumn, all_votes: Iterable[RuleVotes]
) -> tuple[Accusations, bool]:
    """Its accusations, and whether a rule could check half of its cells."""
    size, voters = len(cells.subjects), []
    best_ratio = np.ones(size)  # of the rules that give a cell's recorded value
    for votes in all_votes:
        if not len(votes.cells):
            continue
        ratio, is_law = reliability(graph, rules, cells, votes)
        backed = votes.cells[cells.recorded[votes.cells] == votes.expected]
        if len(backed) == size and is_law > 0.5:
            return Accusations.concat([]), True
        if len(votes.cells) >= FULL_COVERAGE * size:
            best_ratio[backed] = np.minimum(best_ratio[backed], ratio)
        voters.append((votes, ratio))
    verdicts = [
        _verdict(graph, rules, cells, votes, _misspelt(graph, cells, votes, ratio, best_ratio))
        for votes, ratio in voters
    ]

    # Were the cell wrong, a rule that gives its value would have to fail, and hit that by chance.
    frequency, backing, widest = cells.uses(cells.recorded) / size, np.ones(size), np.zeros(size)
    for verdict in verdicts:
        backed, fails = verdict.votes.cells[verdict.agrees], min(verdict.error_ratio, 1)
        by_chance = fails * frequency[backed]
        backing[backed] = np.minimum(backing[backed], by_chance / (by_chance + 1 - fails))
        widest[backed] = np.maximum(widest[backed], verdict.checked)
    unbacked = ACCUSATION_ODDS * backing / (ACCUSATION_ODDS * backing + 1 - backing)

    column_noise, parts = min((verdict.noise_limit for verdict in verdicts), default=1), []
    for verdict in verdicts:
        votes, noise = verdict.votes, verdict.noise
        places = votes.cells[votes.accused]
        # Disagreement beyond the column's noise, and as much again in the premises, is no error.
        is_noise = min(1, 2 * column_noise / noise)
        replaced = verdict.replaced * is_noise * unbacked[places]
        # Copies of a misspelling agree in smaller groups, so only a wider rule can back one.
        misspelt = verdict.misspelt * (widest[places] <= verdict.checked)
        repairs = votes.expected[votes.accused], votes.rules[votes.accused]
        parts.append(Accusations(cells.facts(places), *repairs, misspelt, replaced))
    return Accusations.concat(parts), any(2 * verdict.checked >= size for verdict in verdicts)


def _misspelt(
    graph: Graph, cells: RecordedColumn, votes: RuleVotes, ratio: float, best_ratio: Floats
) -> Floats:
    """For each accused cell, the chance that it is a misspelling of the expected value.

    Real codes and names look alike too. A value is real if it is common, or if a much better rule
    gives it. Where real values are many among the look-alikes, the others probably are too.
    """
    places, expected = votes.cells[votes.accused], votes.expected[votes.accused]
    recorded, usual = cells.recorded[places], pd.unique(votes.expected[votes.expected != BLANK])
    chances = misspelling_chances(graph, recorded, expected, usual)
    is_real = cells.uses(recorded) > np.maximum(MAX_COPIES, MAX_COPY_SHARE * cells.uses(expected))
    is_real |= MUCH_BETTER * best_ratio[places] < ratio
    real_share = chances @ is_real / max(chances.sum(), 1)
    return np.asarray(chances * ~is_real * max(1 - real_share / MAX_REAL_SHARE, 0))


def _verdict(
    graph: Graph, rules: RuleSet, cells: RecordedColumn, votes: RuleVotes, misspelt: Floats
) -> Verdict:
    recorded, rows = cells.recorded[votes.cells], votes.accused
    agrees, expected = recorded == votes.expected, votes.expected[rows]
    own_uses, expected_uses = cells.uses(recorded[rows]), cells.uses(expected)
    misspelt_share = misspelt.sum() / max(len(rows), 1)
    rate = votes.error_rate(cells)
    errors = rate * len(agrees) * (1 - misspelt_share)
    error_ratio, is_law = reliability(graph, rules, cells, votes, misspelt_share)

    chance, independent = np.full(len(rows), is_law), np.ones(len(rows))
    if votes.kind in ("dependency", "value") and chance.any():
        rate, is_single = _single_valued(votes, recorded)
        chance *= is_single[votes.groups[rows]]
        independent[:] = _independent(votes, recorded, own_uses / len(cells.subjects), rate)
    chance /= 1 + np.clip(rate, 1e-3, 0.5) ** votes.lead[rows]
    if votes.kind == "referrers" and graph.has_values:
        chance *= expected_uses > 0  # they may all have copied it in a spelling of their own
    # A rare spelling is no repair, though it may lead a small group.
    rare = np.flatnonzero((expected_uses < RARE * own_uses) & (votes.lead[rows] <= NARROW_LEAD))
    if len(rare) and graph.has_values:
        chance[rare] *= ~are_alike(graph, recorded[rows][rare], expected[rare])

    is_sample = votes.kind != "value" or votes.coverage >= 0.5
    limit = (errors + 1 + np.sqrt(errors)) / len(agrees) if is_sample else 1
    checked, noise = len(agrees) * (is_law > 0.5), max(rate * (1 - misspelt_share), 1e-9)
    misspelt, replaced = chance * misspelt, chance * independent
    return Verdict(votes, agrees, error_ratio, checked, noise, limit, misspelt, replaced)


def _single_valued(votes: RuleVotes, recorded: Ints) -> tuple[float, Floats]:
    """The noise rate, and for each group the chance that it has one true value and isn't mixed.

    In either kind of group, the number of odd cells is beta-binomial. The rate and the share of
    mixed groups are the most probable on a grid.
    """
    from scipy.special import betaln

    groups, is_tied = votes.groups, (votes.expected == BLANK) & votes.evidence
    sizes = np.bincount(groups, votes.evidence).astype(int)
    agreeing = np.bincount(groups, (recorded == votes.expected) & votes.evidence).astype(int)
    np.maximum.at(agreeing, groups[is_tied], copies(groups[is_tied], recorded[is_tied]))
    counts = np.column_stack([sizes - agreeing, agreeing])
    _, first, shape, weights = np.unique(
        row_keys(counts)[0], return_index=True, return_inverse=True, return_counts=True
    )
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


def _independent(votes: RuleVotes, recorded: Ints, frequency: Floats, rate: float) -> Floats:
    """For each accused cell, the chance that the copies of its value in its group are noise too."""
    from scipy.special import gammainc

    groups, recorded = votes.groups[votes.accused], recorded[votes.accused]
    is_evidence = votes.evidence[votes.accused]
    pairs = pd.factorize(row_keys(np.column_stack([groups, recorded]))[0])[0]
    others = np.bincount(pairs, is_evidence)[pairs] - is_evidence
    # A value's share of the errors is seen in the other groups, or else is its frequency.
    share = (copies(recorded) - copies(pairs) + frequency) / (len(recorded) - copies(pairs) + 1)
    mean = np.bincount(votes.groups)[groups] * rate * np.maximum(share, frequency)
    poisson_tail = np.where(others > 0, gammainc(others.clip(1), mean), 1)
    return np.asarray((1 + SECOND_VALUE) * poisson_tail / (poisson_tail + SECOND_VALUE))
