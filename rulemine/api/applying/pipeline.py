"""From a Run and other facts to a Run. Nothing is searched or fitted on those facts."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from rulemine.api import stages
from rulemine.api.applying.alignment import Aligned, align
from rulemine.api.applying.applied import AppliedRun
from rulemine.api.applying.reading import read_again, reading_settings, relation_notices
from rulemine.api.describing import give_account
from rulemine.api.knowledge import matcher_on
from rulemine.api.pipeline import STAGES, input_summary
from rulemine.api.request import Request, destination
from rulemine.api.run import Run
from rulemine.api.settings import ApplySettings, RunSettings
from rulemine.embedding.embedding import Embedding
from rulemine.embedding.settings import TrainSettings
from rulemine.errors import OptionError
from rulemine.evaluation.heldout import with_heldout
from rulemine.evaluation.metrics import metric_tables
from rulemine.evaluation.ranks import NO_RANKS
from rulemine.graph.arrays import NO_FACTS, Facts, among, as_set
from rulemine.graph.graph import Graph, Split
from rulemine.graph.typed.types import Signatures
from rulemine.matching.matcher import Matcher
from rulemine.mining.settings import SearchSettings
from rulemine.options import refuse_unknown
from rulemine.prediction.candidates import PredictionContext
from rulemine.prediction.predictor import Predictor, PredictorWeights
from rulemine.prediction.rules import PredictorRules
from rulemine.progress import Log
from rulemine.readers.records.exclusion import without_excluded
from rulemine.readers.settings import ReadSettings, RereadSettings
from rulemine.reasoning.changes import (
    Comparison,
    as_mined,
    recorded_facts,
    recount,
    weakening,
    with_new_counts,
)
from rulemine.reasoning.worklists.conflicts import find_conflicts
from rulemine.report.names import short_names
from rulemine.rules.measures import RuleFilter
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.settings import Thresholds
from rulemine.storage.folder import as_path
from rulemine.version import __version__

FEW_NEW = 0.01
"""Up to this share of new entities, the run's own ranker answers for them. Fitting another doubles
the time of `apply`, for about 0.01 more MRR on their queries (on GraIL's fb237-v1, by valid)."""


def apply_run(run: Run, source: Any, options: dict[str, Any]) -> Run:
    refuse_unknown(options, ApplySettings, ReadSettings)
    work, reading = ApplySettings.pick(options), reading_settings(run, options)
    log = Log(work.quiet)
    _refuse_own_folder(run, work.out)
    with log.stage("read", "Reading"):
        read = read_again(source, reading)
        notices = relation_notices(run.graph, read)
        aligned = align(run, read, without_excluded(reading.stored_schema, reading.exclude))
    give_account(read, log)
    log.notice([*notices, *aligned.notices])
    request, graph = _request(run, aligned.graph, work, reading, log), aligned.graph
    model, weights = _carried(run, aligned, request)
    with log.stage("mine", "Counting rules"):
        rules = _recounted(run, aligned, request)
    split, ranks, rules = _measured(request, rules, model, weights)
    with log.stage("report", "Looking for conflicts"):
        conflicts, unchecked = _conflicts(run, aligned, request, rules)
    applied = AppliedRun(
        graph=graph,
        earlier=aligned.earlier,
        split=split,
        model=model,
        weights=weights,
        variables=run.variables,
        about=_about(run, request, split, model, weights) | {"unchecked": unchecked},
        rule_set=rules,
        candidate_set=run.candidate_set[:0],
        conflicts=conflicts,
        **metric_tables(ranks, graph, split.train),
    )
    return applied.saved_in(request.out, quiet=work.quiet) if request.out else applied


def _request(
    run: Run, graph: Graph, work: ApplySettings, reading: RereadSettings, log: Log
) -> Request:
    running = RunSettings.pick(vars(work) | {"head": run.about["settings"]["head"]})
    if running.out is True:
        _refuse_own_folder(run, f"reports/{graph.source.name}-applied")
    heads = [graph.relations.number(head) for head in running.head]
    return Request(
        graph=graph,
        heads=np.unique(heads) if heads else None,
        out=destination(running, f"{graph.source.name}-applied", log),
        reused=None,
        scheduler=None,
        typed=frozenset(reading.typed),
        running=running,
        reading=reading,
        training=TrainSettings(),
        searching=SearchSettings(variables=run.variables),
        thresholds=Thresholds.pick(run.about["settings"]),
        log=log,
    )


def _refuse_own_folder(run: Run, out: Any) -> None:
    if run.folder and out and out is not True and as_path(out).resolve() == run.folder.resolve():
        raise OptionError(
            f"The result would replace the run that is applied, in {run.folder}. "
            "Name another folder with --out."
        )


def _matcher(request: Request, facts: Facts, *, with_unseen: bool = True) -> Matcher:
    variables, threads = request.searching.variables, request.threads
    return matcher_on(request.graph, facts, variables, threads, with_unseen=with_unseen)


def _carried(
    run: Run, aligned: Aligned, request: Request
) -> tuple[Embedding | None, PredictorWeights | None]:
    """The model with the vectors of the entities that remain, if any do, and the predictors."""
    graph, new = aligned.graph, aligned.graph.entities.seen - len(aligned.vectors)
    fitted = (
        run.weights_for_new_entities if new > FEW_NEW * graph.entities.seen else run.fitted_weights
    )
    weights = fitted(request.threads, request.running.quiet)
    if run.model is None:
        return None, weights
    if new:
        request.log.say(
            f"{new:,} of the {graph.entities.seen:,} entities are new, and so have no vector."
        )
    if not len(aligned.vectors):
        return None, weights and weights.without_model()
    return run.model.carried_to(graph, aligned.vectors), weights


def _recounted(run: Run, aligned: Aligned, request: Request) -> RuleSet:
    graph, rules = aligned.graph, run.rule_set.renumbered(aligned.entities)

    def count(matcher: Matcher) -> pd.DataFrame:
        return recount(
            matcher, rules, lambda done: request.log.progress("Counting rules", done, "")
        )

    known = as_set(np.vstack([graph.given.train, aligned.earlier]))
    before = aligned.renumbered(np.vstack([run.graph.given.train, run.earlier]))
    now, shared = _matcher(request, known), known[among(known, before)]
    common = (
        now if len(shared) == len(known) else _matcher(request, shared) if len(shared) else None
    )
    has_groups = len(before) and rules.is_dependency.any()
    facts = Comparison(_matcher(request, before).index if has_groups else None, now, common)
    counts = count(now)
    own = count(_matcher(request, graph.given.train)) if len(aligned.earlier) else counts
    changes = weakening(rules, run.matcher.index.is_functional, counts, facts)
    sentences = np.full(len(rules), "", object)
    if len(rows := np.flatnonzero(changes["weakened"])):
        names = short_names(run.graph.relations.labels.tolist())
        sentences[rows] = run.findings.sentences(rows, names)
    return with_new_counts(rules, own).assign(**changes, sentence_before=sentences)


def _measured(
    request: Request, rules: RuleSet, model: Embedding | None, weights: PredictorWeights | None
) -> tuple[Split, pd.DataFrame, RuleSet]:
    """On the graph's own test part, if it has one."""
    graph = request.graph
    if request.running.no_metrics or not len(graph.given.test):
        return Split(graph.given.train, graph.given.valid, NO_FACTS), NO_RANKS, rules
    split = stages.only_given(request, graph.given, "")
    on_train = _matcher(request, split.train, with_unseen=False)
    if weights is None:
        request.log.notice(["The run fitted no predictors, so the metrics are of a fixed blend."])
        weights = PredictorWeights(PredictorRules.of(as_mined(rules), on_train.index))
    context = PredictionContext(Signatures(graph, split.train), on_train, weights.rules, model)
    ranks = stages.rank_test_facts(request, split, Predictor(context, weights, request.threads))
    with request.log.stage("evaluate", "Checking the rules on held-out facts"):
        exact, rule_filter = rules.column("exact"), RuleFilter(request.thresholds)
        firing = rules.assign(exact=exact & (rules.column("support") > 0))
        rules = with_heldout(firing, on_train, graph, split, rule_filter).assign(exact=exact)
    return split, ranks, rules


def _conflicts(
    run: Run, aligned: Aligned, request: Request, rules: RuleSet
) -> tuple[pd.DataFrame, list[str]]:
    """The run's facts decide what is a law, so that many new errors can't excuse each other."""
    graph, old = aligned.graph.with_facts(aligned.earlier), run.graph
    before = aligned.renumbered(np.vstack([old.facts, run.earlier]))
    had = aligned.renumbered(recorded_facts(old, run.conflicts))
    # The errors of the months since mining must not become the custom either.
    trusted = before[~among(before, had)] if isinstance(run, AppliedRun) else before
    matcher = _matcher(request, graph.facts)
    table, unchecked = find_conflicts(graph, matcher, as_mined(rules), trusted)
    cells, changed = recorded_facts(graph, table), graph.facts[~among(graph.facts, before), 0]
    table = table.assign(new=~among(cells, had))
    table = table[
        among(cells, aligned.graph.facts) & (~table["new"] | np.isin(cells[:, 0], changed))
    ]
    table = table.sort_values("new", ascending=False, kind="stable", ignore_index=True)
    present = {*graph.relations.ids[np.unique(aligned.graph.facts[:, 1])]}
    return table, [relation for relation in unchecked if relation in present]


def _about(
    run: Run,
    request: Request,
    split: Split,
    model: Embedding | None,
    weights: PredictorWeights | None,
) -> dict[str, Any]:
    graph, before = request.graph, run.about.get("applied", {})
    reading = vars(ReadSettings.pick(vars(request.reading)))
    about = run.about | {
        "rulemine": __version__,
        "settings": run.about["settings"] | reading | {"threads": request.threads},
        "input": run.about["input"] | input_summary(graph),
        "split": {part: len(facts) for part, facts in vars(split).items()},
        "training": model and model.about,
        "search": run.about["search"] | {"counted_on": "train" if graph.parts else "all facts"},
        "predictors": weights and weights.about,
        "applied": {
            "run": run.about["input"]["name"],
            "times": before.get("times", 0) + 1,
            "options": sorted(request.typed),
            "schema": asdict(request.reading.stored_schema),
        },
        "notices": request.log.notices,
        "seconds": dict.fromkeys(STAGES, 0.0) | request.log.seconds,
    }
    return dict(json.loads(json.dumps(about, default=str)))  # as a loaded run has it
