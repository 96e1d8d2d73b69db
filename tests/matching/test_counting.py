from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulemine.matching import counting
from rulemine.matching.counting import Counter, unreported
from rulemine.matching.pairs import body_pairs, paths_between
from rulemine.matching.reach import new_walk
from rulemine.matching.workers import Threads
from rulemine.mining import exhaustive
from rulemine.mining.exhaustive import Exhaustive
from rulemine.rules.measures import Sieve
from rulemine.rules.rule import Rules
from rulemine.rules.settings import Thresholds
from tests import slow
from tests.graphs import graph_of, small_graphs

COUNTS = ["support", "body_size", "subject_pairs", "object_pairs"]
ANY_SUPPORT = Thresholds(min_support=1, min_confidence=0, min_head_coverage=0)


def as_rules(keys):
    return Rules.join(Rules(np.array([body]), np.array([head])) for body, head in keys)


def as_keys(rules):
    return sorted(zip(map(tuple, rules.bodies.tolist()), rules.heads.tolist(), strict=True))


def check_against_brute_force(graph, length, distinct):
    relations = len(graph.relations)
    expected = slow.every_rule(graph.facts.tolist(), relations, length, distinct)
    counter = Counter.of(graph.facts, distinct=distinct, workers=Threads(2))
    counts = counter.count(as_rules(expected))[COUNTS]
    assert list(counts.itertuples(index=False, name=None)) == list(expected.values())
    found, _ = Exhaustive(counter, np.arange(relations), length).run(Sieve(ANY_SUPPORT), unreported)
    assert as_keys(found) == sorted(key for key, count in expected.items() if count[0])


@given(small_graphs(), st.integers(1, 3), st.booleans())
def test_short_rules_are_counted_as_by_brute_force(graph, length, distinct):
    check_against_brute_force(graph, length, distinct)


@pytest.mark.parametrize(("seed", "length"), list(product(range(8), [3, 4, 5])))
@pytest.mark.parametrize("distinct", [True, False])
def test_long_rules_on_tangled_graphs_are_counted_as_by_brute_force(seed, length, distinct):
    sizes = [7, 2 if length < 5 else 1, 7]
    facts = np.random.default_rng(seed).integers(sizes, size=(12 + 2 * seed, 3))
    check_against_brute_force(graph_of(facts.astype(str).tolist()), length, distinct)


def test_counts_add_up_over_batches_and_jobs(monkeypatch):
    monkeypatch.setattr(counting, "STARTS_A_JOB", 70)
    monkeypatch.setattr(exhaustive, "STARTS_A_JOB", 70)
    monkeypatch.setattr(exhaustive, "CELLS_A_JOB", 8)
    facts = np.random.default_rng(0).integers([120, 2, 120], size=(330, 3))
    check_against_brute_force(graph_of(facts.astype(str).tolist()), 2, distinct=True)


def test_nobody_is_their_own_sibling():
    graph = graph_of("mum child ada, mum child bo, ada sibling bo")
    rule = as_rules([((1, 0), 1)])
    assert Counter.of(graph.facts).count(rule)["body_size"].item() == 2
    assert Counter.of(graph.facts, distinct=False).count(rule)["body_size"].item() == 4


@given(small_graphs(relations=2), st.data(), st.booleans())
def test_pairs_and_paths_are_those_of_a_brute_force_walk(graph, data, distinct):
    step = st.integers(0, 2 * len(graph.relations) - 1)
    edges = Counter.of(graph.facts).ground.graph
    walk, everyone = new_walk(edges, 4, distinct), np.arange(len(graph.entities))
    for body in data.draw(st.lists(st.lists(step, min_size=1, max_size=4), min_size=1, max_size=3)):
        expected = slow.paths(graph.facts.tolist(), body, distinct)
        pairs = [tuple(p) for block in body_pairs(walk, edges, body, everyone) for p in block]
        assert sorted(pairs) == sorted({(path[0], path[-1]) for path in expected})
        ends = product(everyone.tolist(), repeat=2)
        paths = [path for a, c in ends for path in paths_between(edges, body, a, c, distinct)]
        assert sorted(paths) == sorted(expected)
