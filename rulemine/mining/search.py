"""The search for path rules, one length at a time: complete where the budget allows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rulemine.embedding.embedding import Embedding
from rulemine.errors import LimitError
from rulemine.graph.arrays import Ints
from rulemine.matching.counting import count_paths
from rulemine.matching.matcher import Matcher
from rulemine.matching.workers import Threads
from rulemine.mining.budget import count_within, work_in
from rulemine.mining.distance import RelationSpace
from rulemine.mining.nearest import Nearest, embedrule
from rulemine.mining.paths.exhaustive import Cost, Exhaustive, FirstPass
from rulemine.mining.paths.guided import MAX_PROPOSALS, GuidedSearch, interleave
from rulemine.mining.paths.triangles import MAX_LENGTH, Viable, viable_rules
from rulemine.mining.relation_graph import RelationGraph
from rulemine.mining.settings import KINDS, SearchSettings
from rulemine.progress import Progress, Report, silent
from rulemine.rules.measures import RuleFilter, measured
from rulemine.rules.paths import Paths
from rulemine.rules.ruleset import RuleSet

MAX_PATHS, MAX_RULES = 1e8, 1e7
"""What `--search all` may hold in memory. `auto` turns to guidance at a fifth of either."""
WORK_PER_PATH = 60
MANY_FACTS, MANY_RELATIONS = 750_000, 2000
"""From either on, short rules are first bounded by their triangles. Below, walking all is quick."""
FULLY_LISTED_HEADS = 2000
"""More heads than this share the rows that so many would get in the table of candidates."""
MIN_SAMPLED_SUPPORT = 5
"""Supporting pairs that a sample must hold for its estimate to be reported as a rule."""


@dataclass(frozen=True, eq=False)
class Search:
    """What is to be searched, and how."""

    matcher: Matcher
    relation_graph: RelationGraph
    heads: Ints
    settings: SearchSettings
    seed: int = 0
    threads: int = 1
    progress: Progress = silent
    has_named_heads: bool = False
    model: Embedding | None = None
    nearest: Nearest | None = None
    """Where a model gives distances."""
    planned: Mapping[int, Exhaustive] = field(default_factory=dict)
    """By length, the complete searches that are known to fit in memory."""

    @classmethod
    def of(cls, matcher: Matcher, heads: Ints | None, settings: SearchSettings, **how: Any) -> Self:
        """For those of the heads that have facts; without any, for all relations."""
        with_facts = np.flatnonzero(matcher.index.relation_sizes)
        heads = with_facts if heads is None else np.intersect1d(with_facts, heads)
        return cls(matcher, RelationGraph(matcher.index), heads, settings, **how)

    def within_limits(self, rule_filter: RuleFilter) -> Self:
        """Refuses a `--search all` that memory can't hold, before anything long has begun."""
        length = self.settings.lengths[-1]
        is_demanded = self.settings.search == "all" and "path" in (self.settings.kinds or KINDS)
        plan = is_demanded and _complete_plan(self, rule_filter, length, np.inf)
        return replace(self, planned={length: plan}) if plan else self

    def with_distances(self, model: Embedding | None) -> Self:
        if model is None or model.composition is None:
            return self
        listing = self.relation_graph, self.heads, self.settings, self.threads
        nearest = Nearest(RelationSpace(model.composition), *listing)
        return replace(self, nearest=nearest, model=model)

    def within(self, work: float) -> Self:
        """With a budget of only so much work."""
        budget = max(work / work_in(1, self.matcher), 0.01)
        return replace(self, settings=replace(self.settings, budget=budget))

    def reporter(self, stage: str, part: int | str, low: float = 0, high: float = 1) -> Report:
        note = part if isinstance(part, str) else f"length {part}"
        return lambda done: self.progress(stage, low + (high - low) * min(done, 1), note)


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


class SearchResult(NamedTuple):
    rules: RuleSet
    coverage: list[Coverage]
    removed: Counter[str]
    """How many rules each threshold removed."""
    first_passes: dict[int, FirstPass]
    """For the second filter, at each length that was searched completely."""
    work: float


class KindResult(NamedTuple):
    """What the search for one kind of rule, other than paths, gives."""

    rules: RuleSet
    """Measured, with `p_value` and `guess_rate`. All pass the filter."""
    tried: int
    work: float
    removed: Counter[str]
    unsearched: str = ""
    """A sentence on what was left out, if anything was."""


def find_rules(
    search: Search,
    rule_filter: RuleFilter,
    *,
    second_filter: RuleFilter | None = None,
    first_passes: Mapping[int, FirstPass] | None = None,
) -> SearchResult:
    """The rules that pass a filter. Shorter lengths spend the budget first.

    A complete search that walks enough bodies also gives the `first_passes` of a second filter,
    with which a later search for that one needn't walk them again.
    """
    lengths, work = search.settings.lengths, work_in(search.settings.budget, search.matcher)
    found, coverage, removed = [], [], Counter[str]()
    for_second: dict[int, FirstPass] = {}
    total = 0.0
    for length in lengths:
        first = (first_passes or {}).get(length)
        viable = None if first else _viable(search, rule_filter, length, work)
        if first is None and (plan := _complete_plan(search, rule_filter, length, work, viable)):
            report = search.reporter("Counting rules", length, 0, 0.8)
            others = [second_filter] if second_filter else []
            if viable:  # chosen by support alone, so they serve a filter that asks as much
                least = rule_filter.least_support(sizes := search.matcher.index.relation_sizes)
                others = [other for other in others if (other.least_support(sizes) >= least).all()]
            first, *second = plan.run([rule_filter, *others], report)
            for_second.update(zip([length], second, strict=False))
        if first is None:
            share = work / (lengths.stop - length)
            rules, searched, spent = _search_in_part(search, rule_filter, length, share, viable)
        else:
            rules, searched, spent = _second_pass(search, first, length)
            removed.update(first.removed)
        passing, failed = rule_filter.apply(rules.measures)
        removed.update(failed)
        found.append(rules := rules[passing])
        coverage.append(replace(searched, estimated=int((~rules.column("exact")).sum())))
        work, total = max(work - spent, work / 10), total + spent
    return SearchResult(RuleSet.concat(found), coverage, removed, for_second, total)


def nearest_candidates(search: Search, coverage: list[Coverage]) -> RuleSet:
    """Each head's nearest paths of each length, whatever their counts."""
    settings, matcher = search.settings, search.matcher
    per_head = ceil(settings.nearest * min(1, FULLY_LISTED_HEADS / max(1, len(search.heads))))
    found = [no_rules(matcher, settings.lengths[-1])]
    for searched in coverage if search.nearest else ():
        assert search.nearest
        paths = interleave(search.nearest.ranking(searched.length).nearest(per_head))
        report = search.reporter("Counting the nearest paths", searched.length)
        if searched.complete and not _is_large(matcher):
            counts = count_paths(matcher, paths, report)  # no more than the search has walked
        else:
            work = work_in(settings.budget, matcher) / len(coverage) / 5
            counts, _ = count_within(matcher, paths, work, 0, search.seed, report)
        found.append(_rule_set(search, paths[: len(counts)], counts))
    return RuleSet.concat(found)


def no_rules(matcher: Matcher, length: int) -> RuleSet:
    """An empty set with the usual measures, for rules of up to that length."""
    none = Paths.concat([])
    rules = measured(RuleSet.of_paths(none, length), count_paths(matcher, none), matcher.index)
    return rules.assign(distance=np.nan)


def _is_large(matcher: Matcher) -> bool:
    sizes = matcher.index.relation_sizes
    return bool(sizes.sum() >= MANY_FACTS or len(sizes) >= MANY_RELATIONS)


def _viable(search: Search, rule_filter: RuleFilter, length: int, work: float) -> Viable | None:
    matcher = search.matcher
    has_bounds = length <= MAX_LENGTH and matcher.distinct and matcher.truth is None
    is_free = search.settings.search == "auto" and length not in search.planned
    if not (_is_large(matcher) and has_bounds and is_free) or rule_filter.passes_everything:
        return None
    return viable_rules(matcher.index, search.heads, length, rule_filter, search.threads, work)


def _complete_plan(
    search: Search, rule_filter: RuleFilter, length: int, work: float, viable: Viable | None = None
) -> Exhaustive | None:
    """The complete search, if it was demanded or is affordable."""
    if length in search.planned or search.settings.search not in ("auto", "all"):
        return search.planned.get(length)
    is_demanded = search.settings.search == "all"
    limit = Cost(np.inf, MAX_RULES) if is_demanded else Cost(work, MAX_RULES / 5)
    paths = len(viable.paths) if viable else search.relation_graph.path_counts(length).sum()
    excess = f"list about {paths:,.0f} paths, and the limit is {MAX_PATHS:,.0f}"
    if paths <= (MAX_PATHS if is_demanded else min(MAX_PATHS / 5, work / WORK_PER_PATH)):
        plan = Exhaustive(search.matcher, search.relation_graph, search.heads, length, viable)
        cost = plan.cost(rule_filter, limit)
        if cost.work <= limit.work and cost.rules <= limit.rules:
            return plan
        excess = f"keep about {cost.rules:,.0f} rules, and the limit is {MAX_RULES:,.0f}"
    if is_demanded:
        raise LimitError(
            f"--search all at length {length} can't fit in memory: it would {excess}. "
            "Use --search auto, or a shorter --length."
        )
    return None


def _second_pass(search: Search, first: FirstPass, length: int) -> tuple[RuleSet, Coverage, float]:
    report = search.reporter("Counting rules", length, 0.8, 1)
    counts = count_paths(search.matcher, first.paths, report)
    searched = Coverage(length, "all", True, int(search.relation_graph.path_counts(length).sum()))
    return _rule_set(search, first.paths, counts), searched, first.work + counts["work"].sum()


def _search_in_part(
    search: Search, rule_filter: RuleFilter, length: int, work: float, viable: Viable | None
) -> tuple[RuleSet, Coverage, float]:
    """Count proposed candidates, the most promising first, for as long as the work lasts."""
    method = "guided" if search.settings.search == "auto" else search.settings.search
    least, report = rule_filter.thresholds.min_confidence, search.reporter("Counting rules", length)
    paths, proposing = _proposals(search, method, least, length, work, viable)
    counts, counting = count_within(
        search.matcher, paths, work - proposing, least, search.seed, report
    )
    is_trusted = (counts["share"] == 1) | (counts["support"] >= MIN_SAMPLED_SUPPORT)
    rules = _rule_set(search, paths[np.flatnonzero(is_trusted)], counts[is_trusted])
    total, spent = int(search.relation_graph.path_counts(length).sum()), proposing + counting
    is_short = len(counts) < MAX_PROPOSALS and bool(spent > work / 5)
    return rules, Coverage(length, method, False, total, len(counts), 0, is_short), spent


def _proposals(
    search: Search,
    method: str,
    min_confidence: float,
    length: int,
    work: float,
    viable: Viable | None,
) -> tuple[Paths, float]:
    settings, nearest = search.settings, search.nearest
    ranking = nearest.ranking(length) if nearest else None
    if method == "guided":
        report, threads = search.reporter("Finding candidates", length), Threads(search.threads)
        how = search.heads, length, min_confidence, search.seed, threads, report
        return GuidedSearch(search.matcher, *how).propose(
            ranking, work, viable.paths if viable else None
        )
    assert nearest and ranking
    if method == "nearest":
        return interleave(ranking.nearest(settings.nearest)), 0
    return interleave(embedrule(nearest.space, ranking, settings.nearest, settings.max_distance)), 0


def _rule_set(search: Search, paths: Paths, counts: pd.DataFrame) -> RuleSet:
    rules = measured(
        RuleSet.of_paths(paths, search.settings.lengths[-1]), counts, search.matcher.index
    )
    return rules.assign(distance=search.nearest.space.distances(paths)) if search.nearest else rules
