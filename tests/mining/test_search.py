import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.errors import LimitError, OptionError
from rulemine.mining import search
from tests.graphs import graph_of, planted, triples

RULES_ONLY = {"model": "none", "no_metrics": True}
COUNTS = ["support", "body_size", "pca_confidence"]


def mine(facts, **options):
    return rulemine.mine(facts, **RULES_ONLY | options)


@pytest.fixture
def guided(monkeypatch):
    monkeypatch.setattr(search, "MAX_PATHS", 1)


@pytest.mark.parametrize("length", [1, 2, 3, 4, 5])
def test_a_guided_search_finds_a_planted_rule_and_says_that_it_was_partial(guided, length):
    run = mine(planted(length), length=length, head="head", budget=1)
    best = run.rule_set.named(run.graph)[0]
    assert [step.relation for step in best.body] == [f"r{k}" for k in range(length)]
    assert run.rules.loc[0, ["support", "body_size", "exact"]].tolist() == [270, 300, True]
    assert run.about["search"]["complete"] is False
    assert any("not searched completely" in notice for notice in run.notices)


def test_exact_rows_of_a_guided_search_are_rows_of_the_complete_one(monkeypatch):
    complete = mine(None, length=3).rules.set_index("rule")
    monkeypatch.setattr(search, "MAX_PATHS", 1)
    partial = mine(None, length=3, budget=0.01).rules.set_index("rule")
    exact = partial[partial["exact"]]
    assert 10 < len(exact) < len(complete)
    pd.testing.assert_frame_equal(exact[COUNTS], complete.loc[exact.index, COUNTS])


def test_what_the_budget_leaves_estimated_is_marked_and_about_right(guided):
    run = mine(planted(2, starts=60_000, noise=0), length=2, head="head", budget=0.01)
    (row,) = run.rules.itertuples()
    assert not row.exact
    assert row.confidence == pytest.approx(0.9, abs=0.1)
    assert row.body_size == 60_000
    assert run.about["search"]["lengths"][0]["estimated"] == 1


def test_a_larger_budget_is_advised_only_where_the_budget_was_the_limit(guided):
    tight, ample = (mine(planted(2), length=2, head="head", budget=b) for b in (0.01, 1000))
    assert "A larger --budget" in tight.notices[0]
    assert "A larger --budget" not in ample.notices[0]


def test_a_head_without_training_facts_is_named():
    run = mine(graph_of("a r b, b r c", test="a late c"), head="late")
    assert "late gets no rules: all its facts are in valid or test." in run.notices


def test_a_budget_gives_the_same_rules_on_any_number_of_threads(guided):
    one, three = (mine(None, length=3, budget=0.05, threads=n).rules for n in (1, 3))
    assert len(one) > 10
    pd.testing.assert_frame_equal(one, three)


def test_a_complete_search_that_cannot_fit_is_refused_with_its_estimate():
    with pytest.raises(LimitError, match=r"about [\d,]+ paths"):
        mine(None, length=10, search="all")


def test_too_many_rules_for_memory_are_refused_too(monkeypatch):
    monkeypatch.setattr(search, "MAX_RULES", 5)
    with pytest.raises(LimitError, match=r"about [\d,]+ rules"):
        mine(None, length=3, search="all")


def test_a_hub_is_counted_exactly():
    spokes = 20_000
    facts = [(f"p{i}", "in", "hub") for i in range(spokes)]
    facts += [(f"p{i}", "knows", f"p{i + 1}") for i in range(spokes - 1)]
    rules = mine(facts, length=2, head="knows", min_confidence=0).rules.set_index("rule")
    row = rules.loc["in(a, b) ∧ in(c, b) ⇒ knows(a, c)"]
    assert (row["support"], row["body_size"]) == (spokes - 1, spokes * (spokes - 1))


@pytest.mark.parametrize(
    ("threshold", "column"),
    [
        ("min_support", "support"),
        ("min_confidence", "confidence"),
        ("min_head_coverage", "head_coverage"),
        ("min_pca_confidence", "pca_confidence"),
    ],
)
def test_thresholds_are_inclusive(threshold, column):
    every = mine(None).rules
    least = np.sort(every[column])[len(every) // 2].item()
    kept = mine(None, **{threshold: least}).rules
    assert kept["rule"].tolist() == every.loc[every[column] >= least, "rule"].tolist()


def test_no_rule_is_a_result_with_the_same_columns_and_a_cause():
    run = mine(None, min_support=10**6)
    assert run.rules.empty
    assert run.rules.dtypes.to_dict() == mine(None).rules.dtypes.to_dict()
    assert "--min-support 1000000 removed the most" in run.notices[-1]


def test_with_no_thresholds_every_candidate_is_a_row():
    none = {"min_support": 0, "min_confidence": 0, "min_head_coverage": 0}
    rules = mine(triples("a r b, b r c"), length=1, **none).rules
    assert rules[["rule", "support"]].values.tolist() == [["r(b, a) ⇒ r(a, b)", 0]]


def test_nearest_counts_only_the_candidates(sample_run):
    run = rulemine.mine(length=2, reuse=sample_run, search="nearest", nearest=3, no_metrics=True)
    assert run.candidates.groupby("head").size().max() == 3
    near = sample_run.rules[sample_run.rules["distance_rank"] <= 3]
    assert run.rules["rule"].tolist() == near["rule"].tolist()


def test_embedrule_ranks_by_confidence(sample_run):
    rules = rulemine.mine(length=2, reuse=sample_run, search="embedrule", no_metrics=True).rules
    assert rules["confidence"].is_monotonic_decreasing
    assert (rules[["head", "body_1", "body_2"]].nunique(axis=1) == 3).all()
    assert len(rules) > 0


@pytest.mark.parametrize(
    "option", [{"search": "nearest"}, {"rank_by": "distance"}, {"max_distance": 1}]
)
def test_distance_without_a_model_is_refused(option):
    with pytest.raises(OptionError, match="needs distances"):
        mine(None, **option)


def test_each_removed_rule_is_counted_once():
    every = mine(None, length=2, min_support=1, min_confidence=0, min_head_coverage=0).rules
    assert mine(None, length=2, min_support=10**6).notices[-1].endswith(f": {len(every)}.")


def test_the_predictors_reuse_the_first_pass_over_a_given_train_part(monkeypatch):
    lengths, run_pass = [], search.Exhaustive.run
    monkeypatch.setattr(
        search.Exhaustive,
        "run",
        lambda plan, *rest: lengths.append(plan.length) or run_pass(plan, *rest),
    )
    facts = planted(2)
    run = rulemine.mine(graph_of(facts[40:], valid=facts[:20], test=facts[20:40]), model="none")
    assert lengths == [1, 2]
    assert run.about["predictors"]["rules"] >= len(run.rules) > 0


def test_hubs_cost_nothing_where_no_path_of_that_length_closes_a_head():
    records = pd.DataFrame({"id": range(3000), "size": ["S", "M", "L"] * 1000, "shop": "Lyon"})
    run = mine(records, length=2, kinds="path", budget=0.01)
    assert run.about["search"]["lengths"][0]["complete"]
