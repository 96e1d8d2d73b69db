"""Folds the rules that a reader would take for one finding. It folds more than `variant_of`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints, row_keys
from rulemine.graph.graph import Graph
from rulemine.rules.families import synonyms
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

    @classmethod
    def of(cls, graph: Graph, table: pd.DataFrame) -> Self:
        """Each rule folds under the best of: the rule that it is a variant of, its other
        spellings, and, if it is commonplace, its head's other commonplace rules.
        """
        table = table.head(MOST_RULES)
        rules, rows = Rules.from_table(table, graph.relations), np.arange(len(table))
        synonym = np.append(synonyms(graph), NO_STEP)
        guess_rate = _guess_rates(graph)[2 * rules.heads + (table["pca_side"] == "object")]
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
        return cls(table, rules, leader, guess_rate, is_commonplace)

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


def _guess_rates(graph: Graph) -> Floats:
    """For each step, the share of the entities that have it whom it leads to its commonest end."""
    holders, commonest = np.zeros((2, len(graph.relations), 2), np.int64)
    for side, entities in enumerate(graph.facts[:, ::2].T):
        fans = graph.facts[:, 1].astype(np.int64) * len(graph.entities) + entities
        fans, sizes = np.unique(fans, return_counts=True)
        np.add.at(holders[:, side], fans // len(graph.entities), 1)
        np.maximum.at(commonest[:, 1 - side], fans // len(graph.entities), sizes)
    return (commonest * (holders >= FEWEST_TO_GUESS_FROM) / holders.clip(1)).ravel()
