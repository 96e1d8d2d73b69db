"""Which of a run's rules a page has room for."""

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Ints, places
from rulemine.graph.graph import Graph
from rulemine.reasoning.findings import Findings
from rulemine.rules.ruleset import RuleSet

HEADLINES = 4
MAX_RULES, MAX_FINDINGS, MAX_FACTS = 6000, 2500, 1000
FINDINGS_PER_HEAD, RULES_PER_FINDING = 3, 8


def cited_ranks(graph: Graph, rules: RuleSet, facts: pd.DataFrame) -> Ints:
    """For each new fact or conflict, the rank of the rule that it names; 0 if that isn't listed."""
    if "rule_rank" in facts:
        return facts["rule_rank"].to_numpy(int, na_value=0)
    rules = rules[np.isin(rules.heads, graph.relations.numbers(facts["relation"]))]
    if "rule" in facts:
        cited, texts = facts["rule"], rules.texts(graph)
    else:
        cited = facts["reason"].str.extract(r"(?s), by the rule (.*), which ")[0]
        texts = rules.texts(graph, labels=True)
    ranks = dict(zip(texts[::-1], rules.column("rank")[::-1], strict=True))
    return cited.map(ranks).fillna(0).to_numpy(int)


def listed_rows(findings: Findings, cited: Ints) -> Ints:
    """Most wanted first: the first findings, the rules of the `cited` ranks, each head's best
    findings, the best of all, what those narrow, a few rules folded under each, the next by rank.
    """
    leaders, rows = findings.leaders, np.arange(len(findings.rules))
    best_of_heads = leaders[_place_in(findings.rules.heads[leaders]) < FINDINGS_PER_HEAD]
    named = rows[np.isin(findings.rules.column("rank"), cited)]
    chosen = np.concatenate([leaders[:HEADLINES], named, best_of_heads, leaders[:MAX_FINDINGS]])
    parents = findings.parent[chosen]
    folded = rows[
        np.isin(findings.leader, chosen) & (_place_in(findings.leader) < RULES_PER_FINDING)
    ]
    folded = folded[np.argsort(findings.leader[folded], kind="stable")]
    wanted = np.concatenate([chosen, parents[parents >= 0], folded, rows[:MAX_RULES]])
    return wanted[np.sort(np.unique(wanted, return_index=True)[1])][:MAX_RULES]


def _place_in(groups: Ints) -> Ints:
    """How many earlier entries are of the same group: [7, 9, 7] -> [0, 0, 1]."""
    order = np.argsort(groups, kind="stable")
    return places(groups[order])[np.argsort(order)]
