"""The options of a run as a whole, and which settings each command takes."""

import os
from dataclasses import dataclass
from typing import Any

from rulemine.embedding.settings import TrainSettings
from rulemine.mining.settings import SearchSettings
from rulemine.options import Settings, option
from rulemine.readers.settings import ReadSettings
from rulemine.rules.settings import ORDERS, Thresholds


@dataclass(frozen=True, kw_only=True)
class WorkSettings(Settings):
    threads: int | None = option(None, "Threads to use; without it, one a core.", low=1, high=1024)
    quiet: bool = option(True, "Show no progress and no notices.")

    @property
    def thread_count(self) -> int:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return self.threads or (len(usable) if usable else os.cpu_count() or 1)


@dataclass(frozen=True, kw_only=True)
class RunSettings(WorkSettings):
    out: str | None = option(None, "The run's folder; without it, one in reports/.", metavar="DIR")
    head: tuple[str, ...] = option(
        (), "Find rules and metrics for this relation only.", metavar="RELATION"
    )
    seed: int = option(0, "Seeds the split, the training and every sample.", low=0, high=2**32 - 1)
    no_metrics: bool = option(False, "Hold out no test facts, and fit no predictors.")
    thorough: bool = option(False, "Predict a little better, in several times the time.")
    resume: bool = option(False, "Go on from the checkpoint that a stopped training left.")


@dataclass(frozen=True, kw_only=True)
class ApplySettings(WorkSettings):
    out: str | None = option(
        None, "The new run's folder; without it, one in reports/.", metavar="DIR"
    )
    no_metrics: bool = option(False, "Don't measure the predictors on GRAPH's test part.")


@dataclass(frozen=True, kw_only=True)
class MineSettings(Settings):
    reuse: Any = option(None, "Take the model and the split of this run.", metavar="RUN")
    scheduler: Any = option(None, "Count on the Dask cluster at this address.", metavar="ADDRESS")


@dataclass(frozen=True, kw_only=True)
class CheckSettings(Settings):
    variables: str | None = option(
        None,
        "Whether variables may coincide; without it, as in the run, free for AMIE's rules, "
        "else distinct.",
        choices=("distinct", "free"),
    )
    rank_by: str = option(
        "score", "Order of the rules.", choices=[order for order in ORDERS if order != "distance"]
    )
    rules_encoding: str = option(
        "utf-8", "The encoding of RULES; --encoding is that of GRAPH.", metavar="ENCODING"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        ReadSettings(encoding=self.rules_encoding)  # refuses an unknown one


TRAIN = (RunSettings, ReadSettings, TrainSettings)
MINE = (SearchSettings, Thresholds, *TRAIN, MineSettings)
