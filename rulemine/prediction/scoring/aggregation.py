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
NORM, ROOM_SMOOTHING = 4, 3


class AnswerCounts(NamedTuple):
    """Each entity as an answer to one step's queries."""

    uses: Floats
    """To how many it is a known answer."""
    room: Floats
    """Of the entities with that many uses or more, the smoothed share with more; 1 if it has none.

    So someone who has a birthplace is no likely answer to "who was born here?".
    """
    ties: Floats
    is_used_once: bool
    """Whether one use is the rule. Elsewhere room is too weak a sign to go by, unless fitted."""

    @classmethod
    def of(cls, index: GraphIndex, step: int) -> Self:
        answers = index.sources[inverse(step)]
        counts = index.adjacency.neighbour_counts(answers, inverse(step))
        at_least = np.append(np.cumsum(np.bincount(counts)[::-1])[::-1], 0) + ROOM_SMOOTHING
        uses = np.zeros(index.entity_count, np.float32)
        room = np.ones_like(uses)
        uses[answers], room[answers] = counts, at_least[counts + 1] / at_least[counts]
        ties = TIE_BREAK * np.log1p(uses).astype(float)
        return cls(uses, room, ties, bool(index.is_functional[inverse(step)]))


@kernel
def weight_power(score: float) -> float:
    """A group's weight is a norm of its rules' weights: 16 equal rules weigh as two.

    The norm was chosen on the valid facts of FB15k-237, CoDEx-M and WN18RR.
    """
    return math.log1p(-score) ** NORM


@kernel
def _root(power: float) -> float:
    return np.sqrt(np.sqrt(power))


def noisy_or(powers: Floats, counts: AnswerCounts, out: Floats, mix: Floats | None = None) -> None:
    """From (GROUPS, queries of one step, all entities) to each answer's score, in `out`.

    A `mix` has the log of a factor for each group, and then the exponents of room and of 1 + uses.
    """
    if mix is None:
        factors = np.ones(len(GROUPS), np.float32)
        room = counts.room if counts.is_used_once else np.ones_like(counts.room)
    else:
        factors, room = np.exp(mix[:-2]), counts.room ** mix[-2] * (1 + counts.uses) ** mix[-1]
    for row, scores in enumerate(out):
        _add_groups(*powers[:, row], factors, room, counts.ties, scores)


@kernel
def _add_groups(
    path: Floats,
    variable: Floats,
    constant: Floats,
    factors: Floats,
    room: Floats,
    ties: Floats,
    out: Floats,
) -> None:
    first, second, third = factors[0], factors[1], factors[2]
    for e in range(len(out)):
        by_values = second * _root(variable[e]) + third * _root(constant[e])
        out[e] = (first * _root(path[e]) + by_values) * room[e] + ties[e]
