"""Maps the names in rules to a graph's numbers, and tells of those that can match nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.errors import did_you_mean
from rulemine.graph.graph import Graph
from rulemine.graph.names import Names
from rulemine.graph.typed.values import value_of
from rulemine.rules.rule import Atom, Rule, translated, variables_of
from rulemine.rules.ruleset import RuleSet

NAMES_SHOWN = 3


class Numbered(NamedTuple):
    rules: RuleSet
    graph: Graph
    """With further names, which have no facts: those that only the rules have."""
    notices: list[str]


def number_rules(rules: Sequence[Rule[str]], graph: Graph) -> Numbered:
    relations, entities = _Vocabulary(graph.relations), _Vocabulary(graph.entities)
    numbered = []
    for rule in rules:
        head, *body = (
            translated(literal, relations.find, entities.find)
            for literal in (rule.head, *rule.body)
        )
        assert isinstance(head, Atom)
        numbered.append(Rule(head, tuple(body)))
    added, types = len(entities.absent), graph.types
    graph = replace(
        graph,
        entities=entities.all(),
        relations=relations.all(),
        literals=np.append(graph.literals, np.zeros(added, bool)),
        types=pd.Categorical.from_codes(
            np.append(types.codes, np.full(added, -1)), types.categories
        ),
    )
    rule_set = RuleSet.of(numbered)
    defined = set(graph.relations.ids[rule_set.heads])
    notices = [
        *relations.notices(lambda name: " Its rules define it." * (name in defined)),
        *entities.notices(_variable_hint),
        *islice(_idle_bounds(numbered, graph), NAMES_SHOWN),
    ]
    return Numbered(rule_set, graph, notices)


def _idle_bounds(rules: Sequence[Rule[int]], graph: Graph) -> Iterator[str]:
    """Notices for a number as the bound of a relation that has none, and the same for a date."""
    bounds = {
        (atom.relation, comparison.bound)
        for rule in rules
        for comparison in rule.comparisons
        for atom in rule.atoms
        if comparison.bound and atom.object in variables_of(comparison)
    }
    for relation, bound in sorted(bounds):
        kind = int(np.isnan(value_of(bound)[0]))
        values = graph.values[graph.facts[graph.facts[:, 1] == relation, 2], kind]
        if len(values) and np.isnan(values).all():
            name = graph.relations.labels[relation]
            yield (
                f"No value of {name} is a {('number', 'date')[kind]}, so "
                f"the bound {bound} is never met. A date is like 2020-01-31."
            )


class _Vocabulary:
    """A graph's entities or relations, followed by those that were looked for in vain."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.absent: list[str] = []
        self._found: dict[str, int] = {}

    def find(self, name: str) -> int:
        """By id or display name. A plain RDF literal may go without its own quotes."""
        if name not in self._found:
            numbers = (self.names.find(spelling) for spelling in (name, f'"{name}"'))
            if (number := next((n for n in numbers if n is not None), None)) is None:
                number = len(self.names) + len(self.absent)
                self.absent.append(name)
            self._found[name] = number
        return self._found[name]

    def all(self) -> Names:
        ids, labels = (
            np.append(own, np.array(self.absent, object))
            for own in (self.names.ids, self.names.labels)
        )
        return replace(self.names, ids=ids, labels=labels)

    def notices(self, hint: Callable[[str], str]) -> list[str]:
        kind, more = self.names.kind, len(self.absent) - NAMES_SHOWN
        notices = [
            f"The graph has no {kind} {name!r}, so no known fact names it."
            + did_you_mean(name, [*self.names.ids, *self.names.labels])
            + hint(name)
            for name in self.absent[:NAMES_SHOWN]
        ]
        return notices + ([f"It lacks {more:,} more such names."] if more > 0 else [])


def _variable_hint(name: str) -> str:
    return f" A variable is one letter, or ?{name}." if name.isalpha() and name.islower() else ""
