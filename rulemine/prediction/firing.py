"""Kernels that fire one page of rules, best first, from a batch of entities."""

import numpy as np

from rulemine.compiled import NONE, ONE, Masks, kernel, lowest_bit
from rulemine.graph.adjacency import Adjacency, edge_range
from rulemine.graph.arrays import Floats, Ints
from rulemine.matching.reach import BATCH, Walk, reach, start_walk

DEPTH, DIGIT = 4, 13
"""A candidate's key holds the grades of its best DEPTH rules as digits of DIGIT bits, best first,
so keys order candidates by their best rule and break ties by the next. A float64 holds it exactly.
"""
TOP_PLACE = float(2 ** (DIGIT * (DEPTH - 1)))


def grades(scores: Floats) -> Floats:
    """Scores as digits from 1 that keep their order and their ties."""
    return np.unique(scores, return_inverse=True)[1] + 1.0


def scores_in(keys: Floats, scores: Floats) -> Floats:
    """The DEPTH best scores that each key stands for, along a new last axis."""
    digits = keys.astype(np.int64)[..., None] >> DIGIT * np.arange(DEPTH)[::-1] & 2**DIGIT - 1
    return np.append(0, np.unique(scores))[digits]


@kernel
def grade_answers(
    walk: Walk,
    graph: Adjacency,
    bodies: Ints,
    grade: Floats,
    starts: Ints,
    had: Masks,
    keys: Floats,
) -> None:
    """keys[i, e] for start i and every entity e. had[e, d] are the starts with d + 1 digits."""
    start_walk(walk, starts)
    for rule in range(len(bodies)):
        level = reach(walk, graph, bodies[rule])
        for end in walk.ends[level, : walk.size[level]]:
            bits, digit = walk.mask[level, end] & ~had[end, DEPTH - 1], grade[rule] * TOP_PLACE
            depth = 0
            while bits:
                due = bits & ~had[end, depth]
                had[end, depth] |= due
                bits ^= due
                while due:
                    keys[lowest_bit(due), end] += digit
                    due &= due - ONE
                digit /= 2**DIGIT
                depth += 1


@kernel
def best_news(
    walk: Walk,
    graph: Adjacency,
    bodies: Ints,
    score: Floats,
    step: int,
    starts: Ints,
    known: Masks,
    best: Floats,
) -> None:
    """best[i]: the score of the best rule that gives start i a new answer. `known` is scratch."""
    for first in range(0, len(starts), BATCH):
        batch = starts[first : first + BATCH]
        start_walk(walk, batch)
        toggle_answers(graph, step, batch, known)
        done = NONE
        for rule in range(len(bodies)):
            level, news = reach(walk, graph, bodies[rule]), NONE
            for end in walk.ends[level, : walk.size[level]]:
                news |= walk.mask[level, end] & ~known[end] & ~done
            done |= news
            while news:
                best[first + lowest_bit(news)] = score[rule]
                news &= news - ONE
        toggle_answers(graph, step, batch, known)


@kernel
def toggle_answers(graph: Adjacency, step: int, starts: Ints, known: Masks) -> None:
    """Flip bit i of each known answer of start i."""
    for bit, start in enumerate(starts):
        first, stop = edge_range(graph, start, step)
        for answer in graph.neighbour[first:stop]:
            known[answer] ^= ONE << np.uint64(bit)
