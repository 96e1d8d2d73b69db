"""Runs of format version 1, which kept their rules only as the tables that people read."""

from pathlib import Path

import numpy as np
import pandas as pd

from rulemine.graph.graph import Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import NO_STEP, forwards
from rulemine.matching.counting import sample_paths
from rulemine.matching.matcher import Matcher
from rulemine.rules.paths import Paths
from rulemine.rules.ruleset import RuleSet


def rule_sets(folder: Path, graph: Graph, variables: str) -> list[RuleSet]:
    """The rules and the candidates. The counts that version 1 didn't store come from a sample."""
    rules, candidates = (
        _rule_set(folder / f"{name}.parquet", graph) for name in ("rules", "candidates")
    )
    matcher = Matcher(GraphIndex(graph.given.train), variables == "distinct")
    sampled = sample_paths(matcher, rules.paths, seed=0)
    lacking = sampled[["subject_pairs", "object_pairs", "work"]].div(sampled["share"], axis=0)
    # It smoothed an estimate's score as if its counts were exact.
    return [rules.assign(**lacking.round().astype(np.int64), share=1.0), candidates]


def _rule_set(path: Path, graph: Graph) -> RuleSet:
    table, number = pd.read_parquet(path), graph.relations.numbers
    steps = []
    for n in range(1, table.columns.str.fullmatch(r"body_\d+").sum() + 1):
        backwards = table[f"inverse_{n}"].to_numpy(dtype=bool, na_value=False)
        step = forwards(number(table[f"body_{n}"])) + backwards
        steps.append(np.where(table["length"] >= n, step, NO_STEP))
    literals = RuleSet.of_paths(Paths(np.stack(steps, axis=1), number(table["head"]))).literals
    spelled_out = table.filter(regex=r"^(rule|rule_name|head|length|(body|inverse)_\d+)$").columns
    return RuleSet(literals, table.drop(columns=spelled_out))
