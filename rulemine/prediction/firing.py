"""Kernels that fire one page of rules, best first, from a batch of entities."""

import numpy as np

from rulemine.compiled import NONE, ONE, kernel, lowest_bit
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Floats, Ints
from rulemine.matching.reach import BATCH, Masks, Walk, begin, edges_of, follow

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
    begin(walk, starts)
    for rule in range(len(bodies)):
        level = follow(walk, graph, bodies[rule])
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
def fired(walk: Walk, graph: Adjacency, bodies: Ints, pairs: Ints, most: int, rules: Ints) -> None:
    """Write in rules[i] the first `most` rules that join pair i. It comes filled with -1."""
    for first in range(0, len(pairs), BATCH):
        batch, found = pairs[first : first + BATCH], rules[first : first + BATCH]
        begin(walk, batch[:, 0])
        waiting = len(batch)
        for rule in range(len(bodies)):
            level = follow(walk, graph, bodies[rule])
            for i in range(len(batch) if walk.size[level] else 0):
                if walk.mask[level, batch[i, 1]] >> np.uint64(i) & ONE and found[i, most - 1] < 0:
                    place = 0
                    while found[i, place] >= 0:
                        place += 1
                    found[i, place] = rule
                    waiting -= place == most - 1
            if waiting == 0:
                break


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
        begin(walk, batch)
        toggle_answers(graph, step, batch, known)
        done = NONE
        for rule in range(len(bodies)):
            level, news = follow(walk, graph, bodies[rule]), NONE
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
        first, stop = edges_of(graph, start, step)
        for answer in graph.neighbour[first:stop]:
            known[answer] ^= ONE << np.uint64(bit)
