"""What every export of rules starts from."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rulemine.errors import OutputError
from rulemine.exports.settings import ExportSettings
from rulemine.graph.graph import Graph
from rulemine.graph.typed.values import DATE
from rulemine.rules.measures import holds
from rulemine.rules.rule import ORDERINGS, Comparison, Constant, Rule, Term, terms
from rulemine.rules.ruleset import RuleSet

ASCII_ORDERINGS = {"<": "<", "≤": "<=", ">": ">", "≥": ">="}
HORN_ONLY = "; a dependency needs --format sql or checks"
"""Ends the sentence on what a format can express."""
_RDF_LITERAL = re.compile(r'"(?:[^"\\\n\r]|\\.)*"(?:@[\w-]+|\^\^<[^\s<>]*>)?')


@dataclass(frozen=True, eq=False)
class RuleBase:
    rules: RuleSet
    graph: Graph
    distinct: bool
    settings: ExportSettings

    def __iter__(self) -> Iterator[tuple[Rule[str], Any]]:
        """Each rule with its measures."""
        return zip(self.rules.named(self.graph), self.rules.measures.itertuples(), strict=True)

    def comparisons(self, rule: Rule[str]) -> list[Comparison[str]]:
        """The rule's own, and those that keep its variables distinct."""
        apart = rule.distinct_pairs() if self.distinct else []
        return [*rule.comparisons, *(Comparison(x, "≠", y) for x, y in apart)]

    @cached_property
    def rdf_literals(self) -> frozenset[str]:
        """A table's value is a name like any other, even if it has quotes."""
        values = self.graph.entities.ids[self.graph.literals & (not self.graph.record_columns)]
        return frozenset(filter(_RDF_LITERAL.fullmatch, values))


def has_bound(rule: Rule[str]) -> bool:
    return any(comparison.operator in ORDERINGS for comparison in rule.comparisons)


def ordering(
    comparison: Comparison[str], number: Callable[[str], str], day: Callable[[str], str]
) -> list[str]:
    """Tests of which one must hold, given a language's expressions for a variable's values."""

    def operand(term: Term[str], is_date: bool) -> str:
        if isinstance(term, Constant):  # the notation admits only digits, a sign and a point
            return f"'{term.name}'" if is_date else f"{float(term.name)!r}"
        return day(term) if is_date else number(term)

    kinds = {bool(re.fullmatch(DATE, t.name)) for t in terms(comparison) if isinstance(t, Constant)}
    operator = f" {ASCII_ORDERINGS[comparison.operator]} "
    return [
        operator.join(operand(term, is_date) for term in terms(comparison))
        for is_date in sorted(kinds or (False, True))
    ]


def identifier(variable: str) -> str:
    return variable.removeprefix("?")


def caption(row: Any, unit: str = "pairs") -> str:
    """For a comment. It has no names, since each language has its own ways out of a comment."""
    why = "" if row.exact else ", estimated from a sample"
    return f"Rule {row.rank} {holds(row.support, row.body_size, row.exact, unit)}{why}."


def checked_name(name: str, forbidden: str, language: str) -> str:
    """The name, unless it has a match of the pattern `forbidden`."""
    if found := re.search(forbidden, name):
        raise OutputError(
            f"{language} can't carry the {found[0]!r} in the name {name!r}. "
            "Rename it in the facts, or choose another --format."
        )
    return name
