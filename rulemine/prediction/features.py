"""Describes each listed candidate by numbers: the reranker's whole view of the graph."""

import numpy as np

from rulemine.graph.arrays import Floats, Ints
from rulemine.graph.steps import NO_STEP
from rulemine.prediction import surroundings
from rulemine.prediction.candidates import LISTED, PredictionContext, Shortlist
from rulemine.prediction.firing import scores_in
from rulemine.prediction.surroundings import ANY_STEP
from rulemine.prediction.votes import SUMS, count_votes

BY_EMBEDDING, BY_RULES, BEST_RULE = range(3)
"""The first columns: the embedding's log-probability, −log of the rules' rank, and the log-odds
of the best rule's score."""
FLOWS = 8
"""Rules whose paths are counted, and not only noticed."""
LIKE = 40
"""Known answers that a candidate is compared with, at most."""


def describe(context: PredictionContext, shortlist: Shortlist) -> Floats:
    """(queries, candidates, features). Places past the list are described as if they were in it."""
    listed = shortlist.candidates >= 0
    candidates = shortlist.candidates.clip(0)
    base, keys = (np.take_along_axis(t, candidates, 1) for t in (shortlist.base, shortlist.keys))
    base, keys = np.where(listed, base, -1e4), np.where(listed, keys, -1)
    total = np.logaddexp.reduce(base[:, :LISTED], axis=1, keepdims=True)
    scores = scores_in(keys.clip(0), context.rules.for_step(shortlist.step).score)
    best = scores[..., 0].clip(0.001, 0.99)
    columns = [
        (base - total).clip(-30),
        -np.log(_ranks(keys)),
        np.log(best / (1 - best)),
        np.log(_ranks(base)),
        base.clip(-100),
        total.clip(-100),
        scores[..., :2],
        _log(scores[..., 1:]),
        *_votes(context, shortlist),
        *_statistics(context, shortlist.step, shortlist.entities, candidates),
        *_likeness(context, shortlist, candidates),
    ]
    shape = candidates.shape
    blocks = [c if c.ndim == 3 else np.broadcast_to(c, shape)[..., None] for c in columns]
    return np.concatenate(blocks, axis=2, dtype=np.float32)


def _votes(context: PredictionContext, shortlist: Shortlist) -> list[Floats]:
    step, entities, *_, candidates = shortlist
    page = context.rules.for_step(step)
    votes = count_votes(context.new_walk(), context.adjacency, page, step, entities, candidates)
    worthiest = np.argsort(-page.utility, kind="stable")[:FLOWS]
    flows = np.zeros((*candidates.shape, FLOWS), np.float32)
    flows[..., : len(worthiest)] = surroundings.flow(
        context.adjacency, page.bodies[worthiest], entities, candidates.clip(0)
    )
    sums = np.dstack([votes[..., SUMS], flows.sum(axis=2)])
    most = sums[:, :LISTED].max(axis=1, keepdims=True)
    return [_log(votes), sums / (most + 1e-9), _log(sums[..., -1]), _log(flows[..., :3])]


def _statistics(
    context: PredictionContext, step: int, entities: Ints, candidates: Ints
) -> list[Floats]:
    adjacency, asked = context.adjacency, entities[:, None]
    facts = context.matcher.index.relation_sizes[step >> 1]
    sources = context.matcher.index.source_counts[[step, step ^ 1]]
    uses = context.answer_counts(candidates, step ^ 1)
    counts = [
        uses,
        context.answer_counts(asked, step),
        adjacency.degrees(candidates),
        adjacency.degrees(asked),
    ]
    near = surroundings.flow(adjacency, _wanderings(step), entities, candidates)
    return [
        *(np.log1p(count) for count in counts),
        *(np.log1p(facts / (1 + sources))[:, None]),
        np.minimum(uses, 1),
        np.minimum(counts[1], 1),
        np.equal(candidates, asked),
        np.sign(near[..., 0]),
        _log(near[..., 1:]),
        context.affinity(candidates, step ^ 1),
        context.affinity(asked, step),
    ]


def _wanderings(step: int) -> Ints:
    """Random walks that tell how near a candidate is: to the entity, to its known answers, and
    to the answers of entities like it. The first says whether the two are linked."""
    any_ = ANY_STEP
    walks = [[any_] * size for size in (1, 2, 3, 4)]
    walks += [[any_, any_, step], [any_, step], [step, any_], [step, any_, any_]]
    walks += [[step, step ^ 1, step]]
    return np.array([walk + [NO_STEP] * (4 - len(walk)) for walk in walks], np.int32)


def _likeness(context: PredictionContext, shortlist: Shortlist, candidates: Ints) -> list[Floats]:
    """How like the query's entity, and like its known answers, a candidate is in the embedding."""
    likeness = np.zeros((*candidates.shape, 4), np.float32)
    if context.model is None:
        return [likeness]
    vectors, adjacency = context.directions, context.adjacency
    starts, stops = adjacency.edge_ranges(shortlist.entities, shortlist.step)
    for i, entity in enumerate(shortlist.entities):
        answers = adjacency.neighbour[starts[i] : stops[i]][:LIKE]
        own, base = vectors[candidates[i]], shortlist.base[i]
        likeness[i, :, 0] = own @ vectors[entity]
        if len(answers):
            cosines = vectors[answers] @ own.T
            likeness[i, :, 1] = cosines.max(axis=0)
            likeness[i, :, 2] = cosines.sum(axis=0) / len(answers)
            likeness[i, :, 3] = base[candidates[i]] - base[answers].sum() / len(answers)
    return [likeness.clip(-30, 30)]


def _ranks(values: Floats) -> Floats:
    return 1.0 + (values[:, None, :LISTED] > values[:, :, None]).sum(axis=2)


def _log(values: Floats) -> Floats:
    return np.log(values + 3e-5)
