"""Which facts a compression has dropped, and the premises from which each one follows.

The invariant: following premises down from any fact ends at kept facts within MOST_ROUNDS steps.
So a symmetric rule drops one fact of each pair, and no two rules lean on each other's results.
"""

from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Ints, both_ways, row_keys
from rulemine.matching.reach import edges_of

MOST_ROUNDS = 24
LARGEST_PROOF = 256
EDGES_A_FACT = 2000
"""A fact whose derivation isn't found within so many edges is simply kept."""
NO_FACT = ANYWHERE = -1
"""In place of a premise, and of the entity at which a step must end."""


class Ledger(NamedTuple):
    facts: Ints
    fact_of_edge: Ints
    premises: Ints
    """A row for each fact, padded with NO_FACT. A kept fact has none."""
    burden: Ints
    """For each fact, the longest chain of dropped facts that rests on it."""
    trail: Ints
    """Scratch: for each step of a path, its first entity, its edge, and where its fan stops."""
    proof: Ints
    """Scratch: the facts of one proof tree, each with the burden that it would bear."""


def new_ledger(facts: Ints, length: int) -> Ledger:
    edge_order = np.argsort(row_keys(both_ways(facts))[0])  # as the adjacency has them
    return Ledger(
        facts,
        fact_of_edge=edge_order % len(facts),
        premises=np.full((len(facts), length), NO_FACT, np.int32),
        burden=np.zeros(len(facts), np.int8),
        trail=np.empty((length, 3), np.int64),
        proof=np.empty((LARGEST_PROOF, 2), np.int64),
    )


def drop(ledger: Ledger, graph: Adjacency, body: Ints, rows: Ints) -> int:
    """Drop those of some kept facts that a body soundly derives, and count them."""
    return int(_drop(ledger, graph, body, body[::-1] ^ 1, rows))


def droppable(ledger: Ledger, graph: Adjacency, body: Ints, rows: Ints) -> int:
    """How many facts `drop` would drop."""
    count = drop(ledger._replace(burden=ledger.burden.copy()), graph, body, rows)
    ledger.premises[rows] = NO_FACT
    return count


@kernel
def _drop(ledger: Ledger, graph: Adjacency, body: Ints, backwards: Ints, rows: Ints) -> int:
    count = 0
    for row in rows:
        subject, object_ = ledger.facts[row, 0], ledger.facts[row, 2]
        ahead, behind = edges_of(graph, subject, body[0]), edges_of(graph, object_, backwards[0])
        if ahead[1] - ahead[0] <= behind[1] - behind[0]:
            count += _derive(ledger, graph, row, body, subject, object_)
        else:
            count += _derive(ledger, graph, row, backwards, object_, subject)
    return count


@kernel
def _derive(ledger: Ledger, graph: Adjacency, fact: int, body: Ints, start: int, end: int) -> bool:
    """Try the paths from start to end that repeat no entity, until the fact can rest on one."""
    trail, level, last = ledger.trail, 0, len(body) - 1
    _stand(trail[0], graph, start, body[0], end if last == 0 else ANYWHERE)
    for _ in range(EDGES_A_FACT):
        trail[level, 1] += 1
        if trail[level, 1] >= trail[level, 2]:
            level -= 1
            if level < 0:
                break
            continue
        entity, repeats = graph.neighbour[trail[level, 1]], False
        for earlier in range(level + 1):
            repeats |= trail[earlier, 0] == entity
        if not repeats and level < last:
            level += 1
            _stand(trail[level], graph, entity, body[level], end if level == last else ANYWHERE)
        elif not repeats and entity == end and _rest(ledger, fact, len(body)):
            return True
    return False


@kernel
def _stand(place: Ints, graph: Adjacency, entity: int, step: int, end: int) -> None:
    """Just before an entity's fan; with an `end`, before the one edge that might lead there."""
    first, stop = edges_of(graph, entity, step)
    if end != ANYWHERE:
        first += int(np.searchsorted(graph.neighbour[first:stop], end))
        stop = min(stop, first + 1)
    place[0], place[1], place[2] = entity, first - 1, stop


@kernel
def _rest(ledger: Ledger, fact: int, length: int) -> bool:
    """Let a fact rest on the trail, unless its proof would hold itself or grow too large."""
    premises, proof = ledger.premises, ledger.proof
    for level in range(length):
        premises[fact, level] = ledger.fact_of_edge[ledger.trail[level, 1]]
    proof[0, 0], proof[0, 1] = fact, ledger.burden[fact]
    visited, size = 0, 1
    while visited < size:
        above, burden = proof[visited, 0], proof[visited, 1] + 1
        for premise in premises[above]:
            if premise == NO_FACT:
                break
            if premise == fact or burden > MOST_ROUNDS or size == LARGEST_PROOF:
                premises[fact] = NO_FACT
                return False
            proof[size, 0], proof[size, 1] = premise, burden
            size += 1
        visited += 1
    for i in range(size):
        ledger.burden[proof[i, 0]] = max(ledger.burden[proof[i, 0]], proof[i, 1])
    return True
