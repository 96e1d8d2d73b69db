"""The best new answers to one question, and the most probable new facts of a whole graph."""

from itertools import islice

import numpy as np

from rulemine.embedding.scoring import blas_threads
from rulemine.errors import OptionError
from rulemine.evaluation.heldout import copies_twins
from rulemine.graph.arrays import NO_FACTS, Flags, Floats, Ints, among, chunks, places, row_keys
from rulemine.graph.graph import Fact, Graph
from rulemine.graph.steps import backwards, forwards, is_backwards, relation_of
from rulemine.graph.typed.records import entity_number
from rulemine.matching.firing import firing_paths
from rulemine.matching.reach import BATCH
from rulemine.prediction.candidates import PredictionContext
from rulemine.prediction.predictor import Predictor
from rulemine.prediction.queries import draw_queries
from rulemine.prediction.settings import PredictSettings
from rulemine.progress import Progress, silent
from rulemine.rules.paths import Paths

QUERIES, MAX_SCORES = 30_000, 6e8
"""`infer` asks this many queries, or fewer where each must be scored against many entities."""
RELATIONS_COMPARED = 16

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
) -> Scored:
    """The best answers to the (subject, relation, ?) that most likely have a missing one."""
    context, threads = predictor.context, predictor.threads

    def is_eligible(step: int, subjects: Ints) -> Flags:
        return _may_gain_value(context, relation_of(step), subjects)

    progress("Inferring facts", 0, "choosing queries")
    count = max(top, int(min(QUERIES, MAX_SCORES / context.index.entity_count)))
    asked = draw_queries(context, forwards(relations), count, threads, is_eligible=is_eligible)

    def answer(rows: slice) -> tuple[Scored, int]:
        facts, probabilities = _new_facts(predictor, asked.steps[rows], asked.entities[rows], 1)
        # A blank cell takes one value: its query's first answer.
        is_cell = context.is_literal[facts[:, 2]] & context.index.is_functional[::2][facts[:, 1]]
        kept = ~is_cell | (places(*row_keys(facts[:, :2])) == 0)
        return (facts[kept], probabilities[kept]), rows.stop

    kept: list[Scored] = [(NO_FACTS, np.empty(0))]
    for found, done in context.map_batches(answer, asked.steps, threads):
        kept.append(found)
        if len(kept) > 64 + top // 1000:
            kept = [_most_probable(kept, top)]
        progress("Inferring facts", done / len(asked.steps), f"{done:,} queries")
    return _most_probable(kept, top)


def new_answers(
    predictor: Predictor, steps: Ints, entities: Ints, top: int
) -> tuple[Ints, Ints, Floats]:
    """For each new answer to a batch of queries: its query's row, the answer, its probability."""
    answers, fitted = predictor.answers(steps, entities, top)
    rows, columns = np.nonzero(answers >= 0)
    pairs, found = np.column_stack([entities[rows], answers[rows, columns]]), fitted[rows, columns]
    # The ranker isn't fitted to find who has a value, so each candidate is asked for its own.
    for some in chunks(np.flatnonzero(predictor.context.is_literal[pairs[:, 0]]), BATCH):
        facts = np.column_stack([pairs[some, 1], relation_of(steps[rows[some]]), pairs[some, 0]])
        found[some] = predictor.probabilities(facts)
    found = np.maximum(found, _twin_scores(predictor.context, steps[rows], pairs))
    kept = (found > 0) | ~predictor.context.is_literal[pairs[:, 0]]
    return rows[kept], pairs[kept, 1], found[kept]


def probability_of(predictor: Predictor, fact: Fact) -> float:
    """Of a fact that isn't known, as `new_answers` gives it for (subject, relation, ?)."""
    facts = np.array([fact])
    copied = _twin_scores(predictor.context, forwards(facts[:, 1]), facts[:, ::2])
    return float(max(predictor.probabilities(facts)[0], copied[0]))


def why_never_guessed(context: PredictionContext, fact: Fact) -> str:
    """A sentence, for a fact that the predictors never give; else nothing."""
    graph, steps, subjects = context.graph, np.array([forwards(fact[1])]), np.array([fact[0]])
    if context.is_identifying[fact[1]]:
        return identifying_notice(graph, fact[1])
    objection = context.signatures.objection(fact)
    if objection or not context.occurs_once[fact[2]]:
        return objection
    if context.never_guessed(steps, subjects, context.shortlist(steps, subjects).keys)[0, fact[2]]:
        return f"{graph.entities.labels[fact[2]]} occurs once, and no strong rule gives it."
    return ""


def identifying_notice(graph: Graph, relation: int) -> str:
    name = graph.relations.labels[relation]
    return f"{name} is never guessed: it holds labels, or values that occur once."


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
    facts = facts[~among(facts, predictor.context.graph.facts)]
    guessed = (fact for fact in facts.tolist() if not why_never_guessed(predictor.context, fact))
    facts = np.array([*islice(guessed, max(top, RELATIONS_COMPARED))], int).reshape(-1, 3)
    return facts, np.array([probability_of(predictor, fact) for fact in facts.tolist()])


def _most_probable(parts: list[Scored], top: int) -> Scored:
    facts, probabilities = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(-probabilities, kind="stable")[:top]
    return facts[order], probabilities[order]
