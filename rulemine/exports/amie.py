"""The table that AMIE 3.5 prints."""

import re
from collections.abc import Iterator
from itertools import count

from rulemine.exports.rulebase import HORN_ONLY, RuleBase, checked_name, identifier
from rulemine.rules.rule import (
    ANY,
    Constant,
    Rule,
    Term,
    constants_of,
    terms,
    variable_name,
    variables_of,
)

HEADER = (
    *("Rule", "Head Coverage", "Standard Confidence", "Pca Confidence", "Support", "Body Size"),
    *("Pca Body Size", "Functional Variable"),
)
FORBIDDEN = r"[\s\x00-\x1f]|^\?|=>"
FUNCTIONAL_VARIABLE = {"subject": -1, "object": -2}
CAN_EXPRESS = (
    "a variable in the head, no comparisons, and no constants that would need quotes" + HORN_ONLY
)


def can_express(rule: Rule[str]) -> bool:
    misread = rf'{FORBIDDEN}|^_?$|^#|^"[^"]*"$'
    is_spelled = not any(re.search(misread, name) for name in constants_of(rule))
    return (
        is_spelled
        and bool(variables_of(rule.head))
        and not (rule.comparisons or rule.is_dependency)
    )


def lines(rules: RuleBase) -> Iterator[str]:
    yield "\t".join(HEADER)
    for rule, row in rules:
        shares = (f"{x:f}" for x in (row.head_coverage, row.confidence, row.pca_confidence))
        pca_size = round(row.support / row.pca_confidence) if row.support else -1
        counts = row.support, row.body_size, pca_size, FUNCTIONAL_VARIABLE[row.pca_side]
        yield "\t".join([_text(rule), *shares, *map(str, counts)])


def _text(rule: Rule[str]) -> str:
    """AMIE's head has ?a as its subject and ?b as its object."""
    names = dict(zip(reversed(terms(rule.head)), "ba", strict=True))
    unused = (identifier(variable_name(number)) for number in count(2))

    def spelled(term: Term[str]) -> str:
        if isinstance(term, Constant):
            return term.name
        if term == ANY or term not in names:
            names[term] = next(unused)
        return f"?{names[term]}"

    *body, head = (
        f"{spelled(subject)}  {checked_name(relation, FORBIDDEN, 'AMIE')}  {spelled(object_)}"
        for subject, relation, object_ in [*rule.atoms, rule.head]
    )
    return f"{'  '.join(body)}   => {head}"
