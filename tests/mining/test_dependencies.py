import pickle
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from rulemine import read_graph
from rulemine.graph.index import GraphIndex
from rulemine.matching.columns import Column
from rulemine.matching.matcher import Matcher
from rulemine.matching.workers import Threads
from rulemine.mining import dependencies
from rulemine.mining.chance.shuffling import bet_within, guess, shared_rows
from rulemine.mining.dependencies import COUNTS, find_dependencies
from rulemine.mining.search import Search
from rulemine.mining.settings import SearchSettings
from rulemine.rules.measures import RuleFilter
from rulemine.rules.settings import Thresholds
from tests import tables
from tests.graphs import graph_of

EVERYTHING = RuleFilter(Thresholds(min_support=0, min_confidence=0, min_head_coverage=0))
DEFAULT = RuleFilter(Thresholds(), significance=0.05)


def search(graph, rule_filter=DEFAULT, work=1e10, heads=None, workers=None):
    matcher = Matcher(GraphIndex(graph.facts), workers=workers or Threads())
    return find_dependencies(Search.of(matcher, heads, SearchSettings()), graph, rule_filter, work)


def found(graph, *arguments, **how):
    rules = search(graph, *arguments, **how).rules
    return rules.measures.set_index(rules.texts(graph))


def graph_of_columns(**columns):
    """A negative number is a blank."""
    return graph_of(
        [
            (f"row{n}", name, f"v{value}")
            for name, values in columns.items()
            for n, value in enumerate(values)
            if value >= 0
        ]
    )


def noisy(values, random):
    return np.where(random.random(len(values)) < 0.05, random.permutation(values), values)


@given(tables.table_facts())
def test_every_dependency_is_counted_as_by_brute_force(facts):
    graph = graph_of(facts)
    columns = graph.relations.ids[GraphIndex(graph.facts).is_functional[::2]]
    expected = {
        f"{', '.join(left)} → {right}": tables.counts(facts, left, right)
        for size in (1, 2)
        for left in combinations(columns, size)
        for right in columns
        if right not in left
    }
    rules = found(graph, EVERYTHING)
    assert dict(zip(rules.index, rules[COUNTS].to_numpy().tolist(), strict=True)) == expected


def test_planted_dependencies_are_found_and_no_idle_column_is_added_to_them():
    random = np.random.default_rng(0)
    flight, day, code, idle = random.integers([8, 5, 40, 3], size=(600, 4)).T
    gate = noisy(random.integers(6, size=(8, 5))[flight, day], random)
    city = noisy(code % 7, random)
    rules = found(graph_of_columns(flight=flight, day=day, gate=gate, zip=code, city=city, x=idle))
    assert {"zip → city", "day, flight → gate"} <= set(rules.index)
    assert [text for text in rules.index if text.endswith("city")] == ["zip → city"]
    assert not rules.index.str.contains("x").any()
    assert rules.loc["zip → city", "p_value"] < 1e-100
    assert 0.2 < rules.loc["zip → city", "guess_rate"] < 0.3


def test_two_columns_are_found_where_neither_says_anything_alone():
    x, y = np.random.default_rng(0).integers(2, size=(2, 80))
    assert set(found(graph_of_columns(x=x, y=y, z=x ^ y)).index) == {
        "x, y → z",
        "x, z → y",
        "y, z → x",
    }


@pytest.mark.parametrize("seed", range(10))
def test_small_groups_rare_values_near_keys_and_constants_give_nothing(seed):
    random = np.random.default_rng(seed)
    sizes = {"pairs": 200, "near_key": 4000, "coin": 2, "die": 6, "constant": 1}
    columns = {name: random.integers(size, size=400) for name, size in sizes.items()}
    columns |= {f"rare{n}": (random.random(400) < 0.04).astype(int) for n in range(3)}
    columns["blank_with_coin"] = columns["coin"] - 1
    assert found(graph_of_columns(**columns)).empty


def test_a_column_that_shifts_the_odds_but_never_the_commonest_value_settles_nothing():
    random = np.random.default_rng(0)
    branch = random.integers(10, size=4000)
    fraud = random.random(4000) < np.where(branch < 3, 0.35, 0.01)
    assert "branch → fraud" not in found(graph_of_columns(branch=branch, fraud=fraud * 1)).index


def test_the_bound_and_the_guess_agree_with_every_order_of_a_small_column():
    groups = Column(np.array([0, 1, 0, 2, 1, 0, 2, 1], np.int32), 3)
    everyone, rows = Column(np.zeros(8, np.int32), 1), shared_rows(groups)
    orders = sorted(set(permutations([0, 0, 0, 1, 1, 1, 2, 2])))
    rights = [Column(np.array(order, np.int32), 3) for order in orders]
    p = np.sort([np.exp(bet_within(everyone, groups, rows, right)) for right in rights])
    assert p[0] < 0.2
    assert (np.arange(1, len(p) + 1) / len(p) <= p).all()

    left = [(n, "left", code) for n, code in enumerate(groups.codes)]
    supports = [
        tables.counts(left + [(n, "right", v) for n, v in enumerate(order)], ["left"], "right")[0]
        for order in orders
    ]
    guesses = [guess(None, groups, rights[0], seed).support for seed in range(30)]
    assert np.mean(guesses) == pytest.approx(np.mean(supports), abs=0.15)


def test_a_small_budget_goes_to_single_columns_and_says_what_it_left_out():
    columns = np.random.default_rng(0).integers(4, size=(30, 100))
    graph = graph_of_columns(**{f"c{n}": c for n, c in enumerate(columns)}, copy=columns[-1])
    result = search(graph, work=2e6)
    assert set(result.rules.texts(graph)) == {"c29 → copy", "copy → c29"}
    assert f"{14_415 - result.tried:,} of 14,415 possible dependencies" in result.unsearched
    assert search(graph).unsearched == ""


def test_only_the_heads_that_are_asked_for_are_searched():
    x = np.arange(60) % 5
    graph = graph_of_columns(x=x, y=x, z=x)
    assert list(found(graph, heads=np.array([2])).index) == ["x → z", "y → z"]


def test_rare_relations_are_left_out_of_a_table_too_sparse_to_lay_out(monkeypatch):
    monkeypatch.setattr(dependencies, "MAX_CELLS", 100)
    x = np.arange(60) % 5
    rare = {f"rare{n}": np.where(np.arange(60) == n, 0, -1) for n in range(20)}
    result = search(graph := graph_of_columns(x=x, y=x, **rare))
    assert set(result.rules.texts(graph)) == {"x → y", "y → x"}
    assert result.unsearched == "14 rare relations were not searched for dependencies."


def test_jobs_can_be_sent_to_other_machines():
    class Pickling:
        def map(self, *work):
            return Threads(2).map(*pickle.loads(pickle.dumps(work)))

    graph = graph_of_columns(x=np.arange(60) % 10, y=np.arange(60) % 5)
    pd.testing.assert_frame_equal(found(graph, workers=Pickling()), found(graph))


def test_a_zip_code_settles_a_hospitals_city(shared):
    rules = found(read_graph(shared / "tables/hospital/dirty.csv"))
    assert rules.loc["zip → city", ["support", "body_size"]].tolist() == [941, 975]
