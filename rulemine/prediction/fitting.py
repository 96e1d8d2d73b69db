"""Fits the combined predictor and its probabilities. It sees only train and valid facts."""

from dataclasses import replace

import numpy as np

from rulemine.evaluation.ranks import rank_relations
from rulemine.evaluation.scorers import typed_relations
from rulemine.graph.arrays import Facts, Floats, Ints, among, as_set, both_ways
from rulemine.graph.graph import Split
from rulemine.graph.steps import backwards, forwards
from rulemine.prediction.candidates import PredictionContext
from rulemine.prediction.features import describe, feature_names
from rulemine.prediction.listing import LISTED
from rulemine.prediction.predictor import Predictor, PredictorWeights
from rulemine.prediction.queries import draw_queries
from rulemine.prediction.ranker import Ranker
from rulemine.prediction.training import Lists, train_ranker
from rulemine.progress import Progress

TITLE = "Fitting the predictors"
QUERY_RANGE, RULES_PER_QUERY = (12_000, 30_000), 3
"""Valid queries to fit on: more where there are more rules. At length 2 on FB15k-237, the lower
bound gives 0.003 more valid MRR than 7,000 does."""
THOROUGH_QUERIES, QUERIES_WITHOUT_MODEL = 30_000, 6000
MAX_SCORES, MIN_QUERIES = 1e9, 2000
"""Fewer where each must be scored against many entities."""
MANY_QUERIES = 15_000
"""Where valid answers more, and more than are fitted on, the costly features are left out."""
MAX_RELATION_QUERIES = 2000
RELATION_MIXES = (10.0, 0.0, 1.0, 3.0, 30.0, 100.0, 1e6)
"""In a tie, the first wins."""


def fit_predictor(
    context: PredictionContext,
    split: Split,
    heads: Ints,
    *,
    seed: int,
    threads: int,
    progress: Progress,
    thorough: bool = False,
) -> Predictor:
    """`context` knows the train facts."""
    predictor = Predictor(context, PredictorWeights(context.rules), threads)
    if len(valid := _usable(context, split.valid)) == 0:
        return predictor
    usual = int(np.clip(len(context.rules.paths) / RULES_PER_QUERY, *QUERY_RANGE))
    most = THOROUGH_QUERIES if thorough else usual
    ranker = _fit_ranker(predictor, valid, heads, most, seed, progress, thorough)
    mix = _relation_mix(predictor, valid[:: len(valid) // MAX_RELATION_QUERIES + 1], split)
    progress(TITLE, 1, "")
    return replace(predictor, weights=PredictorWeights(context.rules, ranker, mix))


def fit_without_model(
    predictor: Predictor, split: Split, heads: Ints, *, seed: int, progress: Progress
) -> PredictorWeights:
    """Its weights, with a second ranker for entities that have no vector. It knows train."""
    alone, ranker = replace(predictor, context=predictor.context.without_model), Ranker()
    if len(valid := _usable(alone.context, split.valid)):
        ranker = _fit_ranker(alone, valid, heads, QUERIES_WITHOUT_MODEL, seed, progress, False)
    return replace(predictor.weights, ranker_without_model=ranker)


def _usable(context: PredictionContext, valid: Facts) -> Facts:
    valid = valid[context.graph.all_seen(valid)]
    return valid[~context.is_identifying[valid[:, 1]]]


def _fit_ranker(
    predictor: Predictor,
    valid: Facts,
    heads: Ints,
    most: int,
    seed: int,
    progress: Progress,
    thorough: bool,
) -> Ranker:
    """On at most `most` of the queries that valid answers."""
    progress(TITLE, 0, "choosing queries")
    context, threads = predictor.context, predictor.threads
    answers = as_set(both_ways(valid)[:, [1, 0, 2]])
    answers = answers[~context.is_literal[answers[:, 1]]]  # nobody asks which record has a value
    queries, weights = _queries(predictor, answers, heads, most, seed)
    has_few = len(as_set(answers[:, :2])) <= max(most, MANY_QUERIES)
    names = feature_names(context, queries[0], costly=has_few or thorough)
    candidates = np.empty((len(queries), LISTED), np.int32)
    features = np.empty((*candidates.shape, len(names)), np.float32)

    def fill(rows: slice) -> int:
        shortlist = context.shortlist(*queries[rows].T)
        candidates[rows] = shortlist.candidates
        features[rows] = describe(context, shortlist, names)
        return int(rows.stop)

    for done in context.map_batches(fill, len(queries), threads):
        progress(TITLE, 0.7 * done / len(queries), f"{done:,} queries")
    listed = np.column_stack([np.repeat(queries, LISTED, axis=0), candidates.ravel()])
    positive = among(listed, answers).reshape(candidates.shape)
    progress(TITLE, 0.7, "ranker")
    lists = Lists(queries[:, 0], features, candidates >= 0, positive, weights)
    return train_ranker(lists, names, seed, thorough=thorough)


def _queries(
    predictor: Predictor, answers: Facts, heads: Ints, most: int, seed: int
) -> tuple[Ints, Floats]:
    """Rows (step, entity), and how many queries of the whole graph each stands for.

    Most queries have no missing answer, so those that valid answers are joined by a sample of the
    rest. Each step has a share of it by its answered queries: one that had only those would
    be calibrated as if all its queries had an answer.
    """
    context, asked = predictor.context, (answered := as_set(answers[:, :2]))
    most = int(min(most, max(MIN_QUERIES, MAX_SCORES / context.index.entity_count)))
    if len(asked) > most:
        asked = asked[np.sort(np.random.default_rng(seed).choice(len(asked), most, replace=False))]
    steps = np.union1d(forwards(heads), backwards(heads))
    count = min(1000 + len(asked) // 3, most // 2)
    shares = 1.0 + np.bincount(answered[:, 0], minlength=context.index.step_count)
    drawn = draw_queries(context, steps, count, predictor.threads, seed=seed, shares=shares)
    others = np.column_stack([drawn.steps, drawn.entities])
    unanswered = ~among(others, answered)
    queries = np.concatenate([asked, others[unanswered]])
    weights = np.append(
        np.full(len(asked), len(answered) / len(asked)), 1 / drawn.inclusion[unanswered]
    )
    order = np.lexsort(queries.T[::-1])
    return queries[order], weights[order].astype(np.float32)


def _relation_mix(predictor: Predictor, facts: Facts, split: Split) -> float:
    """The one that gives these facts' relations the best filtered MRR."""

    def mixes(subjects: Ints, objects: Ints) -> dict[str, Floats]:
        base, _, strength = predictor.relation_evidence(subjects, objects)
        return {str(mix): base + mix * strength for mix in RELATION_MIXES}

    known, graph = np.concatenate([split.train, split.valid]), predictor.context.graph
    scorer = typed_relations(mixes, predictor.context.signatures)
    ranks = rank_relations(scorer, facts, known[graph.all_seen(known)], graph)
    mrr = (1 / ranks["filtered"]).groupby(ranks["predictor"], sort=False).mean()
    return RELATION_MIXES[mrr.to_numpy().argmax()]
