"""For each rule, a few pairs that bear it out, that contradict it, and that it suggests."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from rulemine.graph.adjacency import adjacency
from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.graph import Graph
from rulemine.matching.reach import new_walk
from rulemine.mining.sketch import entity_keys
from rulemine.reasoning.example_kernel import (
    CONTRADICTED,
    EACH,
    HOLDS,
    KINDS,
    NEW,
    Hunt,
    hunt_examples,
)
from rulemine.rules.rule import NO_STEP, Rules

WORK, WORK_A_RULE = 2e8, 500_000
"""About two seconds for all rules together."""

Trail = list[int]
"""The entities along a path."""


class Examples(NamedTuple):
    holds: list[Trail]
    contradicted: list[Trail]
    new: list[Trail]
    recorded: list[list[int]]
    """For each contradicted path: a value that the graph has in its place, and how many it has."""
    is_thorough: bool
    """Whether an empty list means that there is no such pair."""


def find_examples(
    graph: Graph, rules: Rules, by_subject: Flags, distinct: bool
) -> Iterator[Examples]:
    """Among all the facts, for as many leading rules as WORK pays for."""
    edges = adjacency(graph.facts, len(graph.entities))
    walk = new_walk(edges, rules.bodies.shape[1], distinct)
    known = np.zeros(edges.entity_count, np.uint64)
    stops = np.cumsum(np.bincount(edges.step))
    holders = np.split(edges.fan_owners()[np.argsort(edges.step)], stops)
    keys, _ = entity_keys(edges.entity_count)

    @cache
    def shuffled_holders(step: int) -> Ints:
        return holders[step][np.argsort(keys[holders[step]])]

    def recorded(path: Trail, head: int, by_subject: bool) -> list[int]:
        values = edges.neighbours(*((path[0], head) if by_subject else (path[-1], head ^ 1)))
        return [int(values[0]), len(values)]

    heads = (2 * rules.heads).tolist()
    for steps, head, side in zip(rules.bodies, heads, by_subject.tolist(), strict=True):
        if walk.work[0] > WORK:
            return
        body = steps[steps != NO_STEP].astype(np.int32)
        room = np.empty((len(KINDS), EACH, len(body) + 1), np.int32)
        hunt = Hunt(body, head, side, room, np.zeros(len(KINDS), np.int64), known)
        is_thorough = hunt_examples(walk, edges, hunt, shuffled_holders(int(body[0])), WORK_A_RULE)
        paths = [room[kind, : hunt.found[kind]].tolist() for kind in KINDS]
        others = [recorded(path, head, side) for path in paths[CONTRADICTED]]
        yield Examples(paths[HOLDS], paths[CONTRADICTED], paths[NEW], others, is_thorough)
