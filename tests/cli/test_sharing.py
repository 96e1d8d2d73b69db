import pandas as pd
import pytest
from typer.testing import CliRunner

import rulemine
from rulemine.cli.app import app
from rulemine.errors import OptionError, OutputError
from rulemine.exports.formats import FORMATS
from rulemine.exports.settings import FORMAT_NAMES


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return rulemine.mine(model="none", no_metrics=True, out=tmp_path_factory.mktemp("run"))


def output(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_compress_reports_its_share_and_expand_undoes_it(run, tmp_path):
    assert f"{len(run.graph):,} facts are kept as" in output(
        "compress", "--out", tmp_path / "g.rules"
    )
    output("expand", tmp_path / "g.rules", "--out", tmp_path / "g.parquet")
    assert pd.read_parquet(tmp_path / "g.parquet").equals(run.graph.to_frame())


def test_an_export_can_be_checked(run, tmp_path):
    output("export", run.folder, "--format", "anyburl", "--top", 4, "--out", tmp_path / "rules")
    shown = output("check", tmp_path / "rules", "--out", tmp_path / "checked")
    assert "4 rules counted" in shown and f"given {run.rules['confidence'][0]:.2f}" in shown
    assert len(pd.read_csv(tmp_path / "checked" / "rules.csv")) == 4


def test_the_report_can_be_exported_but_no_export_replaces_a_runs_table(run, tmp_path):
    output("export", run.folder, "--format", "html", "--out", tmp_path / "report.html")
    assert "BornInCity" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(OptionError, match="neither --top"):
        run.export("html", tmp_path / "report.html", top=3)
    with pytest.raises(OutputError, match="that run's own files"):
        run.export("sql", run.folder / "rules.csv")


def test_vectors_need_a_model(run, tmp_path):
    with pytest.raises(OptionError, match="--model none"):
        run.export("vectors", tmp_path)
    trained = rulemine.train(dim=4, epochs=1, no_metrics=True)
    trained.export("vectors", tmp_path)
    assert (
        (tmp_path / "entity2vec.txt")
        .read_text(encoding="utf-8")
        .startswith(f"{len(run.graph.entities)} 4\n")
    )


def test_chaining_says_when_it_stops_early_even_if_quiet(run):
    shown = output("infer", run.folder, "--depth", "all", "--max-facts", 5, "--quiet")
    assert "5 new facts" in shown and "stopped at a limit" in shown


def test_a_query_marks_proven_answers_and_counts_those_not_shown(run):
    country = run.graph.to_frame().query("relation == 'CityOfCountry'")["object"].iloc[0]
    shown = output("query", run.folder, country, "^CityOfCountry", "^BornInCity", "--top", 2)
    assert shown.startswith("proven ") and "more are proven" in shown


def test_help_names_every_format():
    assert tuple(FORMATS) == FORMAT_NAMES


def test_no_export_replaces_the_input_or_a_runs_file_by_another_name(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "facts.tsv").write_text("a\tr\tb\nb\tr\ta\n")
    run = rulemine.mine("~/facts.tsv", model="none", no_metrics=True, out=tmp_path / "run")
    (tmp_path / "link").symlink_to(run.folder / "run.json")
    for out in ("~/facts.tsv", "~/run/rules.csv", "~/run/report.html", "~/link"):
        with pytest.raises(OutputError, match="Choose another --out"):
            rulemine.load(run.folder).export("sql", out)
    with pytest.raises(OutputError, match="that run's own files"):
        rulemine.expand(rulemine.compress(run.graph), out="~/run/facts.parquet")
    run.export("html", "~/run/report.html")


def test_an_export_says_how_many_rules_it_holds(run, tmp_path):
    shown = output(
        "export", run.folder, "--format=sql", "--min-support=99999", "--out", tmp_path / "r"
    )
    assert f"Exported 0 of {len(run.rules)} rules" in shown


def test_an_export_warns_of_a_format_that_counts_otherwise(run, tmp_path):
    assert "give `check` --variables distinct" in run.export("amie", tmp_path / "r").notices[0]
    assert run.export("anyburl", tmp_path / "r").notices == []


@pytest.mark.parametrize(("name", "option"), [("cypher", "base"), ("html", "node_property")])
def test_an_option_of_another_format_is_refused(run, tmp_path, name, option):
    with pytest.raises(OptionError, match="is only for --format"):
        run.export(name, tmp_path / "r", **{option: "urn:x:"})


def test_a_check_says_when_a_body_never_fires():
    shown = output("check", "WorksAt(a, b) & WorksAt(b, c) => Sibling(a, c)")
    assert "the body never fires" in shown and "0 of 0" not in shown
