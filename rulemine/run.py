"""Run: the results of `mine` or `train`, and every question that can be put to them.

Whatever needs torch is imported when it is first used, so that opening a run's tables is quick.
"""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rulemine import folder as folders
from rulemine.errors import InputError
from rulemine.exports.csv import write_csv
from rulemine.exports.facts import check_facts_path, write_facts
from rulemine.graph.arrays import Ints
from rulemine.graph.graph import Graph, Source, Split
from rulemine.graph.storage import load_graph, save_graph
from rulemine.options import refuse_unknown
from rulemine.prediction.settings import ExplainSettings, InferSettings, PredictSettings
from rulemine.progress import Log
from rulemine.report.contents import Contents
from rulemine.report.page import render_report, render_summary
from rulemine.rules.counting import Counter
from rulemine.rules.workers import Threads
from rulemine.settings import WorkSettings

if TYPE_CHECKING:
    from rulemine.embedding.embedding import Embedding
    from rulemine.prediction.evidence import Evidence
    from rulemine.prediction.explanation import Explanation
    from rulemine.prediction.fitted import Fitted
    from rulemine.prediction.predictor import Predictor

REPORTED_FACTS, REPORT_QUERIES = 100, 2000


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
        sizes = f"{len(self.graph):,} facts, {len(self.rules):,} rules"
        return f"<Run on {self.graph.source.name}: {sizes}>"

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
        return predict(
            self._predictor(options), self.evidence, PredictSettings.pick(options | question)
        )

    def infer(self, *, out: str | PathLike[str] | None = None, **options: Any) -> pd.DataFrame:
        """The most probable new facts, written to `out` if given. Options: `top`, `relation`."""
        from rulemine.prediction.answers import facts_table, infer

        refuse_unknown(options, InferSettings, WorkSettings)
        settings, log = InferSettings.pick(options), Log(WorkSettings.pick(options).quiet)
        relations = self._relations(settings.relation)
        if out is not None:
            folders.check_not_part_of_a_run(Path(out))
            check_facts_path(out)
        with log.stage("infer", "Inferring facts"):
            found = infer(self._predictor(options), relations, settings.top, log.progress)
            table = facts_table(self.evidence, *found)
        if out is not None:
            write_facts(table, out)
        return table

    def explain(
        self, subject: object, relation: object, object: object, **options: Any
    ) -> "Explanation":
        """Whether a fact is known, how probable it is, and the rules and paths that support it."""
        from rulemine.prediction.explanation import explain

        refuse_unknown(options, ExplainSettings, WorkSettings)
        entities, relations = self.graph.entities, self.graph.relations
        fact = entities.number(subject), relations.number(relation), entities.number(object)
        return explain(self._predictor(options), self.evidence, fact, ExplainSettings.pick(options))

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the run's folder. An earlier run there is replaced only once this one is whole."""
        folder = Path(folder).expanduser()
        with folders.writing(folder, self.about) as draft:
            for name in folders.TABLES:
                write_csv(getattr(self, name), draft / f"{name}.csv")
                getattr(self, name).to_parquet(draft / f"{name}.parquet", index=False)
            began = time.perf_counter()
            (draft / "report.html").write_text(self._report(), encoding="utf-8")
            seconds = self.about["seconds"]
            seconds["report"] = round(seconds["report"] + time.perf_counter() - began, 3)
            save_graph(self.graph, draft)
            _split_table(self.split).to_parquet(draft / "split.parquet", index=False)
            for learned in (self.model, self.fitted):
                if learned is not None:
                    learned.save(draft)
        self.folder = folder

    @cached_property
    def predictor(self) -> "Predictor":
        """The combined predictor, taking every fact as known."""
        from rulemine.prediction.book import RuleBook
        from rulemine.prediction.fitted import Fitted
        from rulemine.prediction.predictor import Predictor
        from rulemine.prediction.shortlist import Sources

        threads = WorkSettings().thread_count
        counter = Counter.of(self.graph.facts, distinct=self.distinct, workers=Threads(threads))
        fitted = self.fitted or Fitted(RuleBook.of_table(self.rules, self.graph.relations, counter))
        return Predictor(Sources(self.graph, counter, fitted.book, self.model), fitted, threads)

    @cached_property
    def evidence(self) -> "Evidence":
        from rulemine.prediction.evidence import Evidence

        return Evidence.of(self.predictor.sources, self.rules)

    def _report(self) -> str:
        new_facts = None
        if self.fitted is not None:
            from rulemine.prediction.answers import facts_table, infer

            predictor = self._predictor({"threads": self.about["settings"]["threads"]})
            found = infer(predictor, self._relations(()), REPORTED_FACTS, queries=REPORT_QUERIES)
            new_facts = facts_table(self.evidence, *found)
        return render_report(self._contents(new_facts))

    def _contents(self, new_facts: pd.DataFrame | None = None) -> Contents:
        tables = self.rules, self.candidates, self.conflicts, self.metrics, self.metrics_by_relation
        history = self.model.history if self.model else None
        return Contents(self.graph, self.about, *tables, history, new_facts)

    def _relations(self, names: tuple[str, ...]) -> Ints:
        """The named relations; else those that the run was mined for."""
        wanted = names or self.about["settings"]["head"] or self.graph.relations.ids
        return np.unique([self.graph.relations.number(name) for name in wanted])

    def _predictor(self, options: dict[str, Any]) -> "Predictor":
        return replace(self.predictor, threads=WorkSettings.pick(options).thread_count)


def load(folder: str | PathLike[str]) -> Run:
    """Open a saved run."""
    folder = Path(folder).expanduser()
    manifest = folders.read_manifest(folder)
    try:
        about = {key: manifest[key] for key in ABOUT}
        source = about["input"]
        graph = replace(
            load_graph(folder), source=Source(source["name"], source["summary"], source["hashes"])
        )
        tables = {name: pd.read_parquet(folder / f"{name}.parquet") for name in folders.TABLES}
        split = _split(pd.read_parquet(folder / "split.parquet"))
    except (KeyError, TypeError, OSError) as error:
        raise InputError(
            f"{folder / folders.MANIFEST} is damaged. Mine the graph again."
        ) from error
    model = fitted = None
    if about["training"]:
        from rulemine.embedding.embedding import Embedding

        model = Embedding.load(folder, graph)
    if about["predictors"]:
        from rulemine.prediction.fitted import Fitted

        fitted = Fitted.load(folder)
    return Run(graph, split, model, fitted, about, **tables, folder=folder)


ABOUT = (
    "rulemine",
    "settings",
    "input",
    "split",
    "training",
    "search",
    "predictors",
    "notices",
    "seconds",
)


def _split_table(split: Split) -> pd.DataFrame:
    parts = split.train, split.valid, split.test
    table = pd.DataFrame(np.concatenate(parts), columns=["subject", "relation", "object"])
    return table.assign(part=np.repeat(np.arange(3, dtype=np.int8), [len(part) for part in parts]))


def _split(table: pd.DataFrame) -> Split:
    facts = table[["subject", "relation", "object"]].to_numpy(np.int32)
    return Split(*(facts[table["part"].to_numpy() == part] for part in range(3)))
