"""What the benchmarks share: where the graphs are, how a command is measured, how rows print."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

DATA = Path(os.environ.get("RULEMINE_SHARED", "../shared")) / "data"
FB = DATA / "fb15k-237"
RUNS = Path("reports/benchmarks")
RULES_ONLY = "--model none --no-metrics"
LAUNCHER = """
import pathlib, resource, subprocess, sys
status = subprocess.call(sys.argv[2:])
pathlib.Path(sys.argv[1]).write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""
"""A process starts with its parent's peak memory as its own, so a small one stands between."""


class Measured(NamedTuple):
    seconds: float
    gigabytes: float
    status: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def timed(work: Callable, *arguments: object, **options: object) -> tuple[Any, float]:
    began = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - began


def measure(
    command: list[str], output: Path = Path(os.devnull), environment: dict[str, str] | None = None
) -> Measured:
    """The wall time and peak memory of a command in a process of its own."""
    with output.open("w") as file, tempfile.NamedTemporaryFile() as peak:
        launch = [sys.executable, "-c", LAUNCHER, peak.name, *command]
        status, seconds = timed(subprocess.call, launch, stdout=file, env=environment)
        return Measured(seconds, int(peak.read()) / 2**20, status)


def mine(name: str, graph: Path | None, options: str) -> tuple[Measured, dict]:
    """Run `rulemine mine` into RUNS / name. Gives its cost and its run.json."""
    arguments = [*([str(graph)] if graph else []), *options.split(), "--out", str(RUNS / name)]
    cost = measure([sys.executable, "-m", "rulemine", "mine", *arguments, "--quiet"])
    if cost.status:
        raise SystemExit(f"{name}: rulemine ended with status {cost.status}")
    return cost, json.loads((RUNS / name / "run.json").read_bytes())


def filtered_mrr(name: str) -> str:
    metrics = pd.read_parquet(RUNS / name / "metrics.parquet")
    rows = metrics.query("task == 'both' and setting == 'filtered'").itertuples()
    return "MRR " + ", ".join(f"{row.predictor} {row.mrr:.4f}" for row in rows)


def reuse(name: str) -> str:
    """The option that takes an earlier benchmark's model, if that has been run."""
    return f"--reuse {RUNS / name}" if (RUNS / name).is_dir() else ""


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(description: str | None, *parts: Callable[[], None]) -> None:
    """Run the parts that the command line names, or all of them."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(by_name))
    names = parser.parse_args().parts or list(by_name)
    if unknown := set(names) - set(by_name):
        parser.error(f"no such part: {', '.join(unknown)}")
    RUNS.mkdir(parents=True, exist_ok=True)
    for name in names:
        by_name[name]()
