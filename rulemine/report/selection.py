"""Which of a run's rules a page has room for, and which it puts first."""

import numpy as np

from rulemine.graph.arrays import Ints, places
from rulemine.reasoning.findings import Findings

HEADLINES = 4
MAX_RULES, MAX_FINDINGS = 6000, 2500
FINDINGS_PER_HEAD, RULES_PER_FINDING = 3, 8
USUALLY = 0.5


def headlines(findings: Findings) -> Ints:
    """The findings that explain the most facts, one a head. Those that usually hold, and beat
    guessing, come before any other.
    """
    rows = findings.leaders
    rows = rows[findings.rules.column("support")[rows] > 0]
    table = findings.rules.measures.iloc[rows]
    merit = (table["support"] * table["score"] ** 2).to_numpy()
    seldom = table["confidence"].to_numpy() < USUALLY
    rows = rows[np.lexsort((-merit, findings.is_like_guessing[rows], seldom))]
    return rows[_place_in(findings.rules.heads[rows]) == 0][:HEADLINES]


def listed_rows(findings: Findings) -> Ints:
    """Most wanted first: the headlines, each head's best findings, the best findings of all, a few
    of the rules folded under each of those, and then whatever comes next by rank.
    """
    leaders, rows = findings.leaders, np.arange(len(findings.rules))
    best_of_heads = leaders[_place_in(findings.rules.heads[leaders]) < FINDINGS_PER_HEAD]
    chosen = np.concatenate([headlines(findings), best_of_heads, leaders[:MAX_FINDINGS]])
    folded = rows[
        np.isin(findings.leader, chosen) & (_place_in(findings.leader) < RULES_PER_FINDING)
    ]
    folded = folded[np.argsort(findings.leader[folded], kind="stable")]
    wanted = np.concatenate([chosen, folded, rows[:MAX_RULES]])
    return wanted[np.sort(np.unique(wanted, return_index=True)[1])][:MAX_RULES]


def _place_in(groups: Ints) -> Ints:
    """How many earlier entries are of the same group: [7, 9, 7] -> [0, 0, 1]."""
    order = np.argsort(groups, kind="stable")
    return places(groups[order])[np.argsort(order)]
