"""The named features of each listed candidate: all that the ranker sees.

To add one, give it a line in one of the tables below. A ranker is fitted on all that there are,
stores their names, and afterwards asks for those.
"""

from collections.abc import Iterable

import numpy as np

from rulemine.compiled import kernel
from rulemine.errors import InputError
from rulemine.graph.arrays import Floats, Ints, chunks, runs, spans
from rulemine.graph.steps import inverse, relation_of
from rulemine.prediction.candidates import PredictionContext, Shortlist
from rulemine.prediction.listing import EVIDENCE, LISTED, ROOM, USES
from rulemine.prediction.scoring.aggregation import GROUPS
from rulemine.prediction.scoring.graph_statistics import proximity
from rulemine.prediction.scoring.votes import SUMS, VOTES, count_votes

Features = dict[str, Floats]
"""Each has the shape (queries, candidates), or (queries, 1) if it describes the query."""
NO_SCORE = -1e4
MAX_COMPARED = 40
"""Known answers that a candidate's vector is compared with."""
QUERIES_COMPARED = 16
"""At once: few enough that their candidates' vectors stay in the cache."""


def describe(context: PredictionContext, shortlist: Shortlist, names: Iterable[str]) -> Floats:
    """(queries, candidates, names). Places past the list are described as if they were in it."""
    features: Features = {}
    for group in CHEAP + COSTLY:
        if not features.keys() >= set(names):
            features |= group(context, shortlist)
    try:
        columns = np.broadcast_arrays(*(features[name] for name in names))
    except KeyError as error:
        raise InputError(
            f"This run's predictor needs the feature {error}, which this version of rulemine "
            "lacks. Mine the graph again."
        ) from error
    return np.ascontiguousarray(np.stack(columns, axis=1, dtype=np.float32).mT)


def feature_names(context: PredictionContext, query: Ints, costly: bool) -> tuple[str, ...]:
    """Those that the context has, found by describing one query."""
    shortlist, groups = context.shortlist(*query[:, None]), CHEAP + COSTLY * costly
    return tuple(name for group in groups for name in group(context, shortlist))


def log_sum_exp(logits: Floats) -> Floats:
    """(queries, 1): over each query's list."""
    most = logits[:, :LISTED].max(axis=1, keepdims=True)
    return most + np.log(np.exp((logits[:, :LISTED] - most).clip(-50)).sum(axis=1, keepdims=True))


def count_ahead(values: Floats) -> Ints:
    """For each candidate, how many in its query's list have a higher value."""
    counts = np.zeros(values.shape, np.int32)
    _count_ahead(np.ascontiguousarray(values, np.float32), counts)
    return counts


@kernel
def _count_ahead(values: Floats, counts: Ints) -> None:
    """`counts` begins as zeros. The places past the list are ahead of nothing."""
    for query, row in enumerate(values):
        for listed in row[:LISTED]:
            for place in range(len(row)):
                counts[query, place] += np.int32(listed > row[place])


def _by_base(context: PredictionContext, shortlist: Shortlist) -> Features:
    return _of_scores("base", _base_scores(shortlist))


def _by_companions(context: PredictionContext, shortlist: Shortlist) -> Features:
    if context.model is None:
        return {}
    steps, entities, _, _, candidates, _ = shortlist
    rows = np.flatnonzero(context.has_vectors(steps, entities))
    features: Features = {}
    for name, weights in context.model.companions.items():
        scores, count = np.zeros(candidates.shape, np.float32), len(weights.entities)
        for row, query in zip(rows, weights.queries(entities[rows], steps[rows]), strict=True):
            answers = weights.entities[candidates[row].clip(0, count - 1)]
            scores[row] = weights.model.score_all(query[None], answers)[0]
        scores = np.where(candidates < count, scores, np.median(scores[:, :LISTED], 1)[:, None])
        features |= _of_scores(name, np.where(candidates >= 0, scores, NO_SCORE))
    return features


def _of_scores(name: str, scores: Floats) -> Features:
    total = log_sum_exp(scores)
    return {
        f"{name}_score": scores.clip(-100),
        f"{name}_log_total": total.clip(-100),
        f"{name}_log_softmax": (scores - total).clip(-30),
        f"{name}_log_rank": _log_ranks(scores),
    }


def _by_rules(context: PredictionContext, shortlist: Shortlist) -> Features:
    evidence = dict(zip(EVIDENCE, np.moveaxis(shortlist.evidence, 2, 0).copy(), strict=True))
    by_rules, weights = evidence["noisy_or"], {group: evidence[group] for group in GROUPS}
    first, second, third, fourth = (evidence[f"rule_{n}"] for n in (1, 2, 3, 4))
    by_values = np.minimum(by_rules, np.maximum(weights["variable"], weights["constant"]))
    best = np.maximum(first, -np.expm1(-by_values)).clip(0.001, 0.99)
    return {
        "rules_log_rank": _log_ranks(by_rules),
        "log_noisy_or": _log(by_rules.clip(0)),
        **{f"log_{group}_weight": _log(weight) for group, weight in weights.items()},
        **{f"relative_{group}_weight": _relative(weight) for group, weight in weights.items()},
        "best_rule": first,
        "best_rule_log_odds": np.log(best / (1 - best)),
        "second_rule": second,
        "log_second_rule": _log(second),
        "log_third_rule": _log(third),
        "log_fourth_rule": _log(fourth),
    }


def _by_votes(context: PredictionContext, shortlist: Shortlist) -> Features:
    steps, entities, _, _, candidates, _ = shortlist
    counted = np.zeros((len(VOTES), *candidates.shape), np.float32)
    with context.workspace() as space:
        for rows, step in context.walks(steps):
            rules, asked = context.rules.for_step(step), (step, entities[rows], candidates[rows])
            found = count_votes(space.walk, context.adjacency, rules, asked, space.votes)
            counted[:, rows] = np.moveaxis(found, 2, 0)
    votes = dict(zip(VOTES, counted, strict=True))
    return {
        **{f"log_{name}": _log(vote) for name, vote in votes.items()},
        **{f"relative_{name}": _relative(votes[name]) for name in SUMS},
    }


def _by_graph(context: PredictionContext, shortlist: Shortlist) -> Features:
    adjacency, index, candidates = context.adjacency, context.index, shortlist.candidates.clip(0)
    steps, entities = shortlist.steps[:, None], shortlist.entities[:, None]
    facts = index.relation_sizes[relation_of(steps)]
    answers = adjacency.neighbour_counts(entities, steps)
    uses, room = shortlist.evidence[..., USES], shortlist.evidence[..., ROOM]
    return {
        "log_answers": np.log1p(answers),
        "has_answers": np.minimum(answers, 1),
        "log_mean_answers": np.log1p(facts / (1 + index.source_counts[steps])),
        "log_uses_as_answer": np.log1p(uses),
        "is_used_as_answer": np.minimum(uses, 1),
        "log_room": np.log(room),
        "log_mean_uses": np.log1p(facts / (1 + index.source_counts[inverse(steps)])),
        "log_entity_degree": np.log1p(adjacency.degrees(entities)),
        "log_candidate_degree": np.log1p(adjacency.degrees(candidates), dtype=np.float32),
        "entity_affinity": _affinities(context, entities, shortlist.steps),
        "candidate_affinity": _affinities(context, candidates, inverse(shortlist.steps)),
        "is_entity": np.equal(candidates, entities),
    }


def _by_walks(context: PredictionContext, shortlist: Shortlist) -> Features:
    asked = shortlist.steps, shortlist.entities, shortlist.candidates.clip(0)
    with context.workspace() as space:
        near = proximity(context.adjacency, *asked, space.levels)
    linked = {"is_linked": np.sign(near.pop("any_1"))}
    return linked | {f"log_walk_{name}": _log(chances) for name, chances in near.items()}


def _by_vectors(context: PredictionContext, shortlist: Shortlist) -> Features:
    """How similar a candidate is to the query's entity and to its known answers."""
    if context.model is None:
        return {}
    vectors, scales = context.model.weights.entities, context.inverse_lengths
    candidates, (starts, stops) = (
        shortlist.candidates.clip(0),
        context.adjacency.edge_ranges(shortlist.entities, shortlist.steps),
    )
    counts = (stops - starts).clip(max=MAX_COMPARED)
    rows, edges = spans(starts, starts + counts)
    answers = context.adjacency.neighbour[edges]
    # A row has the query's entity, its answers, and then its first answer again.
    compared = np.repeat(shortlist.entities[:, None], 1 + max(1, counts.max()), axis=1)
    compared[counts > 0, 1:] = context.adjacency.neighbour[starts[counts > 0], None]
    compared[rows, 1 + edges - starts[rows]] = answers
    is_answer = np.arange(MAX_COMPARED) < counts[:, None]
    shares = np.divide(is_answer, counts.clip(1)[:, None], dtype=np.float32)
    to_entity, nearest, mean = np.zeros((3, *candidates.shape), np.float32)
    for some in chunks(np.argsort(counts), QUERIES_COMPARED):
        others = compared[some, : 1 + max(1, counts[some[-1]])]
        left, right = (vectors.take(e, axis=0, mode="clip") for e in (others, candidates[some]))
        products = left @ right.mT * scales[others, None]
        to_entity[some], nearest[some] = products[:, 0], products[:, 1:].max(axis=1)
        mean[some] = (shares[some, None, : others.shape[1] - 1] @ products[:, 1:])[:, 0]
    known = np.bincount(rows, shortlist.base.at(rows, answers), len(counts))
    margin = (_base_scores(shortlist) - (known / counts.clip(1))[:, None]).clip(-30, 30)
    own, has_answers = scales[candidates], counts[:, None] > 0
    return {
        "cosine_to_entity": to_entity * own,
        "max_cosine_to_answers": nearest * own * has_answers,
        "mean_cosine_to_answers": mean * own,
        "base_margin_over_answers": margin * has_answers,
    }


def _affinities(context: PredictionContext, entities: Ints, steps: Ints) -> Floats:
    return np.vstack([context.affinity(entities[r], int(steps[r.start])) for r in runs(steps)])


def _base_scores(shortlist: Shortlist) -> Floats:
    candidates = shortlist.candidates
    scores = shortlist.base.at(np.arange(len(candidates))[:, None], candidates)
    return np.where(candidates >= 0, scores, NO_SCORE)


def _log_ranks(values: Floats) -> Floats:
    return np.log1p(count_ahead(values), dtype=np.float32)


def _relative(values: Floats) -> Floats:
    return values / (values[:, :LISTED].max(axis=1, keepdims=True) + 1e-9)


def _log(values: Floats) -> Floats:
    return np.log(values + 3e-5)


CHEAP = _by_base, _by_rules, _by_graph, _by_walks, _by_companions
COSTLY = _by_votes, _by_vectors
"""The costly groups add about 0.001 to FB15k-237's valid MRR."""
