import pandas as pd

import rulemine
from rulemine.prediction import answers
from tests.report.runs import rules_only


def test_a_run_saves_what_infer_gives(sample_run, monkeypatch):
    inferred = sample_run.infer()
    written = pd.read_csv(sample_run.folder / "new_facts.csv")
    assert written["reason"].tolist() == inferred["reason"].tolist() != []
    monkeypatch.delattr(answers, "infer")  # so it is read, and not searched for again
    pd.testing.assert_frame_equal(rulemine.load(sample_run.folder).new_facts, inferred)


def test_a_run_without_predictors_finds_them_only_when_asked(tmp_path):
    run = rules_only(out=tmp_path / "run")
    assert not (run.folder / "new_facts.csv").exists()
    pd.testing.assert_frame_equal(rulemine.load(run.folder).new_facts, run.infer())
