"""Which rules speak for new facts, and the table in which those are given with their reasons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Floats, Ints, row_keys, runs
from rulemine.graph.graph import Graph
from rulemine.graph.steps import forwards
from rulemine.graph.typed.records import with_cells
from rulemine.matching.firing import NO_RULE, WORK_PER_PAIR, firing_rules
from rulemine.matching.groundings import Work
from rulemine.matching.matcher import Matcher
from rulemine.matching.predictions import predict
from rulemine.rules.measures import holds
from rulemine.rules.ruleset import RuleSet

MEASURES: dict[str, Any] = {
    "rank": "Int64",
    "exact": bool,
    "support": int,
    "body_size": int,
    "score": float,
    "blanks": int,
}


@dataclass(frozen=True, eq=False)
class Evidence:
    graph: Graph
    matcher: Matcher
    rules: RuleSet
    """By head, then by score. A rule that only the predictors use has no `rank`."""

    @classmethod
    def of(cls, graph: Graph, matcher: Matcher, *rule_sets: RuleSet) -> Self:
        """A rule that is in several sets has the measures of the first."""
        rules = RuleSet.concat(list(rule_sets))
        measures = rules.measures.assign(blanks=blanks(matcher, rules) * graph.literals.any())
        rules = replace(rules, measures=measures[list(MEASURES)].astype(MEASURES))
        rows = rules.unique_rows()
        order = np.lexsort([-rules.column("score")[rows], rules.heads[rows]])
        return cls(graph, matcher, rules[rows[order]])

    def rules_for(self, relation: int) -> RuleSet:
        return self.rules[slice(*np.searchsorted(self.rules.heads, [relation, relation + 1]))]

    def rows(self, rules: RuleSet) -> list[dict[Any, Any]]:
        return described(self.graph, rules)

    def reasons(self, facts: Ints, otherwise: Sequence[str]) -> list[str]:
        """For each new fact, its best rule and the facts that fire it; else that of `otherwise`."""
        reasons, order = list(otherwise), np.lexsort([facts[:, 0], facts[:, 1]])
        for run in runs(facts[order, 1]):
            rows = order[run]
            rules, pairs = self.rules_for(facts[rows[0], 1]), facts[rows][:, ::2]
            best = firing_rules(self.matcher, rules, pairs, 1)[:, 0]
            used = np.unique(best[best != NO_RULE])
            shown = rules[used]
            for number, rule, about in zip(used, shown, self.rows(shown), strict=True):
                own = np.flatnonzero(best == number)
                found = predict(self.matcher, rule, pairs[own], work=Work(WORK_PER_PAIR * len(own)))
                premises = {seed: found.spell(self.graph, n) for n, seed in enumerate(found.seeds)}
                for seed, row in enumerate(rows[own]):
                    reasons[row] = reason(premises.get(seed, "Known facts"), about)
        return [" ".join(r).strip() for r in zip(reasons, self.contradictions(facts), strict=True)]

    def contradictions(self, facts: Ints) -> list[str]:
        """For each new fact, a sentence if it goes against its subject's one recorded value."""
        adjacency, steps = self.matcher.adjacency, forwards(facts[:, 1])
        starts, stops = adjacency.edge_ranges(facts[:, 0], steps)
        is_against = (stops - starts == 1) & self.matcher.index.is_functional[steps]
        recorded = self.graph.entities.labels[adjacency.neighbour[starts]]
        return [
            f"The graph records {value} instead." if against else ""
            for value, against in zip(recorded, is_against, strict=True)
        ]


def blanks(matcher: Matcher, rules: RuleSet) -> Ints:
    """For a rule whose head has one value: its predictions for subjects that have none."""
    counts = rules.measures.reindex(columns=["body_size", "subject_pairs"])
    has_one_value = matcher.index.is_functional[forwards(rules.heads)]
    missing = (counts["body_size"] - counts["subject_pairs"]).fillna(0).to_numpy(int)
    return np.where(has_one_value, missing, 0)


def described(graph: Graph, rules: RuleSet) -> list[dict[Any, Any]]:
    """Each rule's measures; as `rule` its text, and as `counts` how often it holds, in words."""
    rows = rules.measures.assign(rule=rules.texts(graph, labels=True)).to_dict("records")
    units = {"dependency": "records", "value": "records" if graph.schema.tables else "entities"}
    for row, kind in zip(rows, rules.kinds, strict=True):
        blank = row.pop("blanks", 0)
        unit = units.get(kind, "pairs") + " with a value" * (blank > 0)
        row["counts"] = holds(row["support"], row["body_size"] - blank, row["exact"], unit)
    return rows


def reason(premises: str, rule: Mapping[str, Any]) -> str:
    if rule.get("is_definition"):
        return f"{premises}, by the definition {rule['rule']}."
    return f"{premises}, by the rule {rule['rule']}, which {rule['counts']}."


def facts_table(
    graph: Graph, facts: Ints, probabilities: Floats, reasons: list[str], **further: Any
) -> pd.DataFrame:
    table = graph.name(facts).assign(
        probability=probabilities,
        reason=pd.Series(reasons, dtype="str"),
        already_linked_by=_other_links(graph, facts),
        **further,
    )
    table = graph.with_labels(table, subject="entity", relation="relation", object="entity")
    return with_cells(graph, table)


def _other_links(graph: Graph, facts: Ints) -> pd.Series:
    """The relations that already link each pair; ^R where the pair is stored the other way."""
    links, is_subject = [], np.zeros(len(graph.entities), bool)
    is_subject[facts[:, 0]] = True
    for mark, ends in (("", [0, 2]), ("^", [2, 0])):
        near = graph.facts[is_subject[graph.facts[:, ends[0]]]]
        wanted, known = row_keys(facts[:, ::2], near[:, ends])
        found = np.isin(known, wanted)
        names = mark + graph.relations.ids[near[found, 1]]
        links.append(pd.Series(names, known[found], object))
    joined = pd.concat(links).groupby(level=0).agg("; ".join)
    return joined.reindex(wanted).fillna("").astype("str").reset_index(drop=True)
