"""Plans the search for rules, one length at a time, and carries it out."""

from dataclasses import dataclass, field
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.errors import LimitError
from rulemine.graph.arrays import Ints
from rulemine.matching.counting import Counter, Report
from rulemine.matching.workers import Threads
from rulemine.mining import guided as proposals
from rulemine.mining.budget import count_within, work_in
from rulemine.mining.distance import Ranking, Space, rank_candidates
from rulemine.mining.exhaustive import Cost, Exhaustive
from rulemine.mining.nearest import embedrule
from rulemine.progress import Progress
from rulemine.rules.measures import Sieve, measure
from rulemine.rules.rule import Rules
from rulemine.rules.settings import SearchSettings

MOST_PATHS, MOST_RULES = 1e8, 1e7
"""What `--search all` may hold in memory. `auto` turns to guidance at a fifth of either."""
WORK_A_PATH = 60
FLOPS_A_SECOND = 1e10
"""Of the budget, for listing candidates by distance: about a quarter of the time."""
FULLY_LISTED_HEADS = 2000
"""More heads than this share the rows that so many would get in the table of candidates."""
LEAST_EVIDENCE = 5
"""Supporting pairs that a sample must hold for its estimate to be reported as a rule."""


class Found(NamedTuple):
    rules: Rules
    counts: pd.DataFrame

    def where(self, rows: np.ndarray) -> "Found":
        return Found(self.rules[rows], self.counts.iloc[rows].reset_index(drop=True))

    @classmethod
    def join(cls, parts: list["Found"]) -> "Found":
        counts = pd.concat([part.counts for part in parts], ignore_index=True)
        return cls(Rules.join(part.rules for part in parts), counts)


@dataclass(frozen=True)
class Coverage:
    """What was searched at one length."""

    length: int
    method: str
    """all, guided, nearest or embedrule."""
    complete: bool
    paths: int
    """In the relation graph."""
    counted: int | None = None
    """Candidate rules, where they weren't all counted."""
    estimated: int = 0
    """Rules in the table whose counts come from a sample."""
    short_of_budget: bool = False

    def notice(self) -> str:
        if self.method == "guided":
            how = f"the {self.counted:,} most promising candidates."
        else:
            how = f"the {self.counted:,} candidates that --search {self.method} picks."
        how += " A larger --budget counts more." if self.short_of_budget else ""
        estimates = f" {self.estimated:,} rules have estimated counts (`exact` is False)."
        return f"Length {self.length} was not searched completely: it counted {how}" + (
            estimates if self.estimated else ""
        )


@dataclass
class Search:
    counter: Counter
    heads: Ints
    space: Space | None
    settings: SearchSettings
    sieve: Sieve
    seed: int
    threads: int
    progress: Progress
    coverage: list[Coverage] = field(default_factory=list)
    rankings: dict[int, Ranking] = field(default_factory=dict)
    plans: dict[int, Exhaustive] = field(default_factory=dict)

    def rules(self) -> Found:
        """The rules that pass the thresholds. Shorter lengths spend the budget first."""
        lengths, found = self.settings.lengths, []
        work = work_in(self.settings.budget, self.counter)
        for length in lengths:
            rules, spent = self._search(length, work, work / (lengths.stop - length))
            found.append(rules)
            work = max(work - spent, work / 10)
        return Found.join(found)

    def candidates(self) -> Found:
        """Each head's nearest candidates of each length, whatever their counts."""
        if self.space is None:
            return Found(none := Rules.join([]), self.counter.count(none))
        found = []
        per_head = ceil(
            self.settings.nearest * min(1, FULLY_LISTED_HEADS / max(1, len(self.heads)))
        )
        for searched in self.coverage:
            rules = proposals.take_turns(self.ranking(searched.length).nearest(per_head))
            work = work_in(self.settings.budget, self.counter) / len(self.coverage)
            report = self._reporter("Counting the nearest paths", searched.length)
            if searched.complete:
                found.append(Found(rules, self.counter.count(rules, report)))
            else:
                found.append(self._count_within(rules, work / 2, 0, report)[0])
        return Found.join(found)

    def ranking(self, length: int) -> Ranking:
        assert self.space is not None
        if length not in self.rankings:
            self.progress("Measuring distances", 0, f"length {length}")
            self.rankings[length] = rank_candidates(
                self.space,
                self.counter.relations,
                self.heads,
                length,
                keep=self.settings.nearest,
                flops=self.settings.budget * FLOPS_A_SECOND,
                workers=Threads(self.threads),
            )
        return self.rankings[length]

    def notices(self) -> list[str]:
        """What the search left out."""
        return [searched.notice() for searched in self.coverage if not searched.complete]

    def check_limits(self) -> None:
        """Refuse a search that memory can't hold, before anything long has begun."""
        self.counter.relations.check_size()
        if self.settings.search == "all":
            self._plan(self.settings.lengths[-1], np.inf)

    def _search(self, length: int, work: float, fair_share: float) -> tuple[Found, float]:
        report = self._reporter("Counting rules", length)
        method, counted, short = self.settings.search, None, False
        if method in ("auto", "all") and (plan := self._plan(length, work)):
            method, (found, spent) = "all", self._count_all(plan, report)
        else:
            method = "guided" if method == "auto" else method
            proposed, spent = self._propose(method, length, fair_share)
            least = self.sieve.thresholds.min_confidence
            found, counting = self._count_within(proposed, fair_share - spent, least, report)
            counted, spent = len(found.rules), spent + counting
            short = counted < proposals.MOST_PROPOSED and bool(spent > fair_share / 5)
            trusted = (found.counts["share"] == 1) | (found.counts["support"] >= LEAST_EVIDENCE)
            found = found.where(trusted.to_numpy())
        found = found.where(self.sieve.passes(measure(*found, self.counter)))
        if self.space is not None and self.settings.max_distance is not None:
            near = self.space.distances(found.rules) <= self.settings.max_distance
            found = found.where(
                self.sieve.note(f"--max-distance {self.settings.max_distance}", near)
            )
        paths = int(self.counter.relations.path_counts(length).sum())
        estimated = int((found.counts["share"] < 1).sum())
        complete = method == "all"
        self.coverage.append(Coverage(length, method, complete, paths, counted, estimated, short))
        return found, spent

    def _plan(self, length: int, work: float) -> Exhaustive | None:
        """The complete search, if it was demanded or is affordable."""
        demanded = self.settings.search == "all"
        if demanded and length in self.plans:  # `check_limits` has passed it
            return self.plans[length]
        limit = Cost(np.inf, MOST_RULES) if demanded else Cost(work, MOST_RULES / 5)
        paths = self.counter.relations.path_counts(length).sum()
        excess = f"list about {paths:,.0f} paths, and the limit is {MOST_PATHS:,.0f}"
        if paths <= (MOST_PATHS if demanded else min(MOST_PATHS / 5, work / WORK_A_PATH)):
            plan = self.plans.get(length) or Exhaustive(self.counter, self.heads, length)
            cost = plan.cost(self.sieve, limit)
            if cost.work <= limit.work and cost.rules <= limit.rules:
                return self.plans.setdefault(length, plan)
            excess = f"keep about {cost.rules:,.0f} rules, and the limit is {MOST_RULES:,.0f}"
        if demanded:
            raise LimitError(
                f"--search all at length {length} can't fit in memory: it would {excess}. "
                "Use --search auto, or a shorter --length."
            )
        return None

    def _count_all(self, plan: Exhaustive, report: Report) -> tuple[Found, float]:
        rules, spent = plan.run(self.sieve, lambda done: report(0.8 * done))
        counts = self.counter.count(rules, lambda done: report(0.8 + 0.2 * done))
        return Found(rules, counts), spent + counts["work"].sum()

    def _propose(self, method: str, length: int, work: float) -> tuple[Rules, float]:
        settings = self.settings
        if method == "nearest":
            return proposals.take_turns(self.ranking(length).nearest(settings.nearest)), 0
        if method == "embedrule":
            assert self.space is not None
            kept = embedrule(
                self.space, self.ranking(length), settings.nearest, settings.max_distance
            )
            return proposals.take_turns(kept), 0
        least, threads = self.sieve.thresholds.min_confidence, Threads(self.threads)
        report = self._reporter("Finding candidates", length)
        guide = proposals.Guide(self.counter, self.heads, length, least, self.seed, threads, report)
        return guide.propose(self.ranking(length) if self.space else None, work)

    def _count_within(
        self, rules: Rules, work: float, min_confidence: float, report: Report
    ) -> tuple[Found, float]:
        counts, spent = count_within(
            self.counter, rules, work, min_confidence=min_confidence, seed=self.seed, report=report
        )
        return Found(rules[: len(counts)], counts), spent

    def _reporter(self, stage: str, length: int) -> Report:
        return lambda done: self.progress(stage, min(done, 1), f"length {length}")
