"""Folds the rules that a reader would take for one finding. It folds more than `variant_of`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints, row_keys
from rulemine.graph.graph import Graph
from rulemine.mining.variants import synonyms
from rulemine.reasoning.conflicts import NEARLY_ALWAYS
from rulemine.rules.rule import NO_STEP, Rules, reversed_bodies

MOST_RULES = 300_000
BETTER_THAN_GUESSING = 1.5
"""How many times as often as its head's commonest value a rule must be right, to stand alone."""
FEWEST_TO_GUESS_FROM = 10


@dataclass(frozen=True, eq=False)
class Findings:
    """Every array has an entry for each row of `table`."""

    table: pd.DataFrame
    """The leading rows of a ranked rule table."""
    rules: Rules
    leader: Ints
    """The row that stands for this row's finding: its first."""
    guess_rate: Floats
    """How often the head's commonest value is right."""
    is_commonplace: Flags
    """Whether the rule does little better than that."""
    against: Ints
    """How many of its new facts meet another value, where the head nearly always has just one."""

    @classmethod
    def of(cls, graph: Graph, table: pd.DataFrame) -> Self:
        """Each rule folds under the best of: the rule that it is a variant of, its other
        spellings, and, if it is commonplace, its head's other commonplace rules.
        """
        table = table.head(MOST_RULES)
        rules, rows = Rules.from_table(table, graph.relations), np.arange(len(table))
        synonym = np.append(synonyms(graph), NO_STEP)
        head_steps = 2 * rules.heads + (table["pca_side"] == "object").to_numpy()
        guess_rate, single_share = (shares[head_steps] for shares in _value_shares(graph))
        is_commonplace = table["pca_confidence"].to_numpy() < BETTER_THAN_GUESSING * guess_rate
        topic = np.minimum(synonym[2 * rules.heads], synonym[2 * rules.heads + 1])

        varied = pd.Index(table["rank"]).get_indexer(pd.Index(table["variant_of"].fillna(0)))
        leader = np.minimum.reduce(
            [
                np.where(varied < 0, rows, varied),
                _first_alike(_spellings(rules, synonym)),
                _first_alike(np.where(is_commonplace, -1 - topic, rows)),
            ]
        )
        while (leader != leader[leader]).any():
            leader = leader[leader]
        against = _meeting_a_value(table) * (single_share >= NEARLY_ALWAYS)
        return cls(table, rules, leader, guess_rate, is_commonplace, against)

    @property
    def leaders(self) -> Ints:
        return np.flatnonzero(self.leader == np.arange(len(self.leader)))

    @property
    def folded(self) -> Ints:
        """How many other rules the row's finding has."""
        return np.bincount(self.leader)[self.leader] - 1

    def first(self, count: int) -> pd.DataFrame:
        """The rows that lead the first findings, with the column `folded`."""
        rows = self.leaders[:count]
        return self.table.iloc[rows].assign(folded=self.folded[rows])


def _spellings(rules: Rules, synonym: Ints) -> Ints:
    """A key that is the same through synonyms, from either end, and for A ⇒ B and B ⇒ A."""
    readings = []
    for bodies, heads in (
        (rules.bodies, 2 * rules.heads),
        (reversed_bodies(rules.bodies), 2 * rules.heads + 1),
    ):
        steps = synonym[np.column_stack([heads, bodies])]
        steps[rules.lengths == 1, :2] = np.sort(steps[rules.lengths == 1, :2])
        readings.append(steps)
    return np.minimum(*row_keys(*readings))


def _first_alike(keys: Ints) -> Ints:
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return first[group]


def _meeting_a_value(table: pd.DataFrame) -> Ints:
    """The pairs that PCA confidence counts against each rule. Without support it can't tell: 0."""
    support, share = table["support"].to_numpy(), table["pca_confidence"].to_numpy()
    return np.rint(support / np.where(share > 0, share, 1)).astype(np.int64) - support


def _value_shares(graph: Graph) -> tuple[Floats, Floats]:
    """For each step, of the entities that have it: the share that it leads to its commonest end,
    and the share that it leads to just one.
    """
    holders, commonest, single = np.zeros((3, len(graph.relations), 2), np.int64)
    for side, entities in enumerate(graph.facts[:, ::2].T):
        fans = graph.facts[:, 1].astype(np.int64) * len(graph.entities) + entities
        fans, sizes = np.unique(fans, return_counts=True)
        np.add.at(holders[:, side], fans // len(graph.entities), 1)
        np.add.at(single[:, side], fans // len(graph.entities), sizes == 1)
        np.maximum.at(commonest[:, 1 - side], fans // len(graph.entities), sizes)
    guessed = commonest * (holders >= FEWEST_TO_GUESS_FROM)
    return (guessed / holders.clip(1)).ravel(), (single / holders.clip(1)).ravel()
