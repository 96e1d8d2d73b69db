"""How the rules that give an answer add up, so that redundant ones don't count twice.

As in SAFRAN (Ott, Meilicke and Samwald 2021), a group of like rules counts about as its best one,
and groups join by noisy-or. A rule's *weight* is -log(1 - score), so weights add up.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import Floats
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import inverse

GROUPS = ("path", "variable", "constant")
"""Path rules; value rules with the query's entity as their variable; and as their constant."""
TIE_BREAK, NO_RULE = 1e-12, 1e-10
"""How common an answer is adds less than NO_RULE to its score, and any rule adds more."""
ROOM_SMOOTHING = 3


class AnswerCounts(NamedTuple):
    """Each entity as an answer to one step's queries."""

    uses: Floats
    """To how many it is a known answer."""
    room: Floats
    """Of the entities with that many uses or more, the smoothed share with more; 1 if it has none.

    So someone who has a birthplace is no likely answer to "who was born here?".
    """

    @classmethod
    def of(cls, index: GraphIndex, step: int) -> Self:
        answers = index.sources[inverse(step)]
        counts = index.adjacency.neighbour_counts(answers, inverse(step))
        at_least = np.append(np.cumsum(np.bincount(counts)[::-1])[::-1], 0) + ROOM_SMOOTHING
        uses = np.zeros(index.entity_count, np.float32)
        room = np.ones_like(uses)
        uses[answers], room[answers] = counts, at_least[counts + 1] / at_least[counts]
        return cls(uses, room)


@kernel
def weight_power(score: float) -> float:
    """A group's weight is the 4-norm of its rules' weights: 16 equal rules weigh as two.

    The norm was chosen on the valid facts of FB15k-237, CoDEx-M and WN18RR.
    """
    return math.log1p(-score) ** 4


def group_weights(powers: Floats) -> Floats:
    """From sums of `weight_power`, in place."""
    return np.sqrt(np.sqrt(powers, out=powers), out=powers)


def noisy_or(weights: Floats, counts: AnswerCounts) -> Floats:
    """From (GROUPS, queries of one step, all entities) to each answer's score."""
    return weights.sum(axis=0) * counts.room + TIE_BREAK * np.log1p(counts.uses).astype(float)
