"""Forward chaining by semi-naive evaluation (Bancilhon and Ramakrishnan 1986): each round looks
only for groundings that have a fact of the round before.

A fact keeps the most certain proof of the first round that reaches it. Its premises are from
earlier rounds, so no proof has a cycle.

Rules that are more than a path may be very many. They are screened against the entities that can
still gain a fact, and each offers one proof of a fact.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from rulemine.graph.adjacency import facts_of_edges
from rulemine.graph.arrays import (
    NO_FACTS,
    Flags,
    Floats,
    Ints,
    among,
    as_set,
    chunks,
    row_keys,
    runs,
)
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import backwards, forwards, inverse
from rulemine.graph.typed.values import NO_VALUES
from rulemine.matching.groundings import Work, stream_groundings
from rulemine.matching.matcher import Matcher
from rulemine.matching.plan import Plan, plan_rule
from rulemine.matching.predictions import Predictions, predict
from rulemine.matching.screening import OBJECT, SEEDS_PER_SCREEN, SUBJECT, Screen
from rulemine.rules.measures import SMOOTHING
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
        rules = program.rules
        self.derived = np.empty(
            0,
            [
                ("fact", np.int32, 3),
                ("certainty", float),
                ("rule", np.int32),
                ("depth", np.int32),
                ("runner_up", np.int32),
                (
                    "premises",
                    np.int32,
                    (rules.body_relations.shape[1] + rules.is_dependency.any(),),
                ),
                ("votes", np.int32, 2),
            ],
        )
        self.tied: Ints = NO_FACTS
        """The facts that were left out because no value had a clear lead, as a sorted set."""
        self.depth = 0
        self.limit_met = ""
        """The limit that cut the last round short, in words."""
        self._work, self._certainty = Work(max_work), np.ones(len(facts))
        self._strengths = np.broadcast_to(program.strengths, len(rules))
        paths = np.flatnonzero(rules.is_path)
        self._paths = [
            (n, r, program.plan(r)) for n, r in zip(paths.tolist(), rules[paths], strict=True)
        ]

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
        """The ways in which a rule and a fact of the last round give a fact that is lacking."""
        rules, latest = self.program.rules, self._latest_pairs()
        is_awake = np.isin(rules.body_relations, list(latest)).any(axis=1)
        if not is_awake.any():
            return
        relations = np.unique(np.append(rules.heads[is_awake], rules.body_relations[is_awake]))
        used = np.flatnonzero(np.isin(self.facts[:, 1], relations))
        last_entity = max(self.facts[:, ::2].max(), rules.last_constant)
        index = GraphIndex(self.facts[used], last_entity + 1, relations[-1] + 1)
        matcher = Matcher(index, self.program.distinct, values=self.program.values)
        self._work.spent += WORK_PER_ROUND + len(used)
        if (is_awake & rules.is_path).any():
            yield from self._by_paths(matcher, used[facts_of_edges(self.facts[used])], latest)
        if len(others := np.flatnonzero(is_awake & ~rules.is_path)):
            yield from self._by_other_rules(matcher, others)

    def _by_paths(
        self, matcher: Matcher, fact_of_edge: Ints, latest: dict[int, Ints]
    ) -> Iterator[np.ndarray]:
        for number, rule, plan in self._paths:
            # In the first round every fact is new, so one atom seeds all groundings.
            for atom, link in zip(
                rule.atoms[: None if self.depth else 1], plan.links, strict=False
            ):
                if atom.relation not in latest:
                    continue
                slots, seeds = link[::2].tolist(), latest[atom.relation]
                for _, bindings, edges in stream_groundings(
                    matcher.adjacency, plan, slots, seeds, work=self._work
                ):
                    pairs = bindings[:, [plan.subject, plan.object]]
                    yield self._new_proofs(number, pairs, fact_of_edge[edges])

    def _by_other_rules(self, matcher: Matcher, numbers: Ints) -> Iterator[np.ndarray]:
        shape = matcher.index.entity_count, self.facts[:, 1].max() + 1, matcher.index.entity_count
        keys = np.ravel_multi_index(tuple(self.facts.T), shape)
        order = np.argsort(keys, kind="stable")
        for number, found in self._predictions(matcher, numbers):
            wanted = np.ravel_multi_index(tuple(np.moveaxis(found.premises, 2, 0)), shape)
            premises = order[np.searchsorted(keys, wanted, sorter=order)]
            proofs = self._new_proofs(number, found.facts[:, ::2], premises)
            if found.rule.is_dependency:
                # It is less certain in a group that agrees less than groups do on the whole.
                agreeing, size = found.votes.T
                share = (agreeing / max(self._strengths[number], 1e-12) + SMOOTHING) / (
                    size + SMOOTHING
                )
                proofs["votes"], proofs["certainty"] = (
                    found.votes,
                    proofs["certainty"] * share.clip(max=1),
                )
            if (relation := found.rule.head.relation) in self.program.functional:
                values = matcher.adjacency.neighbour_counts(found.facts[:, 0], forwards(relation))
                proofs = proofs[values == 0]
            yield proofs

    def _predictions(self, matcher: Matcher, numbers: Ints) -> Iterator[tuple[int, Predictions]]:
        """Of rules that conclude the same constant, only the strongest that fires gives a fact."""
        rules = self.program.rules
        constants, heads = rules.head_constants[numbers], rules.heads[numbers]
        # The step that leads from the end that is screened: the subject, unless it is a constant.
        steps = np.where(constants[:, SUBJECT] < 0, forwards(heads), backwards(heads))
        targets = np.where(constants[:, SUBJECT] < 0, constants[:, OBJECT], constants[:, SUBJECT])
        order = np.lexsort((-self._strengths[numbers], targets, steps))
        for rows in (order[run] for run in runs(steps[order])):
            step, own = int(steps[rows[0]]), rules[numbers[rows]]
            end = SUBJECT if step == forwards(own.heads[0]) else OBJECT
            for entities in chunks(self._may_gain(matcher.index, own, step), SEEDS_PER_SCREEN):
                screen = Screen.of(matcher, own, {end: entities})
                for run in runs(targets[rows]):
                    target, is_open = targets[rows[run.start]], np.ones(len(entities), bool)
                    if target >= 0:
                        holders = matcher.adjacency.neighbours(target, inverse(step))
                        is_open = ~np.isin(entities, holders)
                    for row, places in screen.candidates(np.arange(run.start, run.stop), is_open):
                        seeds = np.column_stack([np.full(len(places), target), entities[places]])
                        seeds = seeds[:, 1:] if end == SUBJECT else seeds
                        found = predict(
                            matcher, own.rule(row), seeds, only_new=True, work=self._work
                        )
                        is_open[places[found.seeds]] = target < 0
                        yield int(numbers[rows[row]]), found

    def _may_gain(self, index: GraphIndex, rules: RuleSet, step: int) -> Ints:
        """The entities that some rules could give a new edge by a step."""
        is_named = np.zeros(index.entity_count, bool)
        for relation in np.setdiff1d(rules.body_relations, -1).tolist():
            for way in (forwards, backwards):
                is_named[index.sources[way(relation)]] = True
        is_named[np.setdiff1d(rules.head_constants, -1)] = True
        if step in map(forwards, self.program.functional):
            is_named[index.sources[step]] = False
        return np.flatnonzero(is_named)

    def _new_proofs(self, rule: int, pairs: Ints, premises: Ints) -> np.ndarray:
        proofs = np.full(len(pairs), -1, self.derived.dtype)
        proofs["fact"][:, ::2], proofs["fact"][:, 1] = pairs, self.program.rules.heads[rule]
        proofs["premises"][:, : premises.shape[1]] = premises
        proofs["certainty"] = self._strengths[rule] * self._certainty[premises].min(axis=1)
        proofs["rule"], proofs["depth"] = rule, self.depth + 1
        return proofs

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
