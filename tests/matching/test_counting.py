from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulemine.matching import counting
from rulemine.matching.counting import count_paths
from rulemine.mining.paths import exhaustive
from rulemine.mining.paths.exhaustive import Exhaustive
from rulemine.mining.relation_graph import RelationGraph
from rulemine.progress import unreported
from rulemine.rules.measures import RuleFilter
from rulemine.rules.settings import Thresholds
from tests import slow
from tests.graphs import graph_of, matcher_of, paths_of, small_graphs

COUNTS = ["support", "body_size", "subject_pairs", "object_pairs"]
ANY_SUPPORT = Thresholds(min_support=1, min_confidence=0, min_head_coverage=0)


def as_keys(rules):
    return sorted(zip(map(tuple, rules.bodies.tolist()), rules.heads.tolist(), strict=True))


def check_against_brute_force(graph, length, distinct):
    relations = len(graph.relations)
    expected = slow.every_rule(graph.facts.tolist(), relations, length, distinct)
    matcher = matcher_of(graph.facts, distinct, threads=2)
    counts = count_paths(matcher, paths_of(expected))[COUNTS]
    assert list(counts.itertuples(index=False, name=None)) == list(expected.values())
    plan = Exhaustive(matcher, RelationGraph(matcher.index), np.arange(relations), length)
    (found,) = plan.run([RuleFilter(ANY_SUPPORT)], unreported)
    assert as_keys(found.paths) == sorted(key for key, count in expected.items() if count[0])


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
    monkeypatch.setattr(counting, "STARTS_PER_JOB", 70)
    monkeypatch.setattr(exhaustive, "CELLS_PER_JOB", 8)
    facts = np.random.default_rng(0).integers([120, 2, 120], size=(330, 3))
    check_against_brute_force(graph_of(facts.astype(str).tolist()), 2, distinct=True)


def test_nobody_is_their_own_sibling():
    graph = graph_of("mum child ada, mum child bo, ada sibling bo")
    rule = paths_of([((1, 0), 1)])
    assert count_paths(matcher_of(graph.facts), rule)["body_size"].item() == 2
    assert count_paths(matcher_of(graph.facts, False), rule)["body_size"].item() == 4


def test_one_pass_gives_a_second_filter_the_rules_of_its_own_pass(monkeypatch):
    monkeypatch.setattr(exhaustive, "PENDING_RULES", 5)
    matcher = matcher_of(
        np.unique(np.random.default_rng(0).integers([12, 3, 12], size=(80, 3)), axis=0)
    )
    plan = Exhaustive(matcher, RelationGraph(matcher.index), np.arange(3), 2)
    every, best = plan.run([RuleFilter(ANY_SUPPORT), RuleFilter(ANY_SUPPORT, None, 4)], unreported)
    counts = count_paths(matcher, every.paths).eval("support * support / (body_size + 5)")
    expected = counts.groupby(every.paths.heads).nlargest(4)
    assert sorted(counts[every.paths.find(best.paths)]) == pytest.approx(sorted(expected))
