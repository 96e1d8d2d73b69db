"""The search for every kind of rule that is wanted, within one budget."""

from collections import Counter
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import NamedTuple

from rulemine.graph.graph import Graph
from rulemine.graph.steps import backwards
from rulemine.mining.budget import work_in
from rulemine.mining.chance.guessing import tested_paths
from rulemine.mining.paths.exhaustive import FirstPass
from rulemine.mining.search import Coverage, KindResult, Search, SearchResult, find_rules, no_rules
from rulemine.mining.settings import KINDS
from rulemine.rules.measures import BY_CHANCE, RuleFilter
from rulemine.rules.ruleset import RuleSet

FINDERS = {
    "dependency": "rulemine.mining.dependencies:find_dependencies",
    "value": "rulemine.mining.conditions.values:find_value_rules",
    "refined": "rulemine.mining.conditions.refined:find_refined_rules",
}
"""The kinds besides paths, in the order in which they spend the budget. Each is imported on use,
so that a search for paths doesn't wait for scipy."""
MANY_VALUES = 30
MAX_SHARED_LENGTH = 2
"""Longer paths with support may be too many to keep, so refinement plans a search of its own."""


@dataclass(frozen=True)
class KindCoverage:
    """What was searched of one kind other than paths."""

    kind: str
    complete: bool
    tried: int


class Mining(NamedTuple):
    rules: RuleSet
    lengths: list[Coverage]
    kinds: list[KindCoverage]
    first_passes: dict[int, FirstPass]
    notices: list[str]
    """What the search left out, and why it found no rule, if it didn't."""


def default_kinds(graph: Graph) -> tuple[str, ...]:
    return KINDS if graph.has_values else ("path",)


def parent_filter(rule_filter: RuleFilter) -> RuleFilter:
    """For the path rules that may be refined: those with the support, whatever their confidence."""
    least = rule_filter.thresholds
    least = replace(
        least, min_support=max(1, least.min_support), min_confidence=0, min_pca_confidence=0
    )
    return replace(rule_filter, thresholds=least)


def find_all_kinds(
    search: Search, graph: Graph, rule_filter: RuleFilter, second_filter: RuleFilter | None = None
) -> Mining:
    """Paths may spend half of the budget. Each other kind gets its share of what is left."""
    kinds, work = search.settings.kinds, work_in(search.settings.budget, search.matcher)
    others = [kind for kind in FINDERS if kind in kinds]
    is_for_parents = "refined" in kinds and search.settings.lengths[-1] <= MAX_SHARED_LENGTH
    also = second_filter or (parent_filter(rule_filter) if is_for_parents else None)
    paths = _find_paths(search.within(work / 2) if others else search, graph, rule_filter, also)
    for_second, for_parents = (
        (paths.first_passes, {}) if second_filter else ({}, paths.first_passes)
    )
    parts, removed, work = [paths.rules], paths.removed, max(work - paths.work, work / 2)
    notices, coverage = [one.notice() for one in paths.coverage if not one.complete], []
    for place, kind in enumerate(others):
        share = work / (len(others) - place)
        walked = [for_parents] if kind == "refined" else []
        found: KindResult = resolve_name(FINDERS[kind])(search, graph, rule_filter, share, *walked)
        work -= min(found.work, share)
        parts += [found.rules] if len(found.rules) else []
        removed.update(found.removed)
        coverage.append(KindCoverage(kind, not found.unsearched, found.tried))
        notices += [found.unsearched] if found.unsearched else []
    if not len(rules := RuleSet.concat(parts)):
        notices.append(_why_no_rule(removed, rule_filter, kinds))
    notices += _measured_heads(search, graph) if search.has_named_heads else []
    return Mining(rules, paths.coverage, coverage, for_second, notices)


def _find_paths(
    search: Search, graph: Graph, rule_filter: RuleFilter, second_filter: RuleFilter | None
) -> SearchResult:
    if "path" not in search.settings.kinds:
        return SearchResult(
            no_rules(search.matcher, search.settings.lengths[-1]), [], Counter(), {}, 0
        )
    found = find_rules(search, rule_filter, second_filter=second_filter)
    if not graph.has_values:
        return found
    passing, removed = rule_filter.apply((rules := tested_paths(found.rules, search)).measures)
    found.removed.update(removed)
    return found._replace(rules=rules[passing])


def _measured_heads(search: Search, graph: Graph) -> list[str]:
    kinds = graph.schema.column_kinds()
    sizes = search.matcher.index.source_counts[backwards(search.heads)]
    return [
        f"{name} has {size:,} different {kinds[name]}s, and a rule concludes one exact value. "
        "To ask about its ranges, add a column that names them."
        for name, size in zip(graph.relations.ids[search.heads], sizes, strict=True)
        if kinds.get(name) in ("number", "date") and size > MANY_VALUES
    ]


def _why_no_rule(removed: Counter[str], rule_filter: RuleFilter, kinds: tuple[str, ...]) -> str:
    if by_chance := removed[BY_CHANCE]:
        cause = f"Chance explains the {by_chance:,} that came nearest"
        return f"No rule passed. {cause}; --significance 1 lists them."
    if any(removed.values()):
        ((option, count),) = removed.most_common(1)
        return f"No rule passed. {option} removed the most: {count:,}."
    if kinds != ("path",):
        return "No rule passed: none that was searched has the support, and beats chance."
    cause = "no path that was searched joins the two ends of a fact"
    least = rule_filter.thresholds.min_support
    return f"No rule passed --min-support {least}: {cause}. Try another --length."
