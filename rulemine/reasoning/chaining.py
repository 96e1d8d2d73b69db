"""What a run's confident rules give when their results fire further rules."""

from dataclasses import dataclass
from typing import Self

import networkx as nx
import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints
from rulemine.graph.graph import Graph
from rulemine.matching.counting import Counter
from rulemine.progress import counted
from rulemine.reasoning.closure import NO_PREMISE, NO_RIVAL, Closure, Program
from rulemine.reasoning.conflicts import single_valued
from rulemine.reasoning.settings import ChainSettings
from rulemine.rules.rule import NO_STEP, Rules

MOST_PATHS = 3e8


@dataclass(frozen=True, eq=False)
class Chain:
    graph: Graph
    table: pd.DataFrame
    """The rules that take part, as the closure numbers them."""
    closure: Closure
    best_confidence: float
    """Of the rules for the relations asked for, whether or not they take part. NaN if none."""

    @classmethod
    def towards(
        cls,
        relations: Ints,
        graph: Graph,
        counter: Counter,
        table: pd.DataFrame,
        settings: ChainSettings,
    ) -> Self:
        """Ready for its first round, with the rules that can lead to facts of some relations."""
        best = table["confidence"][table["head"].isin(graph.relations.ids[relations])].max()
        table = table[table["confidence"] >= settings.min_confidence]
        table = table.sort_values("score", ascending=False, kind="stable")  # should a limit cut in
        rules = Rules.from_table(table, graph.relations)
        useful = np.isin(rules.heads, _feeding(relations, rules))
        program = Program(
            rules[useful],
            counter.ground.distinct,
            strengths=table["score"].to_numpy()[useful],
            single_valued=frozenset(np.flatnonzero(single_valued(counter)).tolist()),
            forbids=lambda facts: graph.literals[facts[:, 0]],
        )
        closure = Closure(graph.facts, program, settings.max_facts, MOST_PATHS)
        return cls(graph, table[useful], closure, float(best))

    def premises(self, number: int) -> list[int]:
        """The numbers of the facts that a fact follows from; none for a known one."""
        if number < self.closure.given:
            return []
        premises = self.closure.derived["premises"][number - self.closure.given]
        return premises[premises != NO_PREMISE].tolist()

    def rules_used(self, proofs: np.ndarray) -> pd.DataFrame:
        """For each proof, its rule's row of the table, with the text that people read as `rule`."""
        shown = self.table.assign(rule=self.table.get("rule_name", self.table["rule"]))
        return shown[["rank", "rule", "support", "body_size", "exact"]].iloc[proofs["rule"]]

    def rival(self, number: int) -> str | None:
        """The name of the other value that was proved in a derived fact's place, if any."""
        rival = self.closure.derived["rival"][number - self.closure.given]
        return None if rival == NO_RIVAL else self.graph.entities.labels[rival]

    def tie_notice(self, tied: Ints) -> str:
        """For some of the closure's tied facts."""
        places = counted(len(np.unique(tied[:, :2], axis=0)), "value")
        first = tied[(tied[:, :2] == tied[0, :2]).all(axis=1)]
        return (
            f"Chaining left {places} open, since the rules give several about equally: "
            f"{' or '.join(map(self.graph.spell, first[:3]))}."
        )

    def limit_notice(self) -> str:
        return (
            f"Chaining stopped in round {self.closure.depth} at the limit of "
            f"{self.closure.limit_met}, so more may follow. A higher --min-confidence gives fewer."
        )


def _feeding(relations: Ints, rules: Rules) -> list[int]:
    """The relations, those in the bodies of their rules, and so on."""
    rows, places = np.nonzero(rules.bodies != NO_STEP)
    needs: nx.DiGraph[int] = nx.DiGraph()
    needs.add_edges_from(np.column_stack([rules.heads[rows], rules.bodies[rows, places] >> 1]))
    needs.add_nodes_from(relations)
    return [relation for layer in nx.bfs_layers(needs, list(relations)) for relation in layer]
