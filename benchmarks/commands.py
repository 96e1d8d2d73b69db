"""Every command and its Python call, on a small and a large input of each sort.

Beside each stands the same command of the last release, which is taken from this clone's history.
"""

import compileall
import json
import os
import shlex
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import pandas as pd
from common import (
    DATA,
    FB,
    RULES_ONLY,
    RUNS,
    Measured,
    filtered_mrr,
    main,
    measure,
    mine,
    row,
    timed,
)
from generated import PLANTED, random_records, related_columns, skewed_graph, write_skewed_graph

import rulemine

RELEASED = "55141e9"
SHARED = DATA.parent


@cache
def release() -> Path:
    """A folder with the released source, whose kernels a first run has compiled."""
    folder = (RUNS / f"release-{RELEASED}").resolve()
    if not folder.is_dir():
        folder.mkdir()
        source = subprocess.check_output(["git", "archive", RELEASED, "rulemine"])
        subprocess.run(["tar", "-x", "-C", folder], input=source, check=True)
        compileall.compile_dir(folder, quiet=1)
        command(["mine", "--out", folder / "run", "--quiet"], folder)
    return folder


def command(arguments: list[object], source: Path, **variables: str) -> Measured:
    """-P keeps the working directory off the path, so that PYTHONPATH says which source runs."""
    line = [sys.executable, "-P", "-m", "rulemine", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(source), **variables}
    return measure(line, environment=environment)


def compare(name: str, line: str, call: Callable | None = None, **variables: str) -> None:
    """A row for a command, in which RUN stands for the run's folder.

    The release's cells are empty where it has no such command, or can't read the input.
    """

    def arguments(version: str) -> list[object]:
        return [word.replace("RUN", str(RUNS / f"{name}{version}")) for word in shlex.split(line)]

    ours = command(arguments(""), Path(rulemine.__file__).parents[1], **variables)
    if ours.status:
        raise SystemExit(f"{line}: rulemine ended with status {ours.status}")
    theirs = command(arguments("-released"), release(), **variables)
    beside = ["", ""] if theirs.status else [theirs, f"{theirs.seconds / ours.seconds:.1f} times"]
    row(name, line.split()[0], ours, f"{timed(call)[1]:.2f} s" if call else "", *beside)


def whole(name: str, graph: object, options: str = "") -> None:
    compare(name, f"mine {graph} {options} --out RUN --quiet")
    for run in (name, f"{name}-released"):
        if (RUNS / run).is_dir():
            stages = json.loads((RUNS / run / "run.json").read_bytes())["seconds"]
            row(run, stages, filtered_mrr(run))


def every_command(name: str, graph: Path) -> None:
    """A call's time is with its modules and kernels loaded, and includes loading the run."""
    compare(name, f"describe {graph}", lambda: rulemine.describe(graph))
    compare(name, f"mine {graph} --out RUN --quiet", lambda: rulemine.mine(graph))
    run = partial(rulemine.load, RUNS / name)
    sql, packed = RUNS / f"{name}.sql", RUNS / f"{name}.rules"
    fact = subject, relation, _ = known_fact(run())
    asked = shlex.join([f"--subject={subject}", f"--relation={relation}"])
    for line, call in [
        (f"predict RUN {asked}", lambda: run().predict(subject, relation)),
        (f"explain RUN -- {shlex.join(fact)}", lambda: run().explain(*fact)),
        (f"query RUN -- {shlex.join(fact[:2])}", lambda: run().query(subject, relation)),
        ("infer RUN", lambda: run().infer()),
        ("violations RUN", lambda: run().violations()),
        ("export RUN --format sql --out RUN.sql", lambda: run().export("sql", sql)),
        (f"check RUN {graph} --out RUN-check", lambda: rulemine.check(run(), graph)),
        (f"apply RUN {graph} --out RUN-applied", lambda: run().apply(graph)),
        (f"compress {graph} --out RUN.rules", lambda: rulemine.compress(graph)),
        ("expand RUN.rules --out RUN.parquet", lambda: rulemine.expand(packed)),
    ]:
        compare(name, line, call)


def known_fact(run: rulemine.Run) -> list[str]:
    """One of the best rule's head."""
    facts = run.graph.to_frame()
    heads = run.rules["head"].head(1) if len(run.rules) else facts["relation"]
    return facts[facts["relation"].isin(heads)].iloc[0, :3].tolist()


def database(name: str, table: pd.DataFrame) -> Path:
    with closing(sqlite3.connect(path := RUNS / f"{name}.sqlite")) as connection:
        table.to_sql("records", connection, index=False, if_exists="replace")
    return path


def first_run() -> None:
    with tempfile.TemporaryDirectory() as empty:
        compare("first", "mine --length 2 --out RUN --quiet", NUMBA_CACHE_DIR=empty)


def sample() -> None:
    """It comes first, and compiles the kernels that the other parts need."""
    every_command("sample", Path("data/sample.csv"))


def later_runs() -> None:
    for _ in range(3):
        compare("later", "mine --length 2 --out RUN --quiet")


def small() -> None:
    every_command("starwars", SHARED / "formats/starwars.ttl.gz")
    every_command("titanic", SHARED / "tables/titanic.csv")
    every_command("northwind", SHARED / "tables/northwind.sqlite")
    every_command("yago", SHARED / "formats/yago2-sample.tsv.gz")


def large() -> None:
    skewed_graph(300_000, 30_000, seed=1).to_csv(graph := RUNS / "skewed.csv", index=False)
    related_columns(30_000).to_csv(table := RUNS / "related.csv", index=False)
    every_command("skewed", graph)
    every_command("dbpedia", SHARED / "formats/dbpedia-literals.ttl.bz2")
    every_command("related", table)
    every_command("orders", database("orders", random_records(30_000)))


def freebase() -> None:
    whole("fb-2", FB, "--length 2")


def chinook() -> None:
    whole("chinook", SHARED / "tables/chinook.sqlite")


def million_rows() -> None:
    whole("million-rows", database("million-rows", related_columns(10**6)))


def ten_million_facts() -> None:
    write_skewed_graph(path := RUNS / "skewed-10m.parquet", 10**7, 10**6)
    whole("skewed-10m", path, "--length 2")


def hundred_million_facts() -> None:
    write_skewed_graph(path := RUNS / "skewed-100m.parquet", 10**8, 10**7)
    cost, about = mine("skewed-100m", path, f"--length 1-2 {RULES_ONLY}")
    found = pd.read_parquet(RUNS / "skewed-100m/rules.parquet")["rule"].isin(PLANTED).sum()
    row("skewed-100m", cost, about["seconds"], f"{found} of {len(PLANTED)} planted rules")


if __name__ == "__main__":
    main(
        __doc__,
        *(sample, first_run, later_runs, small, large),
        *(freebase, chinook, million_rows, ten_million_facts, hundred_million_facts),
    )
