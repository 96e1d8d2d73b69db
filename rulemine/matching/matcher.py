"""The facts that rules are matched on, with the meaning of their variables."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import NO_STEP, forwards, inverse
from rulemine.graph.typed.values import NO_VALUES
from rulemine.matching.plan import UNBOUND, Plan, plan_rule
from rulemine.matching.reach import Walk, new_walk
from rulemine.matching.workers import Threads, Workers
from rulemine.rules.paths import Paths, reversed_bodies
from rulemine.rules.rule import Atom, Rule


class MatchContext(NamedTuple):
    """What every counting kernel needs, and a cluster sends to each worker once."""

    adjacency: Adjacency
    truth: Adjacency
    """The facts that count as support."""
    distinct: bool


@dataclass(frozen=True, eq=False)
class Matcher:
    index: GraphIndex
    distinct: bool = True
    """Whether a rule's variables stand for different entities."""
    workers: Workers = field(default_factory=Threads)
    values: Floats = field(default_factory=lambda: NO_VALUES)
    """Each entity's number and date, which only rules with bounds need."""
    truth: Adjacency | None = None
    """The facts that count as support, if not those of the index."""

    @property
    def adjacency(self) -> Adjacency:
        return self.index.adjacency

    @cached_property
    def context(self) -> MatchContext:
        return MatchContext(self.adjacency, self.truth or self.adjacency, self.distinct)

    def plan(self, rule: Rule[int], absent: Iterable[Atom[int]] = ()) -> Plan:
        return plan_rule(rule, self.distinct, self.values, absent)

    def new_walk(self, length: int) -> Walk:
        return new_walk(self.adjacency, length, self.distinct)

    def domain(self, plan: Plan, slot: int) -> Ints:
        """Few entities among which are all that a slot can hold."""
        if plan.constants[slot] != UNBOUND:
            return plan.constants[[slot]]
        domains = []
        for first, step, last in plan.links.tolist():
            for near, away, far in ((first, step, last), (last, inverse(step), first)):
                if near == slot and plan.constants[far] == UNBOUND:
                    domains.append(self.index.sources[away])
                elif near == slot:
                    domains.append(self.adjacency.neighbours(plan.constants[far], inverse(away)))
        return min(domains, key=len)

    def is_cheaper_backwards(self, bodies: Ints) -> Flags:
        """A path joins the same pairs from either end, so walk from the end with fewer sources."""
        saving = self._step_costs[bodies] - self._step_costs[reversed_bodies(bodies)]
        return saving[np.arange(len(bodies)), (saving != 0).argmax(axis=1)] > 0

    def oriented(self, paths: Paths) -> tuple[Ints, Ints, Flags]:
        """Each rule's body and head as steps from its cheaper end, and whether that is the last."""
        turned = self.is_cheaper_backwards(paths.bodies)
        bodies = np.where(turned[:, None], reversed_bodies(paths.bodies), paths.bodies)
        return bodies.astype(np.int32), (forwards(paths.heads) + turned).astype(np.int32), turned

    @cached_property
    def _step_costs(self) -> Ints:
        """Each step's place by its number of sources. NO_STEP, the last, comes before them all."""
        places = np.argsort(np.argsort(self.index.source_counts, kind="stable"))
        return np.append(places, NO_STEP).astype(np.int32)
