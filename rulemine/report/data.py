"""What the page's scripts work from, as plain values for JSON. Names go by number."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints
from rulemine.graph.graph import Graph
from rulemine.graph.steps import NO_STEP
from rulemine.reasoning.examples import Examples
from rulemine.report.contents import Contents
from rulemine.report.names import clipped
from rulemine.report.sections import pieces
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.table import rule_table

MAX_CANDIDATES = 6000
_SPELLED_OUT = re.compile(r"rule|rule_name|head|(body|inverse)_\d+")
"""Columns that the page fills in from a rule's numbers, since they repeat long names."""

Shapes = dict[tuple[tuple[str, str], ...], int]
"""Numbers the texts of rules without their relations: each atom's joint and its arguments."""


def page_data(
    contents: Contents, rows: Ints, examples: Mapping[int, Examples], short: list[str]
) -> dict[str, Any]:
    graph, history, shapes = contents.graph, contents.history, Shapes()
    return {
        "name": graph.source.name,
        "relations": {
            "ids": graph.relations.ids.tolist(),
            "labels": graph.relations.labels.tolist(),
            "short": short,
        },
        "entities": _entity_names(graph, examples),
        "rules": _rules(contents, np.sort(rows), examples, shapes),
        "candidates": _candidates(contents.candidates, graph, shapes),
        "shapes": list(shapes),
        "history": {} if history is None else _columns(history[["epoch", "loss", "valid_mrr"]]),
        "keptEpoch": (contents.about["training"] or {}).get("best_epoch"),
    }


def _rules(
    contents: Contents, rows: Ints, examples: Mapping[int, Examples], shapes: Shapes
) -> dict[str, Any]:
    findings = contents.findings
    table = rule_table(rules := findings.rules[rows], contents.graph)
    cells = table[[name for name in table.columns if not _SPELLED_OUT.fullmatch(name)]]
    return {
        "header": list(table.columns),
        "fractions": list(cells.select_dtypes(float)),
        "columns": _columns(cells)
        | _structure(rules, contents.graph, shapes)
        | {
            "finding": findings.rules.column("rank")[findings.leader[rows]].tolist(),
            "against": findings.against[rows].tolist(),
            "folded": findings.folded[rows].tolist(),
            "guessRate": (findings.guess_rate * findings.is_like_guessing)[rows].round(4).tolist(),
            "examples": [examples.get(row) for row in rows.tolist()],
        },
    }


def _candidates(rules: RuleSet, graph: Graph, shapes: Shapes) -> dict[str, list[Any]]:
    """As many of each head's nearest, at each length, as there is room for."""
    table = rules.measures.reindex(columns=["distance", "confidence", "exact"]).round(4)
    table = table.assign(head=rules.heads, length=rules.paths.lengths).dropna()
    places = table.groupby(["head", "length"]).cumcount()
    rows = places.sort_values(kind="stable").index[:MAX_CANDIDATES].to_numpy()
    return _columns(table.loc[rows]) | _structure(rules[rows], graph, shapes)


def _structure(rules: RuleSet, graph: Graph, shapes: Shapes) -> dict[str, list[Any]]:
    bodies = [[step for step in body if step != NO_STEP] for body in rules.paths.bodies.tolist()]
    texts = (tuple(piece[::2] for piece in pieces(rule)) for rule in rules.named(graph))
    numbers = [shapes.setdefault(text, len(shapes)) for text in texts]
    return {"head": rules.heads.tolist(), "body": bodies, "shape": numbers}


def _entity_names(graph: Graph, examples: Mapping[int, Examples]) -> dict[int, str]:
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
