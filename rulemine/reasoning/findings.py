"""Folds the rules that a reader would take for one finding. It folds more than `variant_of`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints, row_keys
from rulemine.graph.graph import Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import NO_STEP, backwards, forwards
from rulemine.mining.variants import synonyms
from rulemine.rules.paths import Paths, reversed_bodies
from rulemine.rules.ruleset import RuleSet

MAX_RULES = 300_000
BETTER_THAN_GUESSING = 1.5
"""How many times as often as its head's commonest value a rule must be right, to stand alone."""
MIN_SOURCES_TO_GUESS = 10


@dataclass(frozen=True, eq=False)
class Findings:
    """Every array has an entry for each of `rules`."""

    rules: RuleSet
    """The first of a ranked set."""
    leader: Ints
    """The row that stands for this row's finding: its first."""
    guess_rate: Floats
    """How often the head's commonest value is right."""
    is_like_guessing: Flags
    """Whether the rule does little better than that."""
    against: Ints
    """How many of its new facts meet another value, where the head nearly always has just one."""

    @classmethod
    def of(cls, graph: Graph, index: GraphIndex, rules: RuleSet) -> Self:
        """Each rule folds under the best of: the rule that it is a variant of, its other
        spellings, and, if it is little better than guessing, its head's other such rules.
        """
        rules = rules[:MAX_RULES]
        used = np.union1d(rules.heads, rules.body_relations)
        rows, synonym = np.arange(len(rules)), np.append(synonyms(graph, used), NO_STEP)
        steps = forwards(rules.heads) + (rules.column("pca_side") == "object")
        guess_rate = (index.majority_shares * (index.source_counts >= MIN_SOURCES_TO_GUESS))[steps]
        is_like_guessing = rules.column("pca_confidence") < BETTER_THAN_GUESSING * guess_rate
        topic = np.minimum(synonym[forwards(rules.heads)], synonym[backwards(rules.heads)])

        ranks, variant_of = rules.measures["rank"], rules.measures["variant_of"].fillna(0)
        varied = pd.Index(ranks).get_indexer(pd.Index(variant_of))
        leader = np.minimum.reduce(
            [
                np.where(varied < 0, rows, varied),
                _first_alike(_spellings(rules.paths, synonym)),
                _first_alike(np.where(is_like_guessing, -1 - topic, rows)),
            ]
        )
        while (leader != leader[leader]).any():
            leader = leader[leader]
        against = _counterexamples(rules) * index.is_functional[steps]
        return cls(rules, leader, guess_rate, is_like_guessing, against)

    @property
    def leaders(self) -> Ints:
        return np.flatnonzero(self.leader == np.arange(len(self.leader)))

    @property
    def folded(self) -> Ints:
        """How many other rules the row's finding has."""
        return np.bincount(self.leader)[self.leader] - 1

    def first(self, count: int) -> RuleSet:
        """The rules that lead the first findings, with the measure `folded`."""
        rows = self.leaders[:count]
        return self.rules[rows].assign(folded=self.folded[rows])


def _spellings(paths: Paths, synonym: Ints) -> Ints:
    """A key that is the same through synonyms, from either end, and for A ⇒ B and B ⇒ A."""
    readings = []
    for bodies, heads in (
        (paths.bodies, forwards(paths.heads)),
        (reversed_bodies(paths.bodies), backwards(paths.heads)),
    ):
        steps = synonym[np.column_stack([heads, bodies])]
        steps[paths.lengths == 1, :2] = np.sort(steps[paths.lengths == 1, :2])
        readings.append(steps)
    return np.minimum(*row_keys(*readings))


def _first_alike(keys: Ints) -> Ints:
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return first[group]


def _counterexamples(rules: RuleSet) -> Ints:
    """The pairs that PCA confidence counts against each rule. Without support it can't tell: 0."""
    support, share = rules.column("support"), rules.column("pca_confidence")
    return np.rint(support / np.where(share > 0, share, 1)).astype(np.int64) - support
