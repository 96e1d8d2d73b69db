"""How much a rule says beyond guessing, taken by itself.

The factors were set by reading the first findings of Titanic, Chinook, Northwind and the samples.
"""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import NO_STEP, backwards, forwards, is_backwards, relation_of
from rulemine.reasoning.findings.columns import Columns
from rulemine.reasoning.findings.rates import Rates
from rulemine.rules.measures import ratio
from rulemine.rules.ruleset import RuleSet

PER_PART = 0.7
"""For each step and condition, so that of two rules that say as much, the shorter is first."""
AGAINST_A_COLUMN = 0.3
"""For each step that goes from a cell back to the records that have it."""
OF_ITSELF = 0.4
"""For a rule that only says that its relation is symmetric or transitive."""
MEANINGLESS = 0.001
MAX_GROUP_SHARE = 0.8
TIE_BREAK = 1e-9


def merits(
    rules: RuleSet, rates: Rates, conditions: pd.DataFrame, columns: Columns, index: GraphIndex
) -> Floats:
    """The errors that a rule saves over guessing, times the square of their share: its kappa."""
    saved = rates.cases * (rates.hit_rate - rates.guess_rate).clip(0)
    rows, bodies = conditions["row"].to_numpy(), rules.paths.bodies
    parts = rules.paths.lengths + np.bincount(rows, minlength=len(rules))
    parts += np.bincount(rows[conditions["link"] != NO_STEP], minlength=len(rules))
    merit = saved * rates.kappa**2 * PER_PART**parts
    merit[is_of_itself(rules)] *= OF_ITSELF

    ahead = np.where(bodies == NO_STEP, NO_STEP, forwards(relation_of(bodies)))
    merit *= AGAINST_A_COLUMN ** (columns.is_column[ahead] & is_backwards(bodies)).sum(axis=1)

    # A dependency is told one value for each group, and gets no credit for that record.
    left = rules.body_relations[rules.is_dependency]
    groups = np.where(left >= 0, index.source_counts[backwards(left)], 1).prod(axis=1, dtype=float)
    records = index.source_counts[forwards(left[:, 0])]
    merit[rules.is_dependency] *= 1 - ratio(groups, records).clip(max=MAX_GROUP_SHARE)

    # Unrelated counts are often equal. Numbers in two columns are one thing only if they nearly
    # always agree, whatever the conditions.
    is_meaningless = columns.is_number[ahead].any(axis=1) & ~(rates.settles & rules.is_path)
    is_meaningless &= ~(rates.settles & (rules.paths.lengths > 1))
    is_meaningless[rows[(conditions["sign"] != 0) & columns.is_code[conditions["step"]]]] = True
    merit[is_meaningless] *= MEANINGLESS
    return np.asarray(merit + TIE_BREAK * rates.support * rates.hit_rate)


def is_of_itself(rules: RuleSet) -> Flags:
    """Whether a path has no relation but its head's."""
    others = (rules.body_relations >= 0) & (rules.body_relations != rules.heads[:, None])
    return np.asarray(rules.is_path & ~others.any(axis=1))
