"""How much of what a rule predicts from the training facts is among the held-out ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rulemine.graph.adjacency import Adjacency, build_adjacency
from rulemine.graph.arrays import Flags
from rulemine.graph.graph import Graph, Split
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import forwards, relation_of
from rulemine.matching.counting import count_rules
from rulemine.matching.grouping import group_records
from rulemine.matching.matcher import Matcher
from rulemine.rules.measures import RuleFilter, ratio
from rulemine.rules.paths import Paths
from rulemine.rules.rule import Rule
from rulemine.rules.ruleset import RuleSet


def with_heldout(
    rules: RuleSet, on_train: Matcher, graph: Graph, split: Split, rule_filter: RuleFilter
) -> RuleSet:
    """Give `heldout_hits` and `heldout_precision` to the exact rules that owe nothing to hits.

    Rules that were counted on all facts include those that were lucky on the held-out ones. So a
    rule is checked only if its support in train alone passes the thresholds. The denominators stay
    those of all facts: with train's, a marginal rule would still need hits to be listed.
    """
    rows = np.flatnonzero(rules.column("exact"))
    exact, shift = rules[rows], graph.relations.seen
    held_out = np.concatenate([split.valid, split.test])
    # Held-out facts get relations of their own, so one walk of a body is checked against both.
    held_out = held_out[graph.all_seen(held_out)] + np.array([0, shift, 0])
    if exact.last_constant >= on_train.index.entity_count or shift > len(
        on_train.index.relation_sizes
    ):
        on_train = replace(on_train, index=GraphIndex(split.train, graph.entities.seen, shift))
    truth = build_adjacency(np.concatenate([split.train, held_out]), graph.entities.seen)
    is_horn = ~exact.is_dependency
    twice = RuleSet.concat([exact, exact[is_horn]])
    twice.literals[len(exact) :, 0, 1] += shift
    counts = count_rules(replace(on_train, truth=truth), twice)

    known, hits = counts["support"].to_numpy()[: len(exact)], np.zeros(len(exact), int)
    hits[is_horn] = counts["support"].to_numpy()[len(exact) :]
    hits[~is_horn] = [_dependency_hits(on_train.index, r, truth, shift) for r in exact[~is_horn]]
    predicted = counts["body_size"].to_numpy()[: len(exact)] - known
    shares = exact.measures[["confidence", "head_coverage", "pca_confidence"]]
    without_hits = shares.mul(ratio(known, exact.column("support")), axis=0).assign(support=known)
    checked = rule_filter.passes(without_hits) & ~copies_twins(exact.paths, graph)
    return rules.assign(
        heldout_hits=pd.Series(hits, rows, "Int64")[checked],
        heldout_precision=pd.Series(hits / np.where(predicted, predicted, np.nan), rows)[checked],
    )


def _dependency_hits(train: GraphIndex, rule: Rule[int], truth: Adjacency, shift: int) -> int:
    groups, step = group_records(train, rule), forwards(rule.head.relation + shift)
    return int(truth.has_edges(groups.subjects, step, groups.expected).sum())


def copies_twins(paths: Paths, graph: Graph) -> Flags:
    """Which rules can have no held-out hit, since the split keeps their body and head together."""
    relations = np.column_stack([paths.heads, relation_of(paths.bodies[:, 0])])
    twinned = np.isin(relations, graph.twinned).any(axis=1)
    of_records = np.isin(relations, list(graph.record_columns)).any(axis=1)
    return np.asarray((paths.lengths == 1) & twinned & ~of_records)
