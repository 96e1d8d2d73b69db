import pandas as pd
import pytest
from typer.testing import CliRunner

import rulemine
from rulemine.cli.app import app


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    facts = [("ann", "knows", f"p{n}") for n in range(7)]
    return str(rulemine.mine(facts, model="none", out=tmp_path_factory.mktemp("run")).folder)


@pytest.mark.parametrize(
    ("asked", "known"), [("--subject=ann", "p0, p1, p2, p3, p4 and 2 more"), ("--object=p3", "ann")]
)
def test_predict_names_the_known_answers_that_it_leaves_out(folder, asked, known):
    result = CliRunner().invoke(app, ["predict", folder, asked, "--relation=knows"])
    assert f"left out: {known}.\n" in result.stderr and "left out" not in result.stdout


@pytest.mark.parametrize(
    ("options", "remedy"),
    [([], "--top"), (["--min-probability=1"], "--min-probability"), (["--depth=2"], "--min-conf")],
)
def test_infer_says_why_it_has_no_fact(folder, options, remedy):
    assert remedy in CliRunner().invoke(app, ["infer", folder, *options]).stdout


def test_predict_says_that_a_blank_does_not_apply(capsys):
    kinds = ["car", "bike"] * 100
    table = pd.DataFrame({"id": range(200), "kind": kinds, "fuel": ["gas", None, "oil", None] * 50})
    run = rulemine.mine(table, key="id", model="none", no_metrics=True)
    assert run.predict(1, "fuel", quiet=False).empty
    assert "fuel doesn't seem to apply" in capsys.readouterr().err
