"""A run of format version 1 gets a new ranker when it first needs one."""

import tarfile

import pandas as pd
import pytest

import rulemine
from rulemine.api import migration


@pytest.fixture
def old(shared, tmp_path):
    with tarfile.open(shared / "released/format-1.tar.gz") as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        files.extractall(tmp_path)
    return tmp_path / "sample"


def test_tables_and_exports_fit_nothing(old, tmp_path, monkeypatch):
    monkeypatch.delattr(migration, "fit_predictor")
    run = rulemine.load(old)
    assert len(run.rules) and len(run.metrics)
    for name in ("sql", "vectors"):
        run.export(name, out=tmp_path / f"exported.{name}")


def test_it_is_fitted_once_and_saving_keeps_the_result(old, capsys, monkeypatch):
    run = rulemine.load(old)
    first = run.predict("Ada", "Nationality", quiet=False)
    said = capsys.readouterr().err
    assert said.count("fitted again") == 1 and "rough" not in said
    monkeypatch.delattr(migration, "fit_predictor")
    run.save(old)
    pd.testing.assert_frame_equal(rulemine.load(old).predict("Ada", "Nationality"), first)
