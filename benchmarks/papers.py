"""Train and test each model as its paper did, and print our figures beside the published ones.

    python benchmarks/papers.py [--only PATTERN ...] [--epochs N] [--threads N] [--out DIR]

Each finished row is kept under --out and long training keeps a checkpoint there, so the same
command goes on after an interruption. The graphs are read from $RULEMINE_SHARED/data.
"""

import argparse
import json
import os
import sys
import time
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pandas as pd

from rulemine.embedding.scoring import blas_threads
from rulemine.embedding.settings import TrainSettings
from rulemine.embedding.training.train import obtain_embedding
from rulemine.evaluation.metrics import metric_tables
from rulemine.evaluation.ranks import rank_facts, rank_relations
from rulemine.readers.read import read_graph

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("RULEMINE_SHARED", ROOT.parent / "shared"), "data")


@dataclass(frozen=True)
class Row:
    graph: str
    model: str
    recipe: str
    published: str = ""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        extras = (f"{option}={value}" for option, value in self.options.items())
        return "_".join([self.graph, self.model, self.recipe, *extras])


YANG_ON_WN18 = {"epochs": 300}
ROWS = [
    Row("umls", "distmult", "fast"),
    Row("fb15k-237", "distmult", "fast", "MRR 0.343"),
    Row("wn18rr", "distmult", "fast", "MRR 0.452"),
    Row("codex-m", "distmult", "fast"),
    Row("wn18", "distmult", "yang2015", "MRR 0.83, H@10 0.942", YANG_ON_WN18),
    Row("fb15k", "distmult", "yang2015", "MRR 0.35, H@10 0.577"),
    Row("wn18", "transe", "bordes2013", "MR 251, H@10 0.892", {"dim": 20, "margin": 2}),
    Row("fb15k", "transe", "bordes2013", "MR 125, H@10 0.471"),
    Row("fb15k", "transe", "bordes2013", "relation H@1 0.843", {"relation_loss": 1, "epochs": 200}),
    Row("wn18", "distmult", "fast", "MRR 0.941"),
    Row("fb15k", "distmult", "fast", "MRR 0.841"),
    Row("wn18rr", "complex", "fast", "MRR 0.475"),
    Row("fb15k-237", "complex", "fast", "MRR 0.348"),
    Row("wn18", "bilinear", "yang2015", "MRR 0.89, H@10 0.928", YANG_ON_WN18),
    Row("wn18", "bilinear-linear", "yang2015", "MRR 0.87, H@10 0.916", YANG_ON_WN18),
    Row("wn18", "ntn", "yang2015", "MRR 0.53, H@10 0.661", YANG_ON_WN18),
    Row("fb15k", "distmult", "yang2015", "", {"activation": "tanh"}),
    Row("wn18", "transe", "yang2015", "MRR 0.38, H@10 0.909", YANG_ON_WN18),
    Row("fb15k", "transe", "yang2015", "MRR 0.32, H@10 0.539"),
    Row("fb15k", "bilinear", "yang2015", "MRR 0.31, H@10 0.519"),
    Row("fb15k", "bilinear-linear", "yang2015", "MRR 0.30, H@10 0.490"),
    Row("fb15k", "ntn", "yang2015", "MRR 0.25, H@10 0.414"),
]


def measure(row: Row, threads: int, checkpoint: Path) -> dict[str, Any]:
    """Train on train, stop on valid, and rank the test facts once."""
    graph = read_graph(DATA / row.graph)
    assert graph.parts is not None
    settings = TrainSettings(model=row.model, recipe=row.recipe, **row.options)
    resumed, clock, processor = checkpoint.exists(), time.perf_counter(), time.process_time()
    model = obtain_embedding(
        graph, graph.parts, settings, threads=threads, checkpoint=checkpoint, resume=resumed
    )
    seconds = {"wall": time.perf_counter() - clock, "cpu": time.process_time() - processor}
    asked = graph.parts.test, graph.facts, graph
    with blas_threads(threads):
        ranks = [
            rank_facts(lambda *query: {"": model.score_answers(*query)}, *asked),
            rank_relations(lambda *pair: {"": model.score_relations(*pair, threads)}, *asked),
        ]
    table = metric_tables(pd.concat(ranks), graph, graph.parts.train)["metrics"]
    metrics = table.drop(columns="predictor").to_dict("records")
    return {
        "metrics": metrics,
        "training": model.about,
        "epochs": model.epochs,
        "seconds": seconds,
        "threads": threads,
        "resumed": resumed,
    }


def cells(row: Row, result: dict[str, Any]) -> list[str]:
    metrics = {(line["task"], line["setting"]): line for line in result["metrics"]}
    both, relation = metrics["both", "filtered"], metrics["relation", "filtered"]
    return [
        row.name,
        f"{both['mrr']:.3f}",
        f"{both['hits_at_10']:.3f}",
        f"{both['mr']:.0f}",
        f"{relation['hits_at_5']:.3f}",
        row.published,
        str(len(result["epochs"])),
        f"{result['seconds']['cpu']:.0f}" + (" since resuming" if result["resumed"] else ""),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", default=["*"], help="rows by name, as 'wn18_*'")
    parser.add_argument("--epochs", type=int, help="train this long, and say so in the row's name")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--out", type=Path, default=ROOT / "reports/papers")
    arguments = parser.parse_args()
    rows = [row for row in ROWS if any(fnmatch(row.name, only) for only in arguments.only)]
    if not rows:
        parser.error("no row has such a name. They are: " + ", ".join(row.name for row in ROWS))
    if arguments.epochs:
        rows = [replace(row, options=row.options | {"epochs": arguments.epochs}) for row in rows]
    arguments.out.mkdir(parents=True, exist_ok=True)

    header = ["row", "MRR", "H@10", "MR", "relation H@5", "published", "epochs", "CPU seconds"]
    for line in (header, ["---"] * len(header)):
        print("|", " | ".join(line), "|")
    for row in rows:
        saved, checkpoint = (arguments.out / f"{row.name}.{end}" for end in ("json", "checkpoint"))
        if not saved.exists():
            print(f"Training {row.name}", file=sys.stderr)
            saved.write_text(json.dumps(measure(row, arguments.threads, checkpoint), indent=1))
            checkpoint.unlink(missing_ok=True)
        print("|", " | ".join(cells(row, json.loads(saved.read_text()))), "|", flush=True)


if __name__ == "__main__":
    main()
