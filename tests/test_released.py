"""What a release stored still opens, whole, and the examples of its manual still run.

Expected values come from the stored files, read without rulemine. Tables may gain columns.
"""

import json
import shutil
import tarfile

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import rulemine
from tests.manual import examples, run_examples

FACT = ["subject", "relation", "object"]
RUNS = ["sample", "shop", "rules-only", "model"]
PAGES = "commands exports inputs prediction python reasoning search tutorial"


def unpacked(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(archive) as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        files.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def stored(shared, tmp_path_factory):
    return unpacked(shared / "released/format-1.tar.gz", tmp_path_factory)


@pytest.fixture(scope="module")
def manual(shared, tmp_path_factory):
    return unpacked(shared / "released/docs-55141e9.tar.gz", tmp_path_factory)


def facts_of(table):
    return sorted(table[FACT].itertuples(index=False, name=None))


def stored_ids(folder, kind):
    return pd.read_parquet(folder / "names.parquet").query("kind == @kind")["id"].to_numpy()


def stored_split(folder):
    table = pd.read_parquet(folder / "split.parquet")
    for column, kind in zip(FACT, ("entity", "relation", "entity"), strict=True):
        table[column] = stored_ids(folder, kind)[table[column]]
    return [facts_of(table[table["part"] == part]) for part in range(3)]


@pytest.mark.parametrize("name", RUNS)
def test_a_run_has_its_tables_and_facts(stored, name):
    run = rulemine.load(stored / name)
    reports = sorted((stored / name).glob("*.csv"))
    assert len(reports) == 6
    for report in reports:
        table = pd.read_parquet(report.with_suffix(".parquet"))
        pd.testing.assert_frame_equal(
            getattr(run, report.stem)[table.columns], table, check_exact=True, check_dtype=False
        )
    facts = pd.read_parquet(stored / name / "facts.parquet")
    assert facts_of(run.graph.to_frame()) == facts_of(facts)
    manifest = json.loads((stored / name / "run.json").read_bytes())
    assert run.notices == manifest["notices"]
    for key in ("settings", "input", "split"):
        assert manifest[key].items() <= run.about[key].items()


@pytest.mark.parametrize("name", RUNS)
def test_a_run_saved_again_keeps_its_split(stored, name, tmp_path):
    rulemine.load(stored / name).save(tmp_path / name)
    assert stored_split(tmp_path / name) == stored_split(stored / name)


@pytest.mark.parametrize("name", ["sample", "shop", "model"])
def test_a_run_has_its_model(stored, name):
    model, weights = (
        rulemine.load(stored / name).model,
        load_file(stored / name / "model.safetensors"),
    )
    entities = [model.entity_vector(e) for e in stored_ids(stored / name, "entity")]
    steps = [
        model.relation_weights(relation, inverse=inverse)
        for relation in stored_ids(stored / name, "relation")
        for inverse in (False, True)
    ]
    for rows, kind in ((entities, "entities"), (steps, "steps")):
        found = np.array(rows)
        if np.iscomplexobj(found):  # stored as the real parts, then the imaginary ones
            found = np.hstack([found.real, found.imag])
        np.testing.assert_array_equal(found, weights[kind])


def test_a_reused_model_ranks_its_test_facts_as_it_did(stored):
    before = pd.read_parquet(stored / "model/metrics.parquet")
    after = rulemine.mine(reuse=stored / "model", length=1).metrics
    after = after[after["predictor"] == "embedding"].reset_index(drop=True)
    pd.testing.assert_frame_equal(after[before.columns], before, check_dtype=False, rtol=1e-3)


@pytest.mark.parametrize("name", ["sample", "rules-only"])
def test_a_run_predicts_what_its_first_rule_gives(stored, name):
    run, fact = rulemine.load(stored / name), ("Ada", "Nationality", "France")
    assert facts_of(run.predict(subject=fact[0], relation=fact[1], top=1)) == [fact]
    assert run.explain(*fact).rules[0].paths


@pytest.mark.parametrize("name", RUNS)
def test_a_run_infers_new_facts(stored, name):
    run = rulemine.load(stored / name)
    inferred = run.infer(top=5)
    assert len(set(facts_of(inferred)) - set(facts_of(run.graph.to_frame()))) == 5
    assert inferred["probability"].between(0, 1).all()


@pytest.mark.parametrize("name", RUNS)
def test_a_run_is_applied_to_its_own_data_with_the_same_counts(stored, manual, name, tmp_path):
    run = rulemine.load(stored / name)
    run.apply(manual / "data" / ("shop" if name == "shop" else "sample.csv"), out=tmp_path / "new")
    columns = ["rule", "support", "body_size"]
    assert rulemine.load(tmp_path / "new").rules[columns].equals(run.rules[columns])


def test_a_check_gives_its_counts_again_and_is_replaced(stored, manual, tmp_path):
    folder = shutil.copytree(stored / "check", tmp_path / "check")
    columns = ["rule", "support", "body_size"]
    before = pd.read_csv(folder / "rules.csv")[columns]
    checked = rulemine.check(folder, manual / "data/sample.csv", out=folder)
    assert checked.rules[columns].to_numpy().tolist() == before.to_numpy().tolist()
    assert checked.rules["given_support"].tolist() == before["support"].tolist()


def test_a_compressed_graph_expands_and_is_replaced(stored, tmp_path):
    file = shutil.copy(stored / "sample.rules", tmp_path)
    facts = pd.read_parquet(stored / "sample/facts.parquet")
    assert facts_of(rulemine.expand(file)) == facts_of(facts)
    rulemine.compress([("a", "r", "b")], out=file)
    assert facts_of(rulemine.expand(file)) == [("a", "r", "b")]


def test_a_run_is_replaced(stored, tmp_path):
    folder = shutil.copytree(stored / "shop", tmp_path / "run")
    rulemine.mine([("a", "r", "b")], model="none", no_metrics=True, out=folder)
    assert facts_of(rulemine.load(folder).graph.to_frame()) == [("a", "r", "b")]
    assert not list(folder.glob("*edited*"))


@pytest.mark.parametrize("page", ["README", *(f"docs/{name}" for name in PAGES.split())])
def test_the_examples_of_the_released_manual_run(manual, stored, page, tmp_path):
    assert examples(manual / f"{page}.md")
    run_examples(manual / f"{page}.md", manual / "data", stored / "sample", tmp_path)
