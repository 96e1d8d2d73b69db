"""The one way in."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from rulemine.graph.build import COLUMNS, PARTS, build_graph
from rulemine.graph.graph import Graph, Source
from rulemine.readers.sample import sample_facts


def read_graph(source: Any = None, **options: Any) -> Graph:
    if isinstance(source, Graph):
        return source
    if isinstance(source, list) and len(source) == 1:
        source = source[0]
    name = "sample" if source is None else "graph"
    if isinstance(source, str | Path):
        path = Path(source)
        name = path.name.split(".")[0]
        files = {p: f for p in PARTS for f in path.glob(f"{p}.*")} or {"train": path}
        frames = {
            part: pd.read_csv(file, sep="\t", names=COLUMNS, dtype=str, na_filter=False, quoting=3)
            for part, file in files.items()
        }
    else:
        frames = {"train": pd.DataFrame(sample_facts() if source is None else source)}
    tables = {part: pa.Table.from_pandas(f, preserve_index=False) for part, f in frames.items()}
    graph = build_graph(tables)
    return replace(graph, source=Source(name, f"Read {len(graph):,} facts."))
