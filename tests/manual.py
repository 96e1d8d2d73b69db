"""Runs the examples of a manual's page, as a reader would."""

import re
import shlex
import shutil
import subprocess
from contextlib import chdir

from typer.testing import CliRunner

from rulemine.cli.app import app


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def run_examples(page, data, sample_run, folder):
    """In order, in a `folder` that has data/ and reports/sample."""
    shutil.copytree(data, folder / "data")
    shutil.copytree(sample_run, folder / "reports/sample")
    names = {}
    with chdir(folder):
        for language, text in examples(page):
            if language == "python":
                exec(text, names)
            else:
                for line in text.splitlines():
                    run_line(line)


def run_line(line):
    program, *arguments = shlex.split(line)
    if program != "rulemine":
        subprocess.run(line, shell=True, check=True)
        return
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
