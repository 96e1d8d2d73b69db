"""The facts that rules predict and the graph lacks: contradictions first, then blanks."""

import numpy as np
import pandas as pd

from rulemine.errors import OptionError
from rulemine.graph.graph import Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import forwards
from rulemine.graph.typed.records import with_cells
from rulemine.matching.matcher import Matcher
from rulemine.matching.predictions import Predictions, predict
from rulemine.progress import Progress
from rulemine.reasoning.evidence import Evidence, reason
from rulemine.rules.ruleset import RuleSet

MAX_ROWS = 1_000_000
"""About what a spreadsheet opens."""
NEARLY_ALWAYS = 0.9
"""Not tuned."""


class TooManyViolations(OptionError):
    def __init__(self, rules: RuleSet) -> None:
        remedy = (
            "Ask for one rule with `violations --rule RANK`, or" if len(rules) > 1 else "Instead,"
        )
        super().__init__(
            f"There are more violations than the limit of {MAX_ROWS:,} rows. {remedy} "
            "find them in a database, with `export --format checks` or `--format sql`."
        )


def reliable(rules: RuleSet, graph: Graph, index: GraphIndex) -> RuleSet:
    """Those that nearly always hold where there is a value, with under half the errors of guessing.

    To guess is to give everyone the head's constant, or else its commonest value.

    A cell isn't checked against the many records that refer to its own: where orders disagree with
    their customer, it is the orders that are listed.
    """
    is_by_object = rules.column("pca_side") == "object"
    constant_share = rules.column("confidence") / rules.column("lift").clip(1e-9)
    guess_rate = np.where(
        (rules.head_constants >= 0).any(axis=1),
        constant_share,
        index.majority_shares[forwards(rules.heads) + is_by_object],
    )
    right = rules.column("pca_confidence")
    fans_out = (rules.paths.lengths > 0) & ~index.is_functional[rules.paths.bodies[:, 0]]
    fans_out &= np.isin(rules.heads, [*graph.record_columns])
    return rules[(right >= NEARLY_ALWAYS) & (2 * (1 - right) < 1 - guess_rate) & ~fans_out]


def of_rank(rules: RuleSet, rank: int) -> RuleSet:
    if not len(found := rules[rules.column("rank") == rank]):
        raise OptionError(f"There is no rule {rank}. The ranks in rules.csv end at {len(rules)}.")
    return found


def find_violations(
    graph: Graph, matcher: Matcher, rules: RuleSet, progress: Progress
) -> pd.DataFrame:
    """Within each status, by rule and then by record. `attrs["rules"]` is how many were tried."""
    tried, found = len(rules), []
    rules = _broken(graph, rules)
    rows = 0
    for number, rule in enumerate(rules):
        progress("Finding violations", number / len(rules), "")
        found.append(predict(matcher, rule, only_new=True))
        if (rows := rows + len(found[-1].facts)) > MAX_ROWS:
            raise TooManyViolations(rules)
    table = _table(graph, matcher, rules, found)
    table.attrs["rules"] = tried
    return table


def _broken(graph: Graph, rules: RuleSet) -> RuleSet:
    """Without the rules whose counts show no violation, unless they show too many."""
    uncounted = len(graph) - len(graph.given.train)
    new_facts, is_horn = rules.column("new_facts"), ~rules.is_dependency
    held_out = np.concatenate([graph.given.valid, graph.given.test])[:, 1]
    held_out = np.bincount(held_out, minlength=len(graph.relations))[rules.heads]
    if (new_facts - held_out).clip(0)[is_horn].sum() > MAX_ROWS:
        raise TooManyViolations(rules)
    return rules[(new_facts > 0) | ~rules.column("exact") | ~is_horn | (uncounted > 0)]


def _table(
    graph: Graph, matcher: Matcher, rules: RuleSet, found: list[Predictions]
) -> pd.DataFrame:
    facts = np.concatenate([graph.facts[:0], *(predictions.facts for predictions in found)])
    ranks = rules.column("rank").repeat([len(predictions.facts) for predictions in found])
    abouts = Evidence(graph, matcher, rules).rows(rules)
    reasons = [
        reason(predictions.spell(graph, row), about)
        for predictions, about in zip(found, abouts, strict=True)
        for row in range(len(predictions.facts))
    ]
    steps = forwards(facts[:, 1])
    starts, stops = matcher.adjacency.edge_ranges(facts[:, 0], steps)
    is_contradicted = (stops > starts) & matcher.index.is_functional[steps]
    recorded = graph.entities.ids[matcher.adjacency.neighbour[starts]]

    table = graph.name(facts).rename(columns={"object": "expected"})
    table.insert(0, "rule_rank", ranks.astype(np.int64))
    table["recorded"] = pd.Series(recorded, dtype="str").where(is_contradicted)
    table["reason"] = pd.Series(reasons, dtype="str")
    table["status"] = pd.Series(np.where(is_contradicted, "contradicted", "missing"), dtype="str")
    table = graph.with_labels(
        table, subject="entity", relation="relation", expected="entity", recorded="entity"
    )
    if "recorded_name" in table:
        table["recorded_name"] = table["recorded_name"].where(is_contradicted)
    order = np.lexsort([facts[:, 2], facts[:, 0], ranks, ~is_contradicted])
    return with_cells(graph, table.iloc[order].reset_index(drop=True))
