"""Recorded values that are probably wrong, each with its repair and its evidence."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Facts, Flags, Floats, Ints, among, as_set, runs
from rulemine.graph.graph import Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import forwards
from rulemine.graph.typed.records import with_cells
from rulemine.graph.typed.types import Signatures
from rulemine.matching.matcher import Matcher
from rulemine.matching.predictions import Predictions, predict
from rulemine.reasoning.worklists.noise import Accusations, judge_column
from rulemine.reasoning.worklists.votes import (
    RecordedColumn,
    by_trusted_cells,
    cast_votes,
    chosen_rules,
    copies,
)
from rulemine.rules.ruleset import RuleSet

CELL = ["subject", "relation"]
REPAIR = [*CELL, "expected"]
MIN_SCORE = 0.5
LINK_DISCOUNT = 0.95
"""Where a link and a value disagree and nothing else decides, the value is blamed."""


class Conflicts(NamedTuple):
    table: pd.DataFrame
    """Strongest first."""
    unchecked: list[str]
    """The ids of the relations in which no rule could check half of the values."""


def find_conflicts(
    graph: Graph, matcher: Matcher, rules: RuleSet, trusted: Facts | None = None
) -> Conflicts:
    """`matcher` has the graph's facts. The rules may have been counted on others.

    Where some facts are `trusted`, the rest are judged by those, as `by_trusted_cells` says.
    """
    rules = rules[chosen_rules(rules, matcher.index)]
    accused, checked = _accusations(graph, matcher, rules, trusted)
    found = _blamed(graph, matcher, rules, _scored(graph, matcher, rules, accused))
    unchecked = np.setdiff1d(np.arange(len(graph.relations)), [*checked, *graph.label_relations])
    return Conflicts(_table(graph, rules, found), graph.relations.ids[unchecked].tolist())


def _accusations(
    graph: Graph, matcher: Matcher, rules: RuleSet, trusted: Facts | None
) -> tuple[Accusations, Ints]:
    """Those of every head, and the heads that could be checked."""

    def judge(_: None, run: slice, halt: Flags) -> tuple[Accusations, bool]:
        cells = RecordedColumn.of(matcher.index, int(rules.heads[run.start]))
        rows = np.arange(run.start, run.stop)[: None if len(cells.subjects) else 0]
        votes = cast_votes(graph, matcher, rules, rows, cells)
        if trusted is not None:
            own = trusted[trusted[:, 1] == cells.relation]
            is_trusted = among(cells.facts(np.arange(len(cells.subjects))), own)
            votes = (by_trusted_cells(some, cells, is_trusted) for some in votes)
        return judge_column(graph, rules, cells, votes)

    results = list(matcher.workers.map(judge, None, runs(rules.heads)))
    is_checked = np.array([is_checked for _, is_checked in results], bool)
    return Accusations.concat(part for part, _ in results), np.unique(rules.heads)[is_checked]


def _scored(graph: Graph, matcher: Matcher, rules: RuleSet, found: Accusations) -> pd.DataFrame:
    """The accusations that are likelier right than wrong, strongest first."""
    replaced = found.replaced * _separate_errors(matcher, rules, found)
    score = found.misspelt + (1 - found.misspelt) * replaced
    if graph.has_values:
        score *= np.where(graph.literals[found.facts[:, 2]], 1, LINK_DISCOUNT)
    table = pd.DataFrame(found.facts, columns=[*CELL, "recorded"])
    table = table.assign(expected=found.expected, row=found.rules, score=score)[score >= MIN_SCORE]
    if len(table):
        table = table[Signatures(graph, graph.facts).allows(table[REPAIR].to_numpy())]
    return table.sort_values(
        ["score", *REPAIR, "row"], ascending=[False, *[True] * 4], ignore_index=True
    )


def _separate_errors(matcher: Matcher, rules: RuleSet, found: Accusations) -> Floats:
    """For each accusation, the chance that it doesn't come from a wrong left value.

    Where most of the columns that depend on one disagree at once, that is either as many errors,
    which is as rare as their rates make it, or one error on the left.
    """
    chances, rows = np.ones(len(found.rules)), found.rules
    is_single = rules.is_single_dependency
    places = np.flatnonzero(is_single[rows] & (found.misspelt < MIN_SCORE) & (found.replaced > 0))
    lefts = rules.body_relations[rows[places], 0]
    for left in np.unique(lefts).tolist():
        own = places[lefts == left]
        at_once = copies(found.facts[own, 0])
        records = matcher.index.source_counts[forwards(left)]
        rates = np.unique(rows[own], return_counts=True)[1] / records
        is_joint = at_once > max(len(rates) / 2, 1)
        by_chance = records * (rates.sum() ** 2 - (rates**2).sum()) / 2
        chances[own[is_joint]] = min(1, by_chance / max((1 / at_once[is_joint]).sum(), 1))
    return chances


def _blamed(graph: Graph, matcher: Matcher, rules: RuleSet, accused: pd.DataFrame) -> pd.DataFrame:
    """Each cell's strongest accusation that rests on no cell in more doubt, with its evidence."""
    strongest = accused.drop_duplicates(CELL)
    suspects = pd.Index(_keys(graph, strongest[CELL].to_numpy()))
    places = np.append(strongest.index, len(accused))
    stands, cases = np.zeros(len(accused), bool), list[tuple[Ints, Predictions]]()
    pairs, rule_rows = accused[["subject", "expected"]].to_numpy(), accused["row"].to_numpy()
    for row in np.unique(rule_rows).tolist():
        own = np.flatnonzero(rule_rows == row)
        found = predict(matcher, rule := rules.rule(row), pairs[own])
        if rule.is_dependency and len(found.seeds) < len(own):  # they outnumber the trusted cells
            facts = as_set(accused[[*CELL, "recorded"]].to_numpy()[own])
            rest = graph.facts[~among(graph.facts, facts)]
            index = GraphIndex(rest, len(graph.entities), len(graph.relations))
            found = predict(replace(matcher, index=index), rule, pairs[own])
        rows, keys = own[found.seeds], _keys(graph, found.premises)
        doubts = places[suspects.get_indexer(pd.Index(keys.ravel()))].reshape(keys.shape)
        stands[rows] = (doubts[:, : len(found.rule.atoms)] >= rows[:, None]).all(axis=1)
        stands[rows] &= ~_is_coincidence(graph, found)
        cases.append((rows, found))
    blamed, evidence = accused[stands].drop_duplicates(CELL), np.empty(len(accused), object)
    for case_rows, found in cases:
        for place in np.flatnonzero(np.isin(case_rows, blamed.index)).tolist():
            evidence[case_rows[place]] = found.spell(graph, place)
    return blamed.assign(evidence=evidence[blamed.index]).reset_index(drop=True)


def _is_coincidence(graph: Graph, found: Predictions) -> Flags:
    """Numbers and dates are often equal by chance, so a path through one contradicts no link."""
    if not graph.has_values or found.rule.is_dependency:
        return np.zeros(len(found.facts), bool)
    objects = found.premises[:, :, 2]
    is_number = graph.literals[objects] & ~np.isnan(graph.values[objects]).all(axis=2)
    is_shared = (objects[:, 1:] == objects[:, :-1]) & is_number[:, 1:]
    return np.asarray(is_shared.any(axis=1) & ~graph.literals[found.facts[:, 2]])


def _keys(graph: Graph, facts: Ints) -> Ints:
    """One number for each fact's cell."""
    return facts[..., 0].astype(np.int64) * len(graph.relations) + facts[..., 1]


def _table(graph: Graph, rules: RuleSet, found: pd.DataFrame) -> pd.DataFrame:
    rows = found["row"].to_numpy()
    table = graph.name(found[[*CELL, "recorded"]].to_numpy())
    table = table.rename(columns={"object": "recorded"}).assign(
        expected=pd.Series(graph.entities.ids[found["expected"].to_numpy()], dtype="str"),
        rule=rules.texts(graph).array[rows],
        score=found["score"],
        rule_rank=rules.column("rank")[rows].astype(np.int64),
        evidence=found["evidence"].astype("str"),
    )
    entities = dict.fromkeys(["subject", "recorded", "expected"], "entity")
    table = graph.with_labels(table, **entities, relation="relation")
    if graph.relations.has_labels:
        table["rule_name"] = rules.texts(graph, labels=True).array[rows]
    return with_cells(graph, table)
