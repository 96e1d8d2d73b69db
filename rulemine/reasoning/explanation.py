"""Why a fact should hold, or where the rules for it break off."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints, among
from rulemine.graph.graph import Fact, NamedFact
from rulemine.graph.typed.values import value_of
from rulemine.matching.firing import NO_RULE, WORK_PER_PAIR, firing_rules
from rulemine.matching.groundings import Work, first_groundings
from rulemine.matching.plan import Plan
from rulemine.reasoning.chaining import Chain
from rulemine.reasoning.evidence import Evidence
from rulemine.reasoning.proofs import Proof, prove
from rulemine.reasoning.settings import ExplainSettings
from rulemine.rules.measures import holds
from rulemine.rules.rule import (
    ORDERINGS,
    Atom,
    Comparison,
    Constant,
    Literal,
    Rule,
    Term,
    terms,
    variables_of,
)

NEAR_MISSES = WEAK_RULES = 3
GROUNDINGS_COMPARED = 500


@dataclass(frozen=True)
class RuleEvidence:
    """What one rule says of a fact."""

    rule: str
    rank: int | None
    """In the run's rules; None for a rule too weak to be exported."""
    score: float
    support: int
    body_size: int
    exact: bool
    """False where the counts are estimates, or of the training facts alone."""
    paths: list[list[NamedFact]]
    """The known facts of each grounding. For a rule that doesn't fire: as far as one gets."""
    lines: list[str] = field(repr=False)
    """The same, as people read them."""

    def __str__(self) -> str:
        which = "Weak rule" if self.rank is None else f"Rule {self.rank}"
        counts = holds(self.support, self.body_size, self.exact)
        return "\n".join(
            [f"{which}: {self.rule}", f"  {counts}", *(f"  - {x}" for x in self.lines)]
        )


@dataclass(frozen=True, repr=False)
class Explanation:
    fact: NamedFact
    title: str
    known: bool
    probability: float
    """1 for a known fact."""
    rules: list[RuleEvidence]
    """Those that fire, best first."""
    more_rules: int
    contradiction: str
    """A sentence, if the fact is never inferred, or its subject has its one value already."""
    near_misses: list[RuleEvidence]
    """If none fires: the best rules for the relation."""
    proof: Proof | None
    """Down to known facts. None for a known fact, and for one that chaining doesn't reach."""
    notice: str
    """That a tie or a limit ended the search for a proof, if one did."""

    def __repr__(self) -> str:
        status = f"is not known; probability {self.probability:.3g}"
        status = f"{self.title} {'is a known fact' if self.known else status}. {self.contradiction}"
        parts = [*map(str, self.rules)]
        if self.more_rules:
            parts.append(f"{self.more_rules:,} more fire; --top shows them.")
        if self.near_misses:
            parts += ["No rule fires. The best for this relation:", *map(str, self.near_misses)]
        elif not self.rules:
            parts.append("No rule was found for this relation.")
        if self.proof and self.proof.depth > 1:  # in one round, the rules that fire say it all
            tree = f"It follows from {self.proof.depth} rounds of rules:\n{self.proof}"
            parts[0] = f"{tree}\n\nFrom known facts alone:\n{parts[0]}"
        return "\n\n".join(filter(None, [status.strip(), *parts, self.notice]))

    def to_frame(self) -> pd.DataFrame:
        """A row for each fact of each grounding of each rule that fires."""
        rows = [
            (used.rule, used.score, number, *fact, used.exact)
            for used in self.rules
            for number, path in enumerate(used.paths, start=1)
            for fact in path
        ]
        columns = ["rule", "score", "path", "subject", "relation", "object", "exact"]
        return pd.DataFrame(rows, columns=columns)


def explain(
    evidence: Evidence,
    chain: Chain,
    fact: Fact,
    predicted: float | None,
    objection: str,
    settings: ExplainSettings,
) -> Explanation:
    """Without a `predicted` probability, a new fact has that of its best rule or of its proof.

    One with an `objection` has 0.
    """
    graph, rules = evidence.graph, evidence.rules_for(fact[1])
    known = bool(among(np.array([fact]), graph.facts)[0])
    firing = firing_rules(evidence.matcher, rules, np.array([fact[::2]]), len(rules) + 1)[0]
    firing = firing[firing != NO_RULE]
    is_exported = rules.measures["rank"].notna().to_numpy()[firing]
    firing = firing[is_exported] if is_exported.any() else firing[:WEAK_RULES]

    shown = rules[firing[: settings.top]]
    supporting = [
        _rule_evidence(evidence, about, paths, [graph.spell(*path) for path in paths])
        for rule, about in zip(shown, evidence.rows(shown), strict=True)
        if (paths := _premises(evidence, rule, fact)[: settings.paths])
    ]
    constants = rules.head_constants
    fits_subject, fits_object = ((constants == -1) | (constants == fact[::2])).T
    fits = fits_subject & fits_object
    may_fit = np.flatnonzero(fits if fits.any() else fits_subject)
    missing = rules[np.setdiff1d(may_fit, firing)[: 0 if supporting else NEAR_MISSES]]
    proof, notice = (None, "") if known or objection else prove(chain, fact, settings.rounds)
    if predicted is None:
        predicted = proof.certainty if proof else max((r.score for r in supporting), default=0.0)
    return Explanation(
        graph.ids_of(fact),
        graph.spell(fact),
        known,
        probability=float(known) if known or objection else predicted,
        rules=supporting,
        more_rules=max(0, len(firing) - settings.top),
        contradiction="" if known else objection or evidence.contradictions(np.array([fact]))[0],
        near_misses=[
            _near_miss(evidence, rule, about, fact)
            for rule, about in zip(missing, evidence.rows(missing), strict=True)
        ],
        proof=proof,
        notice=notice,
    )


def _premises(evidence: Evidence, rule: Rule[int], fact: Fact) -> list[list[Fact]]:
    """The facts of each grounding that gives the fact, those through hubs last."""
    plan = evidence.matcher.plan(rule)
    bindings = _bindings(evidence, plan, {plan.subject: fact[0], plan.object: fact[2]}, fact)
    inner = np.delete(bindings, [plan.subject, plan.object], axis=1)
    busiest = evidence.matcher.adjacency.degrees(inner).max(axis=1, initial=0)
    return plan.facts(bindings[np.argsort(busiest, kind="stable")]).tolist()


def _bindings(evidence: Evidence, plan: Plan, seed: dict[int, int], fact: Fact) -> Ints:
    """Of some groundings from a seed. A fact is no reason for itself, so none holds it."""
    seeds, work = np.array([list(seed.values())]), Work(WORK_PER_PAIR)
    bindings = first_groundings(
        evidence.matcher.adjacency, plan, list(seed), seeds, GROUNDINGS_COMPARED, work=work
    ).bindings
    return bindings[~(plan.facts(bindings) == fact).all(axis=2).any(axis=1)]


def _near_miss(
    evidence: Evidence, rule: Rule[int], about: dict[str, Any], fact: Fact
) -> RuleEvidence:
    """Match as much of the body as can be, from the head's first variable."""
    ends = zip(terms(rule.head), fact[::2], strict=True)
    bound = dict([(term, entity) for term, entity in ends if isinstance(term, str)][:1])
    path: list[Fact] = []
    for size in range(1, len(rule.body) + 1):
        prefix = Rule(rule.head, rule.body[:size])
        plan, names = evidence.matcher.plan(prefix), prefix.variables
        seed = {names.index(name): bound[name] for name in list(bound)[:1]}
        if not len(bindings := _bindings(evidence, plan, seed, fact)):
            ending = f"breaks off: {_why_it_fails(evidence, rule.body[size - 1], bound)}"
            break
        path = plan.facts(bindings[:1])[0].tolist()
        bound |= {name: bindings[0, names.index(name)] for name in variables_of(*prefix.body)}
    else:
        labels = evidence.graph.entities.labels
        ending = f"leads to {labels[bindings[0, plan.object]]}, not to {labels[fact[2]]}"
    return _rule_evidence(
        evidence, about, [path], [f"{evidence.graph.spell(*path)} {ending}".strip()]
    )


def _why_it_fails(evidence: Evidence, literal: Literal[int], bound: dict[str, int]) -> str:
    """For a literal, given the entities that its variables have."""

    def entity(term: Term[int]) -> int | None:
        return term.name if isinstance(term, Constant) else bound.get(term)

    graph = evidence.graph
    if isinstance(literal, Comparison) and literal.bound:
        left = "?" if (end := entity(literal.left)) is None else graph.entities.labels[end]
        if end is not None and np.isnan(graph.values[end] - value_of(literal.bound)).all():
            return f"{left} and {literal.bound} are not both numbers, nor both dates"
        return f"{left} {literal.operator} {literal.bound} is false"
    ends = [entity(term) for term in terms(literal)]
    left, right = ("?" if end is None else graph.entities.labels[end] for end in ends)
    if not isinstance(literal, Atom):
        kinds = ~np.isnan(graph.values[[end for end in ends if end is not None]])
        if literal.operator in ORDERINGS and not kinds.all(axis=0).any():
            return f"{left} and {right} are not both numbers, nor both dates"
        return f"{left} {literal.operator} {right} is false"
    pattern = [ends[0], literal.relation, ends[1]]
    given = [column for column, number in enumerate(pattern) if number is not None]
    has_some = (graph.facts[:, given] == [pattern[column] for column in given]).all(axis=1).any()
    relation = graph.relations.labels[literal.relation]
    but = ", except the fact itself or with an entity that the path already has" * bool(has_some)
    return f"there is no {relation}({left}, {right}){but}"


def _rule_evidence(
    evidence: Evidence, about: dict[str, Any], paths: list[list[Fact]], lines: list[str]
) -> RuleEvidence:
    named = [[evidence.graph.ids_of(fact) for fact in path] for path in paths]
    return RuleEvidence(**about, paths=named, lines=lines)
