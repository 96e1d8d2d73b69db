"""Forward chaining, semi-naive: a round joins only paths that have a fact of the round before.

A fact keeps the most certain proof of the first round that reaches it. Its premises are from
earlier rounds, so no proof has a cycle.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rulemine.graph.arrays import NO_FACTS, Flags, Floats, Ints, among, as_set, row_keys
from rulemine.reasoning.joins import FactStore
from rulemine.rules.rule import NO_STEP, Rules

NO_PREMISE = NO_RIVAL = -1
WORK_A_ROUND = 10_000
CLEAR_LEAD = 2
"""A value wins only with this many times the odds of all other values together. Not tuned."""


@dataclass(frozen=True, eq=False)
class Program:
    rules: Rules
    distinct: bool
    strengths: Floats | float = 1.0
    """A fact's certainty is its rule's strength times that of its weakest premise."""
    single_valued: frozenset[int] = frozenset()
    """Relations in which no subject gets a second value."""
    forbids: Callable[[Ints], Flags] = lambda facts: np.zeros(len(facts), bool)
    """Which facts are never derived, so that nothing follows from them either."""


class Closure:
    """Given facts have the first numbers; `derived[i]` is the fact with number `given + i`."""

    def __init__(
        self, facts: Ints, program: Program, most_facts: float = np.inf, most_work: float = np.inf
    ) -> None:
        self.program, self.most_facts, self.most_work = program, most_facts, most_work
        self.store, self.given = FactStore(facts, program.distinct), len(facts)
        self.derived = np.empty(
            0,
            [
                ("fact", np.int32, 3),
                ("certainty", float),
                ("rule", np.int32),
                ("depth", np.int32),
                ("rival", np.int32),
                ("premises", np.int32, (program.rules.bodies.shape[1],)),
            ],
        )
        self.tied: Ints = NO_FACTS
        """The facts that were left out because no value had a clear lead, as a sorted set."""
        self.depth = 0
        self.limit_met = ""
        """The limit that cut the last round short, in words."""
        self._certainty = np.ones(len(facts))
        self._strengths = np.broadcast_to(program.strengths, len(program.rules))
        self._bodies = [body[body != NO_STEP].tolist() for body in program.rules.bodies]

    def rounds(self, most: float = np.inf) -> Iterator[Ints]:
        """Chain the rules, and give the new facts of each round."""
        while self.depth < most and not self.limit_met and len(found := self._round()):
            self.depth += 1
            self.derived = np.concatenate([self.derived, found])
            self._certainty = np.concatenate([self._certainty, found["certainty"]])
            self.store.add(found["fact"])
            self.store.work += WORK_A_ROUND + len(self._certainty) // 10
            yield found["fact"]

    def _round(self) -> np.ndarray:
        room = self.most_facts - len(self.derived)
        fact_limit = f"{self.most_facts:,} new facts (--max-facts)"
        found, waiting = [self.derived[:0]], 0
        for proofs in self._proofs():
            found.append(proofs)
            waiting += len(proofs)
            if waiting > max(len(found[0]), min(room, 2**20)):
                found, waiting = [self._best(np.concatenate(found))], 0
            if len(found[0]) > room:
                self.limit_met = fact_limit
                break
            if self.store.work > self.most_work:
                self.limit_met = f"{self.most_work:,.0f} paths joined"
                break
        best = self._settled(self._best(np.concatenate(found)))
        if len(best) > room:
            self.limit_met = fact_limit
            return best[: int(room)]
        return best

    def _proofs(self) -> Iterator[np.ndarray]:
        """Every way in which a rule and a fresh fact give a fact that the store lacks."""
        store, heads = self.store, self.program.rules.heads.tolist()
        for rule, (body, head) in enumerate(zip(self._bodies, heads, strict=True)):
            for entities, premises in store.fresh_paths(body):
                subjects, objects = entities[:, 0], entities[:, -1]
                if head in self.program.single_valued:
                    new = ~store.has_value(head, subjects)
                else:
                    new = ~store.has_pair(head, subjects, objects)
                proofs = np.full(new.sum(), NO_PREMISE, self.derived.dtype)
                facts = proofs["fact"]
                facts[:, 0], facts[:, 1], facts[:, 2] = subjects[new], head, objects[new]
                proofs["rule"], proofs["depth"] = rule, self.depth + 1
                proofs["premises"][:, : len(body)] = premises[new]
                weakest = self._certainty[premises[new]].min(axis=1)
                proofs["certainty"] = self._strengths[rule] * weakest
                yield proofs

    def _best(self, proofs: np.ndarray) -> np.ndarray:
        """One proof for each fact that may be derived; most certain first."""
        facts = proofs["fact"]
        barred = self.program.forbids(facts) | among(facts[:, :2], self.tied[:, :2])
        proofs = _most_certain_first(proofs[~barred])
        return proofs[np.sort(np.unique(row_keys(proofs["fact"])[0], return_index=True)[1])]

    def _settled(self, proofs: np.ndarray) -> np.ndarray:
        """Of the values for a place that takes one, keep a clear winner, or else none.

        The values exclude each other, so by Bayes' rule the winner's certainty falls to its
        odds / (1 + the odds of all). Its `rival` is the second best value.
        """
        claims, certainty = proofs["fact"].copy(), proofs["certainty"]
        claims[np.isin(claims[:, 1], list(self.program.single_valued)), 2] = 0
        _, winners, place = np.unique(row_keys(claims)[0], return_index=True, return_inverse=True)
        odds = certainty / np.maximum(1 - certainty, 1e-12)
        losers = np.setdiff1d(np.arange(len(proofs)), winners, assume_unique=True)
        against = np.bincount(place[losers], odds[losers], len(winners))
        contested, second = np.unique(place[losers], return_index=True)

        won, lead = proofs[winners], odds[winners]
        won["rival"][contested] = proofs["fact"][losers[second], 2]
        won["certainty"] /= 1 + against / (1 + lead)
        is_tied = lead < CLEAR_LEAD * against
        if is_tied.any():
            self.tied = as_set(np.concatenate([self.tied, proofs["fact"][is_tied[place]]]))
        return _most_certain_first(won[~is_tied])


def _most_certain_first(proofs: np.ndarray) -> np.ndarray:
    return proofs[np.argsort(-proofs["certainty"], kind="stable")]
