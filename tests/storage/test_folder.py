import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.api import stages
from rulemine.errors import InputError, OutputError
from rulemine.storage.folder import TABLES
from tests.graphs import planted


@pytest.fixture
def copy(sample_run, tmp_path):
    return shutil.copytree(sample_run.folder, tmp_path / "moved")


@pytest.fixture(scope="module")
def other():
    return rulemine.mine(planted(1), model="none", no_metrics=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_moved_run_gives_the_same_tables_and_answers(sample_run, copy):
    loaded = rulemine.load(copy)
    for name in TABLES:
        pd.testing.assert_frame_equal(
            getattr(loaded, name), getattr(sample_run, name), check_exact=True
        )
    pd.testing.assert_frame_equal(loaded.infer(top=50), sample_run.infer(top=50), check_exact=True)
    assert loaded.about == sample_run.about


def test_a_saved_run_answers_without_building_its_index_again(sample_run, monkeypatch):
    expected = sample_run.predict("Ada", "Nationality")
    monkeypatch.delattr("rulemine.graph.index.build_adjacency")
    loaded = rulemine.load(sample_run.folder)
    pd.testing.assert_frame_equal(loaded.predict("Ada", "Nationality"), expected)
    np.testing.assert_equal(loaded.matcher.index.sources, sample_run.matcher.index.sources)


def test_a_new_run_replaces_the_old_and_spares_the_users_files(other, copy):
    (copy / "notes.txt").write_text("mine")
    other.save(copy)
    assert (copy / "notes.txt").read_text() == "mine"
    assert not (copy / "model.safetensors").exists()
    assert rulemine.load(copy).rules.equals(other.rules)


def test_a_users_file_with_one_of_our_names_is_never_overwritten(other, tmp_path):
    (tmp_path / "rules.csv").write_text("mine")
    with pytest.raises(OutputError, match=r"rules\.csv"):
        other.save(tmp_path)
    assert contents(tmp_path) == {"rules.csv": b"mine"}


def test_inferred_facts_never_overwrite_the_runs_own(sample_run, copy):
    with pytest.raises(OutputError, match="own files"):
        sample_run.infer(out=copy / "facts.parquet")


def test_an_unwritable_folder_is_found_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "obtain_model", lambda *_: pytest.fail("training began"))
    (tmp_path / "file").touch()
    for out in (tmp_path / "file", tmp_path / "file/run"):
        with pytest.raises(OutputError, match="--out"):
            rulemine.mine(out=out)


@pytest.mark.parametrize(
    "name",
    [
        "run.json",
        "model.safetensors",
        "predictors.safetensors",
        "rules.parquet",
        "facts.parquet",
        "index.npz",
    ],
)
@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-20])]
)
def test_a_damaged_run_names_the_file(copy, name, damage):
    damage(copy / name)
    with pytest.raises(InputError, match=name):
        rulemine.load(copy)


def test_editing_the_reports_does_no_harm(sample_run, copy):
    (copy / "rules.csv").write_text("sorted in a spreadsheet")
    (copy / "report.html").unlink()
    assert rulemine.load(copy).rules.equals(sample_run.rules)


def test_a_run_from_a_later_version_says_so(copy):
    manifest = json.loads((copy / "run.json").read_bytes())
    (copy / "run.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        rulemine.load(copy)


def test_an_edited_report_outlives_its_run(other, copy):
    for n in (1, 2):
        (copy / "rules.csv").write_text(f"notes {n}")
        other.save(copy)
    assert [(copy / f"rules-edited-{n}.csv").read_text() for n in (1, 2)] == ["notes 1", "notes 2"]


def test_inferred_facts_never_overwrite_the_input(tmp_path):
    (path := tmp_path / "facts.csv").write_text("subject,relation,object\na,r,b\nb,r,a\n")
    with pytest.raises(OutputError, match="facts that were read"):
        rulemine.mine(path, model="none", no_metrics=True).infer(out=path)


def test_a_used_run_can_be_pickled(copy):
    run = rulemine.load(copy)
    answers, chained = run.predict("Ada", "Nationality"), run.infer(depth=1)
    again = pickle.loads(pickle.dumps(run))
    assert again.predict("Ada", "Nationality").equals(answers)
    assert again.infer(depth=1).equals(chained)
