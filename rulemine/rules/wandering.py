"""Random walks: to find bodies that join the ends of facts, and to guess how often a rule holds."""

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Ints
from rulemine.rules.rule import NO_STEP
from rulemine.rules.walk import Masks, edges_of, links

WORK_A_STEP = 5
TRIES = 24
"""Walks from one fact, at least; and along one rule."""


@kernel
def close_facts(
    graph: Adjacency,
    distinct: bool,
    head: int,
    holders: Ints,
    work: int,
    random: Masks,
    last_step: Ints,
    trail: Ints,
    bodies: Ints,
) -> int:
    """Write bodies that lead from the start of a random `head` edge to its end; give how many.

    All steps but the last are random. The last is looked up in `last_step`, which is NO_STEP
    everywhere but beside the end.
    """
    found, length = 0, bodies.shape[1]
    while work > 0 and found < len(bodies):
        trail[0] = holders[_below(random, len(holders))]
        first, stop = edges_of(graph, trail[0], head)
        goal = graph.neighbour[first + _below(random, stop - first)]
        degree = _mark(graph, goal, random, last_step, True)
        tries = TRIES + degree // 8
        work -= 2 * degree + tries * length * WORK_A_STEP
        for _ in range(tries if length > 1 else 1):
            repeats = trail[0] == goal
            for k in range(1, length):
                fans = graph.first_fan[trail[k - 1]], graph.first_fan[trail[k - 1] + 1]
                fan = fans[0] + _below(random, fans[1] - fans[0])
                edges = graph.first_edge[fan], graph.first_edge[fan + 1]
                bodies[found, k - 1] = graph.step[fan]
                trail[k] = graph.neighbour[edges[0] + _below(random, edges[1] - edges[0])]
                repeats |= trail[k] == goal or _repeats(trail, k)
            bodies[found, length - 1] = last_step[trail[length - 1]]
            found += bodies[found, length - 1] != NO_STEP and not (distinct and repeats)
            if found == len(bodies):
                break
        _mark(graph, goal, random, last_step, False)
    return found


@kernel
def probe(
    graph: Adjacency,
    distinct: bool,
    bodies: Ints,
    heads: Ints,
    starts: Ints,
    first_start: Ints,
    random: Masks,
    trail: Ints,
    counts: Ints,
) -> None:
    """For each rule, count the walks along its body that got through, and those that hit a fact.

    The entities that have step s are starts[first_start[s]:first_start[s + 1]].
    """
    for row in range(len(bodies)):
        low, high = first_start[bodies[row, 0]], first_start[bodies[row, 0] + 1]
        for _ in range(TRIES):
            trail[0], k = starts[low + _below(random, high - low)], 0
            while k < bodies.shape[1]:
                first, stop = edges_of(graph, trail[k], bodies[row, k])
                if first == stop:
                    break
                trail[k + 1] = graph.neighbour[first + _below(random, stop - first)]
                if distinct and _repeats(trail, k + 1):
                    break
                k += 1
            if k == bodies.shape[1]:
                counts[row, 0] += 1
                counts[row, 1] += links(graph, trail[0], heads[row], trail[k])
            if counts[row, 0] == TRIES // 2 and counts[row, 1] == 0:
                break


@kernel
def _mark(graph: Adjacency, goal: int, random: Masks, last_step: Ints, on: bool) -> int:
    """Note beside each of the goal's neighbours one step to it, or clear them. Gives how many."""
    low, high = graph.first_fan[goal], graph.first_fan[goal + 1]
    turn = _below(random, high - low)  # where several steps lead there, the last one written stays
    for n in range(high - low):
        fan = low + (n + turn) % (high - low)
        for neighbour in graph.neighbour[graph.first_edge[fan] : graph.first_edge[fan + 1]]:
            last_step[neighbour] = graph.step[fan] ^ 1 if on else NO_STEP
    return int(graph.first_edge[high] - graph.first_edge[low])


@kernel
def _repeats(trail: Ints, last: int) -> bool:
    found = False
    for entity in trail[:last]:
        found |= entity == trail[last]
    return found


@kernel
def _below(random: Masks, bound: int) -> int:
    """A number under `bound`, from the high bits of Knuth's 64-bit congruential generator."""
    random[0] = random[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(np.int64((random[0] >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32)))
