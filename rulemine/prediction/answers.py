"""The best new answers to one question, and the most probable new facts of a whole graph.

A fact has one probability. For a blank it comes from `BlankFiller`; for any other fact it is the
predictor's for (subject, relation, ?), however the fact was found.
"""

from collections.abc import Callable
from functools import partial
from itertools import islice

import numpy as np

from rulemine.embedding.scoring import blas_threads
from rulemine.errors import OptionError
from rulemine.evaluation.heldout import copies_twins
from rulemine.graph.arrays import NO_FACTS, Flags, Floats, Ints, among, places, positions, runs
from rulemine.graph.graph import Fact, Graph
from rulemine.graph.steps import backwards, forwards, is_backwards, relation_of
from rulemine.graph.typed.records import entity_number
from rulemine.matching.firing import firing_paths
from rulemine.prediction.blanks.filling import BlankFiller
from rulemine.prediction.candidates import PredictionContext
from rulemine.prediction.listing import LISTED
from rulemine.prediction.predictor import Predictor
from rulemine.prediction.queries import draw_queries, in_rounds
from rulemine.prediction.settings import DEFAULT_TOP, InferSettings, PredictSettings
from rulemine.progress import Progress, silent
from rulemine.rules.paths import Paths

QUERIES, MAX_SCORES = 30_000, 6e8
"""`infer` asks this many queries, or fewer where each must be scored against many entities."""
DEFAULT_SHARE = 0.12
"""Of those, by default."""
SHARE_OF_BEST, MIN_PROBABILITY = 0.25, 0.01
"""By default, a fact is listed if it has this share of the ten best facts' mean probability."""
LIKELY = 0.5
"""And a blank if its value is this probable."""
RELATIONS_COMPARED, KNOWN_SHOWN = 16, 5

Scored = tuple[Ints, Floats]
"""Facts and their probabilities."""
NOTHING: Scored = NO_FACTS, np.empty(0)


def predict(
    predictor: Predictor, blanks: BlankFiller, settings: PredictSettings, say: Callable[[str], None]
) -> Scored:
    graph, top = predictor.context.graph, settings.top
    relation = None if settings.relation is None else graph.relations.number(settings.relation)
    steps = (None, None) if relation is None else (forwards(relation), backwards(relation))
    subject, object_ = (
        None if name is None else entity_number(graph, name, step)
        for name, step in zip((settings.subject, settings.object), steps, strict=True)
    )
    if subject is not None and graph.literals[subject]:
        raise OptionError(f"{settings.subject} is a value, so it can't be a subject.")
    if subject is not None and subject in predictor.context.in_no_fact:
        raise OptionError(
            f"{settings.subject} is in none of the facts that this run was applied to."
        )
    with blas_threads(predictor.threads):
        if relation is None:
            assert subject is not None and object_ is not None
            found = _relations(predictor, blanks, subject, object_, top)
        else:
            step = forwards(relation) if object_ is None else backwards(relation)
            entities = np.array([subject if object_ is None else object_])
            found = new_facts(predictor, blanks, step, entities, top)
            if notice := _left_out(predictor.context, blanks, step, entities):
                say(notice)
    return _most_probable([found], top)


def _left_out(context: PredictionContext, blanks: BlankFiller, step: int, entity: Ints) -> str:
    """A sentence, where a query's known answers are left out, or all its answers are."""
    known, relation = context.adjacency.expand(entity, step)[1], relation_of(step)
    if len(known):
        names = ", ".join(context.graph.entities.labels[known[:KNOWN_SHOWN]])
        more = f" and {len(known) - KNOWN_SHOWN:,} more" * (len(known) > KNOWN_SHOWN)
        return f"Known already, and so left out: {names}{more}."
    is_blank = not is_backwards(step) and blanks.are_blank(entity, relation)[0]
    if is_blank and not blanks.applicability.applies(relation)[entity[0]]:
        return blanks.applicability.objection(entity[0], relation)
    return ""


def infer(
    predictor: Predictor,
    blanks: BlankFiller,
    relations: Ints,
    settings: InferSettings,
    progress: Progress = silent,
) -> Scored:
    """The blanks that rules fill, and the best answers to the queries that likely lack one."""
    progress("Inferring facts", 0, "filling blanks")
    filled = [column.fill() for column in map(blanks.column, relations) if column]
    if settings.top is None and settings.min_probability is None:
        found = _ask(predictor, blanks, relations, DEFAULT_SHARE, DEFAULT_TOP, progress)
        floor = max(MIN_PROBABILITY, SHARE_OF_BEST * found[1][:10].sum() / 10)
        return _most_probable(
            [_most_probable([found], None, floor), _most_probable(filled, None, LIKELY)]
        )
    floor = settings.min_probability or 0
    found = _ask(predictor, blanks, relations, 1, settings.top, progress, floor)
    return _most_probable([found, *filled], settings.top, floor)


def new_facts(
    predictor: Predictor, blanks: BlankFiller, step: int, entities: Ints, top: int
) -> Scored:
    """The best new answers, `top` or more, to the queries that take one step from some entities."""
    context, relation = predictor.context, relation_of(step)
    column = blanks.column(relation)
    if is_backwards(step):
        # The object's query only proposes subjects. Each is then asked for its own answers.
        width = max(top, LISTED // max(1, len(entities)))
        facts = _answers(predictor, np.full(len(entities), step), entities, top, width)[0]
        if column:
            every = np.meshgrid(column.blanks, relation, entities)
            facts = facts[~blanks.are_blank(facts[:, 0], relation)]
            facts = np.vstack([facts, np.column_stack([part.ravel() for part in every])])
        found = facts, probabilities(predictor, blanks, facts)
    else:
        is_blank = blanks.are_blank(entities, relation)
        found = _answers(predictor, np.full((~is_blank).sum(), step), entities[~is_blank], top)
        if column and is_blank.any():
            facts = column.alternatives(entities[is_blank], top)
            found = _most_probable([found, (facts, column.judge(facts)[0])])
    kept = (found[1] > 0) & ~context.is_identifying[relation]
    return found[0][kept], found[1][kept]


def probabilities(predictor: Predictor, blanks: BlankFiller, facts: Ints) -> Floats:
    """Of facts that aren't known."""
    found, is_blank = np.zeros(len(facts)), blanks.are_blank(facts[:, 0], facts[:, 1])
    for column in filter(None, map(blanks.column, np.unique(facts[is_blank, 1]))):
        rows = is_blank & (facts[:, 1] == column.relation)
        found[rows] = column.judge(facts[rows])[0]
    others = np.flatnonzero(~is_blank)
    others = others[np.argsort(facts[others, 1], kind="stable")]

    def ask(rows: slice) -> None:
        some = facts[others[rows]]
        found[others[rows]] = np.maximum(
            predictor.probabilities(some), _twin_scores(predictor.context, some)
        )

    list(predictor.context.map_batches(ask, len(others), predictor.threads))
    return found


def why_never_guessed(context: PredictionContext, blanks: BlankFiller, fact: Fact) -> str:
    """A sentence, for a fact that the predictors never give; else nothing."""
    graph, steps, subjects = context.graph, np.array([forwards(fact[1])]), np.array([fact[0]])
    if context.is_identifying[fact[1]]:
        return identifying_notice(graph, fact[1])
    objection, column = context.signatures.objection(fact), blanks.column(fact[1])
    if column and fact[0] in column.blanks:
        return objection or column.objection(fact)
    if objection or not context.occurs_once[fact[2]]:
        return objection
    if fact[2] not in context.shortlist(steps, subjects, wanted=np.array(fact[2:])).candidates:
        return f"{graph.entities.labels[fact[2]]} occurs once, and no strong rule gives it."
    return ""


def identifying_notice(graph: Graph, relation: int) -> str:
    name = graph.relations.labels[relation]
    return f"{name} is never guessed: it holds labels, or values that occur once."


def _twin_scores(context: PredictionContext, facts: Ints) -> Floats:
    """For each fact, the score of the best rule that copies it from a twin or mirror.

    Twins leave train together, so no valid fact has one there, and the ranker learns that such a
    candidate is never right. The rule of length 1 that copies it is the only measure left.
    """
    scores, pairs = np.zeros(len(facts)), facts[:, ::2]
    for rows in runs(facts[:, 1]) if len(context.graph.twinned) else ():
        relation, subjects = int(facts[rows.start, 1]), facts[rows, 0]
        rules = context.rules.for_step(forwards(relation))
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


def _ask(
    predictor: Predictor,
    blanks: BlankFiller,
    relations: Ints,
    share: float,
    top: int | None,
    progress: Progress,
    floor: float = 0,
) -> Scored:
    """The best answers to the (subject, relation, ?) that most likely have a missing one."""
    context, threads = predictor.context, predictor.threads

    def is_eligible(step: int, subjects: Ints) -> Flags:
        relation = relation_of(step)
        return _may_gain_value(context, relation, subjects) & ~blanks.are_blank(subjects, relation)

    progress("Inferring facts", 0, "choosing queries")
    count = max(top or 0, int(min(QUERIES, MAX_SCORES / context.index.entity_count)))
    is_one_valued = context.index.is_functional[::2]
    has_only_blanks = is_one_valued[relations] & np.isin(relations, [*context.graph.record_columns])
    steps = forwards(relations[~has_only_blanks])
    asked = draw_queries(context, steps, count, threads, is_eligible=is_eligible)

    best, kept, done = np.zeros(len(asked.steps)), [NOTHING], 0

    def answer(turn: Ints, batch: slice) -> tuple[Scored, int]:
        rows = turn[batch]
        facts, found = _batch_answers(predictor, asked.steps[rows], asked.entities[rows], 1)
        queries = np.column_stack([relation_of(asked.steps[rows]), asked.entities[rows]])
        own = rows[positions(facts[:, 1::-1], queries)]
        np.maximum.at(best, own, found)
        order = np.lexsort([-found, own])
        order = order[~is_one_valued[facts[order, 1]] | (places(own[order]) == 0)]
        return (facts[order], found[order]), len(rows)

    count = min(len(best), int(np.ceil(share * count)))
    for turn in in_rounds(asked, best, count):
        for found, size in context.map_batches(partial(answer, turn), len(turn), threads):
            kept, done = [*kept, found], done + size
            if len(kept) > 64 + (top or 0) // 1000:
                kept = [_most_probable(kept, top, floor)]
            progress("Inferring facts", min(1, done / count), f"{done:,} queries")
    return _most_probable(kept, top, floor)


def _answers(
    predictor: Predictor, steps: Ints, entities: Ints, top: int, width: int | None = None
) -> Scored:
    def answer(rows: slice) -> Scored:
        return _batch_answers(predictor, steps[rows], entities[rows], top, width)

    return _most_probable([*predictor.context.map_batches(answer, len(steps), predictor.threads)])


def _batch_answers(
    predictor: Predictor, steps: Ints, entities: Ints, top: int, width: int | None = None
) -> Scored:
    """Each query's `top` or more new facts, but no more than `width`."""
    answers, fitted = predictor.answers(steps, entities, top)
    rows, columns = np.nonzero(answers[:, :width] >= 0)
    facts = np.column_stack([entities[rows], relation_of(steps[rows]), answers[rows, columns]])
    facts = np.where(is_backwards(steps[rows, None]), facts[:, ::-1], facts)
    return facts, np.maximum(fitted[rows, columns], _twin_scores(predictor.context, facts))


def _relations(
    predictor: Predictor, blanks: BlankFiller, subject: int, object_: int, top: int
) -> Scored:
    scores = predictor.score_relations(np.array([subject]), np.array([object_]))["combined"][0]
    facts = np.array(
        [(subject, relation, object_) for relation in np.argsort(-scores, kind="stable")]
    )
    facts = facts[~among(facts, predictor.context.graph.facts)]
    guessed = (f for f in facts.tolist() if not why_never_guessed(predictor.context, blanks, f))
    facts = np.array([*islice(guessed, max(top, RELATIONS_COMPARED))], int).reshape(-1, 3)
    return facts, probabilities(predictor, blanks, facts)


def _most_probable(parts: list[Scored], top: int | None = None, floor: float = 0) -> Scored:
    facts, found = map(np.concatenate, zip(NOTHING, *parts, strict=True))
    rows = np.flatnonzero(found >= floor)
    rows = rows[np.argsort(-found[rows], kind="stable")[:top]]
    return facts[rows], found[rows]
