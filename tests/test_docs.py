"""The manual's examples run, its links lead somewhere, and the committed example is current."""

import re
from pathlib import Path

import pandas as pd
import pytest

import rulemine
from tests.manual import examples, run_examples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, sample_run, tmp_path):
    run_examples(page, ROOT / "data", sample_run.folder, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_committed_example_has_the_rules_and_counts_of_today(sample_run):
    committed, fresh = (
        pd.read_csv(f / "rules.csv", dtype=str)
        for f in (ROOT / "reports/example", sample_run.folder)
    )
    from_the_model = ["distance", "distance_rank"]
    pd.testing.assert_frame_equal(
        committed.drop(columns=from_the_model), fresh.drop(columns=from_the_model)
    )


def test_the_readme_shows_the_first_rule_as_it_is_mined(sample_run):
    first, readme = sample_run.rules.iloc[0], PAGES[0].read_text("utf-8")
    assert f" {first['rule']}\n" in readme
    assert f"({first['support']} of {first['body_size']})" in readme


def test_the_tutorial_tells_what_its_database_gives():
    run = rulemine.mine(ROOT / "data/store.sqlite", model="none", no_metrics=True)
    tutorial = (ROOT / "docs/tutorial.md").read_text("utf-8")
    shown = re.findall(r"^```text\n(.*?)^```", tutorial, re.S | re.M)[0].split("\n\n")
    findings = run.findings.to_frame().head(5)
    for sentence, rule in map(str.splitlines, shown):
        assert findings.set_index("rule")["sentence"][rule].startswith(sentence)
    assert len(run.conflicts) == 6
    assert ["147", "Poland", "Czechia"] in run.conflicts[
        ["key", "recorded", "expected"]
    ].values.tolist()
