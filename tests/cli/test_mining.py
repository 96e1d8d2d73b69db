import os
import signal
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

import rulemine

COMMAND = [sys.executable, "-m", "rulemine"]
RULES_ONLY = ["--model", "none", "--no-metrics"]


def command(*arguments, **options):
    environment = os.environ | {"COLUMNS": "80"}
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=environment,
        **options,
    )


@pytest.mark.parametrize(
    "arguments", [["--help"], ["--version"], ["mine", "--help"], ["infer", "--help"]]
)
def test_help_loads_neither_torch_nor_numba(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numba", "pandas"}


def test_results_go_to_standard_output_and_the_run_to_reports(tmp_path):
    done = command("mine", "--length", "2", *RULES_ONLY, cwd=tmp_path)
    assert done.returncode == 0
    assert "BornInCity(a, b) ∧ CityOfCountry(b, c) ⇒ Nationality(a, c)" in done.stdout
    assert "--length 2-3" in done.stdout
    assert done.stderr.startswith("Read ")
    assert max(map(len, done.stdout.splitlines())) <= 80
    written = pd.read_csv(tmp_path / "reports/sample/rules.csv")
    assert (
        written["rule"].tolist()
        == rulemine.load(tmp_path / "reports/sample").rules["rule"].tolist()
    )


def test_names_are_neither_markup_nor_escape_codes(tmp_path):
    names = ["[bold]x[/y]", "\x1b[2J:smile:"]
    lines = [f"a{i}\t{name}\tb{i}\n" for i in range(5) for name in names]
    done = command(
        "mine", "-", "--no-header", "--quiet", *RULES_ONLY, input="".join(lines), cwd=tmp_path
    )
    assert "\\x1b[2J:smile:(a, b) ⇒ [bold]x[/y](a, b)" in done.stdout
    assert "\x1b" not in done.stdout
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mine", "nowhere.csv"], "nowhere.csv"),
        (["mine", "--length", "two"], "--length"),
        (["mine", "--head", "Siblings"], "'Sibling'"),
        (["predict", "nowhere", "--subject", "Ada", "--relation", "Sibling"], "not a run"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(tmp_path, arguments, cause):
    done = command(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_spoils_no_earlier_run(tmp_path):
    earlier = rulemine.mine(model="none", no_metrics=True, out=tmp_path / "run")
    arguments = ["mine", "--epochs", "100000", "--patience", "0", "--out", str(earlier.folder)]
    heard = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": heard}
    with subprocess.Popen([*COMMAND, *arguments], **options) as process:
        assert process.stderr.readline().startswith("Read ")
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert rulemine.load(earlier.folder).rules.equals(earlier.rules)
