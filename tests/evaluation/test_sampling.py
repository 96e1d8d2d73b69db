"""A large graph is measured on some of the test facts that rulemine held out."""

import numpy as np
import pytest

import rulemine
from rulemine.api import stages


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(stages, "MAX_TEST_SCORES", 1)
    monkeypatch.setattr(stages, "MIN_TEST_FACTS", 40)


def asked(run):
    rows = run.metrics_by_relation.query("task == 'object' and setting == 'raw'")
    return rows.groupby("relation")["queries"].first()


def test_each_relation_keeps_its_share(sample_run, small_limit):
    run = rulemine.train(epochs=1)
    shares = asked(sample_run) * 40 / asked(sample_run).sum()
    assert asked(run).sum() == 40
    assert np.abs(asked(run).sub(shares, fill_value=0)).max() < 1
    assert any("metrics are of 40 of" in notice for notice in run.notices)


def test_the_users_own_test_facts_are_all_ranked(sample_run, small_limit, tmp_path):
    for part, facts in vars(sample_run.split).items():
        named = sample_run.graph.name(facts)
        named.to_csv(tmp_path / f"{part}.txt", sep="\t", header=False, index=False)
    assert asked(rulemine.train(tmp_path, epochs=1)).sum() == len(sample_run.split.test)
