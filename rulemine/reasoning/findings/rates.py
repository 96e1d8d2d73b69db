"""How often each rule is right, and how often guessing would be."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import forwards, inverse, is_backwards
from rulemine.rules.measures import ratio
from rulemine.rules.ruleset import RuleSet

NEARLY_ALL = 0.9
"""A rule that avoids this share of guessing's errors settles its head."""
RARE_SHARE = 0.1
MIN_LIFT, SMALL_GAIN = 1.5, 0.05


class Rate(NamedTuple):
    support: int
    cases: int
    blanks: int
    guess_rate: float
    is_exact: bool
    is_by_object: bool


@dataclass(frozen=True, eq=False)
class Rates:
    steps: Ints
    """The head, as a step from the side that PCA confidence goes by."""
    is_functional: Flags
    support: Ints
    cases: Ints
    """The predictions that can be checked. For a path to a head of many values, that is all."""
    blanks: Ints
    """The other predictions: their subject has no value."""
    guess_rate: Floats
    """The hit rate if the head's values were shuffled. An untested rule is taken to predict each
    value as often as the head has it."""
    is_exact: Flags
    is_rare: Flags
    """Whether it is a value rule that is right of under a tenth of the entities with its head."""

    @classmethod
    def of(cls, rules: RuleSet, index: GraphIndex) -> Self:
        steps = forwards(rules.heads) + (rules.column("pca_side") == "object")
        support, size, share = map(rules.column, ("support", "body_size", "pca_confidence"))
        is_functional = index.is_functional[steps] | rules.is_dependency
        has_constant = (rules.head_constants >= 0).any(axis=1)
        known = np.rint(support / np.where(share > 0, share, 1)).astype(np.int64)
        cases = np.where((is_functional | has_constant) & (support > 0), known, size)

        tested = rules.measures.reindex(columns=["guess_rate"])["guess_rate"]
        guess_rate = tested.to_numpy(float, copy=True)
        if (untested := np.isnan(guess_rate)).any():
            of_constant = rules.column("confidence") / rules.column("lift").clip(1e-9)
            rates = np.where(has_constant, of_constant, _shuffled_rates(index)[steps])
            guess_rate[untested] = rates[untested]
        is_exact = rules.column("exact").astype(bool)
        is_rare = has_constant & (support < RARE_SHARE * index.source_counts[steps])
        return cls(
            steps, is_functional, support, cases, size - cases, guess_rate, is_exact, is_rare
        )

    @cached_property
    def hit_rate(self) -> Floats:
        return ratio(self.support, self.cases)

    @cached_property
    def kappa(self) -> Floats:
        """The share of guessing's errors that the rule avoids: Cohen's kappa, but at least 0."""
        return ((self.hit_rate - self.guess_rate) / (1 - self.guess_rate).clip(1e-9)).clip(0)

    @cached_property
    def errors_saved(self) -> Floats:
        return self.cases * (self.hit_rate - self.guess_rate).clip(0)

    @property
    def settles(self) -> Flags:
        return self.kappa >= NEARLY_ALL

    @property
    def is_like_guessing(self) -> Flags:
        """Under 1.5 times as often right as guessing, with over two thirds of its errors."""
        return (self.hit_rate < MIN_LIFT * self.guess_rate) & (self.kappa < 1 / 3)

    def improves(self, rows: Ints, others: Ints) -> Flags:
        """Whether a rule is wrong under half as often as another, and by five points or more."""
        wrong, other = 1 - self.hit_rate[rows], 1 - self.hit_rate[others]
        return np.asarray((2 * wrong < other) & (other - wrong > SMALL_GAIN))

    def of_row(self, row: int) -> Rate:
        parts = self.support, self.cases, self.blanks, self.guess_rate, self.is_exact
        support, cases, blanks, guess_rate, is_exact = (part[row].item() for part in parts)
        is_by_object = bool(is_backwards(self.steps[row]))
        return Rate(support, cases, blanks, guess_rate, is_exact, is_by_object)


def _shuffled_rates(index: GraphIndex) -> Floats:
    """For each step, the chance that a source has the value of a fact that is drawn at random."""
    uses = index.adjacency.fan_sizes().astype(float)
    squares = np.bincount(inverse(index.adjacency.step), uses**2, index.step_count)
    return ratio(squares, index.relation_sizes.repeat(2) * index.source_counts)
