"""The exit: counted rules become the table that people read."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Floats
from rulemine.graph.graph import Graph
from rulemine.graph.names import Names
from rulemine.matching.counting import Counter
from rulemine.mining.search import Coverage, Found, Search
from rulemine.rules.measures import measure
from rulemine.rules.rule import NO_STEP, VARIABLES, Rules

COLUMNS = [
    "rank",
    "rule",
    "head",
    "length",
    "score",
    "confidence",
    "support",
    "body_size",
    "new_facts",
    "head_coverage",
    "pca_confidence",
    "pca_side",
    "distance",
    "distance_rank",
    "exact",
]
LATER_COLUMNS = ["heldout_hits", "heldout_precision", "lift", "variant_of"]


class Mined(NamedTuple):
    rules: pd.DataFrame
    candidates: pd.DataFrame
    coverage: list[Coverage]
    counter: Counter
    """On the facts that both tables were counted on."""

    @classmethod
    def nothing(cls, graph: Graph) -> "Mined":
        counter, none = Counter.of(graph.given.train), Rules.join([])
        table = rule_table(Found(none, counter.count(none)), counter, graph.relations, width=2)
        return cls(table, table, [], counter)


def searched_table(search: Search, found: Found, relations: Names, rank_by: str) -> pd.DataFrame:
    """The table of what a search found, with distances if it had a model."""
    distances, ranks = np.full((2, len(found.rules)), np.nan)
    if search.space is not None:
        distances, lengths = search.space.distances(found.rules), found.rules.lengths
        for length in np.unique(lengths).tolist():
            ranks[lengths == length] = search.ranking(length).ranks(found.rules[lengths == length])
    width = search.settings.lengths[-1]
    table = rule_table(found, search.counter, relations, width, distances, ranks)
    return ranked(table, rank_by)


def rule_table(
    found: Found,
    counter: Counter,
    relations: Names,
    width: int,
    distances: Floats | float = np.nan,
    distance_ranks: Floats | float = np.nan,
) -> pd.DataFrame:
    """One row a rule, in the order given, with columns for `width` steps."""
    rules = found.rules
    table = measure(rules, found.counts, counter).assign(
        rank=np.arange(1, len(rules) + 1),
        rule=rule_texts(rules, relations.ids),
        head=relations.ids[rules.heads],
        length=rules.lengths,
        distance=distances,
        distance_rank=distance_ranks,
        heldout_hits=np.nan,
        heldout_precision=np.nan,
        variant_of=np.nan,
    )
    types = dict.fromkeys(["rule", "head", "pca_side"], "str")
    types |= dict.fromkeys(["distance_rank", "heldout_hits", "variant_of"], "Int64")
    step_columns = {}
    for n, steps in enumerate(rules.rows(width)[:, 1:].T, start=1):
        absent = steps == NO_STEP
        step_columns[f"body_{n}"] = pd.Series(relations.ids[steps >> 1], dtype="str").mask(absent)
        step_columns[f"inverse_{n}"] = pd.Series(steps & 1 == 1, dtype="boolean").mask(absent)
    table = table.astype(types).assign(**step_columns)[[*COLUMNS, *step_columns, *LATER_COLUMNS]]
    if relations.has_labels:
        table["rule_name"] = pd.Series(rule_texts(rules, relations.labels), dtype="str")
    return table


def ranked(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """Best first; ties by support, then by the rule's text."""
    order = {by: by == "distance"} | {"support": False, "rule": True}
    table = table.sort_values(list(order), ascending=list(order.values()), ignore_index=True)
    return table.assign(rank=np.arange(1, len(table) + 1))


def rule_texts(rules: Rules, names: np.ndarray) -> np.ndarray:
    """`str(rule)` of every rule, without making the rules."""
    texts = np.full(len(rules), "", object)
    for n, steps in enumerate(rules.bodies.T):
        here, there = VARIABLES[n], VARIABLES[n + 1]
        joint = " ∧ " if n else ""
        atoms = [f"{joint}{r}({s}, {o})" for r in names for s, o in [(here, there), (there, here)]]
        texts += np.array([*atoms, ""], object)[steps]
    ends = np.array([f"(a, {variable})" for variable in VARIABLES], object)
    return texts + (" ⇒ " + names)[rules.heads] + ends[rules.lengths]
