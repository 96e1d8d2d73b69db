"""From facts to a Run."""

import json
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from rulemine.api import stages
from rulemine.api.request import Request
from rulemine.api.run import Run
from rulemine.api.settings import MINE, TRAIN, RunSettings
from rulemine.api.stages import Mined
from rulemine.compiled.ahead import compiling_ahead
from rulemine.embedding.embedding import Embedding
from rulemine.errors import OptionError
from rulemine.evaluation.metrics import metric_tables
from rulemine.evaluation.ranks import NO_RANKS
from rulemine.graph.graph import Graph, Split
from rulemine.matching.workers import Threads
from rulemine.matching.workers.cluster import open_workers
from rulemine.mining.variants import with_variants
from rulemine.options import refuse_unknown
from rulemine.prediction.predictor import EmbeddingAlone, PredictorWeights
from rulemine.reasoning.worklists.conflicts import find_conflicts
from rulemine.storage import folder as folders
from rulemine.storage.atomic import remove_drafts
from rulemine.version import __version__

STAGES = ("read", "train", "mine", "evaluate", "report")
REHEARSAL = "from rulemine.api.pipeline import rehearse; rehearse()"


def mine(graph: Any = None, **options: Any) -> Run:
    """Train an embedding, find the rules of a graph, and measure how well they predict.

    `graph` is whatever `read_graph` takes; without it, the bundled sample. Every option of
    `rulemine mine` is a keyword: `mine("facts.csv", length=(1, 3), min_support=10)`. Nothing is
    written without `out` (True means reports/<graph's name>), or shown without `quiet=False`.
    """
    refuse_unknown(options, *MINE)
    with ExitStack() as stack:
        if (running := RunSettings.pick(options)).thread_count > 1:
            job = "mined" if running.no_metrics else "mined-and-fitted"
            stack.enter_context(compiling_ahead(REHEARSAL, job))
        request = Request.read(graph, options)
        with open_workers(request.scheduler, request.threads) as workers:
            search = stages.plan_search(request, workers)
            split = stages.split_facts(request)
            model = stages.obtain_model(request, split)
            search = stages.with_distances(request, search, model)
            mined = stages.mine_rules(request, search, split)
            predictor = stages.fit_predictors(request, split, model, search, mined)
            ranks = stages.rank_test_facts(request, split, predictor)
            mined = stages.check_on_heldout(request, split, mined, predictor)
        weights = predictor.weights if predictor else None
        return _finish(request, split, model, mined, ranks, weights)


def train(graph: Any = None, **options: Any) -> Run:
    """Train an embedding and measure it. `mine(graph, reuse=run)` then needs no training."""
    refuse_unknown(options, *TRAIN)
    request = Request.read(graph, options, folder_suffix="-model")
    split = stages.split_facts(request)
    if (model := stages.obtain_model(request, split)) is None:
        raise OptionError("--model none leaves nothing to train.")
    ranks = stages.rank_test_facts(request, split, EmbeddingAlone(model, request.threads))
    return _finish(request, split, model, Mined.nothing(request), ranks, None)


def rehearse() -> None:
    """Call the kernels of the stages after training, on the sample.

    A run without rules goes first: it gets to the predictors' kernels while `mine` is compiling
    those that count.
    """
    options = {"length": 2, "model": "none", "no_metrics": True, "threads": 1}
    request = Request.read(None, options)
    empty = _finish(request, request.graph.given, None, Mined.nothing(request), NO_RANKS, None)
    empty.predict("Ada", "Nationality", threads=1)
    mine(**options).infer(top=1, threads=1)


def _finish(
    request: Request,
    split: Split,
    model: Embedding | None,
    mined: Mined,
    ranks: pd.DataFrame,
    weights: PredictorWeights | None,
) -> Run:
    """Gather the results for reading, and save them if a folder was asked for."""
    graph, matcher = request.graph, replace(mined.matcher, workers=Threads(request.threads))
    with request.log.stage("report", "Looking for variants and conflicts"):
        rules = with_variants(mined.rules, matcher)
        on_all = request.matcher(graph.facts) if graph.parts else matcher
        conflicts, unchecked = find_conflicts(graph, on_all, rules)
    run = Run(
        graph=graph,
        split=request.reused.split if request.reused else split,  # whole, for the next reuse
        model=model,
        weights=weights,
        variables=request.searching.variables,
        about=_about(request, split, model, mined, weights) | {"unchecked": unchecked},
        rule_set=rules,
        candidate_set=mined.candidates,
        conflicts=conflicts,
        **metric_tables(ranks, graph, split.train),
    )
    if request.out:
        checkpoint = folders.checkpoint_of(request.out)
        run = run.saved_in(request.out, quiet=request.running.quiet)
        remove_drafts(checkpoint)
        checkpoint.unlink(missing_ok=True)
    return run


def input_summary(graph: Graph) -> dict[str, Any]:
    """An applied run's graph also has names that are in no fact."""
    return {
        "name": graph.source.name,
        "summary": graph.source.summary,
        "hashes": graph.source.hashes,
        "facts": len(graph),
        "entities": int(np.count_nonzero(np.bincount(graph.facts[:, ::2].ravel()))),
        "relations": int(np.count_nonzero(np.bincount(graph.facts[:, 1]))),
    }


def _about(
    request: Request,
    split: Split,
    model: Embedding | None,
    mined: Mined,
    weights: PredictorWeights | None,
) -> dict[str, Any]:
    graph, settings, reused = request.graph, request.settings(), request.reused
    if model:
        settings["model"] = model.about["model"]  # imported vectors say it themselves
    about = {
        "rulemine": __version__,
        "settings": settings,
        "input": {
            **input_summary(graph),
            "held_out_for": reused.about["input"]["held_out_for"] if reused else settings["head"],
        },
        "split": {part: len(facts) for part, facts in vars(split).items()},
        "training": model.about if model else None,
        "search": {
            "complete": all(x.complete for x in mined.coverage)
            and all(x.complete for x in mined.kinds),
            "counted_on": "train" if graph.parts else "all facts",
            "lengths": [asdict(searched) for searched in mined.coverage],
            "kinds": [asdict(searched) for searched in mined.kinds],
        },
        "predictors": weights.about if weights else None,
        "notices": request.log.notices,
        "seconds": dict.fromkeys(STAGES, 0.0) | request.log.seconds,
    }
    return dict(json.loads(json.dumps(about, default=str)))  # as a loaded run has it
