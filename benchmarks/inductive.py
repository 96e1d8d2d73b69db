"""Link prediction on entities that mining never saw: GraIL's splits (Teru et al. 2020).

`mine x --length 1-3`, then `apply` to `x-ind`. Its test facts are ranked among all its entities,
with its train facts known.
"""

import sys
from statistics import mean

import numpy as np
from common import DATA, FB, RUNS, main, measure, mine, row

import rulemine

PAIRS = [f"{graph}-v{n}" for graph in ("fb237", "wn18rr", "nell") for n in (1, 2)]
PREDICTORS = ["rules", "combined"]


def pairs() -> None:
    row("filtered MRR", *PREDICTORS)
    found = []
    for name in PAIRS:
        mine(name, DATA / "inductive" / name, "--length 1-3")
        run = rulemine.load(RUNS / name)
        metrics = run.apply(DATA / "inductive" / f"{name}-ind", out=RUNS / f"{name}-ind").metrics
        both = metrics.query("task == 'both' and setting == 'filtered'").set_index("predictor")
        found.append(both["mrr"][PREDICTORS].tolist())
        row(name, *(f"{mrr:.3f}" for mrr in found[-1]))
    row("mean", *(f"{mean(column):.3f}" for column in zip(*found, strict=True)))


def more_facts() -> None:
    """The run of main_job.py on FB15k-237, applied to a tenth more facts."""
    graph, path = rulemine.read_graph(FB), RUNS / "more-facts.parquet"
    train, valid, test = vars(graph.given).values()
    graph.name(np.concatenate([train, valid, test])[: len(train) * 11 // 10]).to_parquet(path)
    command = "apply", RUNS / "fb-2", path, "--out", RUNS / "fb-applied", "--quiet"
    row("apply", measure([sys.executable, "-m", "rulemine", *map(str, command)]))


if __name__ == "__main__":
    main(__doc__, pairs, more_facts)
