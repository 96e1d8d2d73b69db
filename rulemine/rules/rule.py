"""A Horn rule: a head atom, body atoms and comparisons; and its text.

Relations and constants are names in a `Rule[str]`, and the graph's numbers in a `Rule[int]`.
A bound is no entity, so it is text in both.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from itertools import combinations, islice, pairwise
from string import ascii_lowercase
from typing import Any, Generic, NamedTuple, TypeVar, cast

Name = TypeVar("Name")
Other = TypeVar("Other")

ANY = "_"
"""The anonymous variable. Each of its uses stands for an entity of its own."""
ORDERINGS = ("<", "≤", ">", "≥")
OPERATORS = ("≠", "=", *ORDERINGS)
"""Equality is of entities. The orderings compare numbers with numbers, and dates with dates.
An operator is stored as its place here, so a new one goes last."""
AND, IMPLIES, DETERMINES = " ∧ ", " ⇒ ", " → "
PATHS_COMPARED = 100


class Constant(NamedTuple, Generic[Name]):
    name: Name

    def __str__(self) -> str:
        return json.dumps(self.name, ensure_ascii=False)


Term = str | Constant[Name]
"""A variable or a constant."""


class Atom(NamedTuple, Generic[Name]):
    subject: Term[Name]
    relation: Name
    object: Term[Name]

    def __str__(self) -> str:
        return f"{self.relation}({self.subject}, {self.object})"


class Comparison(NamedTuple, Generic[Name]):
    left: Term[Name]
    operator: str
    right: Term[Any]

    @property
    def bound(self) -> str | None:
        """The number or date that `left` is compared with, if that is what `right` is."""
        is_bound = self.operator in ORDERINGS and isinstance(self.right, Constant)
        return cast(Constant[str], self.right).name if is_bound else None

    def __str__(self) -> str:
        return f"{self.left} {self.operator} {self.bound or self.right}"


Literal = Atom[Name] | Comparison[Name]


class Rule(NamedTuple, Generic[Name]):
    """
    >>> born, big = Atom("a", "BornIn", "b"), Atom("b", "Size", Constant("big"))
    >>> print(Rule(Atom("a", "LivesIn", "b"), (born, big)))
    BornIn(a, b) ∧ Size(b, "big") ⇒ LivesIn(a, b)
    """

    head: Atom[Name]
    body: tuple[Literal[Name], ...]

    def __str__(self) -> str:
        if self.is_dependency:
            left = ", ".join(str(atom.relation) for atom in self.atoms)
            return f"{left}{DETERMINES}{self.head.relation}"
        return AND.join(map(str, self.body)) + IMPLIES + str(self.head)

    @property
    def is_dependency(self) -> bool:
        return self.head.object == ANY

    @property
    def atoms(self) -> list[Atom[Name]]:
        return [literal for literal in self.body if isinstance(literal, Atom)]

    @property
    def comparisons(self) -> list[Comparison[Name]]:
        return [literal for literal in self.body if isinstance(literal, Comparison)]

    @property
    def variables(self) -> list[str]:
        """The named ones: a, b, c and so on."""
        return sorted(variables_of(self.head, *self.body), key=lambda name: (len(name), name))

    def distinct_pairs(self) -> list[tuple[str, str]]:
        """The variables that `--variables distinct` keeps apart.

        One that is compared by anything but ≠ is exempt, as constants and `_` are.
        """
        exempt = variables_of(*(c for c in self.comparisons if c.operator != "≠"))
        return list(combinations((name for name in self.variables if name not in exempt), 2))

    def unbound_variable(self) -> str | None:
        """A variable of the head or of a comparison that no body atom gives a value."""
        bound = variables_of(*self.atoms)
        literals: list[Literal[Name]] = [self.head, *self.comparisons]
        needed = (term for literal in literals for term in terms(literal))
        return next((t for t in needed if isinstance(t, str) and t not in bound), None)


def terms(literal: Literal[Name]) -> tuple[Term[Name], Term[Name]]:
    return literal[0], literal[2]


def variables_of(*literals: Literal[Name]) -> list[str]:
    """The named variables, in order of appearance."""
    every = (term for literal in literals for term in terms(literal))
    return list(dict.fromkeys(term for term in every if isinstance(term, str) and term != ANY))


def constants_of(rule: Rule[Name]) -> list[Name]:
    every = (term for literal in (rule.head, *rule.body) for term in terms(literal))
    return [term.name for term in every if isinstance(term, Constant)]


def variable_name(number: int) -> str:
    return ascii_lowercase[number] if number < len(ascii_lowercase) else f"?v{number + 1}"


def substituted(literal: Literal[Name], by: Mapping[str, Term[Name]]) -> Literal[Name]:
    left, right = (by.get(t, t) if isinstance(t, str) else t for t in terms(literal))
    if isinstance(literal, Atom):
        return Atom(left, literal.relation, right)
    return Comparison(left, literal.operator, right)


def translated(
    literal: Literal[Name], relation: Callable[[Name], Other], entity: Callable[[Name], Other]
) -> Literal[Other]:
    """The literal with other names."""
    if isinstance(literal, Comparison) and literal.bound:
        return cast(Comparison[Other], literal)
    left, right = (t if isinstance(t, str) else Constant(entity(t.name)) for t in terms(literal))
    if isinstance(literal, Atom):
        return Atom(left, relation(literal.relation), right)
    return Comparison(left, literal.operator, right)


def path_rule(head: Name, steps: Iterable[tuple[Name, bool]]) -> Rule[Name]:
    """The closed path rule whose steps are (relation, whether it is walked backwards).

    >>> print(path_rule("Sibling", [("HasChild", True), ("HasChild", False)]))
    HasChild(b, a) ∧ HasChild(b, c) ⇒ Sibling(a, c)
    """
    body = []
    for n, (relation, backwards) in enumerate(steps):
        here, there = variable_name(n), variable_name(n + 1)
        body.append(Atom(there, relation, here) if backwards else Atom(here, relation, there))
    return Rule(Atom("a", head, variable_name(len(body))), tuple(body))


def dependency(left: Iterable[Name], right: Name) -> Rule[Name]:
    """Records that agree on the relations `left` agree on `right`.

    It is no Horn rule, and is told from one by the `_` in its head.

    >>> print(dependency(["flight", "day"], "gate"))
    flight, day → gate
    """
    return Rule(Atom("a", right, ANY), tuple(Atom("a", relation, ANY) for relation in left))


def normalised(rule: Rule[Name]) -> Rule[Name]:
    """The rule in the form in which it is stored and shown.

    The longest path from the head's subject to its object comes first, if there is one, and its
    variables are a, b, c and so on. A comparison follows the atoms that bind its variables.

    >>> body = Comparison("z", "≠", "x"), Atom("y", "Q", "z"), Atom("x", "P", "y")
    >>> print(normalised(Rule(Atom("x", "H", "z"), body)))
    P(a, b) ∧ Q(b, c) ∧ c ≠ a ⇒ H(a, c)
    """
    atoms, waiting = rule.atoms, rule.comparisons
    along = _longest_path(rule)
    path = [next(a for a in atoms if {*terms(a)} == {*ends}) for ends in pairwise(along)]
    body: list[Literal[Name]] = [*path]
    for atom in dict.fromkeys(atoms):
        body, waiting = _with_comparisons(body, waiting)
        if atom not in path:
            body.append(atom)
    body += waiting
    order = dict.fromkeys([*along, *variables_of(rule.head, *body)])
    names: dict[str, Term[Name]] = {old: variable_name(n) for n, old in enumerate(order)}
    head, *body = (substituted(literal, names) for literal in (rule.head, *body))
    assert isinstance(head, Atom)
    return Rule(head, tuple(body))


def _with_comparisons(
    body: list[Literal[Name]], waiting: list[Comparison[Name]]
) -> tuple[list[Literal[Name]], list[Comparison[Name]]]:
    bound = set(variables_of(*body)) if waiting else set()
    ready = [c for c in waiting if body and bound.issuperset(variables_of(c))]
    return [*body, *ready], [c for c in waiting if c not in ready]


def _longest_path(rule: Rule[Name]) -> list[str]:
    """The variables along it; none where the head has fewer than two, or they aren't connected."""
    if len(ends := variables_of(rule.head)) < 2:
        return []
    import networkx as nx

    links: nx.Graph[str] = nx.Graph()
    for atom in rule.atoms:
        nx.add_path(links, variables_of(atom))
    links.add_nodes_from(ends)
    return max(
        islice(nx.all_simple_paths(links, ends[0], ends[1]), PATHS_COMPARED), key=len, default=[]
    )
