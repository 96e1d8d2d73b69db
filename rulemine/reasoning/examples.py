"""For each rule, a few groundings that bear it out, that contradict it, and that give new facts."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from rulemine.graph.arrays import Flags, Ints, chunks, row_keys
from rulemine.graph.steps import forwards
from rulemine.matching.groundings import Work, first_groundings
from rulemine.matching.grouping import BLANK, single_values
from rulemine.matching.matcher import Matcher
from rulemine.matching.predictions import predict
from rulemine.mining.sketch import entity_keys
from rulemine.rules.rule import ANY, Atom, Rule
from rulemine.rules.ruleset import RuleSet

EXAMPLES_PER_KIND, RULES_PER_JOB = 3, 200
TOTAL_WORK, WORK_PER_KIND = 2e8, 200_000
"""About two seconds for all rules together."""
WORK_PER_RECORD = 20
"""What grouping one record costs, in edges tried."""

Binding = list[int]
"""The entities that a rule's variables stand for, in order. For a dependency: the record, its left
values, and the right value that it predicts."""


class Examples(NamedTuple):
    holds: list[Binding]
    contradicted: list[Binding]
    new: list[Binding]
    recorded: list[list[int]]
    """For each contradicted one: a value that the graph has in its place, and how many it has."""
    is_complete: bool
    """Whether an empty list means that there is no such pair."""


def find_examples(matcher: Matcher, rules: RuleSet) -> Iterator[Examples]:
    """For as many leading rules as TOTAL_WORK allows.

    The examples of one kind differ in the entity on the rule's `pca_side`.
    """
    keys = entity_keys(matcher.index.entity_count)[0]

    @lru_cache(maxsize=1024)
    def shuffled(entities: bytes) -> Ints:
        domain = np.frombuffer(entities, np.int32)
        return domain[np.argsort(keys[domain]), None]

    def search(_: None, some: RuleSet, halt: Flags) -> list[tuple[Examples, int]]:
        sides = some.column("pca_side").tolist()
        found, spent = [], 0
        for rule, side in zip(some, sides, strict=True):
            if rule.is_dependency:
                found.append(_dependency_examples(matcher, rule, keys))
            else:
                found.append(_examples(matcher, rule, side, shuffled))
            if (spent := spent + found[-1][1]) > TOTAL_WORK:
                break
        return found

    jobs, spent = [rules[rows] for rows in chunks(np.arange(len(rules)), RULES_PER_JOB)], 0
    for examples, work in chain.from_iterable(matcher.workers.map(search, None, jobs)):
        yield examples
        if (spent := spent + work) > TOTAL_WORK:
            return


def _dependency_examples(matcher: Matcher, rule: Rule[int], keys: Ints) -> tuple[Examples, int]:
    """The examples of one kind are from different groups, as far as there are any."""
    found, step = predict(matcher, rule), forwards(rule.head.relation)
    records = found.facts[:, 0]
    bindings = np.column_stack([records, found.premises[:, :, 2]])
    recorded = single_values(matcher.adjacency, records, rule.head.relation)
    is_right, is_blank = recorded == found.facts[:, 2], recorded == BLANK
    (groups,), kinds = row_keys(bindings[:, 1:]), list[list[int]]()
    for is_of_kind in (is_right, ~is_right & ~is_blank, is_blank):
        rows = np.flatnonzero(is_of_kind)
        turns, taken = keys[records[rows]] >> 2, list[int]()  # the high bits put a row back
        for _ in range(min(len(rows), EXAMPLES_PER_KIND)):
            taken.append(rows[first := turns.argmin()])
            turns[groups[rows] == groups[rows[first]]] |= 1 << 61
            turns[first] |= 1 << 62
        kinds.append(taken)
    holds, contradicted, new = (bindings[rows].tolist() for rows in kinds)
    values = [[value, 1] for value in recorded[kinds[1]].tolist()]
    work = WORK_PER_RECORD * int(matcher.index.source_counts[step])
    return Examples(holds, contradicted, new, values, is_complete=True), work


def _examples(
    matcher: Matcher, rule: Rule[int], side: str, shuffled: Callable[[bytes], Ints]
) -> tuple[Examples, int]:
    """Each kind is the rule's body with more atoms that must be present, or absent."""
    (head, body), is_by_object = rule, side == "object"
    has_value = head._replace(subject=ANY) if is_by_object else head._replace(object=ANY)
    kinds: list[tuple[list[Atom[int]], list[Atom[int]]]]
    kinds = [([head], []), ([has_value], [head]), ([], [has_value])]
    found, works = [], []
    for present, absent in kinds:
        plan, work = matcher.plan(Rule(head, (*body, *present)), absent), Work(WORK_PER_KIND)
        slot = plan.object if is_by_object else plan.subject
        seeds = shuffled(matcher.domain(plan, slot).tobytes())
        groundings = first_groundings(
            matcher.adjacency, plan, [slot], seeds, EXAMPLES_PER_KIND, per_seed=1, work=work
        )
        found.append(groundings.bindings.tolist())
        works.append(work)
    step, width = forwards(head.relation) + is_by_object, len(rule.variables)
    values = (matcher.adjacency.neighbours(binding[slot], step) for binding in found[1])
    holds, contradicted, new = ([binding[:width] for binding in kind] for kind in found)
    recorded = [[int(others[0]), len(others)] for others in values]
    is_complete = not any(work.is_exhausted for work in works)
    return Examples(holds, contradicted, new, recorded, is_complete), sum(w.spent for w in works)
