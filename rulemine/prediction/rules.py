"""The rules that predictors use: weaker and more than those exported, and counted on train."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import NO_STEP, is_backwards, relation_of
from rulemine.matching.reach import BATCH
from rulemine.prediction.scoring.aggregation import NORM
from rulemine.rules.measures import RuleFilter, best_per_head, score, utility
from rulemine.rules.paths import Paths, reversed_bodies
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.settings import Thresholds

RULES_PER_HEAD = 600
WEAK = RuleFilter(
    Thresholds(min_support=2, min_confidence=0.003, min_head_coverage=0.0003),
    rules_per_head=RULES_PER_HEAD,
)
MAX_WORK_PER_BATCH = 2e6
"""What walking all of one head's rules from a batch of queries may cost."""
COUNTS = ["support", "body_size", "subject_pairs", "object_pairs", "share"]


@dataclass(frozen=True, eq=False)
class RulesForQuery:
    """The rules that answer one step's queries, best first, as bodies from the query's entity."""

    bodies: Ints
    score: Floats
    pca_score: Floats
    """Like the score, among queries that have an answer."""
    coverage: Floats
    cost: Floats

    @cached_property
    def power(self) -> Floats:
        return np.log1p(-self.score.clip(max=1 - 1e-4)) ** NORM

    def within(self, work: float) -> Flags:
        """The first rules, until their costs add up to `work`."""
        return np.cumsum(self.cost) - self.cost <= work


@dataclass(frozen=True, eq=False)
class PredictorRules:
    paths: Paths
    """By head, then by score."""
    counts: pd.DataFrame
    """COUNTS, `coverage`, and the `cost` of walking the rule from a batch of queries."""

    @classmethod
    def of(cls, rules: RuleSet, index: GraphIndex) -> Self:
        """Each head's rules of the highest utility, up to a limit on their cost."""
        rules = rules[rules.is_path]
        paths, counts = rules.paths, rules.measures[COUNTS].astype(float)
        ends = paths.bodies[:, 0], reversed_bodies(paths.bodies)[:, 0]
        batches = np.minimum(*(index.source_counts[steps] for steps in ends)) // BATCH + 1
        counts["cost"] = BATCH + rules.column("work") / batches
        counts["coverage"] = rules.column("head_coverage")

        utilities = utility(counts["support"], counts["body_size"], counts["share"])
        rows = best_per_head(paths.heads, utilities, RULES_PER_HEAD)
        costs = counts["cost"].iloc[rows].groupby(paths.heads[rows])
        rows = rows[(costs.cumcount() == 0) | (costs.cumsum() <= MAX_WORK_PER_BATCH)]
        rows = rows[np.lexsort([-_score(counts, "body_size")[rows], paths.heads[rows]])]
        return cls(paths[rows], counts.iloc[rows].reset_index(drop=True))

    def for_step(self, step: int) -> RulesForQuery:
        step = step if relation_of(step) in self._heads else NO_STEP  # the rest share one
        if step not in self._by_step:
            head, turned = relation_of(step), is_backwards(step)
            rows = slice(*np.searchsorted(self.paths.heads, [head, head + 1]))
            bodies = self.paths.bodies[rows]
            bodies = np.array(reversed_bodies(bodies) if turned else bodies, np.int32)
            self._by_step[step] = RulesForQuery(
                bodies, *self._measures[int(turned)][:, rows].copy()
            )
        return self._by_step[step]

    def heads_between(self, subject_steps: Ints, object_steps: Ints) -> list[int]:
        """The heads that have a rule whose ends are both steps with a count above 0."""
        starts = subject_steps[self.paths.bodies[:, 0]] > 0
        ends = object_steps[reversed_bodies(self.paths.bodies)[:, 0]] > 0
        return np.unique(self.paths.heads[starts & ends]).tolist()

    def as_rule_set(self) -> RuleSet:
        """They have no rank, and aren't `exact`, since their counts are of train."""
        sizes = self.counts[["support", "body_size"]].round()
        return RuleSet.of_paths(self.paths).assign(
            **sizes, score=_score(self.counts, "body_size"), exact=False, rank=np.nan
        )

    @cached_property
    def _measures(self) -> list[Floats]:
        """Those of `RulesForQuery`, a row each: forwards, and backwards."""
        scores, rest = _score(self.counts, "body_size"), self.counts[["coverage", "cost"]].T
        ends = "subject_pairs", "object_pairs"
        return [np.vstack([scores, _score(self.counts, end), rest.to_numpy()]) for end in ends]

    @cached_property
    def _heads(self) -> set[int]:
        return set(self.paths.heads.tolist())

    @cached_property
    def _by_step(self) -> dict[int, RulesForQuery]:
        return {}

    def to_arrays(self) -> dict[str, np.ndarray]:
        columns = {str(name): column.to_numpy() for name, column in self.counts.items()}
        return {"bodies": self.paths.bodies, "heads": self.paths.heads, **columns}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        counts = pd.DataFrame({name: arrays[name] for name in (*COUNTS, "coverage", "cost")})
        return cls(Paths(arrays["bodies"], arrays["heads"]), counts)


def _score(counts: pd.DataFrame, pairs: str) -> Floats:
    support = counts["support"].to_numpy()
    return score(support, np.maximum(counts[pairs].to_numpy(), support), counts["share"])
