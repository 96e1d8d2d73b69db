"""What a query's rules say of its candidates, for up to 64 queries of one step at a time.

A candidate's *firings* are its best few rules, and its *votes* aggregate all the rules that fire.
"""

from typing import NamedTuple, Self

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency, edge_range
from rulemine.graph.arrays import Floats, Ints
from rulemine.matching.reach import BATCH, Walk, reach, start_walk
from rulemine.prediction.rules import RulesForQuery
from rulemine.primitives import NONE, ONE, Masks, lowest_bit, popcount

BEST_RULES = 4
SUMS = ("score_sum", "coverage_sum", "local_sum", "pca_sum")
BY_LENGTH = tuple(f"best_of_length_{length}" for length in ("1", "2", "3", "4_or_more"))
VOTES = ("rule_count", *SUMS, "best_coverage", "best_local", "best_pca", *BY_LENGTH)
"""In a sum, a rule's head coverage and PCA score are divided among its new answers to the query.
Its *local* confidence is the share of its answers to this query that are known, smoothed."""
COUNT, SCORE_SUM, COVERAGE_SUM, LOCAL_SUM, PCA_SUM = range(5)
BEST_COVERAGE, BEST_LOCAL, BEST_PCA, BEST_OF_LENGTH = range(5, 9)


class Firings(NamedTuple):
    """Start i's are entries[i, :sizes[i]]: rows (answer, BEST_RULES × rule + the rule's place)."""

    entries: Ints
    sizes: Ints
    filled: Masks
    """Bit i of filled[e, p] is set once start i has a rule in place p for e. Zeros between uses."""

    @classmethod
    def of(cls, entities: int, starts: int) -> Self:
        """Only the entries that are written take memory."""
        entries = np.empty((starts, BEST_RULES * entities, 2), np.uint32)
        return cls(entries, np.zeros(starts, np.int64), np.zeros((entities, BEST_RULES), np.uint64))


@kernel
def find_firings(walk: Walk, adjacency: Adjacency, bodies: Ints, starts: Ints, to: Firings) -> None:
    start_walk(walk, starts)
    to.sizes[:] = 0
    for rule in range(len(bodies)):
        level = reach(walk, adjacency, bodies[rule])
        for end in walk.ends[level, : walk.size[level]]:
            bits, place = walk.mask[level, end] & ~to.filled[end, BEST_RULES - 1], 0
            while bits:
                due = bits & ~to.filled[end, place]
                to.filled[end, place] |= due
                bits ^= due
                while due:
                    start = np.uint32(lowest_bit(due))
                    entry = to.entries[start, np.uint64(to.sizes[start])]
                    entry[0], entry[1] = end, BEST_RULES * rule + place
                    to.sizes[start] += 1
                    due &= due - ONE
                place += 1
    for i in range(len(starts)):
        for f in range(to.sizes[i]):
            to.filled[to.entries[i, f, 0], to.entries[i, f, 1] % np.uint32(BEST_RULES)] = NONE


class VoteBuffers(NamedTuple):
    known: Masks
    listed: Masks
    """For each entity, the starts that have it as a known answer, and as a candidate."""
    first_row: Ints
    """A listed entity's rows of votes begin here: one for each start that lists it."""
    planes: Masks
    """A bit-sliced counter for each start: plane p holds bit p of all 64."""
    known_counts: Floats
    new_counts: Floats

    @classmethod
    def of(cls, entities: int) -> Self:
        known, listed = np.zeros((2, entities), np.uint64)
        rows, planes = np.empty(entities, np.uint32), np.zeros(32, np.uint64)
        return cls(known, listed, rows, planes, *np.zeros((2, BATCH)))


def count_votes(
    walk: Walk,
    adjacency: Adjacency,
    rules: RulesForQuery,
    asked: tuple[int, Ints, Ints],
    buffers: VoteBuffers,
) -> Floats:
    """From a step, its starts and their candidates to (starts, candidates, VOTES)."""
    step, starts, candidates = asked
    votes = np.zeros((1 + candidates.size, len(VOTES)), np.float32)
    rows = np.zeros(candidates.shape, np.int64)  # an empty place keeps row 0
    toggle_answers(adjacency, step, starts, buffers.known)
    _number_rows(candidates, buffers, rows)
    measures = rules.score, rules.pca_score, rules.coverage
    _vote(walk, adjacency, rules.bodies, measures, starts, buffers, votes)
    toggle_answers(adjacency, step, starts, buffers.known)
    buffers.listed[candidates] = NONE
    return votes.take(rows, axis=0)


@kernel
def _number_rows(candidates: Ints, to: VoteBuffers, rows: Ints) -> None:
    for i in range(len(candidates)):
        for entity in candidates[i]:
            if entity >= 0:
                to.listed[entity] |= ONE << np.uint64(i)
    count = 1
    for i in range(len(candidates)):
        for place, entity in enumerate(candidates[i]):
            if entity >= 0:
                if lowest_bit(to.listed[entity]) == i:
                    to.first_row[entity], count = count, count + popcount(to.listed[entity])
                rows[i, place] = _row(to, entity, i)


@kernel
def _row(to: VoteBuffers, entity: int, start: int) -> int:
    return to.first_row[entity] + popcount(to.listed[entity] & ((ONE << np.uint64(start)) - ONE))


@kernel
def toggle_answers(adjacency: Adjacency, step: int, starts: Ints, known: Masks) -> None:
    """Flip bit i of each known answer of start i."""
    for bit, start in enumerate(starts):
        first, stop = edge_range(adjacency, start, step)
        for answer in adjacency.neighbour[first:stop]:
            known[answer] ^= ONE << np.uint64(bit)


@kernel
def _vote(
    walk: Walk,
    adjacency: Adjacency,
    bodies: Ints,
    measures: tuple[Floats, Floats, Floats],
    starts: Ints,
    to: VoteBuffers,
    out: Floats,
) -> None:
    start_walk(walk, starts)
    for rule in range(len(bodies)):
        level = reach(walk, adjacency, bodies[rule])
        if walk.size[level] == 0:
            continue
        _count_answers(walk, level, to)
        score, pca, coverage = measures[0][rule], measures[1][rule], measures[2][rule]
        of_length = min(BEST_OF_LENGTH + level, len(VOTES)) - 1
        for end in walk.ends[level, : walk.size[level]]:
            bits = walk.mask[level, end] & to.listed[end]
            while bits:
                i = lowest_bit(bits)
                bits &= bits - ONE
                votes, known, new = out[_row(to, end, i)], to.known_counts[i], to.new_counts[i]
                local = (known + 2 * score) / (known + new + 2)
                votes[COUNT] += 1
                votes[SCORE_SUM] += score
                votes[COVERAGE_SUM] += coverage / new
                votes[LOCAL_SUM] += local
                votes[PCA_SUM] += pca / new
                votes[BEST_COVERAGE] = max(votes[BEST_COVERAGE], coverage / new)
                votes[BEST_LOCAL] = max(votes[BEST_LOCAL], local)
                votes[BEST_PCA] = max(votes[BEST_PCA], pca)
                votes[of_length] = max(votes[of_length], score)


@kernel
def _count_answers(walk: Walk, level: int, to: VoteBuffers) -> None:
    """For each start, how many of the body's ends are known answers, and how many are new."""
    to.known_counts[:] = 0
    to.new_counts[:] = 0
    for end in walk.ends[level, : walk.size[level]]:
        known = walk.mask[level, end] & to.known[end]
        carry, plane = walk.mask[level, end] ^ known, 0
        while carry:
            to.planes[plane], carry = to.planes[plane] ^ carry, to.planes[plane] & carry
            plane += 1
        while known:
            to.known_counts[lowest_bit(known)] += 1
            known &= known - ONE
    for plane in range(len(to.planes)):
        bits, to.planes[plane] = to.planes[plane], NONE
        while bits:
            to.new_counts[lowest_bit(bits)] += 1 << plane
            bits &= bits - ONE
