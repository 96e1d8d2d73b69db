from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulemine
from rulemine.graph.splits import split_graph
from rulemine.graph.steps import backwards, forwards
from rulemine.graph.typed.labels import is_identifying
from rulemine.graph.typed.types import MIN_MEMBERS, Signatures
from tests.graphs import fact_arrays, graph_of, triples


def typed(facts, **classes):
    types = [(e, "rdf:type", c) for e, names in classes.items() for c in names.split()]
    return graph_of(triples(facts) + types)


def objects(graph, subject, relation):
    step = forwards(graph.relations.number(relation))
    query = np.array([graph.entities.number(subject)]), np.array([step])
    return set(graph.entities.ids[Signatures(graph, graph.facts).answers(*query)[0]])


def test_a_class_that_many_share_makes_nothing_alike():
    graph = typed(
        "ada knows bo, bo wrote emma",
        ada="owl:Thing Agent Writer",
        bo="owl:Thing Agent Writer",
        cy="owl:Thing Agent Writer Laureate",
        di="owl:Thing Agent",
        **dict.fromkeys(["press", "house", "imprint"], "owl:Thing Agent Publisher"),
        eve="owl:Thing Agent Poet",
        emma="owl:Thing Book",
        it="owl:Thing",
    )
    assert objects(graph, "ada", "knows") == {"ada", "bo", "cy", "di", "eve", "it"}
    assert objects(graph, "cy", "wrote") == objects(graph, "it", "wrote") == {"emma", "it"}
    assert objects(graph, "press", "wrote") == set()


def test_a_relation_joins_pairs_of_types():
    graph = typed("ada in rome, rome in italy", ada="Person", rome="City", italy="Country")
    assert objects(graph, "ada", "in") == {"rome"}
    fact = (
        graph.entities.number("ada"),
        graph.relations.number("in"),
        graph.entities.number("italy"),
    )
    assert Signatures(graph, graph.facts).objection(fact).endswith("types: Person → Country.")


def test_a_superclass_may_be_a_type():
    graph = typed("Writer rdfs:subClassOf Person, ada knows bo", ada="Writer")
    assert objects(graph, "bo", "rdf:type") == {"Writer", "Person"}


@given(fact_arrays(), st.lists(st.sets(st.sampled_from("ABC")), min_size=7, max_size=7))
def test_a_fact_is_allowed_if_its_ends_may_stand_for_those_of_a_known_one(facts, classes):
    known = [(f"e{s}", f"r{r}", f"e{o}") for s, r, o in facts]
    types = {f"e{n}": names for n, names in enumerate(classes)}
    graph = graph_of(known + [(e, "rdf:type", c) for e in types for c in types[e]])

    def main(entity):
        sizes = {c: sum(c in names for names in classes) for c in types[entity]}
        return min(sizes, key=lambda c: (sizes[c] < MIN_MEMBERS, sizes[c], c))

    def stands_for(new, old):
        if not types[new] or not types[old]:
            return not types[new]
        return main(new) in types[old] or main(old) in types[new]

    names = [name for name in types if name in graph.entities.index]
    asked = list(product(names, sorted({r for _, r, _ in known}), names))
    expected = [
        any(r == q and stands_for(s, a) and stands_for(o, b) for a, q, b in known)
        for s, r, o in asked
    ]
    number, signatures = graph.entities.number, Signatures(graph, graph.facts)
    rows = np.array([(number(s), graph.relations.number(r), number(o)) for s, r, o in asked])
    assert signatures.allows(rows).tolist() == expected
    subjects = signatures.answers(rows[:, 2], backwards(rows[:, 1]))
    assert subjects[np.arange(len(rows)), rows[:, 0]].tolist() == expected


@pytest.fixture(scope="module")
def shop():
    n = np.arange(40)
    customers = {
        "CustomerId": [f"C{i}" for i in range(8)],
        "Name": [f"Firm {i}" for i in range(8)],
        "Shown": [f"Firm {i}" for i in range(8)],
        "Phone": [f"555-01{i}" for i in range(8)],
        "City": ["Oslo", "Rome", "Bern"] * 2 + ["Oslo", "Lima"],
    }
    products = {"ProductId": ["P0", "P1", "P2", "P3"], "ListPrice": [2, 3, 4, 19]}
    orders = {
        "OrderId": [f"O{i}" for i in n],
        "CustomerId": [f"C{i % 6}" for i in n],
        "ProductId": [f"P{i % 3}" for i in n],
        "ShipName": [f"Firm {i % 6}" for i in n],
        "ShipCity": np.array(["Oslo", "Rome", "Bern"])[n % 3],
        "Price": n % 3 + 2,
        "Quantity": n % 5 + 1,
        "Currency": np.array(["EUR", "USD"])[n % 2],
        "HandledBy": np.array(["Ann", "Ben"])[n // 20],
    }
    tables = {"Customer": customers, "Product": products, "Order": orders}
    return rulemine.read_graph({name: pd.DataFrame(table) for name, table in tables.items()})


@pytest.mark.parametrize(
    ("relation", "values"),
    [
        ("HandledBy", "Ann Ben"),
        ("Quantity", "1 2 3 4 5"),
        ("Price", "2 3 4 19"),
        ("ShipCity", "Oslo Rome Bern Lima"),
        ("ProductId", "P0 P1 P2 P3"),
    ],
)
def test_a_column_takes_its_own_values_and_those_of_a_column_like_it(shop, relation, values):
    assert objects(shop, "O1", relation) == set(values.split())
    assert objects(shop, "C1", relation) == set()


def test_train_keeps_every_value_of_every_column(shop):
    def values(facts):
        return set(map(tuple, facts[shop.literals[facts[:, 2]], 1:].tolist()))

    for seed in range(10):
        split, _ = split_graph(shop, seed=seed, heads=None, with_test=True)
        assert values(split.train) == values(shop.facts)


def test_labels_their_copies_and_values_that_occur_once_are_never_held_out(shop):
    identifying = is_identifying(shop)
    assert set(shop.relations.ids[identifying]) == {"Name", "Shown", "Phone"}
    for seed in range(10):
        split, _ = split_graph(shop, seed=seed, heads=None, with_test=True)
        assert len(split.test)
        assert not identifying[np.append(split.valid[:, 1], split.test[:, 1])].any()
