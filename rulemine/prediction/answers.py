"""The best new answers to one question, and the most probable new facts of a whole graph."""

import numpy as np
import pandas as pd

from rulemine.embedding.scoring import blas_threads
from rulemine.errors import OptionError
from rulemine.evaluation.heldout import copies_twins
from rulemine.graph.arrays import NO_FACTS, Flags, Floats, Ints, among
from rulemine.graph.graph import Fact
from rulemine.graph.records import entity_number
from rulemine.graph.steps import backwards, forwards, is_backwards, relation_of
from rulemine.matching.firing import firing_paths
from rulemine.prediction.candidates import PredictionContext
from rulemine.prediction.predictor import Predictor
from rulemine.prediction.queries import draw_queries
from rulemine.prediction.settings import PredictSettings
from rulemine.progress import Progress, silent
from rulemine.rules.paths import Paths

QUERIES, MAX_SCORES = 30_000, 6e8
"""`infer` asks this many queries, or fewer where each must be scored against many entities."""
PREVIEW_FACTS, RELATIONS_COMPARED = 100, 16

Scored = tuple[Ints, Floats]
"""Facts and their probabilities."""


def predict(predictor: Predictor, settings: PredictSettings) -> Scored:
    graph, top = predictor.context.graph, settings.top
    relation = None if settings.relation is None else graph.relations.number(settings.relation)
    steps = (None, None) if relation is None else (forwards(relation), backwards(relation))
    subject, object_ = (
        None if name is None else entity_number(graph, name, step)
        for name, step in zip((settings.subject, settings.object), steps, strict=True)
    )
    if subject is not None and graph.literals[subject]:
        raise OptionError(f"{settings.subject} is a value, so it can't be a subject.")
    with blas_threads(predictor.threads):
        if relation is None:
            assert subject is not None and object_ is not None
            found = _relations(predictor, subject, object_, top)
        elif object_ is None:
            found = _new_facts(predictor, np.array([forwards(relation)]), np.array([subject]), top)
        else:
            found = _new_facts(predictor, np.array([backwards(relation)]), np.array([object_]), top)
    return _most_probable([found], top)


def infer(
    predictor: Predictor,
    relations: Ints,
    top: int,
    progress: Progress = silent,
    queries: int = QUERIES,
) -> Scored:
    """The best answers to the (subject, relation, ?) that most likely have a missing one."""
    context, threads = predictor.context, predictor.threads

    def is_eligible(step: int, subjects: Ints) -> Flags:
        return _may_gain_value(context, relation_of(step), subjects)

    progress("Inferring facts", 0, "choosing queries")
    count = max(top, int(queries * min(1, MAX_SCORES / QUERIES / context.index.entity_count)))
    asked = draw_queries(context, forwards(relations), count, threads, is_eligible=is_eligible)

    def answer(rows: slice) -> tuple[Scored, int]:
        return _new_facts(predictor, asked.steps[rows], asked.entities[rows], 1), rows.stop

    kept: list[Scored] = [(NO_FACTS, np.empty(0))]
    for found, done in context.map_batches(answer, asked.steps, threads):
        kept.append(found)
        if len(kept) > 64 + top // 1000:
            kept = [_most_probable(kept, top)]
        progress("Inferring facts", done / len(asked.steps), f"{done:,} queries")
    return _most_probable(kept, top)


def preview(predictor: Predictor, relations: Ints) -> Scored:
    """Some of the most probable new facts, from few queries, and no more than ten of a relation."""
    facts, probabilities = infer(
        predictor, relations, 4 * PREVIEW_FACTS, queries=10 * PREVIEW_FACTS
    )
    place = pd.Series(facts[:, 1]).groupby(facts[:, 1]).cumcount().to_numpy()
    kept = np.flatnonzero(place < max(10, PREVIEW_FACTS / len(relations)))[:PREVIEW_FACTS]
    return facts[kept], probabilities[kept]


def new_answers(
    predictor: Predictor, steps: Ints, entities: Ints, top: int
) -> tuple[Ints, Ints, Floats]:
    """For each new answer to a batch of queries: its query's row, the answer, its probability."""
    answers, fitted = predictor.answers(steps, entities, top)
    rows, places = np.nonzero(answers >= 0)
    pairs = np.column_stack([entities[rows], answers[rows, places]])
    copied = _twin_scores(predictor.context, steps[rows], pairs)
    return rows, pairs[:, 1], np.maximum(fitted[rows, places], copied)


def probability_of(predictor: Predictor, fact: Fact) -> float:
    """Of a fact that isn't known, as `new_answers` gives it for (subject, relation, ?)."""
    copied = _twin_scores(predictor.context, np.array([forwards(fact[1])]), np.array([fact[::2]]))
    return max(predictor.probability(*fact), float(copied[0]))


def _twin_scores(context: PredictionContext, steps: Ints, pairs: Ints) -> Floats:
    """For each (entity, answer), the score of the best rule that copies it from a twin or mirror.

    Twins leave train together, so no valid fact has one there, and the ranker learns that such a
    candidate is never right. The rule of length 1 that copies it is the only measure left.
    """
    scores = np.zeros(len(pairs))
    for rows, step, rules in context.rules_by_step(steps):
        relation, subjects = relation_of(step), pairs[rows, int(is_backwards(step))]
        copying = copies_twins(
            Paths(rules.bodies, np.full(len(rules.score), relation)), context.graph
        )
        if copying.any():
            best = firing_paths(context.matcher, rules.bodies[copying], pairs[rows], 1)[:, 0]
            scores[rows] = np.append(rules.score[copying], 0)[best]
            scores[rows] *= _may_gain_value(context, relation, subjects)
    return scores


def _may_gain_value(context: PredictionContext, relation: int, subjects: Ints) -> Flags:
    """A second value of a functional relation would be a suspected error, not a new fact."""
    if not context.index.is_functional[forwards(relation)]:
        return np.ones(len(subjects), bool)
    return context.adjacency.neighbour_counts(subjects, forwards(relation)) == 0


def _new_facts(predictor: Predictor, steps: Ints, entities: Ints, top: int) -> Scored:
    rows, answers, probabilities = new_answers(predictor, steps, entities, top)
    facts = np.column_stack([entities[rows], relation_of(steps[rows]), answers])
    return np.where(is_backwards(steps[rows, None]), facts[:, ::-1], facts), probabilities


def _relations(predictor: Predictor, subject: int, object_: int, top: int) -> Scored:
    scores = predictor.score_relations(np.array([subject]), np.array([object_]))["combined"][0]
    facts = np.array(
        [(subject, relation, object_) for relation in np.argsort(-scores, kind="stable")]
    )
    facts = facts[~among(facts, predictor.context.graph.facts)][: max(top, RELATIONS_COMPARED)]
    return facts, np.array([probability_of(predictor, fact) for fact in facts.tolist()])


def _most_probable(parts: list[Scored], top: int) -> Scored:
    facts, probabilities = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(-probabilities, kind="stable")[:top]
    return facts[order], probabilities[order]
