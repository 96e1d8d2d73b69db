"""The probability of a missing twin or mirror.

Twins leave train together, so no valid fact has one there, and the fitted predictor learns that
such a candidate is never right. The rule of length 1 that copies it is the only measure left.
"""

import numpy as np

from rulemine.evaluation.heldout import copies_twins
from rulemine.graph.arrays import Floats, Ints
from rulemine.matching.firing import firing_paths
from rulemine.prediction.candidates import PredictionContext
from rulemine.rules.paths import Paths


def with_twin_scores(
    context: PredictionContext, step: int, pairs: Ints, probabilities: Floats
) -> Floats:
    """Raise the probability of each (entity, answer) to the score of the best rule that copies it.

    A second value, where nearly every subject has one, keeps its fitted probability.
    """
    page, relation = context.rules.for_step(step), step >> 1
    copying = copies_twins(Paths(page.bodies, np.full(len(page.bodies), relation)), context.graph)
    if not copying.any():
        return probabilities
    best = firing_paths(context.matcher, page.bodies[copying], pairs, 1)[:, 0]
    scores = np.append(page.score[copying], 0)[best]
    if context.is_functional[relation]:
        scores *= context.answer_counts(pairs[:, step & 1], 2 * relation) == 0
    return np.maximum(probabilities, scores)
