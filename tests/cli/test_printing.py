import re
from dataclasses import replace

import pandas as pd
import pytest
from rich.cells import cell_len

from rulemine.cli.printing import chance, show_answers, show_rule, show_run, show_sentence
from tests.report.runs import rules_only


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_the_terminal_leads_with_sentences_and_gives_each_its_rule_and_rank(capsys):
    run = rules_only(length=2)
    run = replace(run, rule_set=run.rule_set.assign(distance=1.25))
    show_run(run, 10)
    out = capsys.readouterr().out
    assert max(map(cell_len, out[: out.index("more findings")].splitlines())) <= 80
    text = " ".join(out.split())
    for row in run.findings.to_frame().head(10).itertuples():
        assert f"{row.finding}. {row.sentence} {row.rule} rule {row.rank}, confidence 0." in text
    assert out.count("distance 1.25") == 10 and "+3 similar" in out
    assert f"{len(run.rules)} path rules of length 2." in out and "--kinds all" in out


def test_the_terminal_says_where_the_weak_findings_begin(capsys):
    run = rules_only("data/shop")
    show_run(run, 50)
    before, _ = capsys.readouterr().out.split("Weak findings")
    assert len(re.findall(r"(?m)^ +\d+\. ", before)) == (~run.findings.to_frame()["weak"]).sum()


def test_the_terminal_counts_the_kinds_that_were_searched(capsys):
    run = rules_only("data/shop")
    show_run(run, 1)
    out, counts = capsys.readouterr().out, run.rules["kind"].value_counts()
    assert f"{len(run.rules)} rules: {counts['path']} path rules of length 1-2, " in out
    assert f"{counts['dependency']} dependencies." in out and "--kinds" not in out

    show_run(rules_only("data/shop", kinds="value"), 1)
    out = capsys.readouterr().out
    assert re.match(r"\n\d+ value rules.\n\n  1. In orders, of \d+ ", out) and "length" not in out


def test_a_sentence_cannot_steer_the_terminal_or_forge_a_line(capsys):
    show_sentence("1.", "[bold]\x1b[2Ja\nb")
    assert capsys.readouterr().out == "1. [bold]\\x1b[2Ja\\nb\n"


@pytest.mark.parametrize(
    "name",
    ["/award/nominee/nominations./award/nomination" * 3, "出生地" * 30, "born in " * 15 + "x"],
)
def test_a_long_name_is_wrapped_and_kept_whole(capsys, name):
    rule = f"{name}(a, b) ∧ {name}(c, b) ⇒ [bold]head(a, c)"
    show_rule("  1.", rule)
    out = capsys.readouterr().out
    assert max(map(cell_len, out.splitlines())) <= 80
    assert "".join(out.split()) == "1." + "".join(rule.split())


def test_a_name_cannot_steer_the_terminal_or_forge_a_line(capsys):
    show_rule("1.", "\x1b[2Ja\nb(a, b) ⇒ c(a, b)")
    assert capsys.readouterr().out == "1. \\x1b[2Ja\\nb(a, b) ⇒ c(a, b)\n"


def test_a_probability_never_rounds_to_never_or_always():
    shown = ["0.000", "3e-05", "0.001", "0.250", ">.999", "1.000"]
    assert list(map(chance, [0, 0.00003, 0.001, 0.25, 0.9999, 1])) == shown


def test_answers_say_when_none_is_proven(capsys):
    answers = pd.DataFrame([{"answer": "b", "probability": 2e-5, "proven": False, "path": "r"}])
    answers.attrs = {"proven": 0}
    show_answers(answers)
    out = capsys.readouterr().out
    assert "prove no answer" in out and "2e-05 b" in out
