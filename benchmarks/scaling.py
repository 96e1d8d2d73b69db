"""Long rules, hubs, big graphs, budgets, threads and workers."""

import os
from unittest import mock

import numpy as np
import pandas as pd
from common import DATA, FB, RULES_ONLY, RUNS, filtered_mrr, main, mine, row
from generated import PLANTED, PLANTED_LONG, random_graph, skewed_graph

import rulemine

COUNT_ONLY = {"model": "none", "no_metrics": True}


def rules(name: str) -> pd.DataFrame:
    return pd.read_parquet(RUNS / name / "rules.parquet")


def show(name: str, graph: object, options: str, planted: tuple[str, ...] = ()) -> None:
    cost, about = mine(name, graph, options)
    table = rules(name)
    search = "complete" if about["search"]["complete"] else "guided"
    found = f"{len(table):,} rules, {search}, {(~table['exact']).sum():,} estimated"
    if planted:
        found += f", {table['rule'].isin(planted).sum()} of {len(planted)} planted"
    if about["predictors"]:
        found += f", {filtered_mrr(name)}"
    row(name, options, cost, about["seconds"], found)


def exact() -> None:
    show("fb-3-all", FB, f"--length 3 --search all {RULES_ONLY}")
    show("wn-1-3-none", DATA / "wn18rr", "--length 1-3 --model none")
    run = rulemine.mine(DATA / "wn18rr", length=(1, 3), **COUNT_ONLY)
    again = rulemine.mine(run.graph, length=(1, 3), **COUNT_ONLY)
    row("wn18rr 1-3, the mine stage with its kernels loaded", again.about["seconds"]["mine"])


def recall() -> None:
    """Of the complete search's 1,000 best rules, by budget, with the embedding and without."""
    folder = RUNS / "fb-2"
    trained = rulemine.load(folder) if folder.is_dir() else rulemine.train(FB)
    every = rulemine.mine(trained.graph, length=3, search="all", **COUNT_ONLY)
    best = every.rules["rule"].head(1000)
    for budget in (1, 2, 5, 10):
        for guide, options in [("walks", COUNT_ONLY), ("walks and embedding", {"reuse": trained})]:
            run = rulemine.mine(
                trained.graph, length=3, budget=budget, **options | {"no_metrics": True}
            )
            method, share = (
                run.about["search"]["lengths"][0]["method"],
                best.isin(run.rules["rule"]).mean(),
            )
            row(
                f"budget {budget}",
                guide,
                method,
                f"{run.about['seconds']['mine']:.1f} s",
                f"{share:.1%}",
            )


def hub() -> None:
    skewed_graph(300_000, 120_000, hub=100_000).to_parquet(path := RUNS / "hub.parquet")
    show("hub-1-2", path, f"--length 1-2 {RULES_ONLY}", tuple(PLANTED))
    show("hub-1-3", path, f"--length 1-3 {RULES_ONLY}", (*PLANTED, PLANTED_LONG))


def relations() -> None:
    random_graph(38_000, 5000, 19_000).to_parquet(path := RUNS / "relations.parquet")
    show("relations-19k", path, "--length 1-2")


def parallel() -> None:
    """One and two take turns, five times over: a shared machine's speed drifts."""
    from distributed import Client, LocalCluster

    graph = rulemine.read_graph(FB)

    def seconds(options: dict) -> float:
        rulemine.mine(graph, length=1, **COUNT_ONLY, **options)  # loads the kernels everywhere
        run = rulemine.mine(graph, length=3, search="all", **COUNT_ONLY, **options)
        return run.about["seconds"]["mine"]

    def compare(kind: str, one: dict, two: dict) -> None:
        times = np.array([[seconds(one), seconds(two)] for _ in range(5)])
        ratios = times[:, 0] / times[:, 1]
        row(
            f"one and two {kind}",
            *(f"{median:.1f} s" for median in np.median(times, axis=0)),
            f"{np.median(ratios):.2f} times ({ratios.min():.2f} to {ratios.max():.2f})",
        )

    compare("threads", {"threads": 1}, {"threads": 2})
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        mock.patch.dict(os.environ),  # a cluster sets variables that would slow the later parts
        LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as small,
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as large,
        Client(small) as one,
        Client(large) as two,
    ):
        compare("workers", {"scheduler": one}, {"scheduler": two})


def wordnet() -> None:
    show("wn-5", DATA / "wn18rr", "--length 5")


def freebase() -> None:
    show("fb-4", FB, "--length 4")


def fb15k() -> None:
    show("fb15k-2", DATA / "fb15k", "--length 2")


def decagon() -> None:
    show("decagon-2", DATA / "decagon.tsv.xz", "--length 2")


if __name__ == "__main__":
    main(
        __doc__,
        exact,
        recall,
        hub,
        relations,
        parallel,
        wordnet,
        freebase,
        fb15k,
        decagon,
    )
