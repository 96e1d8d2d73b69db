"""The stages that `mine` and `train` are made of.

Whatever needs torch is imported when it is first used: a run without a model never loads it.
"""

from dataclasses import asdict, dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from rulemine import folder as folders
from rulemine.embedding.settings import TrainSettings
from rulemine.errors import InputError, OptionError
from rulemine.evaluation.ranks import NO_RANKS, rank_facts, rank_relations
from rulemine.graph.arrays import NO_FACTS, Facts, Ints
from rulemine.graph.graph import Graph, Split
from rulemine.graph.splits import split_graph
from rulemine.options import flag
from rulemine.progress import Log
from rulemine.readers.read import read_graph
from rulemine.readers.settings import ReadSettings
from rulemine.rules.counting import Counter
from rulemine.rules.distance import Space
from rulemine.rules.measures import Sieve
from rulemine.rules.search import Search
from rulemine.rules.settings import SearchSettings, Thresholds
from rulemine.rules.workers import Workers
from rulemine.run import Run, load
from rulemine.settings import RunSettings

if TYPE_CHECKING:
    from rulemine.embedding.embedding import Embedding
    from rulemine.prediction.predictor import EmbeddingAlone, Predictor

WITHOUT_DISTANCE = ("none", "ntn", "bilinear-linear")


@dataclass(frozen=True, eq=False)
class Job:
    """A graph that has been read, with its checked settings."""

    graph: Graph
    heads: Ints | None
    out: Path | None
    reused: Run | None
    running: RunSettings
    reading: ReadSettings
    training: TrainSettings
    searching: SearchSettings
    thresholds: Thresholds
    log: Log

    @classmethod
    def read(cls, source: Any, options: dict[str, Any]) -> Self:
        """Everything that can be refused without long work is refused here."""
        running, reading = RunSettings.pick(options), ReadSettings.pick(options)
        training, searching = TrainSettings.pick(options), SearchSettings.pick(options)
        thresholds, log = Thresholds.pick(options), Log(running.quiet)
        if running.resume and not running.out:
            raise OptionError("resume=True needs the `out` of the run that was stopped.")
        with log.stage("read", "Reading"):
            reused = (
                load(running.reuse) if isinstance(running.reuse, str | PathLike) else running.reuse
            )
            if reused is not None and not isinstance(reused, Run):
                raise OptionError("reuse must be a run, or the folder of one.")
            graph = read_graph(
                reused.graph if reused and source is None else source, **asdict(reading)
            )
        log.say(graph.source.summary)
        log.notice(graph.source.notices)
        if reused:
            training = _reused_training(reused, graph, training)
        if (option := searching.use_of_distance()) and training.model in WITHOUT_DISTANCE:
            raise OptionError(
                f"{option} needs distances, which --model {training.model} can't give."
            )
        heads = (
            np.unique([graph.relations.number(h) for h in running.head]) if running.head else None
        )
        out = None
        if running.out:
            out = Path("reports", graph.source.name) if running.out is True else Path(running.out)
            folders.check_destination(out := out.expanduser())
        return cls(
            graph, heads, out, reused, running, reading, training, searching, thresholds, log
        )

    @property
    def threads(self) -> int:
        return self.running.thread_count

    @property
    def exported_facts(self) -> Facts:
        """Those on which the exported rules are counted."""
        return self.graph.parts.train if self.graph.parts else self.graph.facts

    def split(self) -> Split:
        graph, with_test = self.graph, not self.running.no_metrics
        if self.training.model == "none" and not with_test:
            return Split(self.exported_facts, NO_FACTS, NO_FACTS)
        if self.reused:
            return self._within(self.reused.split, "The reused run held out no test facts for them")
        if self.training.vectors:  # they may have been trained on any fact that we would hold out
            given = graph.parts or Split(graph.facts, NO_FACTS, NO_FACTS)
            return self._within(given, "--vectors needs your own split, with a test file, for them")
        with self.log.stage("read", "Splitting"):
            split, notices = split_graph(
                graph, seed=self.running.seed, heads=self.heads, with_test=with_test
            )
        self.log.notice(notices)
        return split

    def model(self, split: Split) -> "Embedding | None":
        if self.training.model == "none":
            return None
        if self.reused:
            assert self.reused.model is not None
            return replace(
                self.reused.model, entities=self.graph.entities, relations=self.graph.relations
            )
        with self.log.stage("train", "Training"):
            from rulemine.embedding.train import obtain_embedding

            model = obtain_embedding(
                self.graph,
                split,
                self.training,
                heads=self.heads,
                seed=self.running.seed,
                threads=self.threads,
                progress=self.log.progress,
                checkpoint=folders.checkpoint_of(self.out) if self.out else None,
                resume=self.running.resume,
            )
        self.log.notice(model.notices)
        return model

    def search(self, facts: Facts, workers: Workers) -> Search:
        """The search for rules on some facts, so far without a model."""
        counter = Counter.of(facts, distinct=self.searching.distinct, workers=workers)
        heads = np.flatnonzero(counter.head_sizes)
        heads = heads if self.heads is None else np.intersect1d(heads, self.heads)
        seed, progress = self.running.seed, self.log.progress
        return Search(
            counter,
            heads,
            None,
            self.searching,
            Sieve(self.thresholds),
            seed,
            self.threads,
            progress,
        )

    def space(self, model: "Embedding | None") -> Space | None:
        if model is not None and model.composition is None:
            name = self.training.model
            self.log.notice([f"The distance columns are empty: {name} can't compose relations."])
        return Space(model.composition) if model is not None and model.composition else None

    def predictor(self, split: Split, model: "Embedding | None", exported: Search) -> "Predictor":
        """Mine weaker rules on train alone, and on valid fit how they join the embedding."""
        from rulemine.prediction.book import RULES_A_HEAD, WEAK, RuleBook
        from rulemine.prediction.fitting import fit_predictor
        from rulemine.prediction.shortlist import Sources

        same = len(split.train) == len(self.exported_facts)
        search = replace(
            exported if same else self.search(split.train, exported.counter.workers),
            space=exported.space,
            settings=replace(self.searching, search="auto", max_distance=None),
            sieve=Sieve(WEAK, RULES_A_HEAD),
            progress=lambda _, done, note: self.log.progress(
                "Mining for the predictors", done, note
            ),
            coverage=[],
        )
        book = RuleBook.of(search.rules(), search.counter)
        sources = Sources(self.graph, search.counter, book, model)
        seed, progress = self.running.seed, self.log.progress
        predictor = fit_predictor(
            sources, split, search.heads, seed=seed, threads=self.threads, progress=progress
        )
        if predictor.fitted.calibration is None:
            self.log.notice(
                ["Valid is too small to calibrate on: probabilities go by the rules' scores."]
            )
        return predictor

    def ranks(self, scorer: "Predictor | EmbeddingAlone", split: Split) -> pd.DataFrame:
        """The one place where test facts are asked."""
        asked = split.test, self.graph.facts, self.graph
        threads, progress = self.threads, self.log.progress
        if len(split.test) == 0:
            return NO_RANKS
        by_entity = rank_facts(scorer.score_answers, *asked, threads=threads, progress=progress)
        by_relation = rank_relations(
            scorer.score_relations, *asked, threads=threads, progress=progress
        )
        return pd.concat([by_entity, by_relation], ignore_index=True)

    def settings(self) -> dict[str, Any]:
        """For run.json: whatever decides the results."""
        groups = self.searching, self.thresholds, self.training, self.reading, self.running
        settings = {f.name: getattr(group, f.name) for group in groups for f in fields(group)}
        head = [] if self.heads is None else self.graph.relations.ids[self.heads].tolist()
        settings |= {"head": head, "threads": self.threads, "reuse": self.reused is not None}
        return {
            name: value
            for name, value in settings.items()
            if name not in ("out", "quiet", "resume")
        }

    def _within(self, given: Split, why_none: str) -> Split:
        """The parts that are given, narrowed to the heads, and nothing drawn to fill a gap."""
        with_test = not self.running.no_metrics and len(given.test) > 0
        graph = replace(self.graph, parts=given)
        split, notices = split_graph(graph, seed=0, heads=self.heads, with_test=with_test)
        self.log.notice(notices)
        if not (with_test or self.running.no_metrics):
            self.log.notice([f"There are no metrics. {why_none}."])
        return Split(given.train, split.valid if len(given.valid) else NO_FACTS, split.test)


def _reused_training(reused: Run, graph: Graph, training: TrainSettings) -> TrainSettings:
    """The settings that the reused model was trained with, if it belongs to these facts."""
    if not _same_facts(reused.graph, graph):
        raise InputError(
            "--reuse: that run was made from other facts, or from another split of them "
            f"({len(reused.graph):,} facts there, {len(graph):,} here). Leave --reuse out."
        )
    stored = TrainSettings.pick(reused.about["settings"])
    for spec in fields(training):
        value = getattr(training, spec.name)
        if spec.name != "device" and value not in (spec.default, getattr(stored, spec.name)):
            raise OptionError(
                f"{flag(spec.name)} {value} is at odds with the model that --reuse takes."
            )
    return stored


def _same_facts(one: Graph, other: Graph) -> bool:
    def arrays(graph: Graph) -> list[Any]:
        parts = graph.parts or Split(graph.facts, NO_FACTS, NO_FACTS)
        return [graph.entities.ids, graph.relations.ids, parts.train, parts.valid, parts.test]

    return all(map(np.array_equal, arrays(one), arrays(other)))
