"""The manual's examples run, its links lead somewhere, and the committed example is current."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from rulemine.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def run_line(line):
    program, *arguments = shlex.split(line)
    if program != "rulemine":
        subprocess.run(line, shell=True, check=True)
        return
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, sample_run, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    shutil.copytree(sample_run.folder, tmp_path / "reports/sample")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in examples(page):
        if language == "python":
            exec(text, names)
        else:
            for line in text.splitlines():
                run_line(line)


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
    assert f"1. {first['rule']}\n" in readme
    assert f"({first['support']} of {first['body_size']})" in readme
