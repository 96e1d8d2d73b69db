from functools import reduce
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulemine.embedding.embedding import Composition
from rulemine.graph.index import GraphIndex
from rulemine.matching.workers import Threads
from rulemine.mining import distance
from rulemine.mining.distance import RelationSpace, rank_candidates
from rulemine.mining.nearest import embedrule
from rulemine.mining.relation_graph import RelationGraph
from rulemine.rules.paths import Paths
from tests.graphs import graph_of, small_graphs

ALGEBRAS = ["diagonal", "complex", "offset", "matrix"]


def composition(algebra, steps):
    draw = np.random.default_rng(0).normal
    if algebra == "matrix":
        return Composition(draw(size=(steps, 3, 3)), np.matmul)
    weights = draw(size=(steps, 4)) + (1j * draw(size=(steps, 4)) if algebra == "complex" else 0)
    return Composition(weights, np.add if algebra == "offset" else np.multiply)


def slow_candidates(facts, steps, head, length):
    starts = [{(s, o)[step % 2] for s, r, o in facts if r == step // 2} for step in range(steps)]
    for body in product(range(steps), repeat=length):
        ring = [2 * head + 1, *body, 2 * head + 1]
        if body != (2 * head,) and all(
            starts[ring[k] ^ 1] & starts[ring[k + 1]] for k in range(length + 1)
        ):
            yield body


def slow_distance(model, body, head):
    composed = reduce(model.compose, [model.weights[step] for step in body])
    return np.linalg.norm(composed - model.weights[2 * head])


def ranking_of(graph, model, length, flops=1e9):
    relations, heads = RelationGraph(GraphIndex(graph.facts)), np.arange(len(graph.relations))
    return rank_candidates(
        RelationSpace(model), relations, heads, length, keep=1, flops=flops, workers=Threads()
    )


@given(small_graphs(entities=12, most=12), st.sampled_from(ALGEBRAS), st.integers(1, 3))
def test_every_candidate_is_listed_in_order_of_distance(graph, algebra, length):
    steps = 2 * len(graph.relations)
    model = composition(algebra, steps)
    ranking = ranking_of(graph, model, length)
    listed = ranking.nearest(10**6)
    for head in range(len(graph.relations)):
        own = listed[listed.heads == head]
        bodies = list(map(tuple, own.bodies.tolist()))
        assert sorted(bodies) == list(slow_candidates(graph.facts.tolist(), steps, head, length))
        expected = [slow_distance(model, body, head) for body in bodies]
        assert RelationSpace(model).distances(own) == pytest.approx(expected, abs=1e-8)
        assert expected == pytest.approx(sorted(expected), abs=1e-6)
        assert ranking.ranks(own).tolist() == list(range(1, len(own) + 1))


def tangle(relations):
    return graph_of([(s, f"r{r}", o) for r in range(relations) for s, o in ["ab", "ba"]])


def test_a_beam_finds_a_planted_path_and_claims_no_rank(monkeypatch):
    monkeypatch.setattr(distance, "BEAM", 30)
    weights = np.full((12, 4), -10.0)
    weights[[2, 4, 6, 8]], weights[0] = np.eye(4), 1
    ranking = ranking_of(tangle(6), Composition(weights, np.add), 4)
    nearest = ranking.nearest(1)[:1]
    assert sorted(nearest.bodies[0]) == [2, 4, 6, 8]
    assert np.isnan(ranking.ranks(nearest)).all()


def test_embedrule_repeats_no_relation_and_cuts_at_the_largest_gap():
    weights = np.array([[0.0], [50], [1], [60], [1.5], [70], [2], [80]])
    model = Composition(weights, np.add)
    ranking = ranking_of(tangle(4), model, 1)

    def kept(max_distance):
        rules = embedrule(RelationSpace(model), ranking, 100, max_distance)
        return rules.bodies[rules.heads == 0, 0].tolist()

    assert kept(None) == [2, 4, 6]
    assert kept(1.6) == [2]


def test_a_relation_that_the_model_never_saw_has_no_distance():
    rules = Paths(np.array([[0], [2]]), np.array([0, 0]))
    assert np.isnan(RelationSpace(composition("diagonal", 2)).distances(rules)).tolist() == [
        False,
        True,
    ]
