"""What the confident rules give when their results fire further rules: `infer --depth`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import networkx as nx
import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints
from rulemine.graph.graph import Graph
from rulemine.graph.typed.types import Signatures
from rulemine.matching.matcher import Matcher
from rulemine.progress import Log, counted
from rulemine.reasoning.closure import NO_ENTITY, Closure, Program
from rulemine.reasoning.evidence import facts_table, reason
from rulemine.reasoning.settings import ChainSettings
from rulemine.rules.ruleset import RuleSet

MAX_WORK = 1e9


@dataclass(frozen=True, eq=False)
class Chain:
    graph: Graph
    closure: Closure
    best_confidence: float
    """Of the rules for the relations asked for, whether or not they take part. NaN if none."""

    @classmethod
    def towards(
        cls,
        relations: Ints,
        signatures: Signatures,
        matcher: Matcher,
        rules: RuleSet,
        settings: ChainSettings,
    ) -> Self:
        """Ready for its first round, with the rules that can lead to facts of some relations."""
        # A typed rule whose head has no facts can't be borne out: it defines its head.
        is_typed = rules.measures.reindex(columns=["given_confidence"]).isna().to_numpy()[:, 0]
        defines = is_typed & (matcher.index.relation_sizes[rules.heads] == 0)
        beliefs = {m: np.where(defines, 1.0, rules.column(m)) for m in ("confidence", "score")}
        rules = rules.assign(**beliefs, is_definition=defines)
        best = rules.measures["confidence"][np.isin(rules.heads, relations)].max()
        rules = rules[rules.column("confidence") >= settings.min_confidence]
        rules = rules[np.isin(rules.heads, _needed_relations(relations, rules))]
        rules = rules[np.argsort(-rules.column("score"), kind="stable")]  # should a limit cut in
        program = Program(
            rules,
            matcher.distinct,
            strengths=rules.column("score"),
            functional=frozenset(np.flatnonzero(matcher.index.is_functional[::2]).tolist()),
            forbids=lambda facts: ~signatures.allows(facts),
            values=matcher.values,
        )
        graph = signatures.graph
        return cls(graph, Closure(graph.facts, program, settings.max_facts, MAX_WORK), float(best))

    @property
    def rules(self) -> RuleSet:
        """Those that take part."""
        return self.closure.program.rules

    def rule_of(self, number: int) -> dict[str, Any]:
        """The `rule`, as people read it, that derived a fact; with its measures."""
        return self._rule_rows[self.closure.derived["rule"][number - self.closure.given]]

    def runner_up(self, number: int) -> str | None:
        """The name of the other value that was proved in a derived fact's place, if any."""
        entity = self.closure.derived["runner_up"][number - self.closure.given]
        return None if entity == NO_ENTITY else self.graph.entities.labels[entity]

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

    @cached_property
    def _rule_rows(self) -> list[dict]:
        rows = self.rules.measures[["rank", "support", "body_size", "exact", "is_definition"]]
        return rows.assign(rule=self.rules.texts(self.graph, labels=True)).to_dict("records")


def chained_facts(
    chain: Chain, relations: Ints, top: int, settings: ChainSettings, log: Log
) -> pd.DataFrame:
    """The most certain derived facts. `attrs["complete"]` is False after a limit was met."""
    closure = chain.closure
    for _ in closure.rounds(settings.rounds):
        note = f"round {closure.depth}, {len(closure.derived):,} facts"
        log.progress("Chaining rules", len(closure.derived) / settings.max_facts, note)
    rows = np.flatnonzero(np.isin(closure.derived["fact"][:, 1], relations))
    rows = rows[np.argsort(-closure.derived["certainty"][rows], kind="stable")]

    summary = (
        f"Rules with --min-confidence {settings.min_confidence:g}: {len(chain.rules):,}. "
        f"New facts: {len(rows):,}, to depth {closure.depth}."
    )
    log.notice([summary + (f" --top keeps the best {top:,}." if len(rows) > top else "")])
    if chain.best_confidence < settings.min_confidence:
        best = math.floor(chain.best_confidence * 1000) / 1000  # down, so that it can be typed in
        log.notice([f"The best confidence of a rule is {best:g}. Lower --min-confidence to that."])
    if estimated := int((~chain.rules.column("exact")).sum()):
        log.notice([f"Rules with estimated counts: {estimated:,}. Their reasons say 'about'."])
    if len(closure.tied):
        log.notice([chain.tie_notice(closure.tied)])
    if closure.limit_met:
        log.notice([chain.limit_notice()])

    proofs = closure.derived[rows[:top]]
    reasons = [_reason(chain, closure.given + row) for row in rows[:top].tolist()]
    table = facts_table(
        chain.graph, proofs["fact"], proofs["certainty"], reasons, depth=proofs["depth"]
    )
    table.attrs = {"complete": not closure.limit_met, "notices": log.notices}
    return table


def _reason(chain: Chain, number: int) -> str:
    closure, other = chain.closure, chain.runner_up(number)
    premises = (
        chain.graph.spell(closure.facts[premise].tolist())
        + " [inferred]" * (premise >= closure.given)
        for premise in closure.premises(number)
    )
    objection = "" if other is None else f" A weaker proof gives {other} instead."
    return reason(" ∧ ".join(premises), chain.rule_of(number)) + objection


def _needed_relations(relations: Ints, rules: RuleSet) -> list[int]:
    """The relations, those in the bodies of their rules, and so on."""
    predicates = rules.body_relations
    rows, places = np.nonzero(predicates >= 0)
    needs: nx.DiGraph[int] = nx.DiGraph()
    needs.add_edges_from(np.column_stack([rules.heads[rows], predicates[rows, places]]))
    needs.add_nodes_from(relations)
    return [relation for layer in nx.bfs_layers(needs, list(relations)) for relation in layer]
