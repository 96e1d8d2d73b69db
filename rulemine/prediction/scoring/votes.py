"""What a query's rules say of its candidates, for up to 64 queries of one step at a time.

A candidate's *key* orders it by its best rule, with ties broken by the next best: the maximum
aggregation of AnyBURL (Meilicke et al. 2019). Its *votes* aggregate all the rules that fire.
"""

from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency, edge_range
from rulemine.graph.arrays import Floats, Ints
from rulemine.matching.reach import BATCH, Walk, reach, start_walk
from rulemine.prediction.rules import RulesForQuery
from rulemine.prediction.scoring.aggregation import weight_power
from rulemine.primitives import NONE, ONE, Masks, lowest_bit

RULES_PER_KEY, KEY_BASE = 4, 2**13
"""A key has its best rules' scores as digits, best first. A float64 holds its 52 bits exactly."""
PLACE_VALUES = float(KEY_BASE) ** np.arange(RULES_PER_KEY)[::-1]

SUMS = ("score_sum", "coverage_sum", "local_sum", "pca_sum")
BY_LENGTH = tuple(f"best_of_length_{length}" for length in ("1", "2", "3", "4_or_more"))
VOTES = ("rule_count", *SUMS, "best_coverage", "best_local", "best_pca", *BY_LENGTH)
"""In a sum, a rule's head coverage and PCA score are divided among its new answers to the query.
Its *local* confidence is the share of its answers to this query that are known, smoothed."""
COUNT, SCORE_SUM, COVERAGE_SUM, LOCAL_SUM, PCA_SUM = range(5)
BEST_COVERAGE, BEST_LOCAL, BEST_PCA, BEST_OF_LENGTH = range(5, 9)


def key_digits(scores: Floats) -> Floats:
    """Scores from 0 to 1, rounded up to digits. Only 0, which stands for no rule, gives 0.

    >>> scores_in(key_digits(np.array([1, 0.5, 0.25, 0])) @ PLACE_VALUES).round(3).tolist()
    [1.0, 0.5, 0.25, 0.0]
    """
    return np.ceil(scores * (KEY_BASE - 1))


def scores_in(keys: Floats) -> Floats:
    """The scores that each key holds, along a new last axis."""
    return np.floor(keys[..., None] / PLACE_VALUES).astype(np.int64) % KEY_BASE / (KEY_BASE - 1)


def add_keys(
    walk: Walk,
    adjacency: Adjacency,
    rules: RulesForQuery,
    starts: Ints,
    keys: Floats,
    powers: Floats,
) -> None:
    """Fill in `keys`, and `powers` with the summed `weight_power` of the rules in each key.

    Both are zeros of the shape (starts, all entities).
    """
    filled = np.zeros((adjacency.entity_count, RULES_PER_KEY), np.uint64)
    digits = key_digits(rules.score)
    _add_digits(walk, adjacency, rules.bodies, digits, starts, filled, keys, powers)


@kernel
def _add_digits(
    walk: Walk,
    adjacency: Adjacency,
    bodies: Ints,
    digits: Floats,
    starts: Ints,
    filled: Masks,
    keys: Floats,
    powers: Floats,
) -> None:
    """Bit i of filled[e, p] is set once keys[i, e] has a digit in place p."""
    start_walk(walk, starts)
    for rule in range(len(bodies)):
        level, power = reach(walk, adjacency, bodies[rule]), weight_power(digits[rule] / KEY_BASE)
        for end in walk.ends[level, : walk.size[level]]:
            bits, place = walk.mask[level, end] & ~filled[end, RULES_PER_KEY - 1], 0
            while bits:
                due = bits & ~filled[end, place]
                filled[end, place] |= due
                bits ^= due
                while due:
                    keys[lowest_bit(due), end] += digits[rule] * PLACE_VALUES[place]
                    powers[lowest_bit(due), end] += power
                    due &= due - ONE
                place += 1


class VoteBuffers(NamedTuple):
    known: Masks
    listed: Masks
    """For each entity, the starts that have it as a known answer, and as a candidate."""
    place: Ints
    """Where in start i's list an entity is, wherever `listed` says that it is there."""
    planes: Masks
    """A bit-sliced counter for each start: plane p holds bit p of all 64."""
    known_counts: Floats
    new_counts: Floats
    votes: Floats


def count_votes(
    walk: Walk,
    adjacency: Adjacency,
    rules: RulesForQuery,
    step: int,
    starts: Ints,
    candidates: Ints,
) -> Floats:
    """(starts, candidates, VOTES). A candidate of -1 is an empty place."""
    buffers = VoteBuffers(
        known=np.zeros(adjacency.entity_count, np.uint64),
        listed=np.zeros(adjacency.entity_count, np.uint64),
        place=np.empty((len(starts), adjacency.entity_count), np.int32),
        planes=np.zeros(32, np.uint64),
        known_counts=np.zeros(BATCH),
        new_counts=np.zeros(BATCH),
        votes=np.zeros((*candidates.shape, len(VOTES)), np.float32),
    )
    rows, places = np.nonzero(candidates >= 0)
    buffers.place[rows, candidates[rows, places]] = places
    np.bitwise_or.at(buffers.listed, candidates[rows, places], ONE << rows.astype(np.uint64))
    toggle_answers(adjacency, step, starts, buffers.known)
    measures = np.stack([rules.score, rules.pca_score, rules.coverage], axis=1)
    _vote(walk, adjacency, rules.bodies, measures, starts, buffers)
    return buffers.votes


@kernel
def toggle_answers(adjacency: Adjacency, step: int, starts: Ints, known: Masks) -> None:
    """Flip bit i of each known answer of start i."""
    for bit, start in enumerate(starts):
        first, stop = edge_range(adjacency, start, step)
        for answer in adjacency.neighbour[first:stop]:
            known[answer] ^= ONE << np.uint64(bit)


@kernel
def _vote(
    walk: Walk, adjacency: Adjacency, bodies: Ints, measures: Floats, starts: Ints, to: VoteBuffers
) -> None:
    start_walk(walk, starts)
    for rule in range(len(bodies)):
        level = reach(walk, adjacency, bodies[rule])
        if walk.size[level] == 0:
            continue
        _count_answers(walk, level, to)
        score, pca, coverage = measures[rule, 0], measures[rule, 1], measures[rule, 2]
        of_length = min(BEST_OF_LENGTH + level, len(VOTES)) - 1
        for end in walk.ends[level, : walk.size[level]]:
            bits = walk.mask[level, end] & to.listed[end]
            while bits:
                i = lowest_bit(bits)
                bits &= bits - ONE
                votes, known, new = (
                    to.votes[i, to.place[i, end]],
                    to.known_counts[i],
                    to.new_counts[i],
                )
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
