import random
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import rulemine
from rulemine.errors import InputError, OptionError, UnknownNameError
from rulemine.storage.folder import TABLES
from tests.graphs import graph_of, planted, triples

QUICK = {"epochs": 3, "dim": 16, "length": 2}


def assert_same_tables(one, other, tables=TABLES):
    for name in tables:
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)


def test_the_sample_shows_the_nationality_rule_and_an_inverse_step(sample_run):
    first = sample_run.rules.head(10)
    assert "BornInCity(a, b) ∧ CityOfCountry(b, c) ⇒ Nationality(a, c)" in first["rule"].tolist()
    assert first[["inverse_1", "inverse_2"]].any(axis=None)
    assert list(sample_run.about["seconds"]) == ["read", "train", "mine", "evaluate", "report"]


def test_the_order_of_lines_changes_nothing():
    facts = planted(2)
    assert_same_tables(rulemine.mine(facts, **QUICK), rulemine.mine(facts[::-1], **QUICK))


def test_other_test_facts_change_no_weight_no_rule_and_nothing_fitted(sample_run, tmp_path):
    name, split = sample_run.graph.name, sample_run.split
    train, valid, test = (name(part).values.tolist() for part in vars(split).values())
    other = [(o, r, s) for s, r, o in test[:50]] + triples("Aaa New Ada, Ada Sibling Zzz")
    runs = [
        rulemine.mine(graph_of(train, valid=valid, test=facts), out=tmp_path / str(i), **QUICK)
        for i, facts in enumerate([test, other])
    ]
    assert runs[0].about["predictors"]["calibrated"]
    rules = [run.rules.drop(columns=["heldout_hits", "heldout_precision"]) for run in runs]
    pd.testing.assert_frame_equal(*rules, check_exact=True)
    assert_same_tables(*runs, tables=["candidates"])
    assert np.array_equal(runs[0].model.weights.entities, runs[1].model.weights.entities)
    assert np.array_equal(runs[0].model.weights.steps, runs[1].model.weights.steps)
    fitted = [load_file(run.folder / "predictors.safetensors") for run in runs]
    assert all(torch.equal(fitted[0][key], fitted[1][key]) for key in fitted[0])
    assert runs[0].weights.relation_mix == runs[1].weights.relation_mix
    assert not runs[0].metrics.equals(runs[1].metrics)
    assert len(runs[1].predict("Zzz", "New")) > 0


def test_one_file_has_its_rules_counted_on_all_facts_and_a_folder_on_train():
    train, test = "a r b, c r d, a h b, c h d, e r f", "e h f"
    whole = rulemine.mine(triples(f"{train}, {test}"), length=1, head="h", model="none")
    parts = rulemine.mine(graph_of(train, test=test), length=1, head="h", model="none")
    assert (whole.rules["support"].item(), parts.rules["support"].item()) == (3, 2)
    assert parts.rules["heldout_hits"].item() == 1


def test_head_narrows_rules_and_metrics():
    run = rulemine.mine(head="Nationality", **QUICK)
    for table, column in [
        (run.rules, "head"),
        (run.candidates, "head"),
        (run.metrics_by_relation, "relation"),
    ]:
        assert set(table[column]) == {"Nationality"}


def test_an_unknown_head_gets_the_nearest_name():
    with pytest.raises(UnknownNameError, match="Did you mean 'Sibling'"):
        rulemine.mine(head="siblings")


@pytest.mark.parametrize("facts", ["a r b", "a r a", "a r b, c s d", "a r b, b r a, a s a"])
def test_the_smallest_graphs_give_every_table_and_say_why_there_are_no_metrics(facts, tmp_path):
    run = rulemine.mine(triples(facts), out=tmp_path / "run")
    assert run.metrics.empty
    assert any("no metrics" in notice for notice in run.notices)
    assert list(rulemine.load(run.folder).infer())[:3] == ["subject", "relation", "object"]


def test_reuse_takes_the_model_and_the_split(tmp_path):
    trained = rulemine.train(planted(2), epochs=3, dim=16, seed=5, out=tmp_path / "model")
    run = rulemine.mine(planted(2), reuse=tmp_path / "model", length=2)
    assert np.array_equal(run.split.test, trained.split.test)
    pd.testing.assert_frame_equal(run.metrics.query("predictor == 'embedding'"), trained.metrics)
    assert run.about["seconds"]["train"] == 0
    with pytest.raises(InputError, match="other facts"):
        rulemine.mine(planted(2)[1:], reuse=trained)
    with pytest.raises(OptionError, match="--dim 8"):
        rulemine.mine(reuse=trained, dim=8)


@pytest.mark.parametrize("model", ["ntn", "bilinear-linear"])
def test_a_model_that_cannot_compose_mines_without_distances(model):
    run = rulemine.mine(planted(2), model=model, epochs=1, dim=4, length=2)
    assert len(run.rules) > 0
    assert run.rules["distance"].isna().all()
    assert any("can't compose" in notice for notice in run.notices)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_suport": 2}, "Did you mean 'min_support'"),
        ({"length": "3-1"}, "--length"),
        ({"length": 0}, "--length"),
        ({"length": 11}, "from 1 to 10"),
        ({"min_confidence": 10}, "from 0 to 1"),
        ({"min_confidence": float("nan")}, "--min-confidence"),
        ({"search": "best"}, "auto, all"),
        ({"threads": 0}, "--threads"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(OptionError, match=message):
        rulemine.mine(**options)


def test_the_library_leaves_its_caller_as_it_found_it(tmp_path, monkeypatch, capfd):
    def state():
        denormal = (torch.tensor([sys.float_info.min], dtype=torch.float64) / 2).item()
        randomness = (
            random.getstate(),
            np.random.get_state()[1].tolist(),
            torch.get_rng_state().tolist(),
        )
        return randomness, torch.get_num_threads(), torch.is_grad_enabled(), denormal

    monkeypatch.chdir(tmp_path)
    before = state()
    rulemine.mine(planted(2), threads=3, **QUICK).infer(top=5)
    assert state() == before
    assert capfd.readouterr() == ("", "")
    assert list(tmp_path.iterdir()) == []


def test_reuse_keeps_the_whole_split_and_the_heads_that_it_was_drawn_for():
    trained = rulemine.train(planted(2), head="head", model="transe", epochs=1, dim=4)
    quick = rulemine.mine(reuse=trained, no_metrics=True)
    assert np.array_equal(quick.split.test, trained.split.test)
    assert set(quick.rules["head"]) == {"head"}
    with pytest.raises(OptionError, match="--model distmult"):
        rulemine.mine(reuse=trained, model="distmult")


def test_imported_vectors_are_known_by_their_own_model(tmp_path):
    rulemine.train(planted(2), model="ntn", epochs=1, dim=4).export("vectors", tmp_path)
    options = {"graph": planted(2), "vectors": tmp_path, "no_metrics": True}
    assert rulemine.mine(**options).about["settings"]["model"] == "ntn"
    with pytest.raises(OptionError, match="ntn can't give"):
        rulemine.mine(search="nearest", **options)
    with pytest.raises(OptionError, match="vectors of ntn"):
        rulemine.mine(model="distmult", **options)
