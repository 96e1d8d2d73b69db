"""Run: the results of `mine` or `train`, and every question that can be put to them.

Whatever needs torch is imported when it is first used, so that opening a run's tables is quick.
"""

import time
from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rulemine.api.saving import load_parts, save_parts
from rulemine.api.settings import WorkSettings
from rulemine.exports.facts import check_facts_path, write_facts
from rulemine.exports.formats import Exported, Material, write_export
from rulemine.exports.settings import ExportSettings, Selection
from rulemine.graph.arrays import Ints
from rulemine.graph.graph import Graph, Split
from rulemine.matching.counting import Counter
from rulemine.matching.workers import Threads
from rulemine.options import refuse_unknown
from rulemine.prediction.settings import ExplainSettings, InferSettings, PredictSettings
from rulemine.progress import Log, counted
from rulemine.reasoning.chaining import Chain
from rulemine.reasoning.settings import ChainSettings, ProofSettings, QuerySettings
from rulemine.report.contents import Contents
from rulemine.report.page import render_report, render_summary
from rulemine.storage import folder as folders
from rulemine.storage.guard import Guard, OutputSettings

if TYPE_CHECKING:
    from rulemine.embedding.embedding import Embedding
    from rulemine.prediction.predictor import Predictor
    from rulemine.prediction.weights import Fitted
    from rulemine.reasoning.evidence import Evidence
    from rulemine.reasoning.proofs import ProvedExplanation


@dataclass(eq=False, repr=False)
class Run:
    """Each table is the CSV report of its name, as a DataFrame with the names untouched."""

    graph: Graph
    split: Split
    model: "Embedding | None"
    fitted: "Fitted | None"
    about: dict[str, Any]
    """What run.json holds: settings, input, search, training, predictors, notices and seconds."""
    rules: pd.DataFrame
    candidates: pd.DataFrame
    conflicts: pd.DataFrame
    metrics: pd.DataFrame
    metrics_by_relation: pd.DataFrame
    metrics_by_category: pd.DataFrame
    folder: Path | None = None
    """Where the run was last saved to or loaded from."""

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.graph), 'fact')}, {counted(len(self.rules), 'rule')}"
        return f"<Run on {self.graph.source.name}: {sizes}>"

    def __getstate__(self) -> dict[str, Any]:
        """The fields alone: cached indexes are built again on use."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _repr_html_(self) -> str:
        return render_summary(self._contents())

    @property
    def notices(self) -> list[str]:
        return self.about["notices"]

    @property
    def distinct(self) -> bool:
        """Whether the rules' variables stand for different entities."""
        return bool(self.about["settings"]["variables"] == "distinct")

    def predict(
        self, subject: object = None, relation: object = None, object: object = None, **options: Any
    ) -> pd.DataFrame:
        """The best new answers for the one of the three that is left out. Option: `top`."""
        from rulemine.prediction.answers import predict

        refuse_unknown(options, PredictSettings, WorkSettings)
        question = {"subject": subject, "relation": relation, "object": object}
        settings = PredictSettings.pick(options | question)
        self._caution(options, relation)
        return predict(self._predictor(options), self.evidence, settings)

    def infer(self, *, out: str | PathLike[str] | None = None, **options: Any) -> pd.DataFrame:
        """The most probable new facts, written to `out` if given. Options: `top`, `relation`.

        With `depth`, they are what chaining the rules of at least `min_confidence` gives.
        """
        from rulemine.prediction.answers import facts_table, infer
        from rulemine.reasoning.inferring import chained_facts

        refuse_unknown(options, InferSettings, ChainSettings, OutputSettings, WorkSettings)
        settings, chaining = InferSettings.pick(options), ChainSettings.pick(options)
        relations, log = self._relations(settings.relation), Log(WorkSettings.pick(options).quiet)
        guard = replace(self._guard(options), say=log.say)
        if out is not None:
            check_facts_path(Path(out), guard)
        with log.stage("infer", "Inferring facts"):
            if chaining.rounds:
                chain = self._chain(relations, chaining)
                table = chained_facts(chain, relations, settings.top, chaining, log)
            else:
                self._caution(options, *settings.relation)
                found = infer(self._predictor(options), relations, settings.top, log.progress)
                table = facts_table(self.evidence, *found)
        if out is not None:
            write_facts(table, Path(out), guard)
        return table

    def explain(
        self, subject: object, relation: object, object: object, **options: Any
    ) -> "ProvedExplanation":
        """Whether a fact is known, how probable it is, its rules and paths, and its proof tree."""
        from rulemine.reasoning.explanation import explain
        from rulemine.reasoning.proofs import with_proof

        refuse_unknown(options, ExplainSettings, ProofSettings, WorkSettings)
        settings, chaining = ExplainSettings.pick(options), ProofSettings.pick(options)
        entities, relations = self.graph.entities, self.graph.relations
        fact = entities.number(subject), relations.number(relation), entities.number(object)
        self._caution(options, relation)
        explanation = explain(self._predictor(options), self.evidence, fact, settings)
        chain = self._chain(np.array([fact[1]]), chaining)
        return with_proof(explanation, chain, fact, chaining.rounds)

    def query(self, entity: object, *steps: object, **options: Any) -> pd.DataFrame:
        """Where some steps lead from an entity, proven answers first. `^R` walks R backwards."""
        from rulemine.reasoning.questions import answer

        refuse_unknown(options, QuerySettings, WorkSettings)
        return answer(self._predictor(options), entity, steps, QuerySettings.pick(options).top)

    def export(
        self, format: str | None = None, out: str | PathLike[str] | None = None, **options: Any
    ) -> Exported:
        """Write the rules for another system, the tables, the report or the model's vectors."""
        refuse_unknown(options, ExportSettings, Selection, OutputSettings)
        settings = ExportSettings.pick(options | {"format": format, "out": out})
        variables = self.about["settings"]["variables"]
        vectors = self.model.vectors if self.model else None
        material = Material(self._tables(), variables, self._report, vectors)
        return write_export(material, settings, Selection.pick(options), self._guard(options))

    def save(self, folder: str | PathLike[str], *, quiet: bool = True) -> None:
        """Write the run's folder. An earlier run there is replaced only once this one is whole."""
        folder, log = folders.as_path(folder), Log(quiet)
        with (
            log.stage("save", "Writing the report"),
            folders.writing(folder, self.about, log.say) as draft,
        ):
            began = time.perf_counter()
            (draft / "report.html").write_text(self._report(), encoding="utf-8")
            seconds = self.about["seconds"]
            seconds["report"] = round(seconds["report"] + time.perf_counter() - began, 3)
            save_parts(draft, self._tables(), self.graph, self.split, self.model, self.fitted)
        self.folder = folder

    @cached_property
    def predictor(self) -> "Predictor":
        """The combined predictor, taking every fact as known."""
        from rulemine.prediction.candidates import Sources
        from rulemine.prediction.predictor import Predictor
        from rulemine.prediction.rules import RuleBook
        from rulemine.prediction.weights import Fitted

        counter, threads = self._counter, WorkSettings().thread_count
        fitted = self.fitted or Fitted(RuleBook.of_table(self.rules, self.graph.relations, counter))
        return Predictor(Sources(self.graph, counter, fitted.book, self.model), fitted, threads)

    @cached_property
    def evidence(self) -> "Evidence":
        from rulemine.reasoning.evidence import Evidence

        return Evidence.of(self.predictor.sources, self.rules)

    @cached_property
    def _counter(self) -> Counter:
        workers = Threads(WorkSettings().thread_count)
        return Counter.of(self.graph.facts, distinct=self.distinct, workers=workers)

    def _caution(self, options: dict[str, Any], *relations: object) -> None:
        """Unless quiet, say why an answer deserves less trust than usual."""
        log, heads = Log(WorkSettings.pick(options).quiet), self.about["settings"]["head"]
        asked = [self.graph.relations.number(name) for name in relations if name is not None]
        if not np.isin(asked, self._relations(())).all():
            log.say(f"This run has rules for {', '.join(heads)} only: it was mined with --head.")
        if self.predictor.fitted.calibration is None:
            log.say("These probabilities are rough: nothing was fitted on held-out facts.")

    def _guard(self, options: dict[str, Any]) -> Guard:
        hashes = self.graph.source.hashes.values()
        return Guard(force=OutputSettings.pick(options).force, input_hashes=hashes)

    def _chain(self, relations: Ints, settings: ChainSettings) -> Chain:
        return Chain.towards(relations, self.graph, self._counter, self.rules, settings)

    def _tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in folders.TABLES}

    def _report(self) -> str:
        new_facts = None
        if self.fitted is not None:
            from rulemine.prediction.answers import facts_table, glimpse

            predictor = self._predictor({"threads": self.about["settings"]["threads"]})
            found = glimpse(predictor, self._relations(()))
            new_facts = facts_table(self.evidence, *found)
        return render_report(self._contents(new_facts))

    def _contents(self, new_facts: pd.DataFrame | None = None) -> Contents:
        tables = self.rules, self.candidates, self.conflicts, self.metrics, self.metrics_by_relation
        history = self.model.history if self.model else None
        return Contents(self.graph, self.about, *tables, history, new_facts)

    def _relations(self, names: tuple[str, ...]) -> Ints:
        """The named relations; else those that the run was mined for."""
        relations, wanted = self.graph.relations, names or self.about["settings"]["head"]
        return np.unique([relations.number(name) for name in wanted] or range(len(relations)))

    def _predictor(self, options: dict[str, Any]) -> "Predictor":
        return replace(self.predictor, threads=WorkSettings.pick(options).thread_count)


def load(folder: str | PathLike[str]) -> Run:
    """Open a saved run."""
    folder = folders.as_path(folder)
    return Run(**load_parts(folder), folder=folder)
