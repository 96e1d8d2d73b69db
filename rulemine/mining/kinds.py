"""The search for every kind of rule that is wanted, within one budget."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from rulemine.graph.graph import Graph
from rulemine.mining.budget import work_in
from rulemine.mining.chance.guessing import tested_paths
from rulemine.mining.exhaustive import FirstPass
from rulemine.mining.search import Coverage, KindResult, Search, find_rules, no_rules
from rulemine.mining.settings import KINDS
from rulemine.rules.measures import RuleFilter
from rulemine.rules.ruleset import RuleSet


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


def find_all_kinds(
    search: Search, graph: Graph, rule_filter: RuleFilter, second_filter: RuleFilter | None = None
) -> Mining:
    """Paths may spend half of the budget. Each other kind gets its share of what is left."""
    kinds, work = search.settings.kinds, work_in(search.settings.budget, search.matcher)
    others = [kind for kind in ("dependency", "value", "refined") if kind in kinds]
    parts, removed = [no_rules(search.matcher, search.settings.lengths[-1])], Counter[str]()
    mining = Mining(parts[0], [], [], {}, [])
    if "path" in kinds:
        paths = search.within(work / 2) if others else search
        found = find_rules(paths, rule_filter, second_filter=second_filter)
        rules = tested_paths(found.rules, search) if graph.has_values else found.rules
        passing, by_chance = rule_filter.apply(rules.measures)
        parts, removed, work = [rules[passing]], found.removed, max(work - found.work, work / 2)
        removed.update(by_chance)
        mining = mining._replace(lengths=found.coverage, first_passes=found.first_passes)
        mining.notices.extend(one.notice() for one in found.coverage if not one.complete)
    for place, kind in enumerate(others):
        share = work / (len(others) - place)
        result = _finder(kind)(search, graph, rule_filter, share)
        work -= min(result.work, share)
        parts.append(result.rules)
        removed.update(result.removed)
        mining.kinds.append(KindCoverage(kind, not result.unsearched, result.tried))
        if result.unsearched:
            mining.notices.append(f"{result.unsearched} A larger --budget searches more.")
    rules = RuleSet.concat([parts[0], *(part for part in parts[1:] if len(part))])
    if not len(rules):
        mining.notices.append(_why_no_rule(removed, rule_filter, kinds))
    return mining._replace(rules=rules)


def _finder(kind: str) -> Callable[[Search, Graph, RuleFilter, float], KindResult]:
    """Imported here, so that a search for paths doesn't wait for scipy."""
    from rulemine.mining.conditions.refined import find_refined_rules
    from rulemine.mining.conditions.values import find_value_rules
    from rulemine.mining.dependencies import find_dependencies

    finders = {
        "dependency": find_dependencies,
        "value": find_value_rules,
        "refined": find_refined_rules,
    }
    return finders[kind]


def _why_no_rule(removed: Counter[str], rule_filter: RuleFilter, kinds: tuple[str, ...]) -> str:
    if by_chance := removed[f"--significance {rule_filter.significance}"]:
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
