"""What the page's scripts work from, as plain values for JSON. Names go by number."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints
from rulemine.graph.graph import Graph
from rulemine.graph.steps import NO_STEP
from rulemine.reasoning.examples import Examples
from rulemine.report.contents import Contents
from rulemine.report.names import clipped
from rulemine.report.wording import nouns
from rulemine.rules.rule import Literal, terms
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.table import rule_table

MAX_CANDIDATES = 6000
_SPELLED_OUT = re.compile(r"rule|rule_name|head|(body|inverse)_\d+")
"""Columns that the page fills in from a rule's numbers, since they repeat long names."""

Literals = dict[tuple[Any, ...], int]
"""Numbers the literals that rules share. A constant is an entity's number, and a bound its text."""


def page_data(
    contents: Contents, rows: Ints, examples: Mapping[int, Examples], short: list[str]
) -> dict[str, Any]:
    graph, history, literals = contents.graph, contents.history, Literals()
    rules = _rules(contents, np.sort(rows), examples, short, literals)
    candidates = _candidates(contents.candidates, literals)
    constants = {term for literal in literals for term in literal[::2] if not isinstance(term, str)}
    return {
        "name": graph.source.name,
        "nouns": nouns(graph),
        "relations": {
            "ids": graph.relations.ids.tolist(),
            "labels": graph.relations.labels.tolist(),
            "short": short,
        },
        "entities": _entity_names(graph, examples.values(), constants),
        "constants": {e: (graph.entities.ids[e], graph.entities.labels[e]) for e in constants},
        "literals": list(literals),
        "rules": rules,
        "candidates": candidates,
        "history": {} if history is None else _columns(history[["epoch", "loss", "valid_mrr"]]),
        "keptEpoch": (contents.about["training"] or {}).get("best_epoch"),
    }


def facts_data(table: pd.DataFrame, ranks: Ints) -> dict[str, Any]:
    """A list of new facts or of conflicts, with the rank of each row's rule."""
    return _layout(table) | {"columns": _columns(table.assign(rule_rank=ranks))}


def _rules(
    contents: Contents,
    rows: Ints,
    examples: Mapping[int, Examples],
    short: list[str],
    literals: Literals,
) -> dict[str, Any]:
    findings = contents.findings
    table = rule_table(rules := findings.rules[rows], contents.graph)
    cells = table[[name for name in table.columns if not _SPELLED_OUT.fullmatch(name)]]
    ranks, leaders = findings.rules.column("rank"), findings.leader[rows]
    order = np.lexsort([rows != leaders, pd.Index(findings.leaders).get_indexer(pd.Index(leaders))])
    sentences, parents = np.full(len(rows), "", object), findings.parent[rows]
    sentences[rows == leaders] = findings.sentences(rows[rows == leaders], short)
    columns = {
        "place": np.argsort(order),
        "finding": ranks[leaders],
        "parent": np.where(parents < 0, 0, ranks[parents]),
        "sentence": sentences,
        "against": findings.against[rows],
        "folded": findings.folded[rows],
        "guessRate": (findings.guess_rate * findings.is_like_guessing)[rows].round(4),
        "isFunctional": findings.rates.is_functional[rows].astype(int),
    }
    return _layout(table) | {
        "columns": _columns(cells.assign(**columns))
        | _structure(rules, literals)
        | {
            "steps": [[s for s in body if s != NO_STEP] for body in rules.paths.bodies.tolist()],
            "variables": [rule.variables for rule in rules],
            "examples": [examples.get(row) for row in rows.tolist()],
        },
    }


def _candidates(rules: RuleSet, literals: Literals) -> dict[str, list[Any]]:
    """As many of each head's nearest, at each length, as there is room for."""
    table = rules.measures.reindex(columns=["distance", "confidence", "exact"]).round(4)
    table = table.assign(head=rules.heads, length=rules.paths.lengths).dropna()
    places = table.groupby(["head", "length"]).cumcount()
    rows = places.sort_values(kind="stable").index[:MAX_CANDIDATES].to_numpy()
    return _columns(table.loc[rows]) | _structure(rules[rows], literals)


def _structure(rules: RuleSet, literals: Literals) -> dict[str, list[Any]]:
    @cache
    def number(literal: Literal[int]) -> int:
        left, right = (term if isinstance(term, str) else term.name for term in terms(literal))
        return literals.setdefault((left, literal[1], right), len(literals))

    numbers = [[*map(number, (rule.head, *rule.body))] for rule in rules]
    return {"head": rules.heads.tolist(), "literals": numbers}


def _entity_names(
    graph: Graph, examples: Iterable[Examples], constants: set[int]
) -> dict[int, str]:
    """Only those that a rule or example names: the rest of the graph stays out of the file."""
    named = set(constants)
    for found in examples:
        named.update(*found.holds, *found.contradicted, *found.new)
        named.update(value for value, _ in found.recorded)
    return {entity: clipped(graph.entities.labels[entity]) for entity in named}


def _layout(table: pd.DataFrame) -> dict[str, list[str]]:
    """What a download needs to write the table as the run's CSV file has it."""
    fractions = [name for name in table.columns if table[name].dtype.kind == "f"]
    return {"header": list(table.columns), "fractions": fractions}


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """JSON has no NaN and no infinity."""
    table = table.replace([np.inf, -np.inf], np.nan)
    return {
        str(name): column.astype(object).where(column.notna(), None).tolist()
        for name, column in table.items()
    }
