"""The parts of a run as the files of its folder, and back."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from rulemine.api import migration
from rulemine.embedding.embedding import Embedding
from rulemine.errors import InputError
from rulemine.exports.csv import write_csv
from rulemine.graph.arrays import Facts
from rulemine.graph.graph import Graph, Source, Split
from rulemine.graph.index import GraphIndex
from rulemine.graph.storage import StoredIndex, load_graph, save_graph
from rulemine.prediction.predictor import PredictorWeights
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.storage import load_rules, save_rules
from rulemine.storage import folder as folders

ABOUT = (
    *("rulemine", "settings", "input", "split", "training", "search", "predictors", "notices"),
    "seconds",
)
STORED_TABLES = ("conflicts", "metrics", "metrics_by_relation", "metrics_by_category")
"""Those that every run has, and that are no view of a rule set."""


def save_parts(
    folder: Path,
    tables: Mapping[str, pd.DataFrame],
    rule_sets: Iterable[RuleSet],
    graph: Graph,
    split: Split,
    earlier: Facts,
    index: GraphIndex,
    *learned: Embedding | PredictorWeights | None,
) -> None:
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
        table.to_parquet(folder / f"{name}.parquet", index=False)
    for name, rules in zip(folders.RULE_SETS, rule_sets, strict=True):
        save_rules(rules, folder / f"{name}.parquet")
    save_graph(graph, folder / "facts.parquet", folder / "names.parquet")
    _split_table(*vars(split).values(), earlier).to_parquet(folder / "split.parquet", index=False)
    StoredIndex(index.adjacency, index.all_sources, graph.parts).save(folder / folders.INDEX)
    for part in learned:
        if part is not None:
            part.save(folder)


def load_parts(folder: Path) -> tuple[dict[str, Any], StoredIndex | None]:
    """The fields of a Run, and its index. Format version 1 has none."""
    folder, manifest = folders.open_folder(folder)
    try:
        about = {key: manifest[key] for key in ABOUT}
        about |= {key: manifest[key] for key in ("unchecked", "applied") if key in manifest}
        source = Source(*(about["input"][key] for key in ("name", "summary", "hashes")))
        has_index = folders.INDEX in manifest["files"]
        index = StoredIndex.load(folder / folders.INDEX) if has_index else None
        graph = load_graph(folder / "facts.parquet", folder / "names.parquet", index)
        graph = replace(graph, source=source)
        parts = {name: _read(folder / f"{name}.parquet") for name in STORED_TABLES}
        if "new_facts.parquet" in manifest["files"]:
            parts["stored_new_facts"] = _read(folder / "new_facts.parquet")
        *split, earlier = _parts(_read(folder / "split.parquet"))
        variables = about["settings"]["variables"]
        if is_old := manifest["format_version"] == 1:
            rule_sets = migration.rule_sets(folder, graph, variables)
        else:
            rule_sets = [load_rules(folder / f"{name}.parquet") for name in folders.RULE_SETS]
    except (KeyError, TypeError, OSError) as error:
        raise InputError(f"{folder / folders.MANIFEST} is damaged. {folders.MINE_AGAIN}") from error
    weights = None
    if about["predictors"]:
        weights = migration.unfitted_weights(folder) if is_old else PredictorWeights.load(folder)
    return {
        **parts,
        **dict(zip(folders.RULE_SETS, rule_sets, strict=True)),
        "graph": graph,
        "split": Split(*split),
        "earlier": earlier,
        "variables": variables,
        "about": about,
        "model": Embedding.load(folder, graph) if about["training"] else None,
        "weights": weights,
        "needs_refit": is_old and weights is not None,
    }, index


def _read(path: Path) -> pd.DataFrame:
    """Several times faster on a small file than `pd.read_parquet`, which expects a data set."""
    with pq.ParquetFile(path) as file:
        return file.read().to_pandas()


def _split_table(*parts: Facts) -> pd.DataFrame:
    """Train, valid, test, and the facts of earlier records."""
    table = pd.DataFrame(np.concatenate(parts), columns=["subject", "relation", "object"])
    return table.assign(part=np.repeat(np.arange(4, dtype=np.int8), [len(part) for part in parts]))


def _parts(table: pd.DataFrame) -> list[Facts]:
    facts = table[["subject", "relation", "object"]].to_numpy(np.int32)
    return [facts[table["part"].to_numpy() == part] for part in range(4)]
