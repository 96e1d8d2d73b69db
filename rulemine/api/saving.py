"""The parts of a run as the files of its folder, and back."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rulemine.errors import InputError
from rulemine.exports.csv import write_csv
from rulemine.graph.graph import Graph, Source, Split
from rulemine.graph.storage import load_graph, save_graph
from rulemine.storage import folder as folders

if TYPE_CHECKING:
    from rulemine.embedding.embedding import Embedding
    from rulemine.prediction.weights import Fitted

ABOUT = (
    "rulemine",
    "settings",
    "input",
    "split",
    "training",
    "search",
    "predictors",
    "notices",
    "seconds",
)


def save_parts(
    folder: Path,
    tables: Mapping[str, pd.DataFrame],
    graph: Graph,
    split: Split,
    *learned: "Embedding | Fitted | None",
) -> None:
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
        table.to_parquet(folder / f"{name}.parquet", index=False)
    save_graph(graph, folder)
    _split_table(split).to_parquet(folder / "split.parquet", index=False)
    for part in learned:
        if part is not None:
            part.save(folder)


def load_parts(folder: Path) -> dict[str, Any]:
    """The fields of a Run. Only a run with a model or predictors loads torch."""
    folder, manifest = folders.open_folder(folder)
    try:
        about = {key: manifest[key] for key in ABOUT}
        source = about["input"]
        graph = replace(
            load_graph(folder), source=Source(source["name"], source["summary"], source["hashes"])
        )
        tables = {name: pd.read_parquet(folder / f"{name}.parquet") for name in folders.TABLES}
        split = _split(pd.read_parquet(folder / "split.parquet"))
    except (KeyError, TypeError, OSError) as error:
        raise InputError(f"{folder / folders.MANIFEST} is damaged. {folders.MINE_AGAIN}") from error
    model = fitted = None
    if about["training"]:
        from rulemine.embedding.embedding import Embedding

        model = Embedding.load(folder, graph)
    if about["predictors"]:
        from rulemine.prediction.weights import Fitted

        fitted = Fitted.load(folder)
    return {
        "graph": graph,
        "split": split,
        "model": model,
        "fitted": fitted,
        "about": about,
    } | tables


def _split_table(split: Split) -> pd.DataFrame:
    parts = split.train, split.valid, split.test
    table = pd.DataFrame(np.concatenate(parts), columns=["subject", "relation", "object"])
    return table.assign(part=np.repeat(np.arange(3, dtype=np.int8), [len(part) for part in parts]))


def _split(table: pd.DataFrame) -> Split:
    facts = table[["subject", "relation", "object"]].to_numpy(np.int32)
    return Split(*(facts[table["part"].to_numpy() == part] for part in range(3)))
