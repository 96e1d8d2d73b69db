"""Which facts a compression has dropped, and the premises from which each one follows.

The invariant: following premises down from any fact ends at kept facts within MAX_ROUNDS steps.
So a symmetric rule drops one fact of each pair, and no two rules rest on each other's results.
"""

from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency, facts_of_edges
from rulemine.graph.arrays import Flags, Ints
from rulemine.matching.groundings import WORK, Cursor, new_cursor, next_grounding, start_search
from rulemine.matching.matcher import Matcher
from rulemine.matching.plan import Plan

MAX_ROUNDS = 24
MAX_PROOF_SIZE = 256
WORK_PER_FACT = 4000
"""A fact whose derivation isn't found within this is simply kept."""
NO_FACT = -1


class Derivations(NamedTuple):
    pairs: Ints
    """Each fact's subject and object."""
    fact_of_edge: Ints
    premises: Ints
    """A row for each fact, padded with NO_FACT. A kept fact has none."""
    height: Ints
    """For each fact, the longest chain of dropped facts that rests on it."""
    proof: Ints
    """Scratch: the facts of one proof tree, each with the height that it would have."""


def new_derivations(facts: Ints, length: int) -> Derivations:
    return Derivations(
        np.array(facts[:, ::2], np.int32, order="C"),
        facts_of_edges(facts),
        premises=np.full((len(facts), length), NO_FACT, np.int32),
        height=np.zeros(len(facts), np.int8),
        proof=np.empty((MAX_PROOF_SIZE, 2), np.int64),
    )


def is_kept(derivations: Derivations, rows: Ints | slice) -> Flags:
    return np.asarray(derivations.premises[rows, 0] == NO_FACT)


def joined_rows(pairs: Ints, matcher: Matcher, plan: Plan, rows: Ints) -> Ints:
    """The rows of the pairs that a rule's body joins, within WORK_PER_FACT."""
    ends = np.array([plan.subject, plan.object], np.int32)
    may_be_end = np.zeros((2, matcher.index.entity_count), bool)
    for flags, slot in zip(may_be_end, ends, strict=True):
        flags[matcher.domain(plan, slot)] = True
    found = np.zeros(len(rows), bool)
    _mark_joined(pairs, matcher.adjacency, plan, new_cursor(plan), ends, may_be_end, rows, found)
    return rows[found]


def drop(derivations: Derivations, adjacency: Adjacency, plan: Plan, rows: Ints) -> int:
    """Drop those of some kept facts that a rule soundly derives, and count them."""
    ends = np.array([plan.subject, plan.object], np.int32)
    return int(_drop(derivations, adjacency, plan, new_cursor(plan), ends, rows))


def droppable(derivations: Derivations, adjacency: Adjacency, plan: Plan, rows: Ints) -> int:
    """How many facts `drop` would drop."""
    count = drop(derivations._replace(height=derivations.height.copy()), adjacency, plan, rows)
    derivations.premises[rows] = NO_FACT
    return count


@kernel
def _mark_joined(
    pairs: Ints,
    adjacency: Adjacency,
    plan: Plan,
    cursor: Cursor,
    ends: Ints,
    may_be_end: Flags,
    rows: Ints,
    found: Flags,
) -> None:
    for place, row in enumerate(rows):
        if may_be_end[0, pairs[row, 0]] and may_be_end[1, pairs[row, 1]]:
            cursor.state[WORK] = 0
            start_search(adjacency, plan, cursor, ends, pairs[row])
            found[place] = next_grounding(adjacency, plan, cursor, WORK_PER_FACT)


@kernel
def _drop(
    derivations: Derivations,
    adjacency: Adjacency,
    plan: Plan,
    cursor: Cursor,
    ends: Ints,
    rows: Ints,
) -> int:
    count = 0
    for row in rows:
        cursor.state[WORK] = 0
        start_search(adjacency, plan, cursor, ends, derivations.pairs[row])
        while next_grounding(adjacency, plan, cursor, WORK_PER_FACT):
            if _derive(derivations, row, cursor.edges):
                count += 1
                break
    return count


@kernel
def _derive(derivations: Derivations, fact: int, edges: Ints) -> bool:
    """Let a fact rest on a grounding, unless its proof would hold itself or grow too large."""
    premises, proof, height = derivations.premises, derivations.proof, derivations.height
    for atom, edge in enumerate(edges):
        premises[fact, atom] = derivations.fact_of_edge[edge]
    proof[0, 0], proof[0, 1] = fact, height[fact]
    visited, size = 0, 1
    while visited < size:
        above, below = proof[visited, 0], proof[visited, 1] + 1
        for premise in premises[above]:
            if premise == NO_FACT:
                break
            if premise == fact or below > MAX_ROUNDS or size == MAX_PROOF_SIZE:
                premises[fact] = NO_FACT
                return False
            proof[size, 0], proof[size, 1] = premise, below
            size += 1
        visited += 1
    for i in range(size):
        height[proof[i, 0]] = max(height[proof[i, 0]], proof[i, 1])
    return True
