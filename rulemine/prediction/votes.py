"""What all of a page's rules, taken together, say of each listed candidate."""

from typing import NamedTuple

import numpy as np

from rulemine.compiled import NONE, ONE, Masks, kernel, lowest_bit
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Floats, Ints
from rulemine.matching.reach import BATCH, Walk, reach, start_walk
from rulemine.prediction.firing import toggle_answers
from rulemine.prediction.rules import RulesForQuery

RULES, SCORE_SUM, SHARE_SUM, LOCAL_SUM, SHARP_SUM = range(5)
BEST_PCA, BEST_SHARE, BEST_LOCAL, BEST_OF_LENGTH = range(5, 9)
SUMS, LENGTHS = slice(SCORE_SUM, BEST_PCA), 4
VOTES = BEST_OF_LENGTH + LENGTHS
"""A rule's *share* is its head coverage divided among the new answers that it gives this query.
Its *local* confidence is how many of its answers to this query are known to be right.
"""


class VoteBuffers(NamedTuple):
    known: Masks
    listed: Masks
    slot: Ints
    """Where in start i's list an entity is, wherever `listed` says that it is there."""
    planes: Masks
    """A binary counter for each start: plane p holds bit p of all 64."""
    right: Floats
    new: Floats
    votes: Floats


def count_votes(
    walk: Walk, graph: Adjacency, page: RulesForQuery, step: int, starts: Ints, candidates: Ints
) -> Floats:
    """(starts, candidates, VOTES). A candidate of -1 is an empty place."""
    ballot = VoteBuffers(
        np.zeros(graph.entity_count, np.uint64),
        np.zeros(graph.entity_count, np.uint64),
        np.empty((len(starts), graph.entity_count), np.int32),
        np.zeros(32, np.uint64),
        np.zeros(BATCH),
        np.zeros(BATCH),
        np.zeros((*candidates.shape, VOTES), np.float32),
    )
    rows, slots = np.nonzero(candidates >= 0)
    ballot.slot[rows, candidates[rows, slots]] = slots
    np.bitwise_or.at(ballot.listed, candidates[rows, slots], ONE << rows.astype(np.uint64))
    toggle_answers(graph, step, starts, ballot.known)
    _vote(
        walk,
        graph,
        page.bodies,
        np.stack([page.score, page.pca_score, page.coverage], 1),
        starts,
        ballot,
    )
    return ballot.votes


@kernel
def _vote(
    walk: Walk, graph: Adjacency, bodies: Ints, measures: Floats, starts: Ints, ballot: VoteBuffers
) -> None:
    start_walk(walk, starts)
    for rule in range(len(bodies)):
        level = reach(walk, graph, bodies[rule])
        if walk.size[level] == 0:
            continue
        _count_answers(walk, level, ballot)
        score, pca, coverage = measures[rule, 0], measures[rule, 1], measures[rule, 2]
        for end in walk.ends[level, : walk.size[level]]:
            bits = walk.mask[level, end] & ballot.listed[end]
            while bits:
                i = lowest_bit(bits)
                bits &= bits - ONE
                votes, right, new = (
                    ballot.votes[i, ballot.slot[i, end]],
                    ballot.right[i],
                    ballot.new[i],
                )
                share, local = coverage / new, (right + 2 * score) / (right + new + 2)
                votes[RULES] += 1
                votes[SCORE_SUM] += score
                votes[SHARE_SUM] += share
                votes[LOCAL_SUM] += local
                votes[SHARP_SUM] += pca / new
                votes[BEST_PCA] = max(votes[BEST_PCA], pca)
                votes[BEST_SHARE] = max(votes[BEST_SHARE], share)
                votes[BEST_LOCAL] = max(votes[BEST_LOCAL], local)
                of_length = BEST_OF_LENGTH + min(level, LENGTHS) - 1
                votes[of_length] = max(votes[of_length], score)


@kernel
def _count_answers(walk: Walk, level: int, ballot: VoteBuffers) -> None:
    """For each start, how many of the body's ends are known answers, and how many are new."""
    ballot.right[:] = 0
    ballot.new[:] = 0
    for end in walk.ends[level, : walk.size[level]]:
        right = walk.mask[level, end] & ballot.known[end]
        carry, plane = walk.mask[level, end] ^ right, 0
        while carry:
            ballot.planes[plane], carry = ballot.planes[plane] ^ carry, ballot.planes[plane] & carry
            plane += 1
        while right:
            ballot.right[lowest_bit(right)] += 1
            right &= right - ONE
    for plane in range(len(ballot.planes)):
        bits, ballot.planes[plane] = ballot.planes[plane], NONE
        while bits:
            ballot.new[lowest_bit(bits)] += 1 << plane
            bits &= bits - ONE
