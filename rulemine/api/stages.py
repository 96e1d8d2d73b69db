"""The stages that `mine` and `train` are made of.

Training needs torch, so it is imported only when it is used.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.api.request import Request
from rulemine.embedding.embedding import Embedding
from rulemine.embedding.models import MODELS
from rulemine.embedding.scoring import blas_threads
from rulemine.embedding.settings import TrainSettings
from rulemine.errors import OptionError
from rulemine.evaluation.heldout import copies_twins, with_heldout
from rulemine.evaluation.ranks import NO_RANKS, rank_facts, rank_relations
from rulemine.evaluation.scorers import commonest_objects, typed_answers, typed_relations
from rulemine.graph.arrays import NO_FACTS, Facts
from rulemine.graph.graph import Graph, Split
from rulemine.graph.splits import split_graph
from rulemine.graph.typed.labels import guessable
from rulemine.graph.typed.types import Signatures
from rulemine.matching.matcher import Matcher
from rulemine.matching.workers import Workers
from rulemine.mining.kinds import KindCoverage, find_all_kinds
from rulemine.mining.paths.exhaustive import FirstPass
from rulemine.mining.search import Coverage, Search, find_rules, nearest_candidates, no_rules
from rulemine.prediction.candidates import PredictionContext
from rulemine.prediction.fitting import fit_predictor
from rulemine.prediction.predictor import EmbeddingAlone, Predictor
from rulemine.prediction.rules import WEAK, PredictorRules
from rulemine.rules.measures import RuleFilter
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.table import ranked
from rulemine.storage import folder as folders

COMPANIONS = {"distmult", "complex", "transe"}
MAX_TEST_SCORES, MIN_TEST_FACTS = 4e9, 1000


class Mined(NamedTuple):
    rules: RuleSet
    candidates: RuleSet
    coverage: list[Coverage]
    kinds: list[KindCoverage]
    matcher: Matcher
    """On the facts that both sets were counted on."""
    for_predictors: dict[int, FirstPass]
    """What the same walks found of the predictors' weaker rules."""

    @classmethod
    def nothing(cls, request: Request) -> "Mined":
        matcher = request.matcher(request.graph.given.train)
        none = ranked(no_rules(matcher, length=2), request.graph, "score")
        return cls(none, none, [], [], matcher, {})


def plan_search(request: Request, workers: Workers) -> Search:
    """The search for the exported rules. One that can't be made is refused before any training."""
    model = request.training.model
    if request.searching.use_of_distance() and (model == "none" or not MODELS[model].compose):
        raise _no_distances(request, model)
    with request.log.stage("mine", "Planning"):
        search = _search(request, request.graph.given.train, workers)
        search = search.within_limits(_rule_filter(request))
    for head in np.setdiff1d([] if request.heads is None else request.heads, search.heads):
        name = request.graph.relations.ids[head]
        request.log.notice([f"{name} gets no rules: all its facts are in valid or test."])
    return search


def split_facts(request: Request) -> Split:
    graph, running = request.graph, request.running
    if request.training.model == "none" and running.no_metrics:
        return Split(graph.given.train, NO_FACTS, NO_FACTS)
    if request.reused:
        return only_given(request, request.reused.split, "the reused run held out no test facts")
    if request.training.vectors:  # they may have been trained on any fact that we would hold out
        return only_given(request, graph.given, "--vectors needs a split with your own test file")
    with request.log.stage("read", "Splitting"):
        split, notices = split_graph(
            graph, seed=running.seed, heads=request.heads, with_test=not running.no_metrics
        )
    request.log.notice(notices)
    return split


def obtain_model(request: Request, split: Split) -> Embedding | None:
    """With `--thorough` it has companions, each trained by the default recipe."""
    if (model := _own_model(request, split)) is None or not request.running.thorough:
        return model
    from rulemine.embedding.training.train import obtain_embedding

    companions = dict(model.companions)
    for name in sorted(COMPANIONS - {model.about["model"], *companions}):
        with request.log.stage("train", f"Training {name} too"):
            companions[name] = obtain_embedding(
                request.graph,
                split,
                TrainSettings(model=name, device=request.training.device),
                heads=request.heads,
                seed=request.running.seed,
                threads=request.threads,
                progress=request.log.progress,
            ).weights
    return replace(model, companions=companions)


def _own_model(request: Request, split: Split) -> Embedding | None:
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


def with_distances(request: Request, search: Search, model: Embedding | None) -> Search:
    if model and model.composition:
        return search.with_distances(model)
    if model:
        name = model.about["model"]
        if request.searching.use_of_distance():
            raise _no_distances(request, name)
        request.log.notice([f"The distance columns are empty: {name} can't compose relations."])
    return search


def mine_rules(request: Request, search: Search, split: Split) -> Mined:
    def in_order(rules: RuleSet, by: str) -> RuleSet:
        if search.nearest is None:
            return ranked(rules.assign(distance=np.nan), request.graph, by)
        ranks = np.full(len(rules), np.nan)
        ranks[rules.is_path] = search.nearest.ranks(rules.paths[rules.is_path])
        return ranked(rules.assign(distance_rank=ranks), request.graph, by)

    with request.log.stage("mine", "Counting rules"):
        is_shared = _is_all_train(request, split) and not request.running.no_metrics
        found = find_all_kinds(
            search, request.graph, _rule_filter(request), WEAK if is_shared else None
        )
        rules = in_order(found.rules, str(request.searching.rank_by))
        candidates = in_order(nearest_candidates(search, found.lengths), "distance")
    request.log.notice(found.notices)
    return Mined(rules, candidates, found.lengths, found.kinds, search.matcher, found.first_passes)


def fit_predictors(
    request: Request, split: Split, model: Embedding | None, search: Search, mined: Mined
) -> Predictor | None:
    """Mine weaker rules on train alone, and on valid fit how they join the embedding."""
    if request.running.no_metrics:
        return None
    log, title = request.log, "Mining for the predictors"
    with log.stage("evaluate", title):
        if not _is_all_train(request, split):
            search = _search(request, split.train, search.matcher.workers).with_distances(model)
        search = replace(
            search,
            settings=replace(request.searching, search="auto", max_distance=None),
            progress=lambda _, done, note: log.progress(title, done, note),
        )
        rules = PredictorRules.of(_weak_rules(search, mined, request.graph), search.matcher.index)
        predictor = fit_predictor(
            PredictionContext(Signatures(request.graph, split.train), search.matcher, rules, model),
            split,
            search.heads,
            seed=search.seed,
            threads=search.threads,
            progress=log.progress,
            thorough=request.running.thorough,
        )
    log.notice(predictor.weights.notices())
    return predictor


def rank_test_facts(
    request: Request, split: Split, scorer: Predictor | EmbeddingAlone | None
) -> pd.DataFrame:
    """The one place where test facts are asked."""
    if scorer is None or len(split.test) == 0:
        return NO_RANKS
    graph, threads, progress = request.graph, request.threads, request.log.progress
    test = _test_sample(request, split.test)
    with request.log.stage("evaluate", "Ranking"):
        if isinstance(scorer, Predictor):
            signatures, answers = scorer.context.signatures, scorer.scorer_for(test)
        else:
            signatures = Signatures(graph, split.train)
            answers = typed_answers(scorer.score_answers, signatures)
        tasks = (answers, test), (commonest_objects(signatures), test[graph.literals[test[:, 2]]])
        with blas_threads(1):
            ranks = [
                rank_facts(score, facts, graph.facts, graph, threads=threads, progress=progress)
                for score, facts in tasks
                if len(facts)
            ]
        relations = typed_relations(scorer.score_relations, signatures)
        ranks.append(rank_relations(relations, test, graph.facts, graph, progress=progress))
    return pd.concat(ranks, ignore_index=True)


def _test_sample(request: Request, test: Facts) -> Facts:
    """The user's own test facts are all ranked. Of others, each relation keeps its share."""
    graph = request.graph
    scores = 2 * graph.entities.seen * np.count_nonzero(~graph.literals[test[:, 2]])
    if len(graph.given.test) or scores <= MAX_TEST_SCORES:
        return test
    count = min(len(test), max(MIN_TEST_FACTS, int(len(test) * MAX_TEST_SCORES / scores)))
    request.log.notice(
        [f"The metrics are of {count:,} of the {len(test):,} test facts: the graph is large."]
    )
    return test[np.argsort(test[:, 1], kind="stable")[np.arange(count) * len(test) // count]]


def check_on_heldout(
    request: Request, split: Split, mined: Mined, predictor: Predictor | None
) -> Mined:
    if predictor is None:
        return mined
    with request.log.stage("evaluate", "Checking the rules on held-out facts"):
        on_train, rule_filter = predictor.context.matcher, _rule_filter(request)
        rules = with_heldout(mined.rules, on_train, request.graph, split, rule_filter)
    return mined._replace(rules=rules)


def _search(request: Request, facts: Facts, workers: Workers) -> Search:
    return Search.of(
        request.matcher(facts, workers),
        guessable(request.graph) if request.heads is None else request.heads,
        request.searching,
        seed=request.running.seed,
        threads=request.threads,
        progress=request.log.progress,
        has_named_heads=request.heads is not None,
    )


def _rule_filter(request: Request) -> RuleFilter:
    searching = request.searching
    return RuleFilter(
        request.thresholds, searching.max_distance, significance=searching.significance
    )


def _is_all_train(request: Request, split: Split) -> bool:
    """Whether the exported rules are counted on the facts that the predictors may learn from."""
    return len(split.train) == len(request.graph.given.train)


def _weak_rules(search: Search, mined: Mined, graph: Graph) -> RuleSet:
    """Whatever the lengths, they include the rules by which a missing twin is inferred."""
    rules = find_rules(search, WEAK, first_passes=mined.for_predictors).rules
    if 1 in search.settings.lengths or not len(graph.twinned):
        return rules
    short = find_rules(replace(search, settings=replace(search.settings, length=1)), WEAK).rules
    return RuleSet.concat([short[copies_twins(short.paths, graph)], rules])


def only_given(request: Request, given: Split, why_no_test: str) -> Split:
    """The parts that are given, narrowed to the heads, and nothing drawn to fill a gap."""
    wanted = not request.running.no_metrics
    with_test, graph = wanted and len(given.test) > 0, replace(request.graph, parts=given)
    split, notices = split_graph(graph, seed=0, heads=request.heads, with_test=with_test)
    request.log.notice(notices)
    if wanted and not with_test:
        request.log.notice([f"There are no metrics: {why_no_test}."])
    return Split(given.train, split.valid if len(given.valid) else NO_FACTS, split.test)


def _no_distances(request: Request, model: str) -> OptionError:
    option = request.searching.use_of_distance()
    return OptionError(f"{option} needs distances, which --model {model} can't give.")
