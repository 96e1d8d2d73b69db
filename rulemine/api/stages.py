"""The stages that `mine` and `train` are made of.

Whatever needs torch is imported when it is first used: a run without a model never loads it.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rulemine.api.request import Request
from rulemine.errors import OptionError
from rulemine.evaluation.heldout import copies_twins, with_heldout
from rulemine.evaluation.ranks import NO_RANKS, rank_facts, rank_relations
from rulemine.graph.arrays import NO_FACTS, Facts
from rulemine.graph.graph import Graph, Split
from rulemine.graph.splits import split_graph
from rulemine.matching.counting import Counter
from rulemine.matching.workers import Workers
from rulemine.mining.distance import Space
from rulemine.mining.search import Found, Search
from rulemine.rules.measures import Sieve
from rulemine.rules.table import Mined, searched_table
from rulemine.storage import folder as folders

if TYPE_CHECKING:
    from rulemine.embedding.embedding import Embedding
    from rulemine.prediction.predictor import EmbeddingAlone, Predictor


def plan_search(request: Request, workers: Workers) -> Search:
    """The search for the exported rules. One that can't be made is refused before any training."""
    if request.searching.use_of_distance() and not _composes(request.training.model):
        raise _no_distances(request, request.training.model)
    with request.log.stage("mine", "Planning"):
        search = _search(request, request.graph.given.train, workers)
        search.check_limits()
    for head in np.setdiff1d([] if request.heads is None else request.heads, search.heads):
        name = request.graph.relations.ids[head]
        request.log.notice([f"{name} gets no rules: all its facts are in valid or test."])
    return search


def split_facts(request: Request) -> Split:
    graph, running = request.graph, request.running
    if request.training.model == "none" and running.no_metrics:
        return Split(graph.given.train, NO_FACTS, NO_FACTS)
    if request.reused:
        return _only_given(request, request.reused.split, "the reused run held out no test facts")
    if request.training.vectors:  # they may have been trained on any fact that we would hold out
        return _only_given(request, graph.given, "--vectors needs a split with your own test file")
    with request.log.stage("read", "Splitting"):
        split, notices = split_graph(
            graph, seed=running.seed, heads=request.heads, with_test=not running.no_metrics
        )
    request.log.notice(notices)
    return split


def obtain_model(request: Request, split: Split) -> "Embedding | None":
    graph, log = request.graph, request.log
    if request.reused and (model := request.reused.model):
        return replace(model, entities=graph.entities, relations=graph.relations)
    if request.training.model == "none":
        return None
    with log.stage("train", "Training"):
        from rulemine.embedding.training.train import obtain_embedding

        model = obtain_embedding(
            graph,
            split,
            request.training,
            heads=request.heads,
            seed=request.running.seed,
            threads=request.threads,
            progress=log.progress,
            checkpoint=folders.checkpoint_of(request.out) if request.out else None,
            resume=request.running.resume,
        )
    if "model" in request.typed and (name := model.about["model"]) != request.training.model:
        raise OptionError(f"Those are vectors of {name}. Leave out --model.")
    log.notice(model.notices)
    return model


def find_rules(request: Request, search: Search, model: "Embedding | None") -> Mined:
    relations, log = request.graph.relations, request.log
    if model and not model.composition:
        if request.searching.use_of_distance():
            raise _no_distances(request, model.about["model"])
        log.notice(
            [f"The distance columns are empty: {model.about['model']} can't compose relations."]
        )
    with log.stage("mine", "Counting rules"):
        search.space = Space(model.composition) if model and model.composition else None
        rules = searched_table(search, search.rules(), relations, str(request.searching.rank_by))
        candidates = searched_table(search, search.candidates(), relations, "distance")
    log.notice(search.notices() + ([] if len(rules) else [search.sieve.why_none()]))
    return Mined(rules, candidates, search.coverage, search.counter)


def fit_predictors(
    request: Request, split: Split, model: "Embedding | None", exported: Search
) -> "Predictor | None":
    """Mine weaker rules on train alone, and on valid fit how they join the embedding."""
    if request.running.no_metrics:
        return None
    log, workers = request.log, exported.counter.workers
    with log.stage("evaluate", "Mining for the predictors"):
        from rulemine.prediction.candidates import Sources
        from rulemine.prediction.fitting import fit_predictor
        from rulemine.prediction.rules import RULES_A_HEAD, WEAK, RuleBook

        on_train = len(split.train) == len(request.graph.given.train)
        search = replace(
            exported if on_train else _search(request, split.train, workers),
            space=exported.space,
            settings=replace(request.searching, search="auto", max_distance=None),
            sieve=Sieve(WEAK, RULES_A_HEAD),
            progress=lambda _, done, note: log.progress("Mining for the predictors", done, note),
            coverage=[],
        )
        book = RuleBook.of(_predictors_rules(search, request.graph), search.counter)
        sources = Sources(request.graph, search.counter, book, model)
        predictor = fit_predictor(
            sources,
            split,
            search.heads,
            seed=search.seed,
            threads=search.threads,
            progress=log.progress,
        )
    log.notice(predictor.fitted.notices())
    return predictor


def rank_test_facts(
    request: Request, split: Split, scorer: "Predictor | EmbeddingAlone | None"
) -> pd.DataFrame:
    """The one place where test facts are asked."""
    if scorer is None or len(split.test) == 0:
        return NO_RANKS
    asked = split.test, request.graph.facts, request.graph
    threads, progress = request.threads, request.log.progress
    with request.log.stage("evaluate", "Ranking"):
        entities = rank_facts(scorer.score_answers, *asked, threads=threads, progress=progress)
        relations = rank_relations(
            scorer.score_relations, *asked, threads=threads, progress=progress
        )
    return pd.concat([entities, relations], ignore_index=True)


def check_on_heldout(
    request: Request, split: Split, mined: Mined, predictor: "Predictor | None"
) -> Mined:
    if predictor is None:
        return mined
    with request.log.stage("evaluate", "Checking the rules on held-out facts"):
        counter, sieve = predictor.sources.counter, Sieve(request.thresholds)
        rules = with_heldout(mined.rules, counter, request.graph, split, sieve)
    return mined._replace(rules=rules)


def _search(request: Request, facts: Facts, workers: Workers) -> Search:
    counter = Counter.of(facts, distinct=request.searching.distinct, workers=workers)
    heads = np.flatnonzero(counter.head_sizes)
    return Search(
        counter=counter,
        heads=heads if request.heads is None else np.intersect1d(heads, request.heads),
        space=None,
        settings=request.searching,
        sieve=Sieve(request.thresholds),
        seed=request.running.seed,
        threads=request.threads,
        progress=request.log.progress,
    )


def _predictors_rules(search: Search, graph: Graph) -> Found:
    """Whatever the lengths, they include the rules by which a missing twin is inferred."""
    found = search.rules()
    if 1 in search.settings.lengths or not len(graph.twinned):
        return found
    short = replace(search, settings=replace(search.settings, length=1)).rules()
    return Found.join([short.where(copies_twins(short.rules, graph)), found])


def _only_given(request: Request, given: Split, why_no_test: str) -> Split:
    """The parts that are given, narrowed to the heads, and nothing drawn to fill a gap."""
    wanted = not request.running.no_metrics
    with_test, graph = wanted and len(given.test) > 0, replace(request.graph, parts=given)
    split, notices = split_graph(graph, seed=0, heads=request.heads, with_test=with_test)
    request.log.notice(notices)
    if wanted and not with_test:
        request.log.notice([f"There are no metrics: {why_no_test}."])
    return Split(given.train, split.valid if len(given.valid) else NO_FACTS, split.test)


def _composes(model: str) -> bool:
    if model == "none":
        return False
    from rulemine.embedding.models import MODELS

    return MODELS[model].compose is not None


def _no_distances(request: Request, model: str) -> OptionError:
    option = request.searching.use_of_distance()
    return OptionError(f"{option} needs distances, which --model {model} can't give.")
