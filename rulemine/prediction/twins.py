"""The probability of a missing twin or mirror.

Twins leave train together, so no valid fact has one there, and the fitted predictor learns that
such a candidate is never right. The rule of length 1 that copies it is the only measure left.
"""

import numpy as np

from rulemine.evaluation.heldout import copies_twins
from rulemine.graph.arrays import Floats, Ints
from rulemine.prediction.candidates import Sources
from rulemine.rules.rule import Rules


def with_twin_scores(sources: Sources, step: int, pairs: Ints, probabilities: Floats) -> Floats:
    """Raise the probability of each (entity, answer) to the score of the best rule that copies it.

    A second value, where nearly every subject has one, keeps its fitted probability.
    """
    page, relation = sources.book.page(step), step >> 1
    copying = copies_twins(Rules(page.bodies, np.full(len(page.bodies), relation)), sources.graph)
    if not copying.any():
        return probabilities
    best = sources.fired(page.bodies[copying], pairs, 1)[:, 0]
    scores = np.append(page.score[copying], 0)[best]
    if sources.is_single_valued[relation]:
        scores *= sources.answer_counts(pairs[:, step & 1], 2 * relation) == 0
    return np.maximum(probabilities, scores)
