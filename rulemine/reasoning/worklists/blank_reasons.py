"""The reasons for the values that fill blanks."""

import numpy as np

from rulemine.graph.arrays import Ints
from rulemine.matching.predictions import predict
from rulemine.prediction.blanks.filling import BlankFiller
from rulemine.prediction.blanks.votes import NO_RULE
from rulemine.rules.measures import holds
from rulemine.rules.ruleset import RuleSet


def blank_reasons(blanks: BlankFiller, facts: Ints) -> np.ndarray:
    """For each fact, its strongest rule and the facts that fire it; "" if it fills no blank."""
    graph, reasons = blanks.graph, np.full(len(facts), "", object)
    is_blank = blanks.are_blank(facts[:, 0], facts[:, 1])
    reasons[is_blank] = "No rule gives it; only how common this answer is suggests it."
    for column in filter(None, map(blanks.column, np.unique(facts[is_blank, 1]))):
        rows = np.flatnonzero(is_blank & (facts[:, 1] == column.relation))
        rules = column.judge(facts[rows])[1]
        for number in np.unique(rules[rules != NO_RULE]):
            own, (rule, right, tried) = rows[rules == number], column.model.rule(number)
            (text,) = RuleSet.of([rule]).texts(graph, labels=True)
            is_column = column.relation in graph.record_columns
            counts = holds(right, tried, True, "filled cells" if is_column else "recorded values")
            found = predict(blanks.matcher, rule, facts[own][:, ::2])
            reasons[own[found.seeds]] = [
                f"{found.spell(graph, row)}, by the rule {text}, which {counts}."
                for row in range(len(found.seeds))
            ]
    return reasons
