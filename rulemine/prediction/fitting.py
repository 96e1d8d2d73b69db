"""Fits the combined predictor and its probabilities. It sees only train and valid facts."""

from dataclasses import replace

import numpy as np
import torch

from rulemine.embedding.training.devices import torch_threads
from rulemine.evaluation.ranks import rank_relations
from rulemine.graph.arrays import Facts, Floats, Ints, among, as_set, both_ways
from rulemine.graph.graph import Split
from rulemine.matching.workers import Threads
from rulemine.prediction.calibration import fit_calibration
from rulemine.prediction.candidates import LISTED, PredictionContext
from rulemine.prediction.features import describe
from rulemine.prediction.network import for_all_steps
from rulemine.prediction.predictor import Predictor, each_batch
from rulemine.prediction.queries import draw_queries
from rulemine.prediction.reranker import Lists, fit_reranker
from rulemine.prediction.weights import PredictorWeights
from rulemine.progress import Progress

QUERIES, RULES_A_QUERY = (7000, 30_000), 3
"""Valid queries to fit on: more where there are more rules, whose votes are to be weighed."""
MOST_CELLS, QUERIES_ANYWAY = 1e9, 3000
"""Fewer where each must be scored against many entities."""
RELATION_FACTS = 2000
MIXES = (10.0, 0.0, 1.0, 3.0, 30.0, 100.0, 1e6)


def fit_predictor(
    context: PredictionContext,
    split: Split,
    heads: Ints,
    *,
    seed: int,
    threads: int,
    progress: Progress,
) -> Predictor:
    valid = split.valid[context.graph.all_seen(split.valid)]
    if len(valid) == 0:
        return Predictor(context, PredictorWeights(context.rules), threads)
    answers = as_set(both_ways(valid)[:, [1, 0, 2]])
    progress("Fitting the predictors", 0, "choosing queries")
    queries, weights = _queries(context, answers, heads, seed, threads)
    lists = _lists(context, queries, answers, threads, progress)

    progress("Fitting the predictors", 0.7, "reranker")
    asked, renumbered = lists.steps.unique(return_inverse=True)  # only these have terms to fit
    lists = lists._replace(steps=renumbered)
    steps, random = len(asked), torch.Generator().manual_seed(seed)
    with torch_threads(threads):
        reranking = fit_reranker(lists, steps, random)
    progress("Fitting the predictors", 0.9, "probabilities")
    with torch_threads(1):  # its batches are too small to share
        calibration = fit_calibration(reranking, lists, torch.tensor(weights), steps, random)
    step_count = 2 * context.graph.relations.seen + 1
    for layers in reranking.reranker.networks + (calibration.networks if calibration else []):
        layers |= for_all_steps(layers, asked, step_count)
    fitted = PredictorWeights(context.rules, reranking.reranker, calibration, reranking.method)
    predictor = Predictor(context, fitted, threads)
    mix = _relation_mix(predictor, valid[:: len(valid) // RELATION_FACTS + 1], split)
    progress("Fitting the predictors", 1, "")
    return replace(predictor, weights=replace(fitted, relation_mix=mix))


def _queries(
    context: PredictionContext, answers: Facts, heads: Ints, seed: int, threads: int
) -> tuple[Ints, Floats]:
    """Rows (step, entity), and how many queries of the whole graph each stands for.

    Most queries have no missing answer, so those that valid answers are joined by a sample of the
    rest, drawn as `infer` draws its own.
    """
    asked = answered = as_set(answers[:, :2])
    affordable = max(QUERIES_ANYWAY, MOST_CELLS / context.adjacency.entity_count)
    most = int(min(affordable, np.clip(len(context.rules.paths) / RULES_A_QUERY, *QUERIES)))
    if len(asked) > most:
        asked = asked[np.sort(np.random.default_rng(seed).choice(len(asked), most, replace=False))]
    steps = np.sort(np.concatenate([2 * heads, 2 * heads + 1]))
    count = 1000 + len(asked) // 3
    drawn = draw_queries(context, steps, count, Threads(threads), seed=seed)
    others = np.column_stack([drawn.steps, drawn.entities])
    unanswered = ~among(others, answered)
    queries = np.concatenate([asked, others[unanswered]])
    weights = np.append(
        np.full(len(asked), len(answered) / len(asked)), 1 / drawn.chance[unanswered]
    )
    order = np.lexsort(queries.T[::-1])
    return queries[order], weights[order].astype(np.float32)


def _lists(
    context: PredictionContext, queries: Ints, answers: Facts, threads: int, progress: Progress
) -> Lists:
    def look(step: int, rows: Ints) -> tuple[Ints, Floats]:
        shortlist = context.shortlist(step, queries[rows, 1])
        return shortlist.candidates, describe(context, shortlist).astype(np.float16)

    candidates, features, done = np.empty((len(queries), LISTED), np.int32), torch.empty(0), 0
    for listed, described in each_batch(context, queries[:, 0], threads, look):
        if done == 0:
            features = torch.empty(len(queries), *described.shape[1:], dtype=torch.float16)
        rows = slice(done, done := done + len(listed))
        candidates[rows], features[rows] = listed, torch.from_numpy(described)
        progress("Fitting the predictors", 0.7 * done / len(queries), f"{done:,} queries")
    asked = np.column_stack([np.repeat(queries, LISTED, axis=0), candidates.ravel()])
    right = among(asked, answers).reshape(candidates.shape)
    steps = torch.from_numpy(queries[:, 0].astype(np.int64))
    return Lists(steps, features, torch.from_numpy(candidates >= 0), torch.from_numpy(right))


def _relation_mix(predictor: Predictor, facts: Facts, split: Split) -> float:
    def mixes(subjects: Ints, objects: Ints) -> dict[str, Floats]:
        base, _, strength = predictor.relation_evidence(subjects, objects)
        return {str(mix): base + mix * strength for mix in MIXES}

    known = np.concatenate([split.train, split.valid])
    graph = predictor.context.graph
    ranks = rank_relations(mixes, facts, known[graph.all_seen(known)], graph)
    merits = (1 / ranks["filtered"]).groupby(ranks["predictor"], sort=False).mean()
    return MIXES[merits.to_numpy().argmax()]
