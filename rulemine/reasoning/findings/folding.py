"""Which rule stands for which. A rule is folded only under one that says what it says."""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Floats, Ints, row_keys
from rulemine.graph.graph import Graph
from rulemine.graph.steps import NO_STEP, forwards, inverse
from rulemine.matching.matcher import Matcher
from rulemine.mining.variants import synonyms
from rulemine.reasoning.findings.columns import Columns
from rulemine.reasoning.findings.merit import directness, is_of_itself
from rulemine.reasoning.findings.rates import Rates
from rulemine.reasoning.findings.restatements import restatements
from rulemine.reasoning.findings.summaries import Summaries
from rulemine.rules.paths import Paths
from rulemine.rules.ruleset import RuleSet


class Folds:
    """A forest of rules, whose roots lead."""

    def __init__(self, merit: Floats) -> None:
        self.leader, self._merit = np.arange(len(merit)), merit

    def leading(self, rows: Ints) -> Ints:
        """Those of the rows that still lead, the best first."""
        rows = rows[self.leader[rows] == rows]
        return rows[np.argsort(-self._merit[rows], kind="stable")]

    def put_under(self, rows: Ints, others: Ints) -> None:
        """Each row that still leads joins the other's finding. There must be no cycle."""
        leads = self.leader[rows] == rows
        self.leader[rows[leads]] = self.leader[others[leads]]
        while (self.leader != self.leader[self.leader]).any():
            self.leader = self.leader[self.leader]

    def merge(self, rows: Ints, keys: Ints, clarity: Floats | None = None) -> None:
        """Rows that share a key join the clearest, or else the best; but first a folded one."""
        clarity = self._merit[rows] if clarity is None else clarity
        order = np.lexsort([-clarity, self.leader[rows] == rows])
        _, first, group = np.unique(keys[order], return_index=True, return_inverse=True)
        self.put_under(rows[order], rows[order][first[group]])


def fold(
    graph: Graph,
    matcher: Matcher,
    rules: RuleSet,
    rates: Rates,
    conditions: pd.DataFrame,
    columns: Columns,
    parent: Ints,
    merit: Floats,
) -> Ints:
    """Each row's leader. Each stage compares only what still leads, so likeness doesn't spread.

    No rule is much surer than its leader, unless that is a path or a dependency that sums it up.
    """
    folds, kinds = Folds(merit), rules.kinds
    if len(paths := np.flatnonzero(rules.is_path)):
        used = np.union1d(rules.heads[paths], rules.body_relations[paths])
        # Of a cycle's readings, the clearest gets the most facts right, and follows columns.
        clarity = rates.support * rates.hit_rate * directness(rules, columns)
        folds.merge(paths, _cycles(rules.paths[paths], synonyms(graph, used)), clarity[paths])
        ranks = rules.measures["variant_of"].fillna(rules.measures["rank"]).to_numpy(int)
        unfolded = folds.leading(paths)
        folds.merge(unfolded, (2 * ranks + is_of_itself(rules))[unfolded])

    refined = np.flatnonzero((kinds == "refined") & (parent >= 0))
    refined = refined[folds.leader[parent[refined]] != parent[refined]]
    refined = refined[~rates.improves(refined, folds.leader[parent[refined]])]
    folds.put_under(refined, parent[refined])

    unfolded = folds.leading(np.flatnonzero(kinds == "refined"))
    folds.merge(unfolded, _literal_sets(rules[unfolded]))

    summaries = Summaries(rules, rates, conditions, columns)
    folds.put_under(*summaries.dependencies_under_paths())
    folds.merge(*summaries.dependency_keys())
    for row, other in summaries.implied_dependencies():
        folds.put_under(np.array([row]), np.array([other]))
    folds.put_under(*summaries.values_under_summaries())

    # Only a rule that nearly always holds can stand for whatever restates one of its cases.
    values, sums_up = np.flatnonzero(kinds == "value"), rates.settles & (kinds != "value")
    cases = values[sums_up[folds.leader[values]]]
    cases = cases[np.argsort(-merit[cases], kind="stable")]
    cuts = _cuts(rules, rates, conditions, matcher)
    folds.put_under(
        *restatements(matcher, rules, rates, columns, cuts, cases, folds.leading(values))
    )
    folds.put_under(*summaries.dependencies_under_explanations(folds.leading(values)))

    rows, leader = np.arange(len(rules)), folds.leader
    is_summed_up = (rules.is_path | (rules.is_dependency & rates.settles))[leader]
    return np.where(rates.improves(rows, leader) & ~is_summed_up, rows, leader)


def _literal_sets(rules: RuleSet) -> Ints:
    """The same key whichever literal is the head: "x is y, where …" and "y is x, where …"."""
    (literals,) = row_keys(rules.literals.reshape(-1, 3))
    return row_keys(np.sort(literals.reshape(rules.literals.shape[:2])))[0]


def _cycles(paths: Paths, synonym: Ints) -> Ints:
    """A path and its head make a cycle. The key is the same whichever of its steps is the head,
    from either end, and through synonyms."""
    keys = np.zeros(len(paths), np.int64)
    for length in np.unique(paths.lengths).tolist():
        rows = paths.lengths == length
        cycle = np.column_stack([paths.bodies[rows, :length], inverse(forwards(paths.heads[rows]))])
        readings = [
            np.roll(synonym[steps], shift, axis=1)
            for steps in (cycle, inverse(cycle[:, ::-1]))
            for shift in range(length + 1)
        ]
        least = np.minimum.reduce(row_keys(*readings))
        keys[rows] = keys.max() + 1 + np.unique(least, return_inverse=True)[1]
    return keys


def _cuts(rules: RuleSet, rates: Rates, conditions: pd.DataFrame, matcher: Matcher) -> Ints:
    """Each row's key, shared where a head of two values has one above a bound and one below it."""
    steps = rates.steps[conditions["row"]]
    is_yes_or_no = matcher.index.source_counts[inverse(steps)] == 2
    is_yes_or_no &= rates.is_functional[conditions["row"]] & (conditions["step"] != NO_STEP)
    is_cut = (conditions["count"] == 1) & (conditions["sign"] != 0)
    cuts = conditions.assign(head=steps, at=conditions["limit"] * conditions["sign"])
    cuts = cuts[is_yes_or_no & is_cut]
    keys = np.arange(len(rules))
    keys[cuts["row"]] = len(rules) + cuts.groupby(["head", "link", "step", "at"]).ngroup()
    return keys
