"""The rules that predictors use: weaker and more than those exported, and counted on train."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Floats, Ints, places
from rulemine.graph.names import Names
from rulemine.matching.counting import Counter
from rulemine.matching.reach import BATCH
from rulemine.mining.search import Found
from rulemine.rules.measures import sampled_share, score, worth
from rulemine.rules.rule import NO_STEP, Rules, reversed_bodies
from rulemine.rules.settings import Thresholds

WEAK = Thresholds(min_support=2, min_confidence=0.003, min_head_coverage=0.0003)
RULES_A_HEAD = 600
WORK_A_BATCH = 2e6
"""What walking all of one head's rules from a batch of queries may cost."""


@dataclass(frozen=True, eq=False)
class Page:
    """The rules that answer one step's queries, best first, as bodies from the query's entity."""

    bodies: Ints
    score: Floats
    pca_score: Floats
    """Like the score, among queries that have an answer."""
    coverage: Floats
    worth: Floats
    price: Floats


@dataclass(frozen=True, eq=False)
class RuleBook:
    rules: Rules
    """By head, then by score."""
    counts: pd.DataFrame
    """support, body_size, subject_pairs, object_pairs, coverage, the price of a batch, and the
    share of the graph from which the counts were scaled up."""

    @classmethod
    def of(cls, found: Found, counter: Counter) -> Self:
        rules, counts = found
        counts = counts.div(counts["share"], axis=0).assign(share=counts["share"])
        holders = counter.relations.holder_counts
        ends = rules.bodies[:, 0], reversed_bodies(rules.bodies)[:, 0]
        batches = np.minimum(holders[ends[0]], holders[ends[1]]) // BATCH + 1
        counts["price"] = BATCH + counts.pop("work") / batches
        counts["coverage"] = counts["support"] / counter.head_sizes[rules.heads]

        worths = worth(counts["support"], counts["body_size"], counts["share"])
        rows = np.lexsort([-worths, rules.heads])
        spent = counts["price"].iloc[rows].groupby(rules.heads[rows]).cumsum().to_numpy()
        place = places(rules.heads[rows])
        rows = rows[(place == 0) | (place < RULES_A_HEAD) & (spent <= WORK_A_BATCH)]
        rows = rows[np.lexsort([-_score(counts, "body_size")[rows], rules.heads[rows]])]
        return cls(rules[rows], counts.iloc[rows].reset_index(drop=True))

    @classmethod
    def of_table(cls, table: pd.DataFrame, relations: Names, counter: Counter) -> Self:
        """The exported rules, for a run that has no others."""
        rules = Rules.from_table(table, relations)
        counts = counter.sample(rules, seed=0)
        counts = counts.div(counts["share"], axis=0)
        for column in ("support", "body_size"):
            counts[column] = table[column].to_numpy()
        return cls.of(Found(rules, counts.mul(sampled_share(table), axis=0)), counter)

    def page(self, step: int) -> Page:
        step = step if step >> 1 in self._heads else NO_STEP  # the rest share one empty page
        if step not in self._pages:
            rows = slice(*np.searchsorted(self.rules.heads, [step >> 1, (step >> 1) + 1]))
            bodies, counts = self.rules.bodies[rows], self.counts.iloc[rows]
            self._pages[step] = Page(
                np.array(reversed_bodies(bodies) if step & 1 else bodies, np.int32),
                _score(counts, "body_size"),
                _score(counts, "object_pairs" if step & 1 else "subject_pairs"),
                counts["coverage"].to_numpy(copy=True),
                worth(counts["support"], counts["body_size"], counts["share"]),
                counts["price"].to_numpy(),
            )
        return self._pages[step]

    @cached_property
    def _heads(self) -> set[int]:
        return set(self.rules.heads.tolist())

    @cached_property
    def _pages(self) -> dict[int, Page]:
        return {}

    def to_arrays(self) -> dict[str, np.ndarray]:
        columns = {str(name): column.to_numpy() for name, column in self.counts.items()}
        return {"rules": self.rules.rows(), **columns}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        rows = arrays["rules"]
        counts = pd.DataFrame({name: array for name, array in arrays.items() if name != "rules"})
        counts["share"] = counts.get("share", 1.0)  # earlier releases didn't store it
        return cls(Rules(rows[:, 1:].copy(), rows[:, 0].copy()), counts)


def _score(counts: pd.DataFrame, pairs: str) -> Floats:
    support = counts["support"].to_numpy()
    return score(support, np.maximum(counts[pairs].to_numpy(), support), counts["share"])
