"""A run's rules counted on other facts, and which of them weakened by more than chance."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.graph.graph import Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import NO_STEP, forwards, inverse, relation_of
from rulemine.matching.counting import count_rules, sample_paths
from rulemine.matching.matcher import Matcher
from rulemine.progress import Report
from rulemine.reasoning.findings import Findings
from rulemine.rules.files import SHARES, WHOLE_NUMBERS
from rulemine.rules.measures import measured, ratio
from rulemine.rules.ruleset import RuleSet

SIGNIFICANCE = 0.05
"""The chance that any rule is said to have weakened when none has."""
MINED = "mined_"
"""Begins the names of the measures that a rule had on the facts that it was mined from."""


class Counts(NamedTuple):
    measures: pd.DataFrame
    counted_on: GraphIndex


def recount(matcher: Matcher, rules: RuleSet, report: Report) -> Counts:
    """A path whose counts were estimated is estimated again, since it is costly."""
    is_sampled = rules.is_path & ~rules.column("exact")
    parts = (
        count_rules(matcher, rules[~is_sampled], report),
        sample_paths(matcher, rules.paths[is_sampled], seed=0),
    )
    counts = pd.concat(parts).set_axis(np.argsort(is_sampled, kind="stable")).sort_index()
    is_given_up = counts["share"].to_numpy() == 0
    counts.loc[is_given_up, "share"] = 1
    measures = measured(rules, counts, matcher.index).measures
    return Counts(measures.assign(exact=measures["exact"] & ~is_given_up), matcher.index)


def with_new_counts(rules: RuleSet, counts: Counts) -> RuleSet:
    """The old counts stand beside them as `given_support` and so on. Ranks stay as they are."""
    old, new = rules.measures, counts.measures
    mined = as_mined(rules).measures.filter(items=new.columns).add_prefix(MINED)
    given = old[[*WHOLE_NUMBERS, *SHARES]].astype(dict.fromkeys(WHOLE_NUMBERS, "Int64"))
    kept = old.filter(
        items=["rank", "distance", "distance_rank", "variant_of", "p_value", "guess_rate"]
    )
    measures = pd.concat([new, kept, given.add_prefix("given_"), mined], axis=1)
    return RuleSet(rules.literals, measures, rules.bounds)


def as_mined(rules: RuleSet) -> RuleSet:
    """With the measures that they were mined with, on whatever facts they were counted since."""
    mined = rules.measures.filter(regex=f"^{MINED}")
    return rules.assign(**{str(name).removeprefix(MINED): mined[name] for name in mined})


def with_weakening(
    rules: RuleSet, old: RuleSet, was_functional: Flags, now: Counts, common: Counts | None
) -> RuleSet:
    """Add `weakened`, and the hits and cases that show it. `common` is of the facts in both.

    A rule's old hit rate is compared, by Fisher's exact test, with that in its added cases: those
    that the common facts don't give. It is also compared with that in all its cases now, which
    finds facts that were lost. Bonferroni's correction allows for both tests of every rule.
    Where a head has one value, a blank is no case.
    """
    by_subject = was_functional[forwards(old.heads)] & (old.head_constants[:, 0] < 0)
    by_subject |= old.is_dependency

    def tally(measures: pd.DataFrame) -> Ints:
        hits, cases = (
            measures["support"],
            measures["body_size"].mask(by_subject, measures["subject_pairs"]),
        )
        return np.array([hits, np.maximum(hits, cases)], np.int64)

    before, after = tally(old.measures), tally(now.measures)
    added = after - (tally(common.measures) if common else 0)
    added[1] = added[1].clip(0)
    added[0] = added[0].clip(0, added[1])
    is_tested = old.column("exact") & now.measures["exact"].to_numpy()
    is_tested &= (now.counted_on.relation_sizes[old.heads] > 0) & (after[1] > 0)
    has_fallen = is_tested & (ratio(*after) < ratio(*before))

    effects = _design_effects(old, now.counted_on, common and common.counted_on)
    p_values = np.ones((2, len(old)))
    for p_value, sample in zip(p_values, (added, after), strict=True):
        p_value[has_fallen] = fisher_p_values(
            *(x[:, has_fallen] / effects[has_fallen] for x in (before, sample))
        )
    # Where many paths may end in a subject's one value, only a wrong one adds a case.
    steps = old.paths.bodies
    p_values[0, by_subject & ((steps != NO_STEP) & ~was_functional[steps]).any(axis=1)] = 1
    corrected = (p_values.min(axis=0) * 2 * max(is_tested.sum(), 1)).clip(max=1)
    is_by_added = p_values[0] <= p_values[1]
    hits, cases = np.where(is_by_added, added, after)
    return rules.assign(
        weakened=corrected <= SIGNIFICANCE,
        weakening_p_value=corrected,
        hits_before=before[0],
        cases_before=before[1],
        hits_since=hits,
        cases_since=cases,
        are_added_cases=is_by_added,
    )


def fisher_p_values(before: Floats, since: Floats) -> Floats:
    """One-sided: the chance of so few hits since, were the two samples of (hits, cases) alike.

    The hypergeometric tail is bounded by a geometric series, which is tight where it is small and
    spares the second that scipy.stats takes to import.
    """
    from scipy.special import gammaln

    # Rounding favours no change.
    a, b = np.floor(before[0]), np.ceil(before[1] - before[0])
    c, d = np.ceil(since[0]), np.floor(since[1] - since[0])
    margins, cells = np.array([a + b, c + d, a + c, b + d]), np.array([a, b, c, d, a + b + c + d])
    chance = np.exp(gammaln(margins + 1).sum(axis=0) - gammaln(cells + 1).sum(axis=0))
    decay = b * c / ((a + 1) * (d + 1))
    return np.where(decay < 1, chance / (1 - decay).clip(1e-12), 1).clip(max=1)


def _design_effects(rules: RuleSet, index: GraphIndex, common: GraphIndex | None) -> Floats:
    """How many of a path's added cases come with one new fact, and so count as one (Kish 1965).

    A fact brings as many as the rest of the path fans out from its two ends. The path's steps are
    weighted by the share of their facts that are new.
    """
    sizes, steps = index.relation_sizes, rules.paths.bodies
    squares = np.bincount(
        index.adjacency.step, index.adjacency.fan_sizes() ** 2.0, index.step_count
    )
    fans = ratio(squares, sizes.repeat(2)).clip(1)
    is_step = steps != NO_STEP
    steps = np.where(is_step, steps, 0)
    onwards, back = (np.where(is_step, fans[s], 1) for s in (steps, inverse(steps)))
    behind, ahead = back.cumprod(axis=1) / back, onwards[:, ::-1].cumprod(axis=1)[:, ::-1] / onwards
    new_shares = 1 - ratio(common.relation_sizes if common else 0, sizes)
    weights = is_step * (new_shares[relation_of(steps)] + 1e-9)
    return np.asarray((weights * behind * ahead).sum(axis=1) / weights.sum(axis=1).clip(1e-9)).clip(
        1
    )


def weakened_findings(findings: Findings) -> pd.DataFrame:
    """A row for each finding that has a weakened rule, with the one that fell most surely."""
    rules = findings.rules
    rows = np.flatnonzero(rules.column("weakened"))
    is_leader = findings.leader[rows] == rows
    rows = rows[np.lexsort([rules.column("weakening_p_value")[rows], ~is_leader])]
    _, first, counts = np.unique(findings.leader[rows], return_index=True, return_counts=True)
    shown = rules[rows[first]]
    table = shown.measures[["rank"]].assign(rule=shown.texts(findings.graph))
    table["rule_name"] = shown.texts(findings.graph, labels=True)
    table = table.join(shown.measures.filter(regex="_before$|_since$|^are_added_cases$"))
    table = table.assign(p_value=shown.column("weakening_p_value"), similar=counts - 1)
    return table.sort_values(["p_value", "rank"], ignore_index=True)


def recorded_facts(graph: Graph, conflicts: pd.DataFrame) -> Ints:
    """The fact that each conflict speaks against."""
    names = {"subject": graph.entities, "relation": graph.relations, "recorded": graph.entities}
    return np.column_stack([known.numbers(conflicts[part]) for part, known in names.items()])
