"""`--thorough`, and the ranker for entities that have no vector."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.evaluation.ranks import rank_facts
from rulemine.prediction.training import MIX_FEATURES, Lists, train_ranker


@pytest.fixture(scope="module")
def thorough(sample_run):
    return rulemine.mine(reuse=sample_run, thorough=True, threads=1)


def test_companions_and_mixes_are_saved_with_the_run(thorough, tmp_path):
    assert list(thorough.model.companions) == ["complex", "transe"]
    assert "transe_log_rank" in thorough.weights.ranker.features
    thorough.save(tmp_path / "run")
    facts, graph = thorough.split.test, thorough.graph
    scorers = (
        run.predictor.scorer_for(facts) for run in (thorough, rulemine.load(tmp_path / "run"))
    )
    pd.testing.assert_frame_equal(*(rank_facts(s, facts, graph.facts, graph) for s in scorers))


def test_each_step_learns_which_group_of_rules_to_trust():
    names, steps = ("best_rule_log_odds", *MIX_FEATURES), np.arange(400) % 2
    features = np.random.default_rng(0).normal(size=(400, 100, len(names))).astype(np.float32)
    positive = np.arange(100) == features[np.arange(400), :, 1 + steps].argmax(axis=1)[:, None]
    lists = Lists(steps, features, np.ones_like(positive), positive, np.ones(400, np.float32))
    ranker = train_ranker(lists, names, seed=0, thorough=True)
    assert ranker.mixes[0]["step_mix"][:2, :3].argmax(axis=1).tolist() == [0, 1]


def test_a_graph_of_new_entities_is_ranked_as_well_as_a_run_without_a_model(sample_run, tmp_path):
    for part, facts in vars(sample_run.split).items():
        named = sample_run.graph.name(facts)
        named[["subject", "object"]] = "new " + named[["subject", "object"]]
        named.to_csv(tmp_path / f"{part}.txt", sep="\t", header=False, index=False)
    applied = sample_run.apply(tmp_path)

    def mrr(run):
        rows = run.metrics.query("predictor == 'combined' and setting == 'filtered'")
        return rows.set_index("task")["mrr"]["both"]

    assert applied.model is None and applied.weights.ranker.calibrations
    assert mrr(applied) == pytest.approx(mrr(rulemine.mine(tmp_path, model="none")), abs=0.04)


def test_only_entities_without_a_vector_get_the_second_ranker(thorough, tmp_path):
    facts = thorough.graph.to_frame()
    names = ["Zoe", *(f"Zoe {n}" for n in range(9))]
    newcomers = pd.DataFrame([[n, "BornInCity", "Paris"] for n in names], columns=facts.columns)
    thorough.apply(pd.concat([facts, newcomers])).save(tmp_path / "run")
    both = rulemine.load(tmp_path / "run").predictor
    number, relation = both.context.graph.entities.number, both.context.graph.relations.number
    asked = np.full(2, 2 * relation("Nationality")), np.array([number("Ada"), number("Zoe")])
    first = replace(both, weights=replace(both.weights, ranker_without_model=None))
    second = replace(both, context=both.context.without_model, weights=both.weights.without_model())
    expected = first.answers(*asked)[1][0], second.answers(*asked)[1][1]
    np.testing.assert_allclose(both.answers(*asked)[1], expected, atol=1e-5)
    assert both.answers(*asked)[0][1, 0] == number("France")
