import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulemine
from rulemine.graph.arrays import as_set
from rulemine.mining import sketch, variants
from tests import slow
from tests.graphs import fact_arrays, graph_of, matcher_of


def sketch_of(matcher, body, size, most_work=1e12):
    bodies, sizes = np.array([body]), np.array([size])
    return sketch.sketch_bodies(matcher, bodies, sizes, most_work)[0][0]


def slow_sketch(pairs, entity_count):
    """Hashes every pair."""
    as_subject, as_object = sketch.entity_keys(entity_count).tolist()
    bins = [0] * sketch.BINS
    for hashed in sorted((as_subject[s] ^ as_object[o] for s, o in pairs), reverse=True):
        bins[hashed % sketch.BINS] = hashed // sketch.BINS % 255 + 1
    return bins


def variant_of(run, threads=1):
    matcher = matcher_of(run.graph.facts, threads=threads)
    return variants.with_variants(run.rule_set, matcher).measures["variant_of"]


@pytest.fixture(scope="module")
def run():
    return rulemine.mine(length=(1, 3), model="none", no_metrics=True)


@given(fact_arrays(), st.lists(st.integers(0, 5), min_size=1, max_size=3), st.booleans())
def test_a_sketch_is_of_the_pairs_whichever_end_is_walked_from(facts, body, distinct):
    body = [step % (2 * facts[:, 1].max() + 2) for step in body]
    pairs = slow.pairs(facts.tolist(), body, distinct)
    found = sketch_of(matcher_of(facts, distinct), body, len(pairs))
    assert found.tolist() == slow_sketch(pairs, 7)


@given(fact_arrays())
def test_a_steps_sketch_is_of_its_facts(facts):
    for step, found in enumerate(sketch.sketch_steps(facts, 7, 3)):
        assert found.tolist() == slow_sketch(slow.pairs(facts.tolist(), [step], False), 7)


def test_hashing_only_the_likely_pairs_of_a_large_body_changes_hardly_a_bin():
    facts = as_set(np.array([(entity, 0, entity % 3) for entity in range(3, 400)]))
    pairs = slow.pairs(facts.tolist(), [0, 1], True)
    found = sketch_of(matcher_of(facts), [0, 1], len(pairs))
    assert len(pairs) > 50_000
    assert (found == slow_sketch(pairs, 400)).mean() > 0.95
    assert (found == slow_sketch(pairs, 400))[found > 0].all()


def test_a_body_through_a_hub_is_given_up_within_its_work():
    members = np.arange(1, 100_001)
    matcher = matcher_of(np.column_stack([members, 0 * members, 0 * members]))
    bodies, sizes = np.array([[0, 1], [0, -1]]), np.array([10**10, 10**5])
    (hub, plain), work = sketch.sketch_bodies(matcher, bodies, sizes, 1e8)
    assert not hub.any() and plain.any()
    assert work < 1e7


def test_variants_share_most_pairs_and_leaders_do_not(run):
    table, edges = run.rules, matcher_of(run.graph.facts).adjacency
    rules = run.rule_set.paths

    def pairs_of(body):
        paths = np.arange(edges.entity_count)[:, None]
        for step in body[body >= 0]:
            rows, ends = edges.expand(paths[:, -1], step)
            paths = np.column_stack([paths[rows], ends])[(paths[rows] != ends[:, None]).all(axis=1)]
        return {(path[0], path[-1]) for path in paths.tolist()}

    pairs = [pairs_of(body) for body in rules.bodies]
    leaders = np.flatnonzero(table["variant_of"].isna())
    assert 100 < len(leaders) < len(table) - 100
    for row, rank in table["variant_of"].dropna().items():
        assert rank - 1 < row and rank - 1 in leaders and rules.heads[rank - 1] == rules.heads[row]
        assert len(pairs[row] & pairs[rank - 1]) > 0.55 * len(pairs[row] | pairs[rank - 1])
    for one in leaders:
        for other in leaders[(leaders < one) & (rules.heads[leaders] == rules.heads[one])]:
            assert len(pairs[one] & pairs[other]) < 0.85 * len(pairs[one] | pairs[other])


def test_families_are_the_same_with_any_number_of_threads(run):
    pd.testing.assert_series_equal(variant_of(run, threads=1), variant_of(run, threads=3))


def test_when_work_runs_out_the_best_rules_still_have_families(run, monkeypatch):
    monkeypatch.setattr(variants, "TOTAL_WORK", 3e5)
    found, full = variant_of(run), run.rules["variant_of"]
    assert found[:20].equals(full[:20]) and found[:20].notna().any()
    assert found[-100:].isna().all() and full[-100:].notna().any()


def test_duplicate_inverse_and_symmetric_relations_are_synonyms():
    graph = graph_of(
        "x child y, x child z, x kid y, x kid z, y parent x, z parent x, x wed w, w wed x"
    )
    synonyms = variants.synonyms(graph, np.arange(4))
    assert synonyms.reshape(-1, 2).tolist() == [[0, 1], [0, 1], [1, 0], [6, 6]]


def test_a_head_with_too_many_families_still_finds_neighbouring_variants(run, monkeypatch):
    monkeypatch.setattr(variants, "LEADERS_PER_HEAD", 4)
    found, full = variant_of(run), run.rules["variant_of"]
    next_in_line = (full == run.rules["rank"] - 1).fillna(False)
    assert next_in_line[-100:].any() and found[next_in_line].notna().all()
    assert found.count() < full.count()
