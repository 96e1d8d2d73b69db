"""How much a rule says beyond guessing, taken by itself.

The factors were set by reading the first findings of Titanic, Chinook, Northwind and the samples.
"""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import NO_STEP, backwards, forwards, is_backwards, relation_of
from rulemine.reasoning.findings.columns import Columns
from rulemine.reasoning.findings.rates import Rates
from rulemine.rules.measures import ratio
from rulemine.rules.ruleset import ANY_TERM, RuleSet

PER_PART = 0.7
"""For each step and condition, so that of two rules that say as much, the shorter is first."""
AGAINST_A_COLUMN = 0.1
"""For each step that goes from a cell back to the records that have it."""
SMALL_IMPROVEMENT = 0.2
"""For a refinement that doesn't halve its parent's errors, and for a rule that is like guessing."""
OF_ITSELF = 0.4
"""For a rule that only says that its relation is symmetric or transitive."""
EXACT_AMOUNT = 0.02
"""For a dependency on a measurement, and a rare rule that goes by or predicts its exact value."""
MEANINGLESS = 0.001
"""For a bound on a code, and for a path that equates unrelated numbers."""
MIN_LOOKUP_KAPPA = 0.5
"""From here on, a number and one in a linked record are taken to be the same thing."""
MAX_GROUP_SHARE = 0.8
"""The most that a dependency loses for having nearly as many groups as records."""
TIE_BREAK = 1e-9


def merits(
    rules: RuleSet,
    rates: Rates,
    conditions: pd.DataFrame,
    columns: Columns,
    index: GraphIndex,
    parent: Ints,
) -> Floats:
    """The errors that a rule saves over guessing, times the square of their share: its kappa."""
    rows, bodies = conditions["row"].to_numpy(), rules.paths.bodies
    parts = rules.paths.lengths + np.bincount(rows, minlength=len(rules))
    parts += np.bincount(rows[conditions["link"] != NO_STEP], minlength=len(rules))
    merit = rates.errors_saved * rates.kappa**2 * PER_PART**parts
    merit[is_of_itself(rules)] *= OF_ITSELF
    merit[rates.is_like_guessing] *= SMALL_IMPROVEMENT
    narrowing = np.flatnonzero(parent >= 0)
    merit[narrowing[~rates.improves(narrowing, parent[narrowing])]] *= SMALL_IMPROVEMENT
    # That a value of most entities is also that of some of them is seldom news.
    merit *= np.where(rules.kinds == "value", (2 * (1 - rates.guess_rate)).clip(0, 1), 1)

    merit *= directness(rules, columns)

    # A dependency is told one value for each group, and gets no credit for that record.
    left = rules.body_relations[rules.is_dependency]
    groups = np.where(left >= 0, index.source_counts[backwards(left)], 1).prod(axis=1, dtype=float)
    records = index.source_counts[forwards(left[:, 0])]
    merit[rules.is_dependency] *= 1 - ratio(groups, records).clip(max=MAX_GROUP_SHARE)

    is_exact = rates.is_rare & columns.is_measurement[rates.steps]
    by_value = rules.is_dependency[rows] | (rates.is_rare[rows] & (conditions["term"] != ANY_TERM))
    is_exact[rows[by_value & columns.is_measurement[conditions["step"]]]] = True
    merit[is_exact] *= EXACT_AMOUNT

    # Unrelated counts are often equal, so two numbers are one thing only if they nearly always
    # agree; or mostly, where one is looked up in a linked record.
    ahead = _ahead(bodies)
    is_lookup = (rules.paths.lengths > 1) & (bodies == ahead).all(axis=1)
    agree = np.where(is_lookup, rates.kappa >= MIN_LOOKUP_KAPPA, rates.settles)
    is_meaningless = columns.is_amount[ahead].any(axis=1) & ~agree
    is_meaningless[rows[(conditions["sign"] != 0) & columns.is_code[conditions["step"]]]] = True
    merit[is_meaningless] *= MEANINGLESS
    return np.asarray(merit + TIE_BREAK * rates.support * rates.hit_rate)


def is_of_itself(rules: RuleSet) -> Flags:
    """Whether a path has no relation but its head's."""
    others = (rules.body_relations >= 0) & (rules.body_relations != rules.heads[:, None])
    return np.asarray(rules.is_path & ~others.any(axis=1))


def directness(rules: RuleSet, columns: Columns) -> Floats:
    """1, and less for each step of a path that goes against a column."""
    bodies = rules.paths.bodies
    against = columns.is_column[_ahead(bodies)] & is_backwards(bodies)
    return np.asarray(AGAINST_A_COLUMN ** against.sum(axis=1))


def _ahead(steps: Ints) -> Ints:
    return np.where(steps == NO_STEP, NO_STEP, forwards(relation_of(steps)))
