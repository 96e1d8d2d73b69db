"""Each kernel of the predictors against the obvious slow version."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulemine
from rulemine.graph.arrays import both_ways
from rulemine.graph.steps import inverse
from rulemine.matching.firing import firing_paths
from rulemine.prediction.features import count_ahead, describe, feature_names
from rulemine.prediction.listing import EVIDENCE, FROM_RULES, LISTED
from rulemine.prediction.queries import MIN_SCORE, WEIGHT_WITHOUT_RULE, draw_queries, query_weights
from rulemine.prediction.scoring.graph_statistics import (
    ANY,
    ASKED,
    MIN_PROBABILITY,
    RANDOM_WALKS,
    Levels,
    proximity,
)
from rulemine.prediction.scoring.votes import (
    VOTES,
    count_votes,
)
from tests import slow
from tests.graphs import matcher_of, small_graphs

WEAK = {"min_support": 1, "min_confidence": 0, "model": "none", "no_metrics": True}


@pytest.fixture(scope="module", params=[(0, "distinct"), (1, "free")])
def context(request):
    seed, variables = request.param
    facts = np.random.default_rng(seed).integers([12, 2, 12], size=(40, 3)).astype(str).tolist()
    return rulemine.mine(facts, length=(1, 3), variables=variables, **WEAK).predictor.context


def joined(context, step):
    facts, distinct = context.graph.facts.tolist(), context.matcher.distinct
    bodies = [[s for s in body if s >= 0] for body in context.rules.for_step(step).bodies.tolist()]
    return bodies, [slow.pairs(facts, body, distinct) for body in bodies]


@pytest.mark.parametrize("step", range(4))
def test_a_candidate_has_the_best_rules_that_fire_in_order(context, step):
    scores, (_, pairs) = context.rules.for_step(step).score, joined(context, step)
    *_, candidates, evidence = context.shortlist(np.full(12, step), np.arange(12))
    columns = [EVIDENCE.index(name) for name in ("path", "rule_1", "rule_2", "rule_3", "rule_4")]
    for start, place in zip(*np.nonzero(candidates >= 0), strict=True):
        pair = start, candidates[start, place]
        fire = [s for s, some in zip(scores, pairs, strict=True) if pair in some]
        best = np.array([*sorted(fire, reverse=True), 0, 0, 0, 0][:4])
        expected = [np.linalg.norm(np.log1p(-best), 4), *best]
        assert evidence[start, place, columns] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("step", range(4))
def test_votes_add_up_over_the_rules_that_fire(context, step):
    rules, (bodies, pairs) = context.rules.for_step(step), joined(context, step)
    known = slow.pairs(context.graph.facts.tolist(), [step], distinct=False)
    _, starts, *_, candidates, _ = context.shortlist(np.full(12, step), np.arange(12))
    with context.workspace() as space:
        asked = step, starts, candidates
        votes = count_votes(space.walk, context.adjacency, rules, asked, space.votes)
    for start, place in zip(*np.nonzero(candidates >= 0), strict=True):
        pair = start, candidates[start, place]
        assert pair not in known
        fire = [i for i, some in enumerate(pairs) if pair in some]
        new = np.array([sum(a == start for a, _ in pairs[i] - known) for i in fire])
        right = np.array([sum(a == start for a, _ in pairs[i] & known) for i in fire])
        expected = {
            "rule_count": len(fire),
            "score_sum": rules.score[fire].sum(),
            "coverage_sum": (rules.coverage[fire] / new).sum(),
            "local_sum": ((right + 2 * rules.score[fire]) / (right + new + 2)).sum(),
            "best_of_length_2": max(
                (rules.score[i] for i in fire if len(bodies[i]) == 2), default=0
            ),
        }
        found = {name: votes[start, place, VOTES.index(name)] for name in expected}
        assert found == pytest.approx(expected, rel=1e-4)


def test_fired_gives_the_first_rules_that_join_each_pair(context):
    _, pairs = joined(context, 0)
    everyone = np.array(list(np.ndindex(12, 12)))
    found = firing_paths(context.matcher, context.rules.for_step(0).bodies, everyone, 3)
    for pair, rules in zip(map(tuple, everyone.tolist()), found.tolist(), strict=True):
        assert rules == [*(i for i, some in enumerate(pairs) if pair in some), -1, -1, -1][:3]


def test_a_query_weighs_as_its_best_rule_with_a_new_answer(context):
    scores, (_, pairs) = context.rules.for_step(1).score, joined(context, 1)
    known = slow.pairs(context.graph.facts.tolist(), [1], distinct=False)
    weights = dict(zip(*query_weights(context, 1, np.inf), strict=True))
    for start, _ in known:
        new = [s for s, some in zip(scores, pairs, strict=True) if start in dict(some - known)]
        best = max((score for score in new if score >= MIN_SCORE), default=0)
        assert weights[start] == pytest.approx(best + WEIGHT_WITHOUT_RULE)


def test_a_query_has_the_same_features_alone_and_among_other_steps(context):
    steps, entities = np.array([0, 0, 1, 2, 3, 3]), np.array([1, 5, 1, 7, 2, 9])
    names = feature_names(context, np.array([0, 1]), costly=True)
    together = describe(context, context.shortlist(steps, entities), names)
    for row in range(len(steps)):
        alone = describe(context, context.shortlist(steps[[row]], entities[[row]]), names)
        np.testing.assert_allclose(alone[0], together[row], 1e-5)


@pytest.mark.parametrize("shares", [None, np.array([1.0, 2, 1, 4])])
def test_a_sample_of_queries_stands_for_them_all(context, shares):
    every = draw_queries(context, np.arange(4), 1000, 1)
    samples = [
        draw_queries(context, np.arange(4), 20, 1, seed=seed, shares=shares) for seed in range(60)
    ]
    assert np.mean([(1 / s.inclusion).sum() for s in samples]) == pytest.approx(
        len(every.steps), rel=0.15
    )


def test_each_step_has_its_share_of_a_sample_of_queries(context):
    shares = np.array([1.0, 2, 1, 4])
    samples = [
        draw_queries(context, np.arange(4), 8, 1, seed=seed, shares=shares) for seed in range(200)
    ]
    drawn = np.mean([np.bincount(sample.steps, minlength=4) for sample in samples], axis=0)
    assert drawn == pytest.approx(shares, rel=0.25)


def test_a_list_has_the_rules_best_and_then_the_base_scores(sample_run):
    context, every = sample_run.predictor.context, np.arange(len(sample_run.graph.entities))
    steps, entities = np.indices((context.index.step_count, 5)).reshape(2, -1) * [[1], [41]]
    lists = context.shortlist(steps, entities, extra=3, mix=sample_run.weights.ranker.mix)
    for row, (step, entity) in enumerate(zip(steps, entities, strict=True)):
        new = np.setdiff1d(every, [entity, *context.adjacency.neighbours(entity, step)])
        by_rules, base = (s.at(np.array([row]), every) for s in (lists.by_rules, lists.base))
        best = np.sort(by_rules[new][by_rules[new] > 1e-10])[::-1][:FROM_RULES]
        first, rest = np.split(lists.candidates[row], [len(best)])
        assert by_rules[first] == pytest.approx(best)
        others = np.sort(base[np.setdiff1d(new, first)])[::-1]
        assert base[rest].tolist() == others[: LISTED + 3 - len(best)].tolist()


@given(small_graphs(relations=1), st.integers(0, 1))
def test_proximity_is_the_probability_of_each_random_walk(graph, step):
    edges, starts = both_ways(graph.facts).tolist(), np.arange(len(graph.entities), dtype=np.int32)
    asked = np.full_like(starts, step), starts, np.tile(starts, (len(starts), 1))
    found = proximity(matcher_of(graph.facts).adjacency, *asked, Levels.of(len(starts)))
    for name, start in product(found, starts.tolist()):
        mass = Counter({start: 1.0})
        for move in RANDOM_WALKS[name]:
            wanted, before, mass = step if move == ASKED else inverse(step), mass, Counter()
            for entity, held in before.items():
                ends = [b for a, by, b in edges if a == entity and (move == ANY or by == wanted)]
                for end in ends:
                    if end != start and held / len(ends) >= MIN_PROBABILITY:
                        mass[end] += held / len(ends)
        assert found[name][start] == pytest.approx([mass[end] for end in starts], abs=1e-5)


def test_only_listed_candidates_with_a_higher_value_are_ahead():
    values = np.random.default_rng(0).integers(30, size=(3, LISTED + 5)).astype(np.float32)
    expected = [[sum(row[:LISTED] > value) for value in row] for row in values]
    assert count_ahead(values).tolist() == expected
