"""What `make` asks of pip. Both pip and the machine are stand-ins, so nothing is downloaded."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PYTHON = """
case "$*" in
  *" list "*) test -z "$INSTALLED" || grep ^torch== constraints.txt; exit ;;
  *) echo "$*" >> calls ;;
esac
case "$*" in
  *--index-url*) test "$CPU_BUILD_IN" = index ;;
  *+cpu*) test "$CPU_BUILD_IN" = own ;;
esac
"""


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    ("machine", "expected"),
    [
        ({"CPU_BUILD_IN": "own"}, ["+cpu", "--editable ."]),
        ({"CPU_BUILD_IN": "index"}, ["+cpu", "/whl/cpu", "--editable ."]),
        ({"CPU_BUILD_IN": "neither"}, ["+cpu", "/whl/cpu"]),
        ({"GPU": "yes"}, ["--editable ."]),
        ({"SYSTEM": "Darwin"}, ["--editable ."]),
        ({"INSTALLED": "yes"}, ["--editable ."]),
        ({"CPU_TORCH": "no"}, ["--editable ."]),
    ],
)
def test_only_a_machine_with_a_gpu_gets_cuda(machine, expected, tmp_path):
    programs = tmp_path / ".venv/bin"
    programs.mkdir(parents=True)
    scripts = {"python": PYTHON, "nvidia-smi": 'test -n "$GPU"', "uname": "echo ${SYSTEM:-Linux}"}
    for name, script in scripts.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    environment = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"} | machine
    made = subprocess.run(["make", ".venv/.installed"], cwd=tmp_path, env=environment)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert all(call.endswith(end) for call, end in zip(calls, expected, strict=True))
    assert (made.returncode == 0) == (expected[-1] == "--editable .")
    assert not any("--quiet" in call for call in calls)
