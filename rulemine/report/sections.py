"""The rows of the page's fixed sections, with names as people read them."""

from typing import Any

import pandas as pd

from rulemine.graph.graph import Graph
from rulemine.report.contents import Contents
from rulemine.report.names import clipped, with_short_names
from rulemine.rules.rule import Rule, Rules

MOST_CONFLICTS, MOST_RELATIONS = 50, 300
Row = dict[Any, Any]


def named_rules(graph: Graph, table: pd.DataFrame, short: list[str]) -> list[Row]:
    """Rows of a rule table, in which `rule` is a Rule with short names."""
    rules = Rules.from_table(table, graph.relations).named(short)
    return [row | {"rule": rule} for row, rule in zip(table.to_dict("records"), rules, strict=True)]


def overall(metrics: pd.DataFrame) -> pd.DataFrame:
    """The rows that people quote: both ends asked, other known answers left out."""
    return metrics[(metrics["task"] == "both") & (metrics["setting"] == "filtered")]


def by_relation(contents: Contents, short: list[str]) -> list[Row]:
    """Each predictor's MRR for the relations with the most test facts."""
    relations = contents.graph.relations
    found: dict[str, Row] = {}
    for row in overall(contents.metrics_by_relation).to_dict("records"):
        name = short[relations.number(row["relation"])]
        entry = {"name": name, "id": row["relation"], "facts": row["queries"] // 2}
        found.setdefault(row["relation"], entry)[row["predictor"]] = row["mrr"]
    return sorted(found.values(), key=lambda entry: -entry["facts"])[:MOST_RELATIONS]


def new_facts(contents: Contents, short: list[str]) -> list[Row]:
    if (table := contents.new_facts) is None:
        return []
    shortened = dict(zip(contents.graph.relations.labels, short, strict=True))
    table = table.assign(reason=with_short_names(table["reason"], shortened))
    return _labelled(contents.graph, table, short, "subject", "object")


def conflicts(contents: Contents, short: list[str]) -> list[Row]:
    graph, table = contents.graph, contents.conflicts.head(MOST_CONFLICTS)
    blamed = contents.rules[contents.rules["rule"].isin(table["rule"])]
    named = Rules.from_table(blamed, graph.relations).named(short)
    rules: dict[str, Rule] = dict(zip(blamed["rule"], named, strict=True))
    rows = _labelled(graph, table, short, "subject", "recorded", "expected")
    return [row | {"rule": rules.get(row["rule"])} for row in rows]


def _labelled(graph: Graph, table: pd.DataFrame, short: list[str], *entities: str) -> list[Row]:
    return [
        row
        | {name: clipped(row.get(f"{name}_name", row[name])) for name in entities}
        | {"relation": short[graph.relations.number(row["relation"])]}
        for row in table.to_dict("records")
    ]
