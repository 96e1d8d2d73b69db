"""What a report is made from."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rulemine.graph.graph import Graph
from rulemine.reasoning.findings import Findings
from rulemine.rules.ruleset import RuleSet


@dataclass(frozen=True, eq=False)
class Contents:
    graph: Graph
    about: dict[str, Any]
    """As in run.json."""
    rules: RuleSet
    findings: Findings
    candidates: RuleSet
    conflicts: pd.DataFrame
    metrics: pd.DataFrame
    metrics_by_relation: pd.DataFrame
    history: pd.DataFrame | None
    """The training curve."""
    weakened: pd.DataFrame | None = None
    """Only an applied run has this."""
