"""Why a fact should hold, or where the rules for it break off."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints, among
from rulemine.graph.graph import Fact, NamedFact
from rulemine.graph.steps import forwards, inverse
from rulemine.graph.typed.values import value_of
from rulemine.matching.firing import NO_RULE, WORK_PER_PAIR, firing_rules
from rulemine.matching.groundings import Work, first_groundings
from rulemine.matching.plan import Plan
from rulemine.matching.predictions import predict, spell_premises
from rulemine.matching.screening import OBJECT, SUBJECT, Screen
from rulemine.reasoning.chaining import Chain
from rulemine.reasoning.evidence import Evidence
from rulemine.reasoning.proofs import Proof, prove
from rulemine.reasoning.settings import ExplainSettings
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
from rulemine.rules.ruleset import RuleSet

NEAR_MISSES = WEAK_RULES = 3
MISSES_COMPARED = 12
GROUNDINGS_COMPARED = 500

Grounding = tuple[list[Fact], str]
"""Known facts, and the same as people read them."""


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
    counts: str = field(repr=False)
    """How often it holds, in words."""
    paths: list[list[NamedFact]]
    """The known facts of each grounding. For a rule that doesn't fire: as far as one gets."""
    lines: list[str] = field(repr=False)
    """The same, as people read them."""

    def __str__(self) -> str:
        which = "Weak rule" if self.rank is None else f"Rule {self.rank}"
        return "\n".join(
            [f"{which}: {self.rule}", f"  {self.counts}", *(f"  - {x}" for x in self.lines)]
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
    """If none fires, or only weak ones: the best rules for the relation."""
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
            none = "No stronger rule" if self.rules else "No rule"
            parts += [f"{none} fires. The best for this relation:", *map(str, self.near_misses)]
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
    is_exported = rules.measures["rank"].notna().to_numpy()
    listed = _firing(evidence, rules[is_exported], fact, len(rules) + 1)
    firing = listed or _firing(evidence, rules[~is_exported], fact, WEAK_RULES)

    shown = firing[: settings.top]
    supporting = [
        _rule_evidence(evidence, about, groundings[: settings.paths])
        for rule, about in zip(shown, evidence.rows(shown), strict=True)
        if (groundings := _groundings(evidence, rule, fact))
    ]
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
        near_misses=[]
        if listed and supporting
        else _near_misses(evidence, rules[is_exported], fact),
        proof=proof,
        notice=notice,
    )


def _firing(evidence: Evidence, rules: RuleSet, fact: Fact, count: int) -> RuleSet:
    rows = firing_rules(evidence.matcher, rules, np.array([fact[::2]]), count)[0]
    return rules[rows[rows != NO_RULE]]


def _groundings(evidence: Evidence, rule: Rule[int], fact: Fact) -> list[Grounding]:
    """Those that give the fact, those through hubs last."""
    if rule.is_dependency:
        found = predict(evidence.matcher, rule, np.array([fact[::2]]))
        return [(found.premises[0].tolist(), found.spell(evidence.graph, 0))]
    plan = evidence.matcher.plan(rule)
    bindings = _bindings(evidence, plan, {plan.subject: fact[0], plan.object: fact[2]}, fact)
    inner = np.delete(bindings, [plan.subject, plan.object], axis=1)
    busiest = evidence.matcher.adjacency.degrees(inner).max(axis=1, initial=0)
    paths = plan.facts(bindings[np.argsort(busiest, kind="stable")]).tolist()
    return [(path, spell_premises(evidence.graph, rule, path)) for path in paths]


def _bindings(evidence: Evidence, plan: Plan, seed: dict[int, int], fact: Fact) -> Ints:
    """Of some groundings from a seed. A fact is no reason for itself, so none holds it."""
    seeds, work = np.array([list(seed.values())]), Work(WORK_PER_PAIR)
    bindings = first_groundings(
        evidence.matcher.adjacency, plan, list(seed), seeds, GROUNDINGS_COMPARED, work=work
    ).bindings
    return bindings[~(plan.facts(bindings) == fact).all(axis=2).any(axis=1)]


def _near_misses(evidence: Evidence, rules: RuleSet, fact: Fact) -> list[RuleEvidence]:
    """The best rules with the fewest unmet conditions: of those for the fact's value, if there
    are any. Of rules that fail alike, one is shown."""
    matcher, constants = evidence.matcher, rules.head_constants
    fits_subject, fits_object = ((constants == -1) | (constants == fact[::2])).T
    fits = fits_subject & fits_object
    ends = {SUBJECT: np.array(fact[:1]), OBJECT: np.array(fact[2:])}
    rows = np.flatnonzero(fits if fits.any() else fits_subject)
    unmet = Screen.of(matcher, rules[rows], ends).failures(0)
    rows = rows[np.argsort(unmet.clip(1), kind="stable")[:MISSES_COMPARED]]

    near, found, endings = rules[rows], [], set()
    for rule, is_path, about in zip(near, near.is_path, evidence.rows(near), strict=True):
        miss = _missed_by_group if rule.is_dependency else _missed_by_matching
        (path, text), ending = miss(evidence, rule, fact)
        if ending and (is_path or ending not in endings):
            endings.add(ending)
            found.append(_rule_evidence(evidence, about, [(path, f"{text} {ending}".strip())]))
        if len(found) == NEAR_MISSES:
            break
    return found


def _missed_by_group(evidence: Evidence, rule: Rule[int], fact: Fact) -> tuple[Grounding, str]:
    graph, adjacency = evidence.graph, evidence.matcher.adjacency
    found = predict(evidence.matcher, rule, np.array([fact[:1]]))
    if len(found.facts):
        grounding = found.premises[0].tolist(), f"{found.spell(graph, 0)}. That"
        return grounding, _leads_elsewhere(evidence, found.facts[0, 2], fact)
    own: list[Fact] = []
    for atom in rule.atoms:
        if len(values := adjacency.neighbours(fact[0], forwards(atom.relation))) != 1:
            relation, subject = (
                graph.relations.labels[atom.relation],
                graph.entities.labels[fact[0]],
            )
            amount = "more than one" if len(values) else "no"
            return (
                own,
                graph.spell(*own),
            ), f"breaks off: there is {amount} {relation}({subject}, ?)"
        own.append((fact[0], atom.relation, int(values[0])))
    right = graph.relations.labels[fact[1]]
    return (own, graph.spell(*own)), f"breaks off: other records like it settle on no {right}"


def _leads_elsewhere(evidence: Evidence, entity: int, fact: Fact) -> str:
    labels = evidence.graph.entities.labels
    return "" if entity == fact[2] else f"leads to {labels[entity]}, not to {labels[fact[2]]}"


def _missed_by_matching(evidence: Evidence, rule: Rule[int], fact: Fact) -> tuple[Grounding, str]:
    """Match as much of the body as can be, from the head's first variable."""
    ends = zip(terms(rule.head), fact[::2], strict=True)
    bound = dict([(term, entity) for term, entity in ends if isinstance(term, str)][:1])
    path: list[Fact] = []
    matched = Rule(rule.head, ())
    for size in range(1, len(rule.body) + 1):
        prefix = Rule(rule.head, rule.body[:size])
        plan, names = evidence.matcher.plan(prefix), prefix.variables
        seed = {names.index(name): bound[name] for name in list(bound)[:1]}
        if not len(bindings := _bindings(evidence, plan, seed, fact)):
            ending = f"breaks off: {_why_it_fails(evidence, rule.body[size - 1], bound)}"
            break
        path, matched = plan.facts(bindings[:1])[0].tolist(), prefix
        bound |= {name: bindings[0, names.index(name)] for name in variables_of(*prefix.body)}
    else:
        ending = _leads_elsewhere(evidence, bindings[0, plan.object], fact)
    return (path, spell_premises(evidence.graph, matched, path)), ending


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
    relation, index = graph.relations.labels[literal.relation], evidence.matcher.index
    lacking, step = f"there is no {relation}({left}, {right})", forwards(literal.relation)
    near, far = ends
    if near is None:
        near, far, step = far, near, inverse(step)
    values = index.sources[step] if near is None else index.adjacency.neighbours(near, step)
    if len(values) and (far is None or far in values):
        return f"{lacking}, except the fact itself or with an entity that the path already has"
    if len(values) == 1 and isinstance(literal.object, Constant):
        return f"{relation} of {left} is {graph.entities.labels[values[0]]}, not {right}"
    return lacking


def _rule_evidence(
    evidence: Evidence, about: dict[str, Any], groundings: list[Grounding]
) -> RuleEvidence:
    named = [[evidence.graph.ids_of(fact) for fact in path] for path, _ in groundings]
    return RuleEvidence(**about, paths=named, lines=[line for _, line in groundings])
