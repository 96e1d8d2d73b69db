"""One query a rule, in Neo4j's dialect. The queries only read."""

from collections.abc import Iterator

from rulemine.exports.rulebase import (
    HORN_ONLY,
    RuleBase,
    caption,
    checked_name,
    has_bound,
    identifier,
)
from rulemine.exports.sql import EQUALITIES
from rulemine.rules.rule import ANY, Atom, Constant, Rule, Term

# Neo4j expands \u0060 even between backticks, where it would end the name.
FORBIDDEN = r"[\x00-\x1f]|\\[uU]"
CAN_EXPRESS = "no bounds, since a node's name is text" + HORN_ONLY


def can_express(rule: Rule[str]) -> bool:
    return not (has_bound(rule) or rule.is_dependency)


def lines(rules: RuleBase) -> Iterator[str]:
    key = _symbol(rules.settings.node_property)

    def node(term: Term[str]) -> str:
        if isinstance(term, Constant):
            return f"({{{key}: {_string(term.name)}}})"
        return "()" if term == ANY else f"({identifier(term)})"

    def match(atom: Atom[str]) -> str:
        return f"MATCH {node(atom.subject)}-[:{_symbol(atom.relation)}]->{node(atom.object)}"

    def name(term: Term[str]) -> str:
        return _string(term.name) if isinstance(term, Constant) else f"{identifier(term)}.{key}"

    for rule, row in rules:
        tests = [
            f"{name(left)} {EQUALITIES[operator]} {name(right)}"
            for left, operator, right in rules.comparisons(rule)
        ]
        subject, relation, object_ = rule.head
        yield f"// {caption(row)}"
        yield from map(match, rule.atoms)  # a MATCH each: within one, no relationship is used twice
        yield f"WHERE {' AND '.join([*tests, f'NOT EXISTS {{ {match(rule.head)} }}'])}"
        yield f"RETURN DISTINCT {name(subject)} AS subject, {_string(relation)} AS relation,"
        yield f"  {name(object_)} AS object, {row.rank} AS rule_rank, {row.score:.15f} AS score;\n"


def _symbol(name: str) -> str:
    return "`" + checked_name(name, FORBIDDEN, "Cypher").replace("`", "``") + "`"


def _string(name: str) -> str:
    text = checked_name(name, FORBIDDEN, "Cypher")
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
