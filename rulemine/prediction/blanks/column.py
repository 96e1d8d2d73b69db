"""One column's values as a conditional logit model (McFadden 1974) of its rules' votes.

A value's chance is its frequency in the column, times the exponential of a weighted sum: of its
strongest vote's log odds ratio, and of each rule's own. The weights are fitted on the filled cells.
They start from believing the forest, or else the strongest vote, so that rules which say the same
aren't counted twice.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Floats, Ints, run_starts
from rulemine.graph.typed.types import Signatures
from rulemine.matching.grouping import BLANK
from rulemine.matching.matcher import Matcher
from rulemine.prediction.blanks.applicability import Applicability, one_valued_columns
from rulemine.prediction.blanks.forest import MAX_COLUMNS, ForestVoter
from rulemine.prediction.blanks.votes import (
    NO_RULE,
    ColumnCells,
    CountedRule,
    DependencyVoter,
    Frequencies,
    HornVoter,
    RuleVotes,
)
from rulemine.rules.measures import best_per_head, utility
from rulemine.rules.rule import dependency
from rulemine.rules.ruleset import RuleSet

FITTED_CELLS = 5000
RULES_PER_KIND = {"path": 20, "refined": 10, "dependency": 12, "value": 200}
STRONGEST_DEVIATION, RULE_DEVIATION = 0.5, 0.1
"""Of the Gaussian priors on the weights. The second was chosen on the Titanic."""
SIGNIFICANCE = 0.01
SPARSE = 0.25
"""Blanks lower a rule's confidence. With fewer filled cells than this share, mining may have
dropped a dependency for that alone."""

Voter = HornVoter | DependencyVoter | ForestVoter


class Candidates(NamedTuple):
    """A row for each cell and value that has a vote."""

    rows: Ints
    values: Ints
    probabilities: Floats
    rules: Ints
    """The model's number for the rule that is the best reason for it, or NO_RULE."""
    totals: Floats
    """For each cell. A value that has no vote has its frequency over this."""

    def best(self) -> Ints:
        """The place of each cell's most probable value."""
        order = np.lexsort([self.values, -self.probabilities, self.rows])
        return order[run_starts(self.rows[order])]


class Features(NamedTuple):
    """A sparse matrix of candidates by weights. The last weight is that of the strongest vote."""

    candidates: Ints
    weights: Ints
    log_odds: Floats
    rules: Ints
    rows: Ints
    values: Ints
    frequencies: Floats
    """These three are of the candidates."""

    def scores(self, weights: Floats, cell_count: int) -> tuple[Floats, Floats, Floats]:
        """Each candidate's weighted sum and probability, and each cell's total."""
        sums = np.bincount(self.candidates, weights[self.weights] * self.log_odds, len(self.rows))
        raised = self.frequencies * np.exp(sums.clip(max=300))
        totals = 1 + np.bincount(self.rows, raised - self.frequencies, cell_count)
        return np.asarray(sums, float), raised / totals[self.rows], np.asarray(totals, float)


@dataclass(frozen=True, eq=False)
class ColumnModel:
    signatures: Signatures
    relation: int
    frequencies: Frequencies
    voters: list[Voter]
    weights: Floats

    @classmethod
    def fit(
        cls,
        signatures: Signatures,
        applicability: Applicability,
        rules: RuleSet,
        relation: int,
        every: ColumnCells,
    ) -> Self:
        matcher, is_sample = applicability.matcher, applicability.is_sample(relation)
        rules = rules[rules.heads == relation]
        filled = ColumnCells(*(part[every.recorded >= 0] for part in every))
        frequencies = Frequencies.of(filled.recorded, matcher.index.entity_count)
        some = np.sort(np.random.default_rng(0).permutation(len(filled.subjects))[:FITTED_CELLS])
        cells = ColumnCells(filled.subjects[some], filled.recorded[some])
        voters = _voters(matcher, rules[applicability.may_fill(rules)], cells, frequencies)
        if is_sample and len(filled.subjects) < SPARSE * len(every.subjects):
            voters += _unlisted_dependencies(matcher, relation, cells, frequencies, voters)
        weights = np.append(np.zeros(len(voters)), 1)
        if (
            is_sample
            and voters
            and (forest := ForestVoter.fit(matcher, relation, cells, frequencies))
        ):
            voters, weights = [*voters, forest], np.append(weights, 0)
        model = cls(signatures, relation, frequencies, voters, weights)
        return replace(model, weights=model._fitted_weights(cells)) if voters else model

    def candidates(self, blanks: Ints) -> Candidates:
        features = self._features(ColumnCells(blanks, np.full(len(blanks), BLANK)))
        _, probabilities, totals = features.scores(self.weights, len(blanks))
        # A rule of the run is a better reason than any branch of the forest.
        precisions = [
            1e-9 if isinstance(v, ForestVoter) else v.counted.precision for v in self.voters
        ]
        merits = np.append(precisions, 0)[features.weights] * features.log_odds
        merits *= features.rules != NO_RULE
        best, rules = np.zeros(len(probabilities)), np.full(len(probabilities), NO_RULE)
        np.maximum.at(best, features.candidates, merits)
        leads = (merits > 0) & (merits == best[features.candidates])
        numbers = features.rules * len(self.voters) + features.weights
        rules[features.candidates[leads]] = numbers[leads]
        return Candidates(features.rows, features.values, probabilities, rules, totals)

    def rule(self, number: int) -> CountedRule:
        return self.voters[number % len(self.voters)].rule(number // len(self.voters))

    def _features(self, cells: ColumnCells) -> Features:
        none = RuleVotes(np.empty(0, int), np.empty(0, int), np.empty(0), np.empty(0, int))
        cast = [voter.votes(cells) for voter in self.voters]
        votes = RuleVotes(*map(np.concatenate, zip(none, *cast, strict=True)))
        voters = np.repeat(np.arange(len(cast)), [len(one.rows) for one in cast])
        size = len(self.frequencies.counts)
        candidates, keys = pd.factorize(votes.rows * size + votes.values)
        rows, values = np.divmod(keys, size)
        frequencies = self.frequencies.among_others(values, cells.recorded[rows])
        facts = np.column_stack([cells.subjects[rows], np.full(len(rows), self.relation), values])
        is_allowed = self.signatures.allows(facts) & (facts[:, 0] != values)
        log_odds = np.log1p(votes.strengths / frequencies[candidates]) * is_allowed[candidates]
        strongest = np.zeros(len(keys))
        np.maximum.at(strongest, candidates, log_odds)
        return Features(
            np.append(candidates, np.arange(len(keys))),
            np.append(voters, np.full(len(keys), len(cast))),
            np.append(log_odds, strongest),
            np.append(np.where(log_odds > 0, votes.rules, NO_RULE), np.full(len(keys), NO_RULE)),
            rows,
            values,
            frequencies,
        )

    def _fitted_weights(self, cells: ColumnCells) -> Floats:
        """None is negative: leaving a cell out lowers its own value's votes, which a negative
        weight would learn to read."""
        from scipy.optimize import minimize

        features = self._features(cells)
        is_right = features.values == cells.recorded[features.rows]
        deviations = np.append(np.full(len(self.voters), RULE_DEVIATION), STRONGEST_DEVIATION)

        def loss(weights: Floats) -> tuple[float, Floats]:
            sums, probabilities, totals = features.scores(weights, len(cells.subjects))
            errors = (probabilities - is_right)[features.candidates] * features.log_odds
            shifts = (weights - self.weights) / deviations
            gradient = np.bincount(features.weights, errors, len(weights)) + shifts / deviations
            return np.log(totals).sum() - sums[is_right].sum() + shifts @ shifts / 2, gradient

        bounds, options = [(0, None)] * len(deviations), {"maxiter": 60, "ftol": 1e-6}
        return minimize(loss, self.weights, jac=True, bounds=bounds, options=options).x


def _voters(
    matcher: Matcher, rules: RuleSet, cells: ColumnCells, frequencies: Frequencies
) -> list[Voter]:
    """Each kind's most useful rules. One that mining didn't test must beat guessing here."""
    rules = rules[rules.head_constants[:, 0] < 0]
    utilities = utility(rules.column("support"), rules.column("body_size"))
    order = best_per_head(rules.heads, utilities, np.inf)
    chosen = [order[rules.kinds[order] == kind][:most] for kind, most in RULES_PER_KIND.items()]
    rules = rules[np.concatenate(chosen)]
    voters: list[Voter] = []
    for rule, p_value in zip(
        rules, rules.measures.reindex(columns=["p_value"]).p_value, strict=True
    ):
        if rule.is_dependency:
            voters.append(DependencyVoter.fit(matcher, rule, cells, frequencies))
            continue
        voter = HornVoter.fit(matcher, rule, cells, frequencies)
        if voter and (p_value < 1 or _beats(voter.counted, voter.guess_rate)):
            voters.append(voter)
    return voters


def _unlisted_dependencies(
    matcher: Matcher,
    relation: int,
    cells: ColumnCells,
    frequencies: Frequencies,
    listed: list[Voter],
) -> list[Voter]:
    """Those on one column that make under half the errors of guessing the commonest value."""
    columns = one_valued_columns(matcher.index, cells.subjects)[:MAX_COLUMNS].tolist()
    known = [voter.rule(0).rule for voter in listed]
    rules = [dependency([column], relation) for column in columns if column != relation]
    voters = (
        DependencyVoter.fit(matcher, rule, cells, frequencies)
        for rule in rules
        if rule not in known
    )
    return [
        v
        for v in voters
        if _beats(v.counted, (1 + frequencies.counts.max() / frequencies.counts.sum()) / 2)
    ]


def _beats(counted: CountedRule, rate: float) -> bool:
    """By a binomial test, allowing for about as many rules as are tried."""
    from scipy.special import bdtrc

    by_chance = bdtrc(counted.right - 1, counted.tried, rate)
    return bool(by_chance < SIGNIFICANCE / RULES_PER_KIND["path"])
