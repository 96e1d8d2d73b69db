"""Imports are most of the time that a short command takes, so each loads only what it uses."""

import shlex
import subprocess
import sys

import pytest

HEAVY = {
    *("pandas", "numba", "torch", "networkx", "jinja2", "sqlalchemy", "xlsxwriter"),
    *("scipy.sparse", "scipy.special", "scipy.linalg", "scipy.stats", "rulemine.readers.read"),
}
ANSWERING, READING = {"pandas", "numba"}, {"pandas", "networkx", "rulemine.readers.read"}
MAY_IMPORT = {
    "--help": set(),
    "mine --help": set(),
    "export RUN --format sql --out rules.sql": {"pandas"},
    "predict RUN --subject Ada --relation Nationality": ANSWERING,
    "explain RUN Ada Nationality France": ANSWERING,
    "query RUN Ada BornInCity CityOfCountry": ANSWERING,
    "describe": READING,
}
LISTING = """
import sys
from rulemine.cli.app import main

try:
    main()
finally:
    print(*sys.modules)
"""


@pytest.mark.parametrize("command", MAY_IMPORT)
def test_a_command_imports_only_what_it_uses(command, sample_run, tmp_path):
    arguments = [sample_run.folder if word == "RUN" else word for word in shlex.split(command)]

    def imported():
        call = [sys.executable, "-c", LISTING, *arguments]
        done = subprocess.run(call, cwd=tmp_path, capture_output=True, text=True, check=True)
        return HEAVY.intersection(done.stdout.splitlines()[-1].split())

    # Compiling a kernel imports more, and then the second call finds it in the cache.
    assert imported() <= MAY_IMPORT[command] or imported() <= MAY_IMPORT[command]
