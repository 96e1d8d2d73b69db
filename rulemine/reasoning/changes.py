"""A run's rules counted on other facts, and which of them weakened by more than chance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints, positions, row_keys
from rulemine.graph.graph import Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import NO_STEP, forwards, inverse, relation_of
from rulemine.matching.counting import count_rules, sample_paths
from rulemine.matching.grouping import BLANK, Groups, group_records
from rulemine.matching.matcher import Matcher
from rulemine.mining.chance.fisher import log_fishers
from rulemine.progress import Report, unreported
from rulemine.reasoning.findings import Findings
from rulemine.rules.measures import measured, ratio
from rulemine.rules.rule import Rule
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.table import SHARES, WHOLE_NUMBERS

SIGNIFICANCE = 0.05
"""The chance that any rule is said to have weakened when none has."""
MINED = "mined_"
"""Begins the names of the measures that a rule had on the facts that it was mined from."""


class Comparison(NamedTuple):
    """The facts of the run and of the new data, under the same numbers."""

    before: GraphIndex | None
    now: Matcher
    common: Matcher | None
    """On the facts that both have, if any."""


def recount(matcher: Matcher, rules: RuleSet, report: Report = unreported) -> pd.DataFrame:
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
    return measures.assign(exact=measures["exact"] & ~is_given_up)


def with_new_counts(rules: RuleSet, new: pd.DataFrame) -> RuleSet:
    """The old counts stand beside them as `given_support` and so on. Ranks stay as they are."""
    old = rules.measures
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


def weakening(
    rules: RuleSet, was_functional: Flags, counts: pd.DataFrame, facts: Comparison
) -> dict[str, Flags | Floats | Ints]:
    """`weakened`, and the hits and cases that show it. `counts` are those on `facts.now`.

    A rule's old hit rate is compared, by Fisher's exact test, with that in its added cases: those
    that the common facts don't give. It is also compared with that in all its cases now, which
    finds facts that were lost. Bonferroni's correction allows for both tests of every rule.
    Where a head has one value, a blank is no case.
    """
    index, is_dependency = facts.now.index, rules.is_dependency
    by_subject = was_functional[forwards(rules.heads)] & (rules.head_constants[:, 0] < 0)
    by_subject |= is_dependency
    before, after = _tally(rules.measures, by_subject), _tally(counts, by_subject)
    added, baseline = _added_cases(rules, by_subject, after, facts), before.copy()
    for row in np.flatnonzero(is_dependency).tolist():
        baseline[:, row], added[:, row] = _dependency_cases(rules.rule(row), facts)

    is_tested = rules.column("exact") & counts["exact"].to_numpy()
    is_tested &= (index.relation_sizes[rules.heads] > 0) & (after[1] > 0)
    has_fallen = is_tested & (is_dependency | (ratio(*after) < ratio(*before)))
    effects = _design_effects(rules, index, facts.common.index if facts.common else None)
    effects[is_dependency] = 1
    p_values = np.ones((2, len(rules)))
    for p_value, sample in zip(p_values, (added, after), strict=True):
        p_value[has_fallen] = fisher_p_values(
            *(x[:, has_fallen] / effects[has_fallen] for x in (baseline, sample))
        )
    # Where many paths may end in a subject's one value, only a wrong one adds a case.
    steps = rules.paths.bodies
    fans_out = ((steps != NO_STEP) & ~was_functional[steps]).any(axis=1)
    p_values[0, by_subject & fans_out & ~is_dependency] = 1
    p_values[1, is_dependency] = 1  # its share falls by itself as its groups grow
    corrected = (p_values.min(axis=0) * 2 * max(is_tested.sum(), 1)).clip(max=1)
    is_by_added = p_values[0] <= p_values[1]
    hits, cases = np.where(is_by_added, added, after)
    return {
        "weakened": corrected <= SIGNIFICANCE,
        "weakening_p_value": corrected,
        "hits_before": before[0],
        "cases_before": before[1],
        "hits_since": hits,
        "cases_since": cases,
        "are_added_cases": is_by_added,
    }


def _tally(measures: pd.DataFrame, by_subject: Flags) -> Ints:
    """A row of hits and a row of cases."""
    hits = measures["support"]
    cases = measures["body_size"].mask(by_subject, measures["subject_pairs"])
    return np.array([hits, np.maximum(hits, cases)], np.int64)


def _added_cases(rules: RuleSet, by_subject: Flags, after: Ints, facts: Comparison) -> Ints:
    """A subject's new value makes a new case. Any other old case stays old when it comes true."""
    if facts.common is facts.now:
        return np.zeros_like(after)
    added = after.copy()
    for rows, truth in ((by_subject, None), (~by_subject, facts.now.adjacency)):
        if facts.common and (rows := rows & ~rules.is_dependency).any():
            counts = recount(replace(facts.common, truth=truth), rules[rows])
            added[:, rows] -= _tally(counts, by_subject[rows])
    return added.clip(0, added[1].clip(0))


def _dependency_cases(rule: Rule[int], facts: Comparison) -> tuple[Ints, Ints]:
    """The hits and cases of the run's groups: in its own records, and in the new or edited ones.

    No record votes for itself, so the run's own are each left out in turn.
    """
    if facts.before is None or not len((old := group_records(facts.before, rule)).subjects):
        return np.zeros(2, int), np.zeros(2, int)
    is_case = old.is_counted & (old.recorded != BLANK)
    cells = pd.DataFrame({"group": old.group, "value": old.recorded})[is_case & ~old.agrees]
    runner_up = cells.value_counts().groupby("group").max().reindex(old.group, fill_value=0)
    is_hit = old.agrees & (old.votes - 1 > runner_up.to_numpy())

    new = group_records(facts.now.index, rule)
    is_added = (positions(_rows(new), _rows(old)) < 0) & (new.recorded != BLANK)
    _, first = np.unique(row_keys(old.left)[0], return_index=True)
    expected = np.append(old.expected[first], BLANK)[positions(new.left, old.left[first])]
    is_added &= expected != BLANK
    hits = is_added & (new.recorded == expected)
    return np.sum([is_hit, is_case], axis=1), np.sum([hits, is_added], axis=1)


def _rows(groups: Groups) -> Ints:
    return np.column_stack([groups.subjects, groups.left, groups.recorded - BLANK])


def fisher_p_values(before: Floats, since: Floats) -> Floats:
    """One-sided: the chance of so few hits since, were the two samples of (hits, cases) alike."""
    # Rounding favours no change.
    hits, misses = np.floor(before[0]), np.ceil(before[1] - before[0])
    later_hits, later_misses = np.ceil(since[0]), np.floor(since[1] - since[0])
    own = np.column_stack([hits, hits + misses]).astype(int)
    later = np.column_stack([later_hits, later_hits + later_misses]).astype(int)
    return np.exp(log_fishers(own + later, own))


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
    table["is_dependency"] = shown.is_dependency
    table["sentence"] = shown.column("sentence_before")
    table = table.join(shown.measures.filter(regex="^hits_|^cases_|^are_added_cases$"))
    table = table.assign(p_value=shown.column("weakening_p_value"), similar=counts - 1)
    return table.sort_values(["p_value", "rank"], ignore_index=True)


def recorded_facts(graph: Graph, conflicts: pd.DataFrame) -> Ints:
    """The fact that each conflict speaks against."""
    names = {"subject": graph.entities, "relation": graph.relations, "recorded": graph.entities}
    return np.column_stack([known.numbers(conflicts[part]) for part, known in names.items()])
