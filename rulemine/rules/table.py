"""The table that people read: a view of a rule set, with names in place of numbers."""

import numpy as np
import pandas as pd

from rulemine.graph.graph import Graph
from rulemine.graph.steps import NO_STEP, is_backwards, relation_of
from rulemine.rules.ruleset import RuleSet

BEFORE_STEPS = [
    *("rank", "rule", "head", "length", "score", "confidence", "support", "body_size", "new_facts"),
    *("head_coverage", "pca_confidence", "pca_side", "distance", "distance_rank", "exact"),
]
AFTER_STEPS = [
    "heldout_hits",
    "heldout_precision",
    "lift",
    "variant_of",
    "kind",
    "value",
    "p_value",
]
"""Those that a rule set has no measure for are empty."""
TYPES = dict.fromkeys(["rule", "head", "kind", "value"], "str")
TYPES |= dict.fromkeys(["distance_rank", "heldout_hits", "variant_of"], "Int64")
WHOLE_NUMBERS = ("rank", "support", "body_size")
SHARES = ("score", "confidence", "head_coverage", "pca_confidence")
"""The measures that a file of rules may give."""
RISKY = r"[=+\-@'\t\r]"
"""A CSV report puts a quote before text that starts so, so that it isn't taken for a formula."""


def rule_table(rules: RuleSet, graph: Graph) -> pd.DataFrame:
    ids, steps = graph.relations.ids, {}
    for n, column in enumerate(rules.paths.bodies.T, start=1):
        absent = column == NO_STEP
        steps[f"body_{n}"] = pd.Series(ids[relation_of(column)], dtype="str").mask(absent)
        steps[f"inverse_{n}"] = pd.Series(is_backwards(column), dtype="boolean").mask(absent)
    constants = rules.head_constants.max(axis=1)
    table = rules.measures.assign(
        rule=rules.texts(graph),
        head=ids[rules.heads],
        length=rules.paths.lengths,
        kind=rules.kinds,
        value=pd.Series(graph.entities.ids[constants], dtype="str").mask(constants < 0),
        **steps,
    )
    table = table.reindex(columns=[*BEFORE_STEPS, *steps, *AFTER_STEPS]).astype(TYPES)
    if graph.relations.has_labels or (graph.entities.has_labels and not rules.is_path.all()):
        table["rule_name"] = rules.texts(graph, labels=True)
    return table.join(
        rules.measures.filter(regex="^given_|^weakened$|^hits_|^cases_|^are_added_cases$")
    )


def ranked(rules: RuleSet, graph: Graph, by: str) -> RuleSet:
    """Best first, each with its `rank`; ties by support, then by the rule's text."""
    ascending = {by: by == "distance"} | {"support": False, "rule": True}
    keys = rules.measures.assign(rule=rules.texts(graph))[list(ascending)]
    order = keys.sort_values(list(ascending), ascending=list(ascending.values())).index.to_numpy()
    return rules[order].assign(rank=np.arange(1, len(rules) + 1))
