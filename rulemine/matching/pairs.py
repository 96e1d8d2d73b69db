"""What a body joins: all its pairs, or the paths between two entities."""

from collections.abc import Iterator, Sequence

import numpy as np

from rulemine.compiled import ONE, kernel, lowest_bit, popcount
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Ints, run_starts
from rulemine.matching.reach import BATCH, Walk, begin, follow
from rulemine.rules.rule import NO_STEP

PAIRS_A_BLOCK = 2**16


def body_pairs(walk: Walk, graph: Adjacency, body: Ints, starts: Ints) -> Iterator[Ints]:
    """The distinct (start, end) rows that a body joins from distinct `starts`, in blocks."""
    body, starts = np.array(body, np.int32), np.array(starts, np.int32)
    room = PAIRS_A_BLOCK
    while len(starts):
        pairs = np.empty((room, 2), np.int32)
        walked, filled = _fill(walk, graph, body, starts, pairs)
        starts, room = starts[walked:], room if walked else 4 * room
        if filled:
            yield pairs[:filled]


def paths_between(
    graph: Adjacency, body: Sequence[int] | Ints, start: int, end: int, distinct: bool
) -> Iterator[tuple[int, ...]]:
    """The entities along each path of a body from `start` to `end`, trying quiet ones first."""
    steps = [int(step) for step in body if step != NO_STEP]
    # Meet in the middle, then keep of each level only the entities that both ends reach.
    middle = len(steps) // 2
    ahead = _levels(graph, start, steps[:middle])
    behind = _levels(graph, end, [step ^ 1 for step in reversed(steps[middle:])])
    levels = [*ahead[:-1], _common(ahead[-1], behind[-1]), *behind[-2::-1]]
    for k in reversed(range(middle)):
        levels[k] = _common(levels[k], graph.follow(levels[k + 1], steps[k] ^ 1)[1])

    def extend(path: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        if len(path) > len(steps):
            yield path
            return
        onward = _common(graph.neighbours(path[-1], steps[len(path) - 1]), levels[len(path)])
        for entity in onward[np.argsort(graph.degrees(onward), kind="stable")].tolist():
            if not (distinct and entity in path):
                yield from extend((*path, entity))

    return extend((start,))


def path_facts(body: Sequence[int] | Ints, path: Sequence[int]) -> list[tuple[int, int, int]]:
    """The facts along a path, each in the direction in which it is stored."""
    return [
        (there, int(step) >> 1, here) if step & 1 else (here, int(step) >> 1, there)
        for step, here, there in zip(body, path, path[1:], strict=False)
    ]


def _levels(graph: Adjacency, entity: int, steps: list[int]) -> list[Ints]:
    levels: list[Ints] = [np.array([entity])]
    for step in steps:
        reached = np.sort(graph.follow(levels[-1], step)[1])
        levels.append(reached[run_starts(reached)])
    return levels


def _common(entities: Ints, others: Ints) -> Ints:
    """The entities, in their order, that are among the others."""
    return entities[np.isin(entities, others)]


@kernel
def _fill(walk: Walk, graph: Adjacency, body: Ints, starts: Ints, pairs: Ints) -> tuple[int, int]:
    """Write whole batches while they fit. Gives the starts walked and the pairs written."""
    filled = 0
    for first in range(0, len(starts), BATCH):
        begin(walk, starts[first : first + BATCH])
        level = follow(walk, graph, body)
        ends, size = walk.ends[level, : walk.size[level]], 0
        for end in ends:
            size += popcount(walk.mask[level, end])
        if filled + size > len(pairs):
            return first, filled
        for end in ends:
            bits = walk.mask[level, end]
            while bits:
                pairs[filled, 0], pairs[filled, 1] = starts[first + lowest_bit(bits)], end
                filled += 1
                bits &= bits - ONE
    return len(starts), filled
