"""From facts to a Run."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pandas as pd

from rulemine.api import stages
from rulemine.api.request import Request
from rulemine.api.run import Run
from rulemine.api.settings import MINE, TRAIN
from rulemine.errors import OptionError
from rulemine.evaluation.metrics import metrics_by_category, metrics_by_relation, metrics_table
from rulemine.graph.graph import Split
from rulemine.matching.cluster import open_workers
from rulemine.matching.counting import Counter
from rulemine.matching.workers import Threads
from rulemine.mining.variants import with_variants
from rulemine.options import refuse_unknown
from rulemine.reasoning.conflicts import find_conflicts
from rulemine.rules.table import Mined
from rulemine.storage import folder as folders
from rulemine.storage.atomic import remove_drafts
from rulemine.version import __version__

if TYPE_CHECKING:
    from rulemine.embedding.embedding import Embedding
    from rulemine.prediction.weights import Fitted

STAGES = ("read", "train", "mine", "evaluate", "report")


def mine(graph: Any = None, **options: Any) -> Run:
    """Train an embedding, find the rules of a graph, and measure how well they predict.

    `graph` is whatever `read_graph` takes; without it, the bundled sample. Every option of
    `rulemine mine` is a keyword: `mine("facts.csv", length=(1, 3), min_support=10)`. Nothing is
    written without `out` (True means reports/<graph's name>), or shown without `quiet=False`.
    """
    refuse_unknown(options, *MINE)
    request = Request.read(graph, options)
    with open_workers(request.scheduler, request.threads) as workers:
        search = stages.plan_search(request, workers)
        split = stages.split_facts(request)
        model = stages.obtain_model(request, split)
        mined = stages.find_rules(request, search, model)
        predictor = stages.fit_predictors(request, split, model, search)
        ranks = stages.rank_test_facts(request, split, predictor)
        mined = stages.check_on_heldout(request, split, mined, predictor)
    return _finish(request, split, model, mined, ranks, predictor.fitted if predictor else None)


def train(graph: Any = None, **options: Any) -> Run:
    """Train an embedding and measure it. `mine(graph, reuse=run)` then needs no training."""
    from rulemine.prediction.predictor import EmbeddingAlone

    refuse_unknown(options, *TRAIN)
    request = Request.read(graph, options, folder_suffix="-model")
    split = stages.split_facts(request)
    if (model := stages.obtain_model(request, split)) is None:
        raise OptionError("--model none leaves nothing to train.")
    ranks = stages.rank_test_facts(request, split, EmbeddingAlone(model, request.threads))
    return _finish(request, split, model, Mined.nothing(request.graph), ranks, None)


def _finish(
    request: Request,
    split: Split,
    model: "Embedding | None",
    mined: Mined,
    ranks: pd.DataFrame,
    fitted: "Fitted | None",
) -> Run:
    """Gather the results for reading, and save them if a folder was asked for."""
    graph, log = request.graph, request.log
    with log.stage("report", "Looking for variants and conflicts"):
        rules = with_variants(mined.rules, mined.counter, graph.relations, Threads(request.threads))
        conflicts = find_conflicts(
            graph, Counter.of(graph.facts) if graph.parts else mined.counter, rules
        )
    run = Run(
        graph=graph,
        split=request.reused.split if request.reused else split,  # whole, for the next reuse
        model=model,
        fitted=fitted,
        about=_about(request, split, model, mined, fitted),
        rules=rules,
        candidates=mined.candidates,
        conflicts=conflicts,
        metrics=metrics_table(ranks),
        metrics_by_relation=graph.with_labels(
            metrics_by_relation(ranks, graph), relation="relation"
        ),
        metrics_by_category=metrics_by_category(ranks, split.train),
    )
    if request.out:
        checkpoint = folders.checkpoint_of(request.out)
        run.save(request.out, quiet=request.running.quiet)
        remove_drafts(checkpoint)
        checkpoint.unlink(missing_ok=True)
    return run


def _about(
    request: Request, split: Split, model: "Embedding | None", mined: Mined, fitted: "Fitted | None"
) -> dict[str, Any]:
    graph, settings, reused = request.graph, request.settings(), request.reused
    if model:
        settings["model"] = model.about["model"]  # imported vectors say it themselves
    about = {
        "rulemine": __version__,
        "settings": settings,
        "input": {
            "name": graph.source.name,
            "summary": graph.source.summary,
            "hashes": graph.source.hashes,
            "facts": len(graph),
            "entities": len(graph.entities),
            "relations": len(graph.relations),
            "held_out_for": reused.about["input"]["held_out_for"] if reused else settings["head"],
        },
        "split": {part: len(facts) for part, facts in vars(split).items()},
        "training": model.about if model else None,
        "search": {
            "complete": all(searched.complete for searched in mined.coverage),
            "counted_on": "train" if graph.parts else "all facts",
            "lengths": [asdict(searched) for searched in mined.coverage],
        },
        "predictors": fitted.about if fitted else None,
        "notices": request.log.notices,
        "seconds": dict.fromkeys(STAGES, 0.0) | request.log.seconds,
    }
    return dict(json.loads(json.dumps(about, default=str)))  # as a loaded run has it
