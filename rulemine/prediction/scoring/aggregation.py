"""How the rules that give an answer add up, so that redundant ones don't count twice.

As in SAFRAN (Ott, Meilicke and Samwald 2021), a group of like rules counts about as its best one,
and groups join by noisy-or. A rule's *weight* is -log(1 - score), so weights add up.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import Floats, Ints
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import inverse
from rulemine.primitives import ONE, Masks, lowest_bit

GROUPS = ("path", "variable", "constant")
"""Path rules; value rules with the query's entity as their variable; and as their constant."""
PATH, VARIABLE, CONSTANT = range(len(GROUPS))
TIE_BREAK = 1e-12
"""How common an answer is adds less to its score than any rule does."""
NORM, ROOM_SMOOTHING = 4, 3


class Mix(NamedTuple):
    """What multiplies the weight of each group, and then their sum for each answer."""

    factors: Floats
    scales: Floats


class AnswerCounts(NamedTuple):
    """Each entity as an answer to one step's queries."""

    uses: Floats
    """To how many it is a known answer."""
    room: Floats
    """Of the entities with that many uses or more, the smoothed share with more; 1 if it has none.

    So someone who has a birthplace is no likely answer to "who was born here?".
    """
    ties: Floats
    plain: Mix
    """It goes by room only where one use is the rule. Elsewhere room is too weak a sign."""

    @classmethod
    def of(cls, index: GraphIndex, step: int) -> Self:
        answers = index.sources[inverse(step)]
        counts = index.adjacency.neighbour_counts(answers, inverse(step))
        at_least = np.append(np.cumsum(np.bincount(counts)[::-1])[::-1], 0) + ROOM_SMOOTHING
        uses, ties = np.zeros(index.entity_count, np.float32), np.zeros(index.entity_count)
        room = np.ones_like(uses)
        uses[answers], room[answers] = counts, at_least[counts + 1] / at_least[counts]
        ties[answers] = TIE_BREAK * np.log1p(counts)
        scales = room if index.is_functional[inverse(step)] else np.ones_like(room)
        return cls(uses, room, ties, Mix(np.ones(len(GROUPS), np.float32), scales))

    def mix(self, fitted: Floats) -> Mix:
        """From the log of a factor for each group, and the exponents of room and of 1 + uses."""
        return Mix(np.exp(fitted[:-2]), self.room ** fitted[-2] * (1 + self.uses) ** fitted[-1])


class Tally(NamedTuple):
    """Scratch space in which one query's rules add up. Between queries, the first two are zeros."""

    powers: Floats
    """(GROUPS, entities): the summed `weight_power` of each group's rules."""
    is_given: Masks
    """A bit for each entity."""
    answers: Ints
    weights: Floats
    """(GROUPS, answers)."""

    @classmethod
    def of(cls, entities: int) -> Self:
        powers, weights = np.zeros((2, len(GROUPS), entities), np.float32)
        is_given = np.zeros(entities // 64 + 1, np.uint64)
        return cls(powers, is_given, np.empty(entities, np.int32), weights)


@kernel
def weight_power(score: float) -> float:
    """A group's weight is a norm of its rules' weights: 16 equal rules weigh as two.

    The norm was chosen on the valid facts of FB15k-237, CoDEx-M and WN18RR.
    """
    return math.log1p(-score) ** NORM


@kernel
def add_rule(tally: Tally, group: int, answer: int, power: float) -> None:
    entity = np.uint32(answer)
    tally.powers[group, entity] += np.float32(power)
    tally.is_given[entity >> np.uint32(6)] |= ONE << np.uint64(entity & np.uint32(63))


@kernel
def close_tally(tally: Tally) -> int:
    """List the `answers` that any rule gave, in order, with their `weights`; give how many."""
    count = 0
    for word in range(len(tally.is_given)):
        bits, tally.is_given[word] = tally.is_given[word], 0
        while bits:
            tally.answers[np.uint32(count)] = 64 * word + lowest_bit(bits)
            bits &= bits - ONE
            count += 1
    for group in range(len(GROUPS)):
        powers, weights = tally.powers[group], tally.weights[group]
        for i in range(count):
            answer = np.uint32(tally.answers[i])
            weights[i], powers[answer] = powers[answer], 0
        for i in range(count):  # apart, so that it is vectorised
            weights[i] = np.sqrt(np.sqrt(weights[i]))
    return count


@kernel
def noisy_or(tally: Tally, i: int, mix: Mix, ties: Floats) -> float:
    """The score of a closed tally's answer i."""
    answer, weights, factors = np.uint32(tally.answers[i]), tally.weights, mix.factors
    by_values = factors[VARIABLE] * weights[VARIABLE, i] + factors[CONSTANT] * weights[CONSTANT, i]
    return (factors[PATH] * weights[PATH, i] + by_values) * mix.scales[answer] + ties[answer]
