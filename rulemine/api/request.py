"""The checked input of `mine` and `train`. Whatever is quick to refuse is refused here."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from rulemine.api.describing import give_account
from rulemine.api.run import Run
from rulemine.api.settings import MineSettings, RunSettings
from rulemine.embedding.settings import TrainSettings
from rulemine.errors import InputError, OptionError
from rulemine.graph.arrays import Facts, Ints
from rulemine.graph.graph import Graph
from rulemine.graph.index import shared_index
from rulemine.matching.matcher import Matcher
from rulemine.matching.workers import Threads, Workers
from rulemine.mining.kinds import default_kinds
from rulemine.mining.settings import SearchSettings
from rulemine.options import flag
from rulemine.progress import Log
from rulemine.readers.read import read_graph
from rulemine.readers.settings import ReadSettings
from rulemine.rules.settings import Thresholds
from rulemine.storage import folder as folders


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    """A graph that has been read, with its checked settings."""

    graph: Graph
    heads: Ints | None
    out: Path | None
    reused: Run | None
    scheduler: Any
    typed: frozenset[str]
    """The options that were given, even if as their defaults."""
    running: RunSettings
    reading: ReadSettings
    training: TrainSettings
    searching: SearchSettings
    thresholds: Thresholds
    log: Log

    @classmethod
    def read(cls, source: Any, options: Mapping[str, Any], folder_suffix: str = "") -> Self:
        running, mining = RunSettings.pick(options), MineSettings.pick(options)
        reading, training = ReadSettings.pick(options), TrainSettings.pick(options)
        searching, thresholds = SearchSettings.pick(options), Thresholds.pick(options)
        typed = frozenset(name for name, value in options.items() if value is not None)
        log, heads = Log(running.quiet), running.head
        if training.model == "none":
            _refuse_training_options(training, running)

        with log.stage("read", "Reading"):
            reused = (
                mining.reuse if isinstance(mining.reuse, Run | None) else Run.load(mining.reuse)
            )
            if reused and source is None:
                source = reused.graph
                if reading != ReadSettings(names=reading.names):
                    raise OptionError("Options for reading need a GRAPH. Name it, or drop them.")
            graph = read_graph(source, **vars(reading))
        if reused and "applied" in reused.about:
            raise OptionError("--reuse takes a run of mine or train, not one of apply.")
        give_account(graph, log)
        searching = replace(searching, kinds=searching.kinds or default_kinds(graph))
        if reused:
            _check_same_facts(reused.graph, graph)
            training = _stored_training(reused, training, typed)
            if not heads and (heads := reused.about["input"]["held_out_for"]):
                log.notice([f"The reused run held out only {', '.join(heads)}, so that is --head."])

        return cls(
            graph=graph,
            heads=np.unique([graph.relations.number(head) for head in heads]) if heads else None,
            out=destination(running, graph.source.name + folder_suffix, log),
            reused=reused,
            scheduler=mining.scheduler,
            typed=typed,
            running=running,
            reading=reading,
            training=training,
            searching=searching,
            thresholds=thresholds,
            log=log,
        )

    @property
    def threads(self) -> int:
        return self.running.thread_count

    def matcher(self, facts: Facts, workers: Workers | None = None) -> Matcher:
        workers = workers or Threads(self.threads)
        return Matcher(shared_index(facts), self.searching.distinct, workers, self.graph.values)

    def settings(self) -> dict[str, Any]:
        """For run.json: whatever decides the results."""
        groups = self.searching, self.thresholds, self.training, self.reading, self.running
        settings = {name: value for group in groups for name, value in vars(group).items()}
        for name in ("out", "quiet", "resume"):
            del settings[name]
        head = [] if self.heads is None else self.graph.relations.ids[self.heads].tolist()
        return settings | {"head": head, "threads": self.threads, "reuse": self.reused is not None}


def destination(running: RunSettings, name: str, log: Log) -> Path | None:
    if not running.out:
        if running.resume:
            raise OptionError("resume=True needs the `out` of the run that was stopped.")
        return None
    out = Path("reports", name) if running.out is True else folders.as_path(running.out)
    folders.check_destination(out)
    if (out / folders.MANIFEST).exists():
        log.say(f"This run will replace the one in {out}.")
    return out


def _refuse_training_options(training: TrainSettings, running: RunSettings) -> None:
    plain = vars(TrainSettings(model="none"))
    given = [flag(name) for name, value in vars(training).items() if value != plain[name]]
    if given := given + ["--resume"] * running.resume:
        raise OptionError(
            f"--model none skips training, so {' and '.join(given)} would do nothing. "
            "Leave out one or the other."
        )


def _stored_training(reused: Run, training: TrainSettings, typed: frozenset[str]) -> TrainSettings:
    stored = TrainSettings.pick(reused.about["settings"])
    for name in (spec.name for spec in fields(training) if spec.name in typed - {"device"}):
        value = getattr(training, name)
        if value not in (getattr(stored, name), (reused.about["training"] or {}).get(name)):
            raise OptionError(f"{flag(name)} {value} is at odds with the model that --reuse takes.")
    return stored


def _check_same_facts(stored: Graph, graph: Graph) -> None:
    def arrays(some: Graph) -> list[Any]:
        return [some.entities.ids, some.relations.ids, *vars(some.given).values()]

    if not all(map(np.array_equal, arrays(stored), arrays(graph))):
        raise InputError(
            "--reuse: that run was made from other facts, or from another split of them "
            f"({len(stored):,} facts there, {len(graph):,} here). Leave --reuse out."
        )
