"""From facts to a Run."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pandas as pd

from rulemine import folder as folders
from rulemine.errors import OptionError
from rulemine.evaluation.metrics import metrics_by_category, metrics_by_relation, metrics_table
from rulemine.evaluation.ranks import NO_RANKS
from rulemine.graph.graph import Split
from rulemine.options import refuse_unknown
from rulemine.prediction.conflicts import find_conflicts
from rulemine.rules.cluster import open_workers
from rulemine.rules.counting import Counter
from rulemine.rules.families import with_variants
from rulemine.rules.heldout import with_heldout
from rulemine.rules.search import Search
from rulemine.rules.table import searched_table
from rulemine.rules.workers import Threads
from rulemine.run import Run
from rulemine.settings import MINE, TRAIN
from rulemine.stages import Job
from rulemine.version import __version__

if TYPE_CHECKING:
    from rulemine.embedding.embedding import Embedding
    from rulemine.prediction.fitted import Fitted

STAGES = ("read", "train", "mine", "evaluate", "report")


def mine(graph: Any = None, **options: Any) -> Run:
    """Train an embedding, find the rules of a graph, and measure how well they predict.

    `graph` is whatever `read_graph` takes; without it, the bundled sample. Every option of
    `rulemine mine` is a keyword: `mine("facts.csv", length=(1, 3), min_support=10)`. Nothing is
    written without `out` (True means reports/<graph's name>), or shown without `quiet=False`.
    """
    refuse_unknown(options, *MINE)
    job = Job.read(graph, options)
    log, relations = job.log, job.graph.relations
    with open_workers(options.get("scheduler"), job.threads) as workers:
        with log.stage("mine", "Planning"):
            search = job.search(job.exported_facts, workers)
            search.check_limits()
        split = job.split()
        model = job.model(split)

        with log.stage("mine", "Counting rules"):
            search.space = job.space(model)
            rules = searched_table(search, search.rules(), relations, str(job.searching.rank_by))
            candidates = searched_table(search, search.candidates(), relations, "distance")
        log.notice(search.notices() + ([] if len(rules) else [search.sieve.why_none()]))

        fitted, ranks = None, NO_RANKS
        if not job.running.no_metrics:
            with log.stage("evaluate", "Mining for the predictors"):
                predictor = job.predictor(split, model, search)
                fitted, ranks = predictor.fitted, job.ranks(predictor, split)
                rules = with_heldout(rules, predictor.sources.counter, job.graph, split)
    return _finish(job, split, model, fitted, search, rules, candidates, ranks)


def train(graph: Any = None, **options: Any) -> Run:
    """Train an embedding and measure it. `mine(graph, reuse=run)` then needs no training."""
    from rulemine.prediction.predictor import EmbeddingAlone

    refuse_unknown(options, *TRAIN)
    if options.get("model") == "none":
        raise OptionError("--model none leaves nothing to train.")
    job = Job.read(graph, options)
    split = job.split()
    model = job.model(split)
    assert model is not None
    with job.log.stage("evaluate", "Ranking"):
        ranks = job.ranks(EmbeddingAlone(model, job.threads), split)
    unused = job.search(job.exported_facts, Threads())
    no_rules = searched_table(unused, unused.candidates(), job.graph.relations, "score")
    return _finish(job, split, model, None, unused, no_rules, no_rules, ranks)


def _finish(
    job: Job,
    split: Split,
    model: "Embedding | None",
    fitted: "Fitted | None",
    search: Search,
    rules: pd.DataFrame,
    candidates: pd.DataFrame,
    ranks: pd.DataFrame,
) -> Run:
    """Gather the results for reading, and save them if the job has a folder."""
    graph, log = job.graph, job.log
    with log.stage("report", "Looking for variants and conflicts"):
        rules = with_variants(rules, search.counter, graph.relations, Threads(job.threads))
        on_all = Counter.of(graph.facts) if graph.parts else search.counter
        conflicts = find_conflicts(graph, on_all, rules)
    sizes = {
        "facts": len(graph),
        "entities": len(graph.entities),
        "relations": len(graph.relations),
    }
    about = {
        "rulemine": __version__,
        "settings": job.settings(),
        "input": {name: getattr(graph.source, name) for name in ("name", "summary", "hashes")}
        | sizes,
        "split": {part: len(facts) for part, facts in vars(split).items()},
        "training": model and model.about,
        "search": {
            "complete": all(searched.complete for searched in search.coverage),
            "counted_on": "train" if graph.parts else "all facts",
            "lengths": [asdict(searched) for searched in search.coverage],
        },
        "predictors": fitted and fitted.about,
        "notices": log.notices,
        "seconds": dict.fromkeys(STAGES, 0.0) | log.seconds,
    }
    run = Run(
        graph,
        split,
        model,
        fitted,
        json.loads(json.dumps(about, default=str)),  # as a loaded run has it
        rules,
        candidates,
        conflicts,
        metrics_table(ranks),
        graph.with_labels(metrics_by_relation(ranks, graph), relation="relation"),
        metrics_by_category(ranks, split.train),
    )
    if job.out:
        checkpoint = folders.checkpoint_of(job.out)
        with log.stage("save", "Writing the report"):
            run.save(job.out)
        checkpoint.unlink(missing_ok=True)
    return run
