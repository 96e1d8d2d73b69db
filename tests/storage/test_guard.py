import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import rulemine
from rulemine.cli.app import app
from rulemine.errors import OptionError, OutputError
from rulemine.exports.settings import FORMAT_NAMES
from rulemine.storage.guard import is_own_output

FACTS = "subject,relation,object\na,r,b\nb,r,a\nc,r,d\nd,r,c\ne,r,f\n"
SHOP = Path(__file__).parents[2] / "data/shop"
COMMANDS = {  # each with one of the files that it writes
    "infer run --depth 1 --out gaps.csv": "gaps.csv",
    "infer run --depth 1 --out gaps.parquet": "gaps.parquet",
    **{
        f"export run --format {name} --out x.{name}": f"x.{name}"
        for name in FORMAT_NAMES
        if name != "checks"
    },
    "export shop --format checks --out checks.sql": "checks.sql",
    "violations shop --out broken.csv": "broken.csv",
    "export run --format vectors --out x.vectors": "x.vectors/model.json",
    "check run facts.csv --out checked": "checked/rules.csv",
    "compress facts.csv --out new.rules": "new.rules",
    "expand facts.rules --out back.csv": "back.csv",
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    (folder / "facts.csv").write_text(FACTS)
    rulemine.mine(folder / "facts.csv", dim=4, epochs=1, no_metrics=True, out=folder / "run")
    rulemine.mine(SHOP, model="none", no_metrics=True, out=folder / "shop")
    rulemine.compress(folder / "facts.csv", out=folder / "facts.rules")
    return folder


@pytest.fixture
def here(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path, dirs_exist_ok=True))
    return tmp_path


def said(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return "".join(result.stderr.split("\n"))


@pytest.mark.parametrize(("command", "name"), COMMANDS.items(), ids=COMMANDS.values())
def test_no_command_loses_a_users_file_or_edit(here, command, name):
    (file := here / name).parent.mkdir(exist_ok=True)
    file.write_text("mine")
    before = sorted(here.rglob("*"))
    with pytest.raises(OutputError, match="add --force"):
        said(command)
    assert file.read_text() == "mine" and sorted(here.rglob("*")) == before

    said(f"{command} --force")
    said(command)
    assert file.read_bytes() != b"mine" and not list(here.rglob("*edited*"))

    for n, force in ((1, ""), (2, "--force")):
        file.write_text(f"edit {n}")
        copy = file.with_stem(f"{file.stem}-edited-{n}")
        assert copy.name in said(f"{command} {force}")
        assert copy.read_text() == f"edit {n}"
        assert is_own_output(file) == is_own_output(copy) == (not command.startswith("expand"))


def test_an_input_that_changed_since_it_was_mined_is_not_replaced(here):
    (here / "facts.csv").write_text(FACTS + "g,r,h\n")
    with pytest.raises(OutputError, match="--force"):
        rulemine.load("run").infer(depth=1, out="facts.csv")
    assert (here / "facts.csv").read_text() == FACTS + "g,r,h\n"


def test_an_output_that_was_then_mined_is_not_replaced(here):
    said("infer run --depth 1 --out gaps.csv")
    with pytest.raises(OutputError, match="facts that were read"):
        rulemine.mine("gaps.csv", model="none", no_metrics=True).infer(depth=1, out="gaps.csv")


@pytest.mark.parametrize("name", ["back.csv", "facts.rules"])
def test_a_report_never_replaces_facts_that_rulemine_wrote(here, name):
    said("expand facts.rules --out back.csv")
    with pytest.raises(OutputError, match="not a report"):
        rulemine.load("run").export("sql", name)


def test_an_empty_file_needs_no_force(here):
    (here / "rules.sql").touch()
    rulemine.load("run").export("sql", "rules.sql")
    assert "INSERT" in (here / "rules.sql").read_text()


def test_force_spares_a_runs_own_files(here):
    with pytest.raises(OutputError, match="own files"):
        rulemine.load("run").export("sql", "run/rules.parquet", force=True)


def test_saving_takes_force_as_true_or_false(here):
    checked, compressed = rulemine.check("run", "facts.csv"), rulemine.compress("facts.csv")
    for result, out, name in ((checked, ".", "rules.csv"), (compressed, "mine", "mine")):
        (here / name).write_text("mine")
        with pytest.raises(OutputError, match="--force"):
            result.save(out)
        with pytest.raises(OptionError, match="True or False"):
            result.save(out, force="no")
        result.save(out, force=True)
        assert (here / name).read_bytes() != b"mine"


def test_a_check_without_records_keeps_the_tables_that_differ(here):
    said("check run facts.csv --out checked")
    for record in (here / "checked").glob(".*"):
        record.unlink()
    (here / "checked/rules.csv").write_text("edited")
    said("check run facts.csv --out checked")
    assert [path.read_text() for path in here.glob("checked/[!.]*edited*")] == ["edited"]


def test_a_report_exported_into_its_run_is_not_taken_for_an_edit(here):
    run = rulemine.load("run")
    run.about["notices"].append("Something new.")
    run.export("html", "run/report.html")
    rulemine.mine("facts.csv", model="none", no_metrics=True, out="run")
    assert not list(here.rglob("*edited*"))


def test_only_our_files_are_own_outputs(here):
    (here / "run/notes.csv").write_text("mine")
    (here / "run/rules-edited-1.csv").write_text("kept by an earlier run")
    others = [path for path in here.rglob("*") if path.is_file() and not is_own_output(path)]
    assert sorted(path.name for path in others) == ["facts.csv", "notes.csv"]
