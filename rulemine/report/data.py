"""What the page's scripts work from, as plain values for JSON. Names go by number."""

import re
from typing import Any

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints
from rulemine.graph.graph import Graph
from rulemine.reasoning.examples import Examples
from rulemine.reasoning.findings import Findings
from rulemine.report.contents import Contents
from rulemine.report.names import clipped
from rulemine.rules.rule import NO_STEP, Rules

MOST_CANDIDATES = 6000
_SPELLED_OUT = re.compile(r"rule|rule_name|head|(body|inverse)_\d+")
"""Columns that the page makes from a rule's steps, since they repeat long names."""


def page_data(
    contents: Contents,
    findings: Findings,
    examples: dict[int, Examples],
    rows: Ints,
    short: list[str],
) -> dict[str, Any]:
    graph, history = contents.graph, contents.history
    return {
        "name": graph.source.name,
        "relations": {
            "ids": graph.relations.ids.tolist(),
            "labels": graph.relations.labels.tolist(),
            "short": short,
        },
        "entities": _entity_names(graph, examples),
        "rules": _rules(findings, np.sort(rows), examples),
        "candidates": _candidates(graph, contents.candidates),
        "history": {} if history is None else _columns(history[["epoch", "loss", "valid_mrr"]]),
        "keptEpoch": (contents.about["training"] or {}).get("best_epoch"),
    }


def _rules(findings: Findings, rows: Ints, examples: dict[int, Examples]) -> dict[str, Any]:
    table = findings.table.iloc[rows]
    cells = table[[name for name in table.columns if not _SPELLED_OUT.fullmatch(name)]]
    return {
        "header": list(table.columns),
        "fractions": list(cells.select_dtypes(float)),
        "columns": _columns(cells)
        | _steps(findings.rules[rows])
        | {
            "finding": findings.table["rank"].to_numpy()[findings.leader[rows]].tolist(),
            "against": findings.against[rows].tolist(),
            "folded": findings.folded[rows].tolist(),
            "guessRate": (findings.guess_rate * findings.is_commonplace)[rows].round(4).tolist(),
            "examples": [examples.get(row) for row in rows.tolist()],
        },
    }


def _candidates(graph: Graph, table: pd.DataFrame) -> dict[str, list[Any]]:
    """As many of each head's nearest, at each length, as there is room for."""
    table = table[np.isfinite(table["distance"])]
    place = table.groupby(["head", "length"]).cumcount()
    table = table.loc[place.sort_values(kind="stable").index[:MOST_CANDIDATES]]
    numbers = _columns(table[["distance", "confidence", "exact"]].round(4))
    return numbers | _steps(Rules.from_table(table, graph.relations))


def _steps(rules: Rules) -> dict[str, list[Any]]:
    bodies = [[step for step in body if step != NO_STEP] for body in rules.bodies.tolist()]
    return {"head": rules.heads.tolist(), "body": bodies}


def _entity_names(graph: Graph, examples: dict[int, Examples]) -> dict[int, str]:
    """Only of those that some example names: the rest of the graph stays out of the file."""
    named: set[int] = set()
    for found in examples.values():
        named.update(*found.holds, *found.contradicted, *found.new)
        named.update(value for value, _ in found.recorded)
    return {entity: clipped(graph.entities.labels[entity]) for entity in named}


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """JSON has no NaN and no infinity."""
    table = table.replace([np.inf, -np.inf], np.nan)
    return {
        str(name): column.astype(object).where(column.notna(), None).tolist()
        for name, column in table.items()
    }
