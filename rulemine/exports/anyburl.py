"""AnyBURL's rule file, which PyClause reads too: body size, support, confidence, rule."""

import re
from collections.abc import Iterator
from string import ascii_uppercase

from rulemine.exports.rulebase import HORN_ONLY, RuleBase, checked_name
from rulemine.rules.rule import Atom, Constant, Rule, Term, constants_of, terms, variables_of

FORBIDDEN = r"[\s\x00-\x1f(),]|<="
INNER_VARIABLES = ascii_uppercase[: ascii_uppercase.index("X")]
CAN_EXPRESS = (
    "a chain of atoms from the head's variable, with no comparison, and no constant of one "
    "character or with white space, commas or brackets" + HORN_ONLY
)


def can_express(rule: Rule[str]) -> bool:
    misread = rf'{FORBIDDEN}|^.?$|^["?]'
    return bool(_chain(rule)) and not any(re.search(misread, c) for c in constants_of(rule))


def lines(rules: RuleBase) -> Iterator[str]:
    for rule, row in rules:
        yield f"{row.body_size}\t{row.support}\t{row.confidence!r}\t{_text(rule)}"


def _text(rule: Rule[str]) -> str:
    """The head is from X to Y, and the chain runs through A, B, C and so on."""
    names, unused = dict(zip(terms(rule.head), "XY", strict=True)), iter(INNER_VARIABLES)

    def spelled(term: Term[str]) -> str:
        if isinstance(term, Constant):
            return term.name
        if term not in names:
            names[term] = next(unused)
        return names[term]

    head, *body = (
        f"{checked_name(relation, FORBIDDEN, 'AnyBURL')}({spelled(subject)},{spelled(object_)})"
        for subject, relation, object_ in [rule.head, *_chain(rule)]
    )
    return f"{head} <= {', '.join(body)}"


def _chain(rule: Rule[str]) -> list[Atom[str]]:
    """The body in order, if it is a chain from the head's first variable to any second one."""
    ends, left, chain = variables_of(rule.head), rule.atoms, []
    if not ends or rule.is_dependency or rule.comparisons or rule.head.subject == rule.head.object:
        return []
    visited: list[Term[str]] = [ends[0]]
    while len(onward := [atom for atom in left if visited[-1] in variables_of(atom)]) == 1:
        left.remove(atom := onward[0])
        chain.append(atom)
        visited.append(atom.object if atom.subject == visited[-1] else atom.subject)
    is_closed = len(ends) == 1 or visited[-1] == ends[1]
    is_simple = len(set(visited)) == len(visited) <= len(INNER_VARIABLES)
    return chain if is_closed and is_simple and not left else []
