"""Run: the results of `mine` or `train`, and the questions that need its predictor."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from rulemine.api import migration
from rulemine.api.knowledge import KnowledgeBase, matcher_on
from rulemine.api.saving import load_parts, save_parts
from rulemine.api.settings import WorkSettings
from rulemine.embedding.embedding import Embedding
from rulemine.errors import OptionError
from rulemine.exports.csv import write_csv
from rulemine.exports.formats import Exportable
from rulemine.graph.arrays import NO_FACTS, Facts, Ints, among
from rulemine.graph.graph import Fact, Split
from rulemine.graph.splits import split_graph
from rulemine.graph.typed.types import Signatures
from rulemine.options import refuse_unknown
from rulemine.prediction import answers
from rulemine.prediction.blanks.filling import BlankFiller
from rulemine.prediction.candidates import PredictionContext
from rulemine.prediction.fitting import fit_without_model
from rulemine.prediction.predictor import Predictor, PredictorWeights
from rulemine.prediction.rules import PredictorRules
from rulemine.prediction.scoring.value_rules import best_value_rules
from rulemine.prediction.settings import InferSettings, PredictSettings
from rulemine.progress import Log, counted
from rulemine.reasoning.changes import as_mined
from rulemine.reasoning.evidence import Evidence, facts_table
from rulemine.reasoning.examples import find_examples
from rulemine.reasoning.findings import Findings
from rulemine.reasoning.questions import answer
from rulemine.reasoning.settings import ChainSettings, QuerySettings
from rulemine.reasoning.worklists.blank_reasons import blank_reasons
from rulemine.reasoning.worklists.violations import reliable
from rulemine.report.contents import Contents
from rulemine.report.page import render_report, render_summary
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.table import rule_table
from rulemine.storage import folder as folders

NO_RULE, COMMON_ANSWER = "No rule fires; only {} suggests it.", "how common this answer is"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(KnowledgeBase):
    """Each table is the CSV report of its name, as a DataFrame with the names untouched."""

    split: Split
    model: Embedding | None
    weights: PredictorWeights | None
    candidate_set: RuleSet
    conflicts: pd.DataFrame
    metrics: pd.DataFrame
    metrics_by_relation: pd.DataFrame
    metrics_by_category: pd.DataFrame
    earlier: Facts = field(default_factory=NO_FACTS.copy)
    """If it was applied to new records alone, the facts of those before: evidence for blanks."""
    stored_new_facts: pd.DataFrame | None = None
    needs_refit: bool = False
    """An earlier release saved it, so `weights` lack a ranker. One is fitted at first need."""

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Run":
        from rulemine.api.applying.applied import AppliedRun

        parts, index = load_parts(folder := folders.as_path(folder))
        run = (AppliedRun if "applied" in parts["about"] else cls)(**parts, folder=folder)
        vars(run)["_stored_index"] = index  # no field, since a copy may be given other facts
        return run

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.graph), 'fact')}, {counted(len(self.rule_set), 'rule')}"
        return f"<Run on {self.graph.source.name}: {sizes}>"

    def _repr_html_(self) -> str:
        return render_summary(self._contents())

    @cached_property
    def candidates(self) -> pd.DataFrame:
        return rule_table(self.candidate_set, self.graph)

    @cached_property
    def findings(self) -> Findings:
        return Findings.of(self.graph, self.matcher, self.rule_set)

    @cached_property
    def new_facts(self) -> pd.DataFrame:
        """What `infer()` gives. A run that doesn't save it finds it on first use."""
        if self.stored_new_facts is not None:
            return self.stored_new_facts
        return self.infer(threads=self.about["settings"]["threads"])

    @cached_property
    def weakened(self) -> pd.DataFrame:
        """Of a run that `apply` gave: the findings that weakened by more than chance."""
        raise OptionError("This run was not applied to new facts, so no rule has weakened.")

    def apply(self, graph: Any, **options: Any) -> "Run":
        """This run's rules, model and predictors on other facts, which are read as its own were.

        Options: `out`, `no_metrics`, and those of `read_graph`, which replace the run's.
        """
        from rulemine.api.applying.pipeline import apply_run

        return apply_run(self, graph, options)

    def fitted_weights(self, threads: int, quiet: bool) -> PredictorWeights | None:
        """`weights`, with a ranker even if an earlier release saved them."""
        return self.weights and self._predictor({"threads": threads, "quiet": quiet}).weights

    def weights_for_new_entities(self, threads: int, quiet: bool) -> PredictorWeights | None:
        """With a ranker for entities that have no vector too, fitted on this run's own facts."""
        weights, seed = self.fitted_weights(threads, quiet), self.about["settings"]["seed"]
        if weights is None or self.model is None or weights.ranker_without_model:
            return weights
        split = self.split
        if not len(split.valid):  # `apply` holds out none
            split, _ = split_graph(
                self.graph, seed=seed, heads=self._relations(()), with_test=False
            )
        context, heads = self._on_train(split.train)
        with (log := Log(quiet)).stage("evaluate", "Fitting a ranker for new entities"):
            predictor = Predictor(context, weights, threads)
            return fit_without_model(predictor, split, heads, seed=seed, progress=log.progress)

    def predict(
        self, subject: object = None, relation: object = None, object: object = None, **options: Any
    ) -> pd.DataFrame:
        """The best new answers for the one of the three that is left out. Option: `top`."""
        refuse_unknown(options, PredictSettings, WorkSettings)
        question = {"subject": subject, "relation": relation, "object": object}
        settings = PredictSettings.pick(options | question)
        self._warn(options, relation)
        say = Log(WorkSettings.pick(options).quiet).say
        found = answers.predict(self._predictor(options), self._blanks, settings, say)
        return self._with_reasons(found, options)

    def query(self, entity: object, *steps: object, **options: Any) -> pd.DataFrame:
        """Where some steps lead from an entity, proven answers first. `^R` walks R backwards."""
        refuse_unknown(options, QuerySettings, WorkSettings)
        top = QuerySettings.pick(options).top
        return answer(self._predictor(options), self._blanks, entity, steps, top)

    def save(self, folder: str | PathLike[str], *, quiet: bool = True) -> None:
        """Write the run's folder. An earlier run there is replaced only once this one is whole."""
        self.saved_in(folder, quiet=quiet)

    def saved_in(self, folder: str | PathLike[str], *, quiet: bool = True) -> Self:
        """Save the run, and give it as it is there: with its folder and the report's seconds."""
        folder, log = folders.as_path(folder), Log(quiet)
        folders.check_destination(folder)
        if self.needs_refit:
            weights = self._predictor({"quiet": quiet}).weights
            about = self.about | {"predictors": weights.about}
            refitted = replace(self, weights=weights, about=about, needs_refit=False)
            return refitted.saved_in(folder, quiet=quiet)
        with log.stage("save", "Writing the report"):
            began, page = time.perf_counter(), self._report()
            seconds = round(self.about["seconds"]["report"] + time.perf_counter() - began, 3)
            about = self.about | {"seconds": self.about["seconds"] | {"report": seconds}}
            with folders.writing(folder, about, log.say) as draft:
                (draft / "report.html").write_text(page, encoding="utf-8")
                write_csv(self.findings.to_frame(), draft / "findings.csv")
                tables = {"rules": self._rule_table, **self._other_tables()}
                rule_sets = self.rule_set, self.candidate_set
                facts = self.graph, self.split, self.earlier, self.matcher.index
                save_parts(draft, tables, rule_sets, *facts, self.model, self.weights)
        saved = replace(self, about=about, folder=folder)
        vars(saved).update(vars(self) | vars(saved))  # with the views and indexes made so far
        return saved

    @property
    def predictor(self) -> Predictor:
        """The combined predictor, taking every fact as known."""
        return self._predictor({})

    @cached_property
    def _context(self) -> PredictionContext:
        index = self.matcher.index
        rules = (
            self.weights.rules
            if self.weights
            else PredictorRules.of(as_mined(self.rule_set), index)
        )
        return PredictionContext(self.signatures, self.matcher, rules, self.model)

    @cached_property
    def _blanks(self) -> BlankFiller:
        rules = RuleSet.concat([as_mined(self.rule_set), self._weak_rules])
        return self._blank_filler(rules[rules.unique_rows()])

    def _blank_filler(self, rules: RuleSet) -> BlankFiller:
        return BlankFiller(self.signatures, self.matcher, rules)

    @cached_property
    def _weak_rules(self) -> RuleSet:
        return self._context.rules.as_rule_set()

    def _evidence_for(self, facts: Ints) -> Evidence:
        stored = [s[np.isin(s.heads, facts[:, 1])] for s in (self.rule_set, self._weak_rules)]
        values = best_value_rules(self.matcher.index, facts)
        return Evidence.of(self.graph, self.matcher, *stored, values)

    def _on_train(self, train: Facts) -> tuple[PredictionContext, Ints]:
        """What the predictors are fitted in, and the relations that they are fitted for."""
        threads = WorkSettings().thread_count
        matcher = matcher_on(self.graph, train, self.variables, threads, with_unseen=False)
        context = replace(self._context, signatures=Signatures(self.graph, train), matcher=matcher)
        return context, np.intersect1d(train[:, 1], self._relations(()))

    def _predictor(self, options: dict[str, Any]) -> Predictor:
        work, context = WorkSettings.pick(options), self._context
        if self.needs_refit and "_refitted" not in vars(self):
            (on_train, heads), seed = (
                self._on_train(self.split.train),
                self.about["settings"]["seed"],
            )
            vars(self)["_refitted"] = migration.refitted_weights(
                on_train, self.split, heads, seed, work.thread_count, Log(work.quiet)
            )
        weights = vars(self).get("_refitted", self.weights) or PredictorWeights(context.rules)
        return Predictor(context, weights, work.thread_count)

    def _new_facts(self, options: dict[str, Any], log: Log) -> pd.DataFrame:
        if ChainSettings.pick(options).rounds:
            return super()._new_facts(options, log)
        settings = InferSettings.pick(options)
        relations = self._relations(settings.relation)
        self._warn(options, *settings.relation)
        found = answers.infer(
            self._predictor(options), self._blanks, relations, settings, log.progress
        )
        return self._with_reasons(found, options)

    def _predicted(self, fact: Fact, options: dict[str, Any]) -> float:
        self._warn(options, self.graph.relations.ids[fact[1]])
        if among(facts := np.array([fact]), self.graph.facts)[0]:
            return 1.0
        self._warn_if_rough(facts, options)
        return float(answers.probabilities(self._predictor(options), self._blanks, facts)[0])

    def _objection(self, fact: Fact) -> str:
        return answers.why_never_guessed(self._context, self._blanks, fact)

    def _with_reasons(self, found: answers.Scored, options: dict[str, Any]) -> pd.DataFrame:
        facts, probabilities = found
        self._warn_if_rough(facts, options)
        reasons = blank_reasons(self._blanks, facts)
        others = facts[reasons == ""]
        is_embedded = self.model.covers(others) if self.model else np.zeros(len(others), bool)
        sources = np.where(is_embedded, "the embedding", COMMON_ANSWER)
        otherwise = [NO_RULE.format(source) for source in sources]
        reasons[reasons == ""] = self._evidence_for(others).reasons(others, otherwise)
        return facts_table(self.graph, facts, probabilities, reasons.tolist())

    def _relations(self, names: tuple[str, ...]) -> Ints:
        """The named relations; else those that the run was mined for."""
        return super()._relations(names or self.about["settings"]["head"])

    def _warn(self, options: dict[str, Any], *relations: object) -> None:
        """Unless quiet, say why an answer deserves less trust than usual."""
        log, heads = Log(WorkSettings.pick(options).quiet), self.about["settings"]["head"]
        asked = [self.graph.relations.number(name) for name in relations if name is not None]
        if not np.isin(asked, self._relations(())).all():
            log.say(f"This run has rules for {', '.join(heads)} only: it was mined with --head.")
        for relation in filter(self._context.is_identifying.__getitem__, asked):
            log.say(answers.identifying_notice(self.graph, relation))

    def _warn_if_rough(self, facts: Ints, options: dict[str, Any]) -> None:
        is_fitted = self._predictor(options).weights.ranker.calibrations
        if not is_fitted and not self._blanks.are_blank(facts[:, 0], facts[:, 1]).all():
            Log(WorkSettings.pick(options).quiet).say(
                "These probabilities are rough: nothing was fitted on held-out facts."
            )

    def _rules_to_check(self) -> RuleSet:
        checked = reliable(self._leading_rules(), self.graph, self.matcher.index)
        return self.rule_set[checked.column("rank") - 1]

    def _leading_rules(self) -> RuleSet:
        return self.findings.rules[self.findings.leaders_by_head]

    def _exportable(self) -> Exportable:
        vectors = self.model.vectors if self.model else None
        tables, report = self._other_tables, self._report
        return replace(super()._exportable(), other_tables=tables, report=report, vectors=vectors)

    @property
    def _lists_new_facts(self) -> bool:
        """Blanks are filled from rules alone. Other facts need predictors, and may need a refit."""
        has_blanks = bool(self.graph.schema.tables and len(self.rule_set))
        return (self.weights is not None or has_blanks) and not self.needs_refit

    def _other_tables(self) -> dict[str, pd.DataFrame]:
        left_out = ("rules",) if self._lists_new_facts else ("rules", "new_facts")
        return {name: getattr(self, name) for name in folders.TABLES if name not in left_out}

    def _report(self) -> str:
        new_facts = self.new_facts if self._lists_new_facts else None
        return render_report(self._contents(), new_facts, partial(find_examples, self.matcher))

    def _contents(self) -> Contents:
        tables = self.conflicts, self.metrics, self.metrics_by_relation
        history = self.model.history if self.model else None
        rules = self.rule_set, self.findings, self.candidate_set
        return Contents(self.graph, self.about, *rules, *tables, history)
