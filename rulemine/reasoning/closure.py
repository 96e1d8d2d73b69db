"""Forward chaining by semi-naive evaluation (Bancilhon and Ramakrishnan 1986): each round looks
only for groundings that have a fact of the round before.

A fact keeps the most certain proof of the first round that reaches it. Its premises are from
earlier rounds, so no proof has a cycle.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from rulemine.graph.adjacency import build_adjacency, facts_of_edges
from rulemine.graph.arrays import NO_FACTS, Flags, Floats, Ints, among, as_set, row_keys, runs
from rulemine.graph.typed.values import NO_VALUES
from rulemine.matching.groundings import Work, stream_groundings
from rulemine.matching.plan import Plan, plan_rule
from rulemine.rules.rule import ANY, Rule
from rulemine.rules.ruleset import RuleSet

NO_PREMISE = NO_ENTITY = -1
WORK_PER_ROUND = 10_000
CLEAR_LEAD = 2
"""A value wins only with this many times the odds of all other values together. Not tuned."""


@dataclass(frozen=True, eq=False)
class Program:
    rules: RuleSet
    distinct: bool
    strengths: Floats | float = 1.0
    """A fact's certainty is its rule's strength times that of its weakest premise."""
    functional: frozenset[int] = frozenset()
    """Relations in which no subject gets a second value."""
    forbids: Callable[[Ints], Flags] = lambda facts: np.zeros(len(facts), bool)
    """Which facts are never derived, so that nothing follows from them either."""
    values: Floats = field(default_factory=lambda: NO_VALUES)

    def plan(self, rule: Rule[int]) -> Plan:
        """For the groundings that give a new fact."""
        is_functional = rule.head.relation in self.functional
        absent = rule.head._replace(object=ANY) if is_functional else rule.head
        return plan_rule(rule, self.distinct, self.values, [absent])


class Closure:
    """`facts` are the given ones, then those derived: `derived[i]` proves `facts[given + i]`."""

    def __init__(
        self, facts: Ints, program: Program, max_facts: float = np.inf, max_work: float = np.inf
    ) -> None:
        self.program, self.max_facts = program, max_facts
        self.facts, self.given = facts, len(facts)
        self.derived = np.empty(
            0,
            [
                ("fact", np.int32, 3),
                ("certainty", float),
                ("rule", np.int32),
                ("depth", np.int32),
                ("runner_up", np.int32),
                ("premises", np.int32, program.rules.body_relations.shape[1:]),
            ],
        )
        self.tied: Ints = NO_FACTS
        """The facts that were left out because no value had a clear lead, as a sorted set."""
        self.depth = 0
        self.limit_met = ""
        """The limit that cut the last round short, in words."""
        self._work, self._certainty = Work(max_work), np.ones(len(facts))
        self._rules = [(rule, program.plan(rule)) for rule in program.rules]

    def rounds(self, most: float = np.inf) -> Iterator[Ints]:
        """Chain the rules, and give the new facts of each round."""
        while self.depth < most and not self.limit_met and len(found := self._round()):
            self.depth += 1
            self.derived = np.concatenate([self.derived, found])
            self.facts = np.concatenate([self.facts, found["fact"]])
            self._certainty = np.concatenate([self._certainty, found["certainty"]])
            yield found["fact"]

    def premises(self, number: int) -> list[int]:
        """The numbers of the facts that a fact follows from; none for a given one."""
        if number < self.given:
            return []
        premises = self.derived["premises"][number - self.given]
        return premises[premises != NO_PREMISE].tolist()

    def _round(self) -> np.ndarray:
        room = self.max_facts - len(self.derived)
        found, waiting = [self.derived[:0]], 0
        for proofs in self._proofs():
            found.append(proofs)
            waiting += len(proofs)
            if waiting > max(len(found[0]), min(room, 2**20)):
                found, waiting = [self._best(np.concatenate(found))], 0
            if len(found[0]) > room or self._work.is_exhausted:
                break
        best = self._one_value_each(self._best(np.concatenate(found)))
        if max(len(found[0]), len(best)) > room:
            self.limit_met = f"{self.max_facts:,} new facts (--max-facts)"
        elif self._work.is_exhausted:
            self.limit_met = f"{self._work.limit:,.0f} edges tried"
        return best[: int(min(room, len(best)))]

    def _proofs(self) -> Iterator[np.ndarray]:
        """Every way in which a rule and a fact of the last round give a fact that is lacking."""
        rules = self.program.rules
        used = np.flatnonzero(
            np.isin(self.facts[:, 1], np.append(rules.heads, rules.body_relations))
        )
        last_entity = max(self.facts[:, ::2].max(), rules.last_constant)
        adjacency = build_adjacency(self.facts[used], last_entity + 1)
        fact_of_edge, latest = used[facts_of_edges(self.facts[used])], self._latest_pairs()
        strengths = np.broadcast_to(self.program.strengths, len(rules))
        self._work.spent += WORK_PER_ROUND + len(used)

        for number, (rule, plan) in enumerate(self._rules):
            # In the first round every fact is new, so one atom seeds all groundings.
            for atom, link in zip(
                rule.atoms[: None if self.depth else 1], plan.links, strict=False
            ):
                if atom.relation not in latest:
                    continue
                for _, bindings, edges in stream_groundings(
                    adjacency, plan, link[::2].tolist(), latest[atom.relation], work=self._work
                ):
                    proofs, premises = (
                        np.full(len(edges), -1, self.derived.dtype),
                        fact_of_edge[edges],
                    )
                    proofs["fact"][:, ::2] = bindings[:, [plan.subject, plan.object]]
                    proofs["fact"][:, 1], proofs["rule"] = rule.head.relation, number
                    proofs["premises"][:, : edges.shape[1]] = premises
                    proofs["certainty"] = strengths[number] * self._certainty[premises].min(axis=1)
                    proofs["depth"] = self.depth + 1
                    yield proofs

    def _latest_pairs(self) -> dict[int, Ints]:
        """By relation, the facts of the last round, or at first the given ones."""
        facts = (
            self.derived["fact"][self.derived["depth"] == self.depth] if self.depth else self.facts
        )
        facts = facts[np.argsort(facts[:, 1], kind="stable")]
        return {int(facts[run.start, 1]): facts[run, ::2] for run in runs(facts[:, 1])}

    def _best(self, proofs: np.ndarray) -> np.ndarray:
        """One proof for each fact that may be derived; most certain first."""
        facts = proofs["fact"]
        barred = self.program.forbids(facts) | among(facts[:, :2], self.tied[:, :2])
        proofs = _most_certain_first(proofs[~barred])
        return proofs[np.sort(np.unique(row_keys(proofs["fact"])[0], return_index=True)[1])]

    def _one_value_each(self, proofs: np.ndarray) -> np.ndarray:
        """Of the values for a subject that takes one, keep a clear winner, or else none.

        The values exclude each other, so by Bayes' rule the winner's certainty falls to its
        odds / (1 + the odds of all).
        """
        claims, certainty = proofs["fact"].copy(), proofs["certainty"]
        claims[np.isin(claims[:, 1], list(self.program.functional)), 2] = 0
        _, winners, place = np.unique(row_keys(claims)[0], return_index=True, return_inverse=True)
        odds = certainty.clip(1e-12) / (1 - certainty).clip(1e-12)
        losers = np.setdiff1d(np.arange(len(proofs)), winners, assume_unique=True)
        against = np.bincount(place[losers], odds[losers], len(winners))
        contested, second = np.unique(place[losers], return_index=True)

        won, lead = proofs[winners], odds[winners]
        won["runner_up"][contested] = proofs["fact"][losers[second], 2]
        won["certainty"] /= 1 + against / (1 + lead)
        is_tied = lead < CLEAR_LEAD * against
        if is_tied.any():
            self.tied = as_set(np.concatenate([self.tied, proofs["fact"][is_tied[place]]]))
        return _most_certain_first(won[~is_tied])


def _most_certain_first(proofs: np.ndarray) -> np.ndarray:
    return proofs[np.argsort(-proofs["certainty"], kind="stable")]
