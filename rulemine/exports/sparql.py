"""One CONSTRUCT query a rule, with an empty line between them."""

import json
from collections.abc import Iterator

from rulemine.errors import OptionError
from rulemine.exports.iris import iri, is_iri
from rulemine.exports.rulebase import HORN_ONLY, RuleBase, caption, identifier, ordering
from rulemine.graph.typed.values import DATE
from rulemine.rules.rule import ANY, ORDERINGS, Atom, Comparison, Constant, Rule, Term

DOUBLE = "<http://www.w3.org/2001/XMLSchema#double>"
CAN_EXPRESS = "a fact as their head" + HORN_ONLY


def can_express(rule: Rule[str]) -> bool:
    return not rule.is_dependency


def lines(rules: RuleBase) -> Iterator[str]:
    if not is_iri(f"{(base := rules.settings.base)}%20"):
        raise OptionError(f"--base must be an IRI such as http://example.org/, not {base!r}.")
    for rule, row in rules:
        head = _pattern(rule.head, rules)
        tests = [f"!isLiteral({_term(rule.head.subject, rules)})"]
        tests += [_test(comparison, rules) for comparison in rules.comparisons(rule)]
        yield f"# {caption(row)}"
        yield f"CONSTRUCT {{ {head} }} WHERE {{"
        yield from (f"  {_pattern(atom, rules)} ." for atom in rule.atoms)
        yield f"  FILTER ({' && '.join(tests)})"
        yield f"  FILTER NOT EXISTS {{ {head} }}"
        yield "}\n"


def _pattern(atom: Atom[str], rules: RuleBase) -> str:
    relation = iri(atom.relation, rules.settings.base)
    return f"{_term(atom.subject, rules)} <{relation}> {_term(atom.object, rules)}"


def _term(term: Term[str], rules: RuleBase) -> str:
    if not isinstance(term, Constant):
        return "[]" if term == ANY else f"?{identifier(term)}"
    is_literal = term.name in rules.rdf_literals
    return term.name if is_literal else f"<{iri(term.name, rules.settings.base)}>"


def _test(comparison: Comparison[str], rules: RuleBase) -> str:
    def form(name: str) -> str:
        term, base = _term(name, rules), json.dumps(rules.settings.base, ensure_ascii=False)
        return f"IF(isLiteral({term}), STR({term}), STRAFTER(STR({term}), {base}))"

    def day(name: str) -> str:
        """An unbound variable makes the comparison false."""
        return (
            f"IF(REGEX({form(name)}, {json.dumps(f'^{DATE}')}), SUBSTR({form(name)}, 1, 10), ?none)"
        )

    left, operator, right = comparison
    if operator in ORDERINGS:
        return f"({' || '.join(ordering(comparison, lambda name: f'{DOUBLE}({form(name)})', day))})"
    function = {"=": "sameTerm", "≠": "!sameTerm"}[operator]
    return f"{function}({_term(left, rules)}, {_term(right, rules)})"
