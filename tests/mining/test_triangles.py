from collections import Counter
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulemine
from rulemine.graph.arrays import both_ways
from rulemine.graph.index import GraphIndex
from rulemine.mining import search
from rulemine.mining.paths import triangles
from tests.graphs import fact_arrays, planted


def mine(facts=None, **options):
    return rulemine.mine(facts, model="none", no_metrics=True, length=(1, 2), **options)


def groundings_by_rule(facts, length):
    edges, found = both_ways(facts).tolist(), Counter()
    for path in product(edges, repeat=length):
        starts, steps, ends = zip(*path, strict=True)
        if starts[1:] == ends[:-1] and len({*starts, *ends}) == length + 1:
            heads = [r for s, r, o in facts.tolist() if (s, o) == (starts[0], ends[-1])]
            found.update((head, *steps) for head in heads if steps != (2 * head,))
    return found


@given(fact_arrays(), st.sampled_from([1, 2]))
def test_the_bounds_are_the_groundings_that_give_a_fact(facts, length):
    with patch.multiple(triangles, ENTITIES_PER_JOB=3, CYCLES_AT_ONCE=200):
        paths, bounds = triangles.support_bounds(GraphIndex(facts), length, 2, np.inf)
    found = dict(zip(map(tuple, paths.rows().tolist()), bounds, strict=True))
    assert found == groundings_by_rule(facts, length)


def test_entities_that_share_a_slot_close_no_cycle():
    facts = np.array([[0, 0, 1], [0, 0, 1 + triangles.SLOTS], [1, 0, 2], [2, 0, 3], [1, 1, 3]])
    facts = np.vstack([facts, [[1 + triangles.SLOTS, 0, end] for end in (4, 5, 6)]])
    assert not len(triangles.support_bounds(GraphIndex(facts), 1, 1, np.inf)[0])
    assert triangles.support_bounds(GraphIndex(facts), 2, 1, np.inf)[1].tolist() == [1, 1, 1]


@pytest.mark.parametrize("cycles_at_once", [1, 300], ids=["given up", "in several rounds"])
def test_bounding_changes_no_rule_and_no_count(monkeypatch, cycles_at_once):
    walked = mine().rules
    monkeypatch.setattr(search, "MANY_FACTS", 0)
    monkeypatch.setattr(triangles, "CYCLES_AT_ONCE", cycles_at_once)
    pd.testing.assert_frame_equal(mine().rules, walked)


def test_viable_rules_past_the_budget_are_the_candidates_of_the_guided_search(monkeypatch):
    monkeypatch.setattr(search, "MANY_FACTS", 0)
    monkeypatch.setattr(search, "MAX_PATHS", 1)
    run = mine(planted(2, noise=0), head="head")
    assert run.rules[["support", "body_size"]].to_numpy().tolist() == [[270, 300]]
    assert run.about["search"]["lengths"][1]["counted"] == 1


def test_the_threshold_that_ruled_out_the_bounds_is_named(monkeypatch):
    monkeypatch.setattr(search, "MANY_FACTS", 0)
    assert "--min-support 1000 removed the most" in mine(planted(2), min_support=1000).notices[0]
