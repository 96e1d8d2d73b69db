"""What the confident rules give when their results fire further rules: `infer --depth`."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.graph import Graph
from rulemine.graph.steps import backwards, forwards
from rulemine.graph.typed.types import Signatures
from rulemine.matching.matcher import Matcher
from rulemine.matching.predictions import spell_premises
from rulemine.prediction.blanks.applicability import Applicability
from rulemine.prediction.settings import DEFAULT_TOP
from rulemine.progress import Log, counted
from rulemine.reasoning.closure import NO_ENTITY, Closure, Program
from rulemine.reasoning.evidence import blanks, described, facts_table, reason
from rulemine.reasoning.settings import ChainSettings
from rulemine.rules.measures import ratio, score
from rulemine.rules.ruleset import RuleSet

MAX_WORK = 1e9
LEAD_OVER_GUESSING = 1.645
"""In standard deviations of the support that guessing gets: a one-sided test at 5%."""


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
        graph, applicability = signatures.graph, Applicability(signatures, matcher)
        rules = _with_beliefs(applicability, rules)
        best = rules.measures["confidence"][np.isin(rules.heads, relations)].max()
        rules = rules[rules.column("confidence") >= settings.min_confidence]
        rules = rules[np.isin(rules.heads, _needed_relations(relations, rules))]
        rules = rules[np.argsort(-rules.column("score"), kind="stable")]  # should a limit cut in
        program = Program(
            rules,
            matcher.distinct,
            strengths=rules.column("score"),
            functional=frozenset(np.flatnonzero(matcher.index.is_functional[::2]).tolist()),
            forbids=lambda facts: ~signatures.allows(facts) | applicability.forbids(facts),
            values=matcher.values,
        )
        return cls(graph, Closure(graph.facts, program, settings.max_facts, MAX_WORK), float(best))

    @property
    def rules(self) -> RuleSet:
        """Those that take part."""
        return self.closure.program.rules

    def rules_of(self, numbers: Ints) -> list[dict[str, Any]]:
        """For derived facts, the `rule` that gave each, as people read it, with its measures."""
        derived = self.closure.derived["rule"][numbers - self.closure.given]
        used, places = np.unique(derived, return_inverse=True)
        rows = described(self.graph, self.rules[used])
        return [rows[place] for place in places]

    def premises_text(self, number: int) -> str:
        """What a derived fact follows from."""
        closure = self.closure
        derived, premises = closure.derived[number - closure.given], closure.premises(number)
        marks = [" [inferred]" * (premise >= closure.given) for premise in premises]
        rule, facts = self.rules.rule(derived["rule"]), closure.facts[premises].tolist()
        return spell_premises(self.graph, rule, facts, derived["votes"], marks)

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


def _with_beliefs(applicability: Applicability, rules: RuleSet) -> RuleSet:
    """With the `confidence` and `score` that chaining goes by.

    Where a head has one value, a blank is no evidence against a rule, and a rule that is no better
    than guessing, or covers too few filled cells, has none for it. Rules that `mine` doesn't test,
    and those of a check, are taken as they are.
    """
    matcher = applicability.matcher
    support, size = rules.column("support"), rules.column("body_size")
    blank = blanks(matcher, rules)
    is_guessing = ~_beats_guessing(matcher, rules, size - blank)
    is_guessing &= matcher.index.is_functional[forwards(rules.heads)]
    is_useless = is_guessing | ~applicability.may_fill(rules)
    is_useless &= rules.measures.reindex(columns=["p_value"]).notna().to_numpy()[:, 0]
    blank[is_guessing] = 0
    share = rules.measures.reindex(columns=["share"]).fillna(1).to_numpy()[:, 0]
    beliefs = {
        "confidence": np.where(blank > 0, ratio(support, size - blank), rules.column("confidence")),
        "score": np.where(blank > 0, score(support, size - blank, share), rules.column("score")),
    }
    # A typed rule whose head has no facts can't be borne out: it defines its head.
    is_typed = rules.measures.reindex(columns=["given_confidence"]).isna().to_numpy()[:, 0]
    defines = is_typed & (matcher.index.relation_sizes[rules.heads] == 0)
    beliefs = {name: np.where(defines, 1.0, belief.clip(max=1)) for name, belief in beliefs.items()}
    return rules.assign(**beliefs, is_definition=defines, blanks=blank)[~is_useless]


def _beats_guessing(matcher: Matcher, rules: RuleSet, trials: Ints) -> Flags:
    """Guessing names the rule's own constant, or else the head's commonest value."""
    index, steps, constants = matcher.index, forwards(rules.heads), rules.head_constants[:, 1]
    holders = index.adjacency.neighbour_counts(constants.clip(0), backwards(rules.heads))
    rate = np.where(
        constants >= 0, ratio(holders, index.source_counts[steps]), index.majority_shares[steps]
    )
    rate[rules.head_constants[:, 0] >= 0] = 0
    lead = rules.column("support") - trials * rate
    return np.asarray(lead > LEAD_OVER_GUESSING * np.sqrt(trials * rate * (1 - rate)))


def chained_facts(
    chain: Chain, relations: Ints, top: int | None, settings: ChainSettings, log: Log
) -> pd.DataFrame:
    """The most certain derived facts; without `top`, every filled cell and the best of the others.

    `attrs["complete"]` is False after a limit was met.
    """
    closure = chain.closure
    for _ in closure.rounds(settings.rounds):
        note = f"round {closure.depth}, {len(closure.derived):,} facts"
        log.progress("Chaining rules", len(closure.derived) / settings.max_facts, note)
    rows = np.flatnonzero(np.isin(closure.derived["fact"][:, 1], relations))
    rows = rows[np.argsort(-closure.derived["certainty"][rows], kind="stable")]
    cells = [*(closure.program.functional & set(chain.graph.record_columns))]
    is_cell = np.isin(closure.derived["fact"][rows, 1], cells)
    listed = rows[:top] if top else rows[is_cell | ((~is_cell).cumsum() <= DEFAULT_TOP)]

    summary = (
        f"Rules with --min-confidence {settings.min_confidence:g}: {len(chain.rules):,}. "
        f"New facts: {len(rows):,}, to depth {closure.depth}."
    )
    cut = f" Only {len(listed):,} are listed; --top {len(rows)} gives all."
    log.notice([summary + cut * (len(listed) < len(rows))])
    if chain.best_confidence < settings.min_confidence:
        best = math.floor(chain.best_confidence * 1000) / 1000  # down, so that it can be typed in
        log.notice([f"The best confidence of a rule is {best:g}. Lower --min-confidence to that."])
    if estimated := int((~chain.rules.column("exact")).sum()):
        log.notice([f"Rules with estimated counts: {estimated:,}. Their reasons say 'about'."])
    if len(closure.tied):
        log.notice([chain.tie_notice(closure.tied)])
    if closure.limit_met:
        log.notice([chain.limit_notice()])

    proofs = closure.derived[listed]
    numbers = closure.given + listed
    reasons = [_reason(chain, *x) for x in zip(numbers, chain.rules_of(numbers), strict=True)]
    table = facts_table(
        chain.graph, proofs["fact"], proofs["certainty"], reasons, depth=proofs["depth"]
    )
    table.attrs = {"complete": not closure.limit_met, "notices": log.notices}
    return table


def _reason(chain: Chain, number: int, rule: dict[str, Any]) -> str:
    other = chain.runner_up(number)
    objection = "" if other is None else f" A weaker proof gives {other} instead."
    return reason(chain.premises_text(number), rule) + objection


def _needed_relations(relations: Ints, rules: RuleSet) -> Ints:
    """The relations, those in the bodies of their rules, and so on."""
    needed = added = np.unique(relations)
    while len(added):
        used = rules.body_relations[np.isin(rules.heads, added)]
        added = np.setdiff1d(used[used >= 0], needed)
        needed = np.append(needed, added)
    return needed
