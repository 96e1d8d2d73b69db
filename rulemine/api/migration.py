"""Runs of format version 1.

It kept rules only as the tables that people read, and its ranker saw features that no longer exist.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from rulemine.embedding.storage import read_tensors
from rulemine.graph.arrays import Ints
from rulemine.graph.build import build_graph
from rulemine.graph.graph import Graph, Split
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import NO_STEP, forwards
from rulemine.matching.counting import sample_paths
from rulemine.matching.matcher import Matcher
from rulemine.prediction.candidates import PredictionContext
from rulemine.prediction.fitting import fit_predictor
from rulemine.prediction.predictor import FILE_NAME, PredictorWeights
from rulemine.prediction.rules import PredictorRules
from rulemine.progress import Log
from rulemine.readers.named_facts import fact_table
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


def with_names_of_version_1(graph: Graph) -> Graph:
    """It named a record by its bare key, and a relation by its bare column, in whatever table."""
    tables = graph.schema.tables
    columns = {c.relation: c.name for table in tables for c in table.columns}
    prefixes = {table.name: table.prefix for table in tables}
    if not any(prefixes.values()) and all(new == old for new, old in columns.items()):
        return graph
    named = zip(graph.entities.ids, graph.types, strict=True)
    entities = pa.array([name.removeprefix(prefixes.get(type_, "")) for name, type_ in named])
    relations = pa.array([columns.get(name, name) for name in graph.relations.ids])
    ends = map(pa.Array.take, (entities, relations, entities), graph.facts.T)
    return replace(build_graph({"train": fact_table(*ends)}), source=graph.source)


def unfitted_weights(folder: Path) -> PredictorWeights:
    """The predictors' rules, without the ranker."""
    stored, _ = read_tensors(folder / FILE_NAME, fix="Mine the graph again.")
    arrays = {name.removeprefix("book."): array for name, array in stored.items()}
    arrays |= {"heads": arrays["rules"][:, 0].copy(), "bodies": arrays["rules"][:, 1:].copy()}
    arrays |= {"cost": arrays["price"], "share": np.ones(len(arrays["rules"]))}
    return PredictorWeights(PredictorRules.from_arrays(arrays))


def refitted_weights(
    on_train: PredictionContext, split: Split, heads: Ints, seed: int, threads: int, log: Log
) -> PredictorWeights:
    """Fitted as `mine` fits them, with the stored rules, model and split."""
    log.say(
        "An earlier release saved this run, so its predictors are being fitted again. "
        "To keep them, save it once from Python: rulemine.load(RUN).save(RUN)."
    )
    with log.stage("evaluate", "Fitting the predictors"):
        return fit_predictor(
            on_train, split, heads, seed=seed, threads=threads, progress=log.progress
        ).weights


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
