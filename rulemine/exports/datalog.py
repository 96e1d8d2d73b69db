"""One clause a rule, from `fact(S, R, O)` to `inferred(S, R, O, Rank)`, as clingo reads them."""

from collections.abc import Iterator

from rulemine.exports.rulebase import (
    HORN_ONLY,
    RuleBase,
    caption,
    checked_name,
    has_bound,
    identifier,
)
from rulemine.rules.rule import Atom, Constant, Rule, Term

ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
EQUALITIES = {"=": "=", "≠": "!="}
CAN_EXPRESS = "no bounds, since its facts are strings" + HORN_ONLY


def can_express(rule: Rule[str]) -> bool:
    return not (has_bound(rule) or rule.is_dependency)


def lines(rules: RuleBase) -> Iterator[str]:
    yield '% Needs the facts as fact("subject", "relation", "object").'
    for rule, row in rules:
        body = [f"fact({_arguments(atom)})" for atom in rule.atoms]
        body += [
            f"{_term(left)} {EQUALITIES[operator]} {_term(right)}"
            for left, operator, right in rules.comparisons(rule)
        ]
        head = _arguments(rule.head)
        yield f"% {caption(row)}"
        yield f"inferred({head}, {row.rank}) :- {', '.join(body)}, not fact({head})."


def _arguments(atom: Atom[str]) -> str:
    return f"{_term(atom.subject)}, {_string(atom.relation)}, {_term(atom.object)}"


def _term(term: Term[str]) -> str:
    return _string(term.name) if isinstance(term, Constant) else identifier(term).upper()


def _string(name: str) -> str:
    return '"' + checked_name(name, "[\0\r]", "Datalog").translate(ESCAPES) + '"'
