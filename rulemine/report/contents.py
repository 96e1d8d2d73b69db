"""What a report is made from."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rulemine.graph.graph import Graph


@dataclass(frozen=True, eq=False)
class Contents:
    graph: Graph
    about: dict[str, Any]
    """As in run.json."""
    rules: pd.DataFrame
    candidates: pd.DataFrame
    conflicts: pd.DataFrame
    metrics: pd.DataFrame
    metrics_by_relation: pd.DataFrame
    history: pd.DataFrame | None
    """The training curve."""
    new_facts: pd.DataFrame | None
    """The most probable, from a quicker search than `infer` makes. None without predictors."""
