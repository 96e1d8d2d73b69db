"""Scorers that put the answers of a wrong type last, and the baseline for values."""

import numpy as np

from rulemine.evaluation.ranks import Scorer
from rulemine.graph.arrays import Facts, Floats, Ints, runs
from rulemine.graph.graph import Graph
from rulemine.graph.steps import relation_of
from rulemine.graph.typed.types import Signatures

BASELINE = "commonest"


def typed_answers(scorer: Scorer, signatures: Signatures) -> Scorer:
    """For `rank_facts`."""

    def score(entities: Ints, steps: Ints) -> dict[str, Floats]:
        allowed = signatures.answers(entities, steps)[:, : signatures.graph.entities.seen]
        return {name: np.where(allowed, s, -np.inf) for name, s in scorer(entities, steps).items()}

    return score if signatures.restricts else scorer


def typed_relations(scorer: Scorer, signatures: Signatures) -> Scorer:
    """For `rank_relations`."""

    def score(subjects: Ints, objects: Ints) -> dict[str, Floats]:
        relations = np.arange(signatures.graph.relations.seen)
        facts = np.stack(np.broadcast_arrays(subjects[:, None], relations, objects[:, None]), 2)
        allowed = signatures.allows(facts.reshape(-1, 3)).reshape(facts.shape[:2])
        return {
            name: np.where(allowed, s, -np.inf) for name, s in scorer(subjects, objects).items()
        }

    return score if signatures.restricts else scorer


def commonest_objects(graph: Graph, train: Facts) -> Scorer:
    """Whatever the subject, an object scores the number of the relation's facts that have it."""

    def score(_: Ints, steps: Ints) -> dict[str, Floats]:
        scores = np.empty((len(steps), graph.entities.seen), np.float32)
        for rows in runs(steps):
            objects = train[train[:, 1] == relation_of(steps[rows.start]), 2]
            scores[rows] = np.bincount(objects, minlength=graph.entities.seen)
        return {BASELINE: scores}

    return score
