import html
import subprocess
import sys
from dataclasses import replace

import pytest

import rulemine
from rulemine.report import selection
from tests.report.runs import data_of, page_of, rules_only, text_of


@pytest.fixture(scope="module")
def run():
    return rules_only()


def test_the_page_opens_with_what_was_read_and_found(run):
    text = html.unescape(text_of(page_of(run)))
    assert f"Read {len(run.graph):,} facts" in text and f"Found {len(run.rules)} rules" in text
    starts = [text.index(sentence) for sentence in run.findings.to_frame()["sentence"][:4]]
    assert starts == sorted(starts)
    assert "holds example facts from your graph" in text
    assert "This page lists" not in text


def test_a_page_says_what_it_leaves_out(run, monkeypatch):
    monkeypatch.setattr(selection, "MAX_RULES", 30)
    page = page_of(run)
    assert f"This page lists 30 of the {len(run.rules)} rules" in text_of(page)
    assert len(data_of(page)["rules"]["columns"]["rank"]) == 30


def test_a_run_without_rules_says_why_and_names_no_entity():
    page = page_of(rules_only(min_support=10**6))
    assert (
        "Found no rule" in text_of(page) and "--min-support" in text_of(page).split("Settings")[1]
    )
    assert data_of(page)["entities"] == {}


def test_a_trained_model_alone_has_its_metrics_and_curve():
    page = page_of(rulemine.train(epochs=2, dim=8))
    assert "searched for no rules" in text_of(page) and "Right at the first try" in text_of(page)
    assert data_of(page)["history"]["epoch"] == [1, 2]


def test_an_incomplete_search_and_estimates_are_admitted():
    run = rules_only(length=4, budget=0.02)
    run = replace(run, rule_set=run.rule_set.assign(exact=False))
    text = text_of(page_of(run))
    assert (
        "Length 4 was not searched completely" in text
        and "about" in text.split("Strongest")[1][:250]
    )


def test_no_folder_of_the_machine_is_named(tmp_path):
    folder = tmp_path / "secret project"
    folder.mkdir()
    (folder / "facts.csv").write_text("Our facts\nsubject,relation,object\na,r,b\nb,r,a\n")
    (folder / "names.tsv").write_text("a\tAda\nb\tBo\n")
    run = rules_only(folder / "facts.csv", names=str(folder / "names.tsv"))
    assert "secret" in run.notices[0]
    for page in (page_of(run), run._repr_html_()):
        assert "facts.csv, line 1" in page
        assert not any(part in page for part in ("secret", "project", tmp_path.name))


def test_a_notebook_gets_a_few_findings_as_text(run):
    summary = run._repr_html_()
    assert run.findings.to_frame()["sentence"][0] in html.unescape(summary)
    assert summary.count("<tr>") == 6
    marked = rules_only([("x", "<b>r</b>", "y"), ("y", "<b>r</b>", "x")])._repr_html_()
    assert "&lt;b&gt;r" in marked and "<b>" not in marked


def test_the_report_needs_no_torch():
    code = "import sys, rulemine.report.page; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(("passports", "is_counted"), [(1, True), (2, False)])
def test_new_facts_that_go_against_a_single_value_are_counted(passports, is_counted):
    facts = [(f"p{n}", "born", f"land{n % 5}") for n in range(23)]
    facts += [(f"p{n}", "citizen", f"land{n % 5 + (n < 2)}") for n in range(20)]
    facts += [(f"p{n}", "citizen", "union") for n in range(20) if passports == 2]
    run = rules_only(facts, length=1)
    run = replace(run, rule_set=run.rule_set[(run.rules["head"] == "citizen").to_numpy()])
    text = text_of(page_of(run))
    assert ("It goes against 2 recorded values." in text) == is_counted
