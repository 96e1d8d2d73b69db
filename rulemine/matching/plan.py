"""A rule as a few integer operations on slots, each of which holds one entity.

A *link* joins two slots by a relation. With one end bound it is expanded, and with both it is an
edge to test. A *filter* is a test of one or two bound slots. Any rule comes to no more than that,
so a new shape of rule needs no new kernel.
"""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import NO_EDGE, Adjacency, edge_range, find_edge
from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.graph.steps import NO_STEP, backwards, forwards, relation_of
from rulemine.graph.typed.values import NO_VALUES, value_of
from rulemine.rules.rule import (
    ANY,
    Atom,
    Comparison,
    Literal,
    Rule,
    Term,
    substituted,
    terms,
    variables_of,
)

UNBOUND = -1
UNEQUAL, EQUAL, LESS, AT_MOST, GREATER, AT_LEAST, LACKS_EDGE, LACKS_STEP = range(8)
TESTS = {"≠": UNEQUAL, "=": EQUAL, "<": LESS, "≤": AT_MOST, ">": GREATER, "≥": AT_LEAST}

Ends = tuple[Term[int], Term[int]]


class Plan(NamedTuple):
    """The first slots are the rule's variables, in order. Constants and each `_` follow."""

    constants: Ints
    """For each slot, its entity, or UNBOUND."""
    links: Ints
    """Rows (slot, step, slot), one for each body atom."""
    filters: Ints
    """Rows (test, slot, slot, step). In the step's place, a bound has its row of `bounds`."""
    is_existential: Flags
    """For each slot, whether one entity that fits is as good as any other."""
    subject: int
    object: int
    """The slots of the head."""
    values: Floats
    bounds: Floats
    """The number and the date of each entity, and of each bound."""

    def facts(self, bindings: Ints) -> Ints:
        """(groundings, body atoms, 3): the facts that the body stands for."""
        subjects, objects = bindings[:, self.links[:, 0]], bindings[:, self.links[:, 2]]
        relations = np.broadcast_to(relation_of(self.links[:, 1]), subjects.shape)
        return np.stack([subjects, relations, objects], axis=2)


def plan_rule(
    rule: Rule[int], distinct: bool, values: Floats, absent: Iterable[Atom[int]] = ()
) -> Plan:
    """The atoms `absent` must match no fact."""
    atoms, absent = rule.atoms, list(absent)
    # Most rules differ only in their relations, so each shape is planned once.
    shape = _plan_shape(
        terms(rule.head),
        tuple(map(terms, atoms)),
        tuple(rule.comparisons),
        tuple(map(terms, absent)),
        distinct,
    )
    links, filters = shape.links.copy(), shape.filters.copy()
    links[:, 1] = [forwards(atom.relation) for atom in atoms]
    for row, atom in enumerate(absent):
        filters[row, 3] += forwards(atom.relation)
    return shape._replace(links=links, filters=filters, values=values)


@lru_cache(maxsize=1024)
def _plan_shape(
    head_terms: Ends,
    atoms: tuple[Ends, ...],
    comparisons: tuple[Comparison[int], ...],
    absent: tuple[Ends, ...],
    distinct: bool,
) -> Plan:
    """The plan in which every relation is number 0. The filters of `absent` come first."""
    head, *body = (Atom(subject, 0, object_) for subject, object_ in (head_terms, *atoms))
    rule = Rule(head, (*body, *comparisons))
    slots: dict[Term[int], int] = {name: slot for slot, name in enumerate(rule.variables)}
    constants = [UNBOUND] * len(slots)

    def slot(term: Term[int]) -> int:
        if term == ANY or term not in slots:
            slots[term] = len(constants)
            constants.append(UNBOUND if isinstance(term, str) else term.name)
        return slots[term]

    ends = slot(head.subject), slot(head.object)
    links = [(slot(subject), forwards(0), slot(object_)) for subject, object_ in atoms]
    filters = []
    for subject, object_ in absent:
        if ANY in (subject, object_):
            owner, step = (subject, forwards(0)) if object_ == ANY else (object_, backwards(0))
            filters.append((LACKS_STEP, slot(owner), slot(owner), step))
        else:
            filters.append((LACKS_EDGE, slot(subject), slot(object_), forwards(0)))
    compared = [comparison for comparison in comparisons if not comparison.bound]
    filters += [(TESTS[operator], slot(x), slot(y), NO_STEP) for x, operator, y in compared]
    if distinct:
        filters += [(UNEQUAL, slots[x], slots[y], NO_STEP) for x, y in rule.distinct_pairs()]

    # A slot is existential if nothing but one link and comparisons with constants depend on it.
    uses = Counter([*ends, *ends, *(end for link in links for end in link[::2])])
    uses.update(end for _, x, y, _ in filters if constants[x] == constants[y] for end in (x, y))
    bounded = [(TESTS[c.operator], slot(c.left), c.bound) for c in comparisons if c.bound]
    filters += [(test, x, x, row) for row, (test, x, _) in enumerate(bounded)]
    return Plan(
        np.array(constants, np.int32),
        np.array(links, np.int32).reshape(-1, 3),
        np.array(filters, np.int32).reshape(-1, 4),
        np.array([uses[slot] == 1 for slot in range(len(constants))]),
        *ends,
        NO_VALUES,
        np.array([value_of(bound) for *_, bound in bounded]).reshape(-1, 2),
    )


@kernel
def passes(adjacency: Adjacency, plan: Plan, test: int, x: int, y: int, step: int) -> bool:
    """Whether entities x and y pass a filter. What is no number or date is in no order."""
    if test in (UNEQUAL, EQUAL):
        return (x == y) == (test == EQUAL)
    if test == LACKS_EDGE:
        return find_edge(adjacency, x, step, y) == NO_EDGE
    if test == LACKS_STEP:
        return edge_range(adjacency, x, step)[1] == 0
    low, high = plan.values[x], plan.values[y] if step == NO_STEP else plan.bounds[step]
    if test in (GREATER, AT_LEAST):
        low, high = high, low
    if test in (LESS, GREATER):
        return low[0] < high[0] or low[1] < high[1]
    return low[0] <= high[0] or low[1] <= high[1]


def conditions_along(rule: Rule[int], length: int, distinct: bool) -> dict[int, Rule[int]] | None:
    """For a body that is a path of `length` steps with conditions on its variables, which `reach`
    can run: by level, a rule whose head's subject ranges over the entities that meet them.

    None for any other body: one with no path, a cycle, or a branch whose variables must differ
    from the path's.
    """
    path, rest, along = rule.body[:length], rule.body[length:], rule.variables[: length + 1]
    apart = {name for pair in rule.distinct_pairs() for name in pair}
    if length == 0 or (distinct and apart != set(along)):
        return None
    import networkx as nx

    ties: nx.Graph[str] = nx.Graph()
    for literal in rest:
        nx.add_path(ties, variables_of(literal))
    conditions: dict[int, Rule[int]] = {}
    for level, name in enumerate(along):
        tied = nx.node_connected_component(ties, name) if name in ties else set()
        if len(tied.intersection(along)) > 1:
            return None
        if own := [literal for literal in rest if tied.intersection(variables_of(literal))]:
            head = Atom(name, rule.head.relation, name)
            conditions[level] = Rule(head, (_binding(name, path), *own))
    placed = sum(len(condition.body) - 1 for condition in conditions.values())
    return conditions if placed == len(rest) else None


def _binding(name: str, path: Iterable[Literal[int]]) -> Literal[int]:
    """An atom of the path with only that variable left, so that a comparison has one to test."""
    atom = next(atom for atom in path if name in terms(atom))
    return substituted(atom, {other: ANY for other in variables_of(atom) if other != name})
