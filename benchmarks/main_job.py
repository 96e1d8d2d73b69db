"""The main job beside a scipy counter and PyKEEN (`pip install ".[benchmarks]"`)."""

import pandas as pd
from common import DATA, FB, RUNS, filtered_mrr, main, mine, row, timed
from sparse_counter import count_rules

import rulemine
from rulemine.api.settings import WorkSettings
from rulemine.embedding.scoring import blas_threads
from rulemine.evaluation.ranks import rank_facts
from rulemine.prediction.predictor import EmbeddingAlone


def counting() -> None:
    graph = rulemine.read_graph(FB)
    rulemine.mine(model="none", no_metrics=True)  # loads the kernels
    run = rulemine.mine(graph, length=(1, 2), model="none", no_metrics=True)
    ours, (count, theirs) = (
        run.about["seconds"]["mine"],
        timed(lambda: count_rules(graph.parts.train)),
    )
    row("fb15k-237, length 1-2: rulemine", f"{len(run.rules):,} rules", f"{ours:.2f} s")
    row(
        "the same by scipy",
        f"{count:,} rules",
        f"{theirs:.2f} s",
        f"{theirs / ours:.1f} times ours",
    )


def candidates() -> None:
    if not (RUNS / "fb-2").is_dir():
        mine("fb-2", FB, "--length 2")
    nearest = pd.read_parquet(RUNS / "fb-2/candidates.parquet").head(100)
    good = nearest.query("support >= 2 and confidence >= 0.1 and head_coverage >= 0.01")
    row("of the 100 nearest candidates, those that pass the thresholds", len(good))


def ranking() -> None:
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.models import DistMult
    from pykeen.triples import CoreTriplesFactory
    from torch import tensor

    run = rulemine.load(RUNS / "fb-2")
    graph, threads = run.graph, WorkSettings().thread_count
    scorer = EmbeddingAlone(run.model, threads).score_answers
    with blas_threads(1):
        _, ours = timed(rank_facts, scorer, run.split.test, graph.facts, graph, threads=threads)
    row(f"ranking the test facts, {run.model.about['dim']} dimensions", f"{ours:.1f} s")

    # Ranking takes as long whatever the weights, so PyKEEN's default DistMult isn't trained.
    train, valid, test = (tensor(part).long() for part in vars(run.split).values())
    facts = CoreTriplesFactory(train, len(graph.entities), len(graph.relations))
    model, options = (
        DistMult(triples_factory=facts, random_seed=0),
        {"batch_size": 32, "use_tqdm": False},
    )
    _, theirs = timed(
        lambda: RankBasedEvaluator().evaluate(
            model, test, additional_filter_triples=[train, valid], **options
        )
    )
    row("the same by PyKEEN, 50 dimensions", f"{theirs:.1f} s", f"{theirs / ours:.1f} times ours")


def accuracy() -> None:
    for name, length in [("umls", "1-2"), ("wn18rr", "1-3"), ("codex-m", "1-2")]:
        cost, about = mine(name, DATA / name, f"--length {length}")
        row(f"{name}, --length {length}", cost, about["seconds"], filtered_mrr(name))


if __name__ == "__main__":
    main(__doc__, counting, candidates, ranking, accuracy)
