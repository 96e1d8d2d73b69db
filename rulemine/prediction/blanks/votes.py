"""What each rule says of a column's cells, with no cell counted in its own favour.

A vote's *strength* is the weight of its value beside a guess from the column's frequencies, which
has weight 1. So a lone vote makes its value's chance (strength + frequency) / (strength + 1).
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rulemine.graph.arrays import Floats, Ints, positions, spans
from rulemine.matching.groundings import Work
from rulemine.matching.grouping import BLANK, Groups, group_records, tally
from rulemine.matching.matcher import Matcher
from rulemine.matching.predictions import predict
from rulemine.prediction.blanks.applicability import NEARLY_CERTAIN, mostly_blank
from rulemine.rules.measures import best_per_head
from rulemine.rules.rule import Rule

WORK_PER_RECORD, VALUES_PER_RECORD = 2000, 4
"""A rule that takes more work, or gives more values, has no vote. Not tuned."""
CONCENTRATIONS = np.geomspace(0.01, 100, 17)
NO_RULE = -1


class ColumnCells(NamedTuple):
    subjects: Ints
    recorded: Ints
    """Each one's value, or BLANK."""


class RuleVotes(NamedTuple):
    rows: Ints
    """Of the cells."""
    values: Ints
    strengths: Floats
    rules: Ints
    """The voter's number for the rule that predicts the value, or NO_RULE: a dependency predicts
    only the commonest value of a group."""


class CountedRule(NamedTuple):
    rule: Rule[int]
    right: int
    tried: int
    """Its predictions for filled cells."""

    @property
    def precision(self) -> float:
        return self.right / (self.tried + 1)


@dataclass(frozen=True, eq=False)
class Frequencies:
    counts: Ints
    """For each entity, the cells of the column that hold it."""
    total: int
    """With one more for each value that occurs once: Good and Turing's share of unseen values."""

    @classmethod
    def of(cls, values: Ints, entity_count: int) -> Self:
        counts = np.bincount(values, minlength=entity_count)
        return cls(counts, len(values) + int((counts == 1).sum()) + 1)

    def among_others(self, values: Ints, recorded: Ints | int = BLANK) -> Floats:
        return np.maximum(self.counts[values] - (values == recorded), 0.5) / self.total


@dataclass(frozen=True, eq=False)
class HornVoter:
    """Its strength is the odds of Cohen's kappa: how much more it gets right than guessing."""

    matcher: Matcher
    counted: CountedRule
    guess_rate: float
    """The share of those predictions that guessing gets right."""

    @classmethod
    def fit(
        cls, matcher: Matcher, rule: Rule[int], cells: ColumnCells, frequencies: Frequencies
    ) -> Self | None:
        work = Work(WORK_PER_RECORD * len(cells.subjects))
        rows, values = _predictions(matcher, rule, cells.subjects, work)
        if work.is_exhausted or len(rows) > VALUES_PER_RECORD * len(np.unique(rows)):
            return None
        recorded = cells.recorded[rows]
        right, by_chance = (
            (values == recorded).sum(),
            frequencies.among_others(values, recorded).sum(),
        )
        counted = CountedRule(rule, int(right), len(rows))
        return cls(matcher, counted, by_chance / len(rows)) if right > by_chance else None

    def rule(self, number: int) -> CountedRule:
        return self.counted

    def votes(self, cells: ColumnCells) -> RuleVotes:
        rule, all_right, all_tried = self.counted
        rows, values = _predictions(self.matcher, rule, cells.subjects)
        recorded = cells.recorded[rows]
        right, tried = all_right - (values == recorded), all_tried - (recorded != BLANK)
        strengths = (right - self.guess_rate * tried).clip(0) / (tried - right + 1)
        return RuleVotes(rows, values, strengths, np.zeros(len(rows), int))


@dataclass(frozen=True, eq=False)
class DependencyVoter:
    """Each other record of the group votes for its own value: a Dirichlet-multinomial model."""

    counted: CountedRule
    frequencies: Frequencies
    groups: Groups
    tallies: Ints
    """Rows (group, value, records), for each group's commonest values."""
    concentration: float
    """How many records a guess is worth. It is the one that best predicts the filled cells."""

    @classmethod
    def fit(
        cls, matcher: Matcher, rule: Rule[int], cells: ColumnCells, frequencies: Frequencies
    ) -> Self:
        groups = group_records(matcher.index, rule)
        owners, values, counts = tally(groups.group, groups.recorded)
        tallies = np.column_stack([owners, values, counts])

        some = np.flatnonzero(groups.recorded != BLANK)
        some = some[:: len(some) // len(cells.subjects) + 1]
        values, others = groups.recorded[some], groups.size[some] - 1
        alike = counts[positions(np.column_stack([groups.group[some], values]), tallies[:, :2])]
        guessed = CONCENTRATIONS[:, None] * frequencies.among_others(values, values)
        chances = (alike - 1 + guessed) / (others + CONCENTRATIONS[:, None])
        tried = groups.is_counted & (groups.recorded != BLANK)
        counted = CountedRule(rule, int(groups.agrees.sum()), int(tried.sum()))
        tallies = tallies[best_per_head(owners, counts.astype(float), VALUES_PER_RECORD)]
        if counted.right < NEARLY_CERTAIN * counted.tried:
            tallies = tallies[~mostly_blank(groups.group, groups.recorded != BLANK)[tallies[:, 0]]]
        return cls(
            counted,
            frequencies,
            groups,
            tallies,
            CONCENTRATIONS[np.log(chances).sum(axis=1).argmax()],
        )

    def rule(self, number: int) -> CountedRule:
        return self.counted

    def votes(self, cells: ColumnCells) -> RuleVotes:
        found = positions(cells.subjects[:, None], self.groups.subjects[:, None])
        grouped = np.flatnonzero(found >= 0)
        group = self.groups.group[found[grouped]]
        owners, tallies = spans(*np.searchsorted(self.tallies[:, 0], [group, group + 1]))
        rows, (_, values, counts) = grouped[owners], self.tallies[tallies].T
        recorded = cells.recorded[rows]
        guessed = self.frequencies.among_others(values, recorded)
        others = self.groups.size[found[rows]] - (recorded != BLANK)
        agreeing = counts - (values == recorded) + self.concentration * guessed
        strengths = kappa_odds(agreeing / (others + self.concentration), guessed)
        rules = np.where(values == self.groups.expected[found[rows]], 0, NO_RULE)
        return RuleVotes(rows, values, strengths, rules)


def kappa_odds(chances: Floats, frequencies: Floats) -> Floats:
    """The strengths of the votes that would give these chances."""
    return (chances - frequencies).clip(0) / (1 - chances)


def _predictions(
    matcher: Matcher, rule: Rule[int], subjects: Ints, work: Work | None = None
) -> tuple[Ints, Ints]:
    """The rows of subjects and their values, but for those that rest on the cell itself."""
    found = predict(matcher, rule, subjects[:, None], work=work)
    kept = ~(found.premises[:, :, :2] == found.facts[:, None, :2]).all(axis=2).any(axis=1)
    return found.seeds[kept], found.facts[kept, 2]
