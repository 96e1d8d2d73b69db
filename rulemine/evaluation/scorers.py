"""Scorers that put the answers of a wrong type last, and the baseline for values."""

from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np

from rulemine.evaluation.ranks import Parts, Scorer
from rulemine.evaluation.scores import Scores
from rulemine.graph.arrays import Floats, Ints
from rulemine.graph.steps import relation_of
from rulemine.graph.typed.types import Signatures

BASELINE = "commonest"
DenseScorer = Callable[[Ints, Ints], Mapping[str, Floats]]


def typed_answers(scorer: DenseScorer, signatures: Signatures) -> Scorer:
    """For `rank_facts`."""

    def score(entities: Ints, steps: Ints) -> dict[str, Floats]:
        allowed = signatures.answers(entities, steps)[:, : signatures.graph.entities.seen]
        return {name: np.where(allowed, s, -np.inf) for name, s in scorer(entities, steps).items()}

    return score if signatures.restricts else scorer


def typed_relations(scorer: DenseScorer, signatures: Signatures) -> Scorer:
    """For `rank_relations`."""

    def score(subjects: Ints, objects: Ints) -> dict[str, Floats]:
        relations = np.arange(signatures.graph.relations.seen)
        facts = np.stack(np.broadcast_arrays(subjects[:, None], relations, objects[:, None]), 2)
        allowed = signatures.allows(facts.reshape(-1, 3)).reshape(facts.shape[:2])
        return {
            name: np.where(allowed, s, -np.inf) for name, s in scorer(subjects, objects).items()
        }

    return score if signatures.restricts else scorer


def commonest_objects(signatures: Signatures) -> Scorer:
    """Whatever the subject, an object scores the number of the relation's facts that have it."""
    count, (_, relations, objects) = signatures.graph.entities.seen, signatures.facts.T
    uses = lru_cache(4)(lambda of: np.bincount(objects[relations == of], minlength=count))

    def score(subjects: Ints, steps: Ints) -> dict[str, Parts]:
        parts = []
        for rows, allowed in signatures.grouped(subjects, steps):
            columns, column_of = np.flatnonzero(allowed[:count]), np.full(count, -1, np.int32)
            column_of[columns] = np.arange(len(columns))
            table = uses(relation_of(steps[rows[0]]))[None, columns].astype(np.float32)
            parts.append((rows, Scores.of(table, np.zeros_like(rows), column_of)))
        return {BASELINE: parts}

    return score
