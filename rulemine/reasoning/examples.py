"""For each rule, a few groundings that bear it out, that contradict it, and that give new facts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulemine.graph.arrays import Ints
from rulemine.graph.steps import forwards
from rulemine.matching.groundings import Work, first_groundings
from rulemine.matching.matcher import Matcher
from rulemine.mining.sketch import entity_keys
from rulemine.rules.rule import ANY, Atom, Rule
from rulemine.rules.ruleset import RuleSet

EXAMPLES_PER_KIND = 3
TOTAL_WORK, WORK_PER_KIND = 2e8, 200_000
"""About two seconds for all rules together."""

Binding = list[int]
"""The entities that a rule's variables stand for, in order."""


class Examples(NamedTuple):
    holds: list[Binding]
    contradicted: list[Binding]
    new: list[Binding]
    recorded: list[list[int]]
    """For each contradicted one: a value that the graph has in its place, and how many it has."""
    is_thorough: bool
    """Whether an empty list means that there is no such pair."""


def find_examples(matcher: Matcher, rules: RuleSet) -> Iterator[Examples]:
    """For as many leading rules as TOTAL_WORK allows.

    The examples of one kind differ in the entity on the rule's `pca_side`.
    """
    keys, spent = entity_keys(matcher.index.entity_count)[0], 0
    shuffled: dict[bytes, Ints] = {}
    for rule, is_by_object in zip(rules, rules.column("pca_side") == "object", strict=True):
        if spent > TOTAL_WORK:
            return
        head, body = rule
        valued = head._replace(subject=ANY) if is_by_object else head._replace(object=ANY)
        kinds: list[tuple[list[Atom[int]], list[Atom[int]]]]
        kinds = [([head], []), ([valued], [head]), ([], [valued])]
        plans = [matcher.plan(Rule(head, (*body, *more)), absent) for more, absent in kinds]
        side = plans[-1].object if is_by_object else plans[-1].subject
        domain = matcher.domain(plans[-1], side)
        if (seeds := shuffled.get(name := domain.tobytes())) is None:
            seeds = shuffled[name] = domain[np.argsort(keys[domain]), None]
        works = [Work(WORK_PER_KIND) for _ in plans]
        holds, contradicted, new = (
            first_groundings(
                matcher.adjacency, plan, [side], seeds, EXAMPLES_PER_KIND, per_seed=1, work=work
            ).bindings
            for plan, work in zip(plans, works, strict=True)
        )
        step = forwards(head.relation) + is_by_object
        values = [matcher.adjacency.neighbours(entity, step) for entity in contradicted[:, side]]
        spent, width = spent + sum(work.spent for work in works), len(rule.variables)
        yield Examples(
            holds[:, :width].tolist(),
            contradicted[:, :width].tolist(),
            new[:, :width].tolist(),
            [[int(others[0]), len(others)] for others in values],
            is_thorough=not any(work.is_exhausted for work in works),
        )
