"""Random Horn rules of every shape on small graphs, and their groundings by brute force."""

import operator
from itertools import combinations, product

from hypothesis import strategies as st

from rulemine.graph.index import GraphIndex
from rulemine.matching.matcher import Matcher
from rulemine.rules.numbering import number_rules
from rulemine.rules.rule import ANY, OPERATORS, Atom, Comparison, Constant, Rule, normalised
from tests.graphs import graph_of

VALUES = {"1": 1.0, "2.5": 2.5, "-3": -3.0, "2020-01-31": "2020-01-31", "2021-02-01": "2021-02-01"}
ENTITIES = ["ada", "bo", *VALUES]
RELATIONS = ["p", "q", "r"]
ORDERS = {"<": operator.lt, "≤": operator.le, ">": operator.gt, "≥": operator.ge}

entities, relations = st.sampled_from(ENTITIES), st.sampled_from(RELATIONS)
fact_sets = st.sets(st.tuples(entities, relations, entities), min_size=12, max_size=60).map(sorted)


@st.composite
def rules(draw):
    """A path of 0 to 3 steps, and any atoms and comparisons besides."""
    names = st.sampled_from("abcde")
    constants = st.sampled_from([*ENTITIES, "absent"]).map(Constant)
    term = st.one_of(names, names, constants, st.just(ANY))
    length, body = draw(st.integers(0, 3)), []
    for ends in zip("abc"[:length], "bcd", strict=False):
        subject, object_ = draw(st.permutations(ends))
        body.append(Atom(subject, draw(relations), object_))
    body += draw(st.lists(st.builds(Atom, term, relations, term), min_size=not length, max_size=2))

    used = sorted({t for atom in body for t in atom[::2] if isinstance(t, str)} - {ANY})
    bound = st.sampled_from(used) if used else constants
    for sign in draw(st.lists(st.sampled_from(OPERATORS), max_size=2 * bool(used))):
        other = st.sampled_from(list(VALUES)).map(Constant) if sign in ORDERS else constants
        body.append(Comparison(draw(bound), sign, draw(bound | other)))
    if length and draw(st.integers(0, 3)):
        head = Atom("a", draw(relations), "abcd"[length])
    else:
        head = Atom(draw(bound | constants), draw(relations), draw(bound | constants))
    return normalised(Rule(head, tuple(draw(st.permutations(body)))))


def matched(facts, some_rules, distinct):
    """The rules by number, the graph with their names, and a matcher on it."""
    rule_set, graph, _ = number_rules(some_rules, graph_of(facts))
    index = GraphIndex(graph.facts, len(graph.entities), len(graph.relations))
    return rule_set, graph, Matcher(index, distinct, values=graph.values)


def groundings(facts, rule, distinct):
    """Every assignment of entities to the named variables that makes the body true."""
    facts, names = set(facts), rule.variables
    compared = {t for c in rule.comparisons if c.operator != "≠" for t in c[::2]}
    apart = list(combinations([name for name in names if name not in compared], 2)) * distinct
    everyone = sorted({entity for fact in facts for entity in fact[::2]})

    def options(term, binding):
        return everyone if term == ANY else [value(term, binding)]

    def is_true(literal, binding):
        left, middle, right = literal
        if isinstance(literal, Atom):
            return not facts.isdisjoint(
                product(options(left, binding), [middle], options(right, binding))
            )
        x, y = value(left, binding), value(right, binding)
        if middle not in ORDERS:
            return (x == y) == (middle == "=")
        x, y = VALUES.get(x), VALUES.get(y)
        return x is not None and type(x) is type(y) and ORDERS[middle](x, y)

    bindings = (dict(zip(names, row, strict=True)) for row in product(everyone, repeat=len(names)))
    return [
        binding
        for binding in bindings
        if all(binding[x] != binding[y] for x, y in apart)
        and all(is_true(literal, binding) for literal in rule.body)
    ]


def value(term, binding):
    return term.name if isinstance(term, Constant) else binding[term]


def predictions(facts, rule, distinct):
    subject, relation, object_ = rule.head
    return {
        (value(subject, binding), relation, value(object_, binding))
        for binding in groundings(facts, rule, distinct)
    }


def counts(facts, rule, distinct):
    """Support, body size, and the pairs whose subject or object has a fact of the head."""
    predicted = predictions(facts, rule, distinct)
    true = {fact for fact in facts if fact[1] == rule.head.relation}
    return [
        len(predicted & true),
        len(predicted),
        *(sum(fact[side] in {t[side] for t in true} for fact in predicted) for side in (0, 2)),
    ]
