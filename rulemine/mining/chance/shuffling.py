"""Whether a dependency does better than it would with its right column shuffled.

The test is by betting (Shafer 2021). Records come in a random order, and a share of the wealth is
staked on each having the value that leads its group so far. The odds are fair under shuffling: the
value's share of the records not yet seen. So the wealth is a martingale, and by Ville's inequality
it ever reaches 1/p with a chance of at most p, whatever the sizes of the groups.

A left column can shift the odds and never change the commonest value. So the count of commonest
values must also exceed that of a few real shuffles, which give the guessing rate too.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from rulemine.compiled import kernel
from rulemine.graph.arrays import Floats, Ints, run_starts
from rulemine.graph.sorting import counting_order
from rulemine.matching.columns import Column, Table, poll
from rulemine.primitives import Masks, random_below

STAKES = (1 / 32, 1 / 4, 3 / 4, 31 / 32)
"""The wealth is split among these, since a dependency's strength isn't known beforehand."""
RUIN, FORTUNE = 1e-4, 1e280
"""Betting stops at either, as in Wald's sequential test. So noise costs few records."""
SHUFFLED_CELLS, MIN_SHUFFLES, MAX_SHUFFLES = 200_000, 2, 64
"""The more records, the less one shuffle differs from the next."""


class Urns(NamedTuple):
    """The values not yet seen. Each stratum has an urn, and values are shuffled only within it."""

    strata: Ints
    values: Ints
    """For each record. No value is in two strata."""
    stratum_counts: Ints
    value_counts: Ints


class Guess(NamedTuple):
    support: float
    """The mean over the shuffles."""
    log_p: float
    """That of the records' own count of commonest values, by the normal approximation."""
    work: int


def shared_rows(groups: Column) -> Ints:
    """The records that aren't alone in their group."""
    return np.flatnonzero(np.append(groups.counts() > 1, [False, False])[groups.codes])


def bet_on_columns(table: Table, groups: Column, rows: Ints, rights: Ints) -> tuple[Floats, int]:
    """log p for each right column, if it is shuffled among the grouped records; and the work."""
    wealth, ungrouped = np.ones(len(rights)), np.flatnonzero(groups.codes < 0)
    urns = Urns(np.zeros_like(groups.codes), groups.codes, np.zeros(1, int), table.counts.copy())
    leads = np.zeros((groups.size, 2), np.int32)
    work = _bet_on_columns(table, rights, ungrouped, rows, groups.codes, urns, leads, wealth)
    return -np.log(wealth), work


def bet_within(strata: Column, groups: Column, rows: Ints, right: Column) -> float:
    """log p, if the right column is shuffled within strata, each made of whole groups."""
    values = strata.paired(Column(np.where(groups.codes < 0, -1, right.codes), right.size))
    sizes = np.bincount(strata.codes[values.codes >= 0], minlength=strata.size)
    urns = Urns(strata.codes, values.codes, sizes, values.counts())
    return float(-np.log(_bet(rows, groups.codes, urns, np.zeros((groups.size, 2), np.int32))[0]))


def guess(strata: Column | None, groups: Column, right: Column, seed: int) -> Guess:
    """What shuffling the right column gives, within the strata if there are any."""
    rows = np.flatnonzero((groups.codes >= 0) & (right.codes >= 0))
    rows = rows[counting_order(groups.codes[rows], groups.size)[0]]
    bounds: Ints = np.array([0, len(rows)], np.int32)
    if strata is not None:
        order, bounds = counting_order(strata.codes[rows], strata.size)
        rows = rows[order]
    starts = np.append(run_starts(groups.codes[rows]), len(rows))
    rounds = min(max(SHUFFLED_CELLS // max(len(rows), 1), MIN_SHUFFLES), MAX_SHUFFLES)
    most = np.zeros((1 + rounds, len(starts) - 1), np.int32)
    votes, random = np.zeros(right.size, np.int32), np.random.PCG64(seed).random_raw(1)
    support = _poll_shuffles(right.codes[rows], bounds, starts, votes, np.asarray(random), most)
    excess = most[0].sum() - most[1:].sum() / rounds
    variance = most[1:].var(axis=0, ddof=1).sum() * (1 + 1 / rounds)
    log_p = float(log_ndtr(-excess / max(variance, 1) ** 0.5))
    return Guess(support / rounds, log_p, (rounds + 4) * len(rows))


@kernel
def _bet_on_columns(
    table: Table,
    rights: Ints,
    ungrouped: Ints,
    rows: Ints,
    groups: Ints,
    urns: Urns,
    leads: Ints,
    wealth: Floats,
) -> int:
    work = 0
    for n, right in enumerate(rights):
        values = table.codes[right]
        counts = urns.value_counts[table.first_value[right] : table.first_value[right + 1]]
        for row in ungrouped:
            if values[row] >= 0:
                counts[values[row]] -= 1
        urns.stratum_counts[0] = counts.sum()
        wealth[n], seen = _bet(
            rows, groups, Urns(urns.strata, values, urns.stratum_counts, counts), leads
        )
        for row in rows[:seen]:
            leads[groups[row], 1] = 0
        work += 3 * seen + len(ungrouped) // 2
    return work


@kernel
def _bet(rows: Ints, groups: Ints, urns: Urns, leads: Ints) -> tuple[float, int]:
    """The highest wealth, from 1, and how many of the rows it took.

    `leads` has each group's leading value and its lead, by Boyer and Moore's majority vote.
    """
    wealth, highest = (1.0, 1.0, 1.0, 1.0), 1.0
    for seen, row in enumerate(rows):
        value, group, stratum = urns.values[row], groups[row], urns.strata[row]
        if value < 0:
            continue
        leader, lead = leads[group, 0], leads[group, 1]
        if lead and urns.value_counts[leader]:
            gain = (value == leader) * urns.stratum_counts[stratum] / urns.value_counts[leader] - 1
            wealth = (
                wealth[0] * (1 + STAKES[0] * gain),
                wealth[1] * (1 + STAKES[1] * gain),
                wealth[2] * (1 + STAKES[2] * gain),
                wealth[3] * (1 + STAKES[3] * gain),
            )
            mean = sum(wealth) / len(STAKES)
            highest = max(highest, mean)
            if not RUIN < mean < FORTUNE:
                return highest, seen
        leads[group, 0] = leader if lead else value
        leads[group, 1] += 1 if value == leader or not lead else -1
        urns.value_counts[value] -= 1
        urns.stratum_counts[stratum] -= 1
    return highest, len(rows)


@kernel
def _poll_shuffles(
    values: Ints, strata: Ints, groups: Ints, votes: Ints, random: Masks, most: Ints
) -> int:
    """The support of all shuffles together. `strata` and `groups` are where each one starts.

    `most` gets each group's count of its commonest value: as it is, then after each shuffle.
    """
    support = 0
    for shuffle in range(len(most)):
        for stratum in range(len(strata) - 1 if shuffle else 0):
            part = values[strata[stratum] : strata[stratum + 1]]
            for last in range(1, len(part)):
                other = random_below(random, last + 1)
                part[last], part[other] = part[other], part[last]
        for group in range(len(groups) - 1):
            agreeing, most[shuffle, group], _, _ = poll(
                values[groups[group] : groups[group + 1]], votes
            )
            support += agreeing * (shuffle > 0)
    return support
