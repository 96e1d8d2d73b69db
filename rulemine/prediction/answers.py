"""The best new answers to one question, and the most probable new facts of a whole graph."""

import numpy as np
import pandas as pd

from rulemine.embedding.scoring import blas_threads
from rulemine.embedding.training.devices import torch_threads
from rulemine.errors import OptionError
from rulemine.graph.arrays import NO_FACTS, Flags, Floats, Ints, among
from rulemine.graph.graph import Fact
from rulemine.matching.workers import Threads
from rulemine.prediction.predictor import Predictor, each_batch
from rulemine.prediction.queries import draw_queries
from rulemine.prediction.settings import PredictSettings
from rulemine.prediction.twins import with_twin_scores
from rulemine.progress import Progress, silent

QUERIES, CELLS = 30_000, 6e8
"""`infer` asks this many queries, or fewer where each must be scored against many entities."""
PREVIEW, RELATIONS_COMPARED = 100, 16

Scored = tuple[Ints, Floats]
"""Facts and their probabilities."""


def predict(predictor: Predictor, settings: PredictSettings) -> Scored:
    graph, top = predictor.context.graph, settings.top
    subject, relation, object_ = (
        None if name is None else names.number(name)
        for name, names in [
            (settings.subject, graph.entities),
            (settings.relation, graph.relations),
            (settings.object, graph.entities),
        ]
    )
    if subject is not None and graph.literals[subject]:
        raise OptionError(f"{settings.subject} is a literal, so it can't be a subject.")
    with torch_threads(predictor.threads), blas_threads(predictor.threads):
        if relation is None:
            assert subject is not None and object_ is not None
            found = _relations(predictor, subject, object_, top)
        else:
            step, entity = (
                (2 * relation, subject) if object_ is None else (2 * relation + 1, object_)
            )
            found = _answers(predictor, step, np.array([entity]), top)
    return _most_probable([found], top)


def infer(
    predictor: Predictor,
    relations: Ints,
    top: int,
    progress: Progress = silent,
    queries: int = QUERIES,
) -> Scored:
    """The best of the answers to the most promising (subject, relation, ?), with probabilities."""
    context = predictor.context

    def is_open(step: int) -> Flags:
        """A second value where one is the rule would be a suspected error, not a new fact."""
        lacking = np.ones(context.adjacency.entity_count, bool)
        lacking[context.matcher.index.sources[step]] = not context.is_functional[step >> 1]
        return lacking

    progress("Inferring facts", 0, "choosing queries")
    count = max(top, int(queries * min(1, CELLS / QUERIES / context.adjacency.entity_count)))
    asked = draw_queries(context, 2 * relations, count, Threads(predictor.threads), is_open=is_open)

    def answer(step: int, rows: Ints) -> tuple[Scored, int]:
        return _answers(predictor, step, asked.entities[rows], 1), int(rows[-1]) + 1

    kept: list[Scored] = [(NO_FACTS, np.empty(0))]
    for found, done in each_batch(context, asked.steps, predictor.threads, answer):
        kept.append(found)
        if len(kept) > 64 + top // 1000:
            kept = [_most_probable(kept, top)]
        progress("Inferring facts", done / len(asked.steps), f"{done:,} queries")
    return _most_probable(kept, top)


def preview(predictor: Predictor, relations: Ints) -> Scored:
    """Some of the most probable new facts, from few queries, and no more than ten of a relation."""
    facts, probabilities = infer(predictor, relations, 4 * PREVIEW, queries=10 * PREVIEW)
    place = pd.Series(facts[:, 1]).groupby(facts[:, 1]).cumcount().to_numpy()
    kept = np.flatnonzero(place < max(10, PREVIEW / len(relations)))[:PREVIEW]
    return facts[kept], probabilities[kept]


def new_answers(
    predictor: Predictor, step: int, entities: Ints, top: int
) -> tuple[Ints, Ints, Floats]:
    """For each new answer: its query's row in `entities`, the answer, and its probability."""
    answers, fitted = predictor.answers(step, entities, top)
    rows, places = np.nonzero(answers >= 0)
    pairs = np.column_stack([entities[rows], answers[rows, places]])
    return rows, pairs[:, 1], with_twin_scores(predictor.context, step, pairs, fitted[rows, places])


def probability_of(predictor: Predictor, fact: Fact) -> float:
    """Of a fact that isn't known, as `new_answers` gives it for (subject, relation, ?)."""
    pair, fitted = np.array([fact[::2]]), np.array([predictor.probability(*fact)])
    return float(with_twin_scores(predictor.context, 2 * fact[1], pair, fitted)[0])


def _answers(predictor: Predictor, step: int, entities: Ints, top: int) -> Scored:
    rows, answers, probabilities = new_answers(predictor, step, entities, top)
    facts = np.column_stack([entities[rows], np.full(len(rows), step >> 1), answers])
    return facts[:, ::-1] if step & 1 else facts, probabilities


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
