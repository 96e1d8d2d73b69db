"""What a set of rules says, each thing once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints, row_keys
from rulemine.graph.graph import Graph
from rulemine.matching.matcher import Matcher
from rulemine.progress import counted, printable
from rulemine.reasoning.findings.columns import Columns
from rulemine.reasoning.findings.conditions import conditions_of, examples_of, parents_of
from rulemine.reasoning.findings.folding import fold
from rulemine.reasoning.findings.merit import merits
from rulemine.reasoning.findings.order import in_order
from rulemine.reasoning.findings.rates import Rates
from rulemine.reasoning.findings.sentences import Wording
from rulemine.rules.ruleset import RuleSet

MAX_RULES = 300_000
SHOWN_IN_REPR = 10


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """Every array but `leaders` has an entry for each of `rules`."""

    graph: Graph
    rules: RuleSet
    """The first of a ranked set."""
    rates: Rates
    leader: Ints
    """The row that stands for this row's finding: its clearest."""
    leaders: Ints
    """Those rows, with what says most beyond guessing first."""
    is_weak: Flags
    """Whether it says little beyond guessing and the findings before it. Those come last."""
    parent: Ints
    """The row of the rule that this one narrows by a condition, or -1."""
    example: Ints
    """For a dependency, the row of the most telling value rule for one of its groups, or -1."""

    @classmethod
    def of(cls, graph: Graph, matcher: Matcher, rules: RuleSet) -> Self:
        rules = rules[:MAX_RULES]
        rates, conditions = Rates.of(rules, matcher.index), conditions_of(rules)
        columns = Columns.of(graph, matcher.index, rules, rates)
        parent = parents_of(rules, conditions, rates)
        merit = merits(rules, rates, conditions, columns, matcher.index, parent)
        leader = fold(graph, matcher, rules, rates, conditions, columns, parent, merit)
        leaders, is_weak = in_order(matcher, rules, rates, columns, leader, parent, merit)
        example = examples_of(rules, conditions, merit)
        return cls(graph, rules, rates, leader, leaders, is_weak, parent, example)

    def __len__(self) -> int:
        return len(self.leaders)

    def __repr__(self) -> str:
        rows = self.leaders[:SHOWN_IN_REPR]
        lines = [f"{counted(len(self), 'finding')} in {counted(len(self.rules), 'rule')}"]
        for row, text in zip(rows, self.sentences(rows), strict=True):
            rank = self.rules.column("rank")[row]
            lines.append(f"  rule {rank}{' (weak)' * int(self.is_weak[row])}: {printable(text)}")
        return "\n".join(lines + ["  … to_frame() has them all."] * (len(self) > len(rows)))

    @property
    def guess_rate(self) -> Floats:
        return self.rates.guess_rate

    @property
    def is_like_guessing(self) -> Flags:
        return self.rates.is_like_guessing

    @property
    def against(self) -> Ints:
        """How many of its new facts meet another value, where the head nearly always has one."""
        return (self.rates.cases - self.rates.support) * self.rates.is_functional

    @cached_property
    def folded(self) -> Ints:
        """How many other rules the row's finding has."""
        return np.bincount(self.leader)[self.leader] - 1

    @property
    def leaders_by_head(self) -> Ints:
        """By rank, the leaders, and each finding's best rule for every other head or constant.

        Value rules count only as leaders, or where their finding is led by one.
        """
        is_value = self.rules.kinds == "value"
        rows = np.flatnonzero(~is_value | is_value[self.leader])
        rows = rows[np.argsort(self.leader[rows] != rows, kind="stable")]
        (keys,) = row_keys(
            np.column_stack([self.leader, self.rules.heads, self.rules.head_constants])[rows]
        )
        return np.sort(rows[np.unique(keys, return_index=True)[1]])

    def first(self, count: int) -> RuleSet:
        """The rules that lead the first findings, with the measure `folded`."""
        rows = self.leaders[:count]
        return self.rules[rows].assign(folded=self.folded[rows])

    def sentences(self, rows: Ints, relations: Sequence[str] | None = None) -> list[str]:
        """Each row in words, with its base rate. `relations` replaces their display names."""
        wording, rows = Wording(self.graph, relations), np.asarray(rows, int)
        texts = []
        for row, rule in zip(rows, self.rules[rows], strict=True):
            texts.append(wording.sentence(rule, self.rates.of_row(row)))
            if (example := self.example[row]) >= 0:
                texts[-1] += wording.example(self.rules.rule(example), self.rates.of_row(example))
        return texts

    def to_frame(self) -> pd.DataFrame:
        """A row for each finding, in order: findings.csv."""
        rows, ranks = self.leaders, self.rules.column("rank")
        rules, parents = self.rules[rows], self.parent[rows]
        columns = {
            "finding": np.arange(1, len(rows) + 1),
            "sentence": pd.Series(self.sentences(rows), dtype="str"),
            "rank": ranks[rows],
            "kind": pd.Series(rules.kinds, dtype="str"),
            "rule": rules.texts(self.graph),
            "head": pd.Series(self.graph.relations.ids[rules.heads], dtype="str"),
            "support": self.rates.support[rows],
            "cases": self.rates.cases[rows],
            "hit_rate": self.rates.hit_rate[rows],
            "guess_rate": self.guess_rate[rows],
            "exact": self.rates.is_exact[rows],
            "weak": self.is_weak[rows],
            "folded": self.folded[rows],
            "parent_rank": pd.Series(ranks[parents], dtype="Int64").mask(parents < 0),
        }
        return pd.DataFrame(columns)
