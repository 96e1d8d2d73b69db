"""The rows of the page's fixed sections, with names as people read them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulemine.reasoning.findings import Findings
from rulemine.report.contents import Contents

MAX_RELATIONS = 300
Row = dict[Any, Any]


def first_findings(findings: Findings, count: int, short: list[str]) -> list[Row]:
    """Each one's measures, its `row`, its `sentence`, and as `rule` the Rule with short names."""
    rows, rules, graph = findings.leaders[:count], findings.first(count), findings.graph
    graph = replace(graph, relations=replace(graph.relations, labels=np.array(short, object)))
    table = rules.measures.assign(
        row=rows,
        sentence=findings.sentences(rows, short),
        against=findings.against[rows],
        is_weak=findings.is_weak[rows],
    )
    named = zip(table.to_dict("records"), rules.named(graph, labels=True), strict=True)
    return [row | {"rule": rule} for row, rule in named]


class Headline(NamedTuple):
    """The filtered metrics of one task: finding a `value`, or a `link` from both its ends."""

    task: str
    ends: int
    """Queries for each fact."""
    rows: list[Row]

    @property
    def facts(self) -> int:
        return self.rows[0]["queries"] // self.ends


def headline_metrics(metrics: pd.DataFrame) -> list[Headline]:
    """The rows that people quote."""
    filtered = metrics[metrics["setting"] == "filtered"]
    tasks = ["value", "link"] if (filtered["task"] == "value").any() else ["both"]
    found = []
    for task in tasks:
        if rows := filtered[filtered["task"] == task].to_dict("records"):
            name, ends = ("value", 1) if task == "value" else ("link", 2)
            found.append(Headline(name, ends, rows))
    return found


def by_relation(contents: Contents, short: list[str]) -> dict[str, list[Row]]:
    """By task, for the relations with the most test facts: Hits@1 of values, and MRR of links."""
    return {
        headline.task: _by_relation(contents, headline, short)
        for headline in headline_metrics(contents.metrics_by_relation)
    }


def _by_relation(contents: Contents, headline: Headline, short: list[str]) -> list[Row]:
    measure = "hits_at_1" if headline.task == "value" else "mrr"
    relations = contents.graph.relations
    found: dict[str, Row] = {}
    for row in headline.rows:
        name = short[relations.number(row["relation"])]
        entry = {"name": name, "id": row["relation"], "facts": row["queries"] // headline.ends}
        found.setdefault(row["relation"], entry)[row["predictor"]] = row[measure]
    return sorted(found.values(), key=lambda entry: -entry["facts"])[:MAX_RELATIONS]
