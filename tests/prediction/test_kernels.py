"""Each kernel of the predictors against the obvious slow version."""

from collections import Counter as Tally

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulemine
from rulemine.matching.firing import firing_paths
from rulemine.matching.workers import Threads
from rulemine.prediction import firing, surroundings
from rulemine.prediction import votes as kinds
from rulemine.prediction.candidates import _best
from rulemine.prediction.queries import draw_queries
from rulemine.prediction.surroundings import ANY_STEP
from rulemine.prediction.votes import count_votes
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
def test_keys_hold_the_best_rules_that_fire_in_order(context, step):
    scores, (_, pairs) = context.rules.for_step(step).score, joined(context, step)
    keys = context.shortlist(step, np.arange(12)).keys
    found = firing.scores_in(keys, scores)
    for pair in np.ndindex(keys.shape):
        fire = sorted(
            (s for s, some in zip(scores, pairs, strict=True) if pair in some), reverse=True
        )
        assert found[pair].tolist() == [*fire, 0, 0, 0, 0][: firing.DEPTH]
    in_order = found.reshape(-1, firing.DEPTH)[np.argsort(keys, axis=None)].tolist()
    assert in_order == sorted(in_order)


@pytest.mark.parametrize("step", range(4))
def test_votes_add_up_over_the_rules_that_fire(context, step):
    page, (bodies, pairs) = context.rules.for_step(step), joined(context, step)
    known = slow.pairs(context.graph.facts.tolist(), [step], distinct=False)
    _, starts, *_, candidates = context.shortlist(step, np.arange(12))
    votes = count_votes(context.new_walk(), context.adjacency, page, step, starts, candidates)
    for start, place in zip(*np.nonzero(candidates >= 0), strict=True):
        pair = start, candidates[start, place]
        assert pair not in known
        fire = [i for i, some in enumerate(pairs) if pair in some]
        new = np.array([sum(a == start for a, _ in pairs[i] - known) for i in fire])
        right = np.array([sum(a == start for a, _ in pairs[i] & known) for i in fire])
        expected = {
            kinds.RULES: len(fire),
            kinds.SCORE_SUM: page.score[fire].sum(),
            kinds.SHARE_SUM: (page.coverage[fire] / new).sum(),
            kinds.LOCAL_SUM: ((right + 2 * page.score[fire]) / (right + new + 2)).sum(),
            kinds.BEST_OF_LENGTH + 1: max(
                (page.score[i] for i in fire if len(bodies[i]) == 2), default=0
            ),
        }
        found = {name: votes[start, place, name] for name in expected}
        assert found == pytest.approx(expected, rel=1e-4)


def test_fired_gives_the_first_rules_that_join_each_pair(context):
    _, pairs = joined(context, 0)
    everyone = np.array(list(np.ndindex(12, 12)))
    found = firing_paths(context.matcher, context.rules.for_step(0).bodies, everyone, 3)
    for pair, rules in zip(map(tuple, everyone.tolist()), found.tolist(), strict=True):
        assert rules == [*(i for i, some in enumerate(pairs) if pair in some), -1, -1, -1][:3]


def test_best_news_is_the_best_rule_with_an_unknown_answer(context):
    page, (_, pairs) = context.rules.for_step(1), joined(context, 1)
    known = slow.pairs(context.graph.facts.tolist(), [1], distinct=False)
    best, starts = np.zeros(12), np.arange(12, dtype=np.int32)
    scratch = np.zeros(12, np.uint64)
    firing.best_news(
        context.new_walk(), context.adjacency, page.bodies, page.score, 1, starts, scratch, best
    )
    for start in starts:
        news = [
            s
            for s, some in zip(page.score, pairs, strict=True)
            if any(a == start for a, _ in some - known)
        ]
        assert best[start] == max(news, default=0)


def test_a_sample_of_queries_stands_for_them_all(context):
    every = draw_queries(context, np.arange(4), 1000, Threads())
    samples = [draw_queries(context, np.arange(4), 20, Threads(), seed=seed) for seed in range(60)]
    assert np.mean([(1 / s.chance).sum() for s in samples]) == pytest.approx(
        len(every.steps), rel=0.15
    )


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.booleans()), min_size=1),
    st.integers(1, 6),
)
def test_the_best_candidates_are_those_of_a_sort(rows, size):
    values, ties, barred = (np.array(column) for column in zip(*rows, strict=True))
    best = np.full(size, -1, np.int32)
    count = _best(values.astype(float), ties.astype(np.float32), 0.0, barred, best)
    allowed = [i for i in range(len(rows)) if values[i] > 0 and not barred[i]]
    assert best[:count].tolist() == sorted(allowed, key=lambda i: (-values[i], -ties[i]))[:size]


@given(small_graphs(relations=1))
def test_flows_are_the_chances_of_random_walks(graph):
    edges, facts = matcher_of(graph.facts).adjacency, graph.facts.tolist()
    starts = np.arange(len(graph.entities), dtype=np.int32)
    everyone = np.tile(starts, (len(starts), 1))
    flow = surroundings.flow(edges, np.array([[0, 1]], np.int32), starts, everyone)
    expected = np.zeros(everyone.shape)
    for a, b, c in slow.paths(facts, [0, 1], distinct=False):
        if a not in (b, c):
            expected[a, c] += 1 / len(edges.neighbours(a, 0)) / len(edges.neighbours(b, 1))
    assert flow[..., 0] == pytest.approx(expected, abs=1e-6)

    linked = np.zeros(everyone.shape)
    for (s, o), count in Tally((s, o) for s, _, o in facts).items():
        linked[s, o] += count
        linked[o, s] += count
    anywhere = np.array([[ANY_STEP, -1], [ANY_STEP, ANY_STEP]], np.int32)
    near = surroundings.flow(edges, anywhere, starts, everyone)
    one_step, elsewhere = linked / linked.sum(axis=1, keepdims=True), 1 - np.eye(len(starts))
    assert near[..., 0] == pytest.approx(one_step * elsewhere, abs=1e-6)
    assert near[..., 1] == pytest.approx((one_step * elsewhere) @ one_step * elsewhere, abs=1e-6)
