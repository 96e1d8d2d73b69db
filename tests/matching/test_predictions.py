from collections import Counter

import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.graph.arrays import as_set
from rulemine.graph.index import GraphIndex
from rulemine.matching.matcher import Matcher
from rulemine.matching.predictions import predict
from rulemine.rules.rule import Atom, Comparison, Constant, Rule, dependency, path_rule


def random_records(seed):
    """Records 10 to 49, whose relations 0 to 2 have values under 4, or are blank."""
    rng = np.random.default_rng(seed)
    cells = [(s, r, rng.integers(4)) for s in range(10, 50) for r in range(3)]
    return as_set(np.array(cells)[rng.random(len(cells)) < 0.8])


def as_tuples(facts):
    return [tuple(fact) for fact in facts.tolist()]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("left", [[0], [0, 1]])
def test_a_dependency_predicts_the_commonest_value_if_another_record_has_it(seed, left):
    facts = random_records(seed)
    cell = {(s, r): o for s, r, o in facts.tolist()}
    keys = {s: [cell.get((s, r)) for r in left] for s in range(10, 50)}
    expected = {}
    for record, key in keys.items():
        values = Counter(cell[s, 2] for s in keys if keys[s] == key and (s, 2) in cell)
        (value, most), (_, second) = [*values.most_common(2), (None, 0), (None, 0)][:2]
        votes = [most - (cell.get((record, 2)) == value), values.total() - ((record, 2) in cell)]
        if None not in key and most > second and votes[0]:
            expected[record, 2, value] = votes

    matcher, rule = Matcher(GraphIndex(facts)), dependency(left, 2)
    found = predict(matcher, rule)
    assert dict(zip(as_tuples(found.facts), found.votes.tolist(), strict=True)) == expected
    assert set(as_tuples(found.premises.reshape(-1, 3))) <= set(as_tuples(facts))
    for (record, _, _), witness in zip(found.facts, found.premises[:, -1, 0], strict=True):
        assert witness != record and keys[witness] == keys[record]


@pytest.mark.parametrize(
    "rule",
    [
        dependency([0], 2),
        path_rule(2, [(0, False), (0, True), (2, False)]),
        Rule(Atom("a", 2, Constant(1)), (Atom("a", 0, Constant(1)), Atom("a", 1, "_"))),
        Rule(Atom(Constant(10), 2, "a"), (Atom("_", 0, "a"),)),
    ],
)
def test_every_way_of_asking_gives_the_same_predictions(rule):
    facts = random_records(0)
    matcher = Matcher(GraphIndex(facts))
    every = as_tuples(predict(matcher, rule).facts)
    assert every and len(every) == len(set(every))
    new = as_tuples(predict(matcher, rule, only_new=True).facts)
    assert set(new) == set(every) - set(as_tuples(facts))
    pairs = np.array([(s, o) for s in range(20) for o in range(4)])
    for seeds in (pairs, np.arange(20)[:, None]):
        found = predict(matcher, rule, seeds)
        assert sorted(as_tuples(found.facts)) == sorted(f for f in every if f[0] < 20)
        assert (found.facts[:, ::2][:, : seeds.shape[1]] == seeds[found.seeds]).all()


@pytest.mark.parametrize("left", [[0], [1, 0]])
def test_one_record_gets_what_it_gets_among_all(left):
    facts = random_records(1)
    facts[facts[:, 1] == 0, 2] = facts[facts[:, 1] == 0, 0] % 7
    matcher, rule = Matcher(GraphIndex(facts)), dependency(left, 2)
    every = predict(matcher, rule)
    each = [predict(matcher, rule, np.array([[record]])) for record in range(50)]
    assert len(every.facts)
    for part in ("facts", "premises", "votes"):
        assert (np.concatenate([getattr(x, part) for x in each]) == getattr(every, part)).all()


def test_evidence_names_the_group_and_the_value_that_meets_a_bound():
    cities = ["Ash", "Ash", "Elm", None]
    table = pd.DataFrame({"id": ["r1", "r2", "r3", "r4"], "zip": 35, "city": cities})
    graph = rulemine.read_graph(table, key="id")
    matcher = Matcher(GraphIndex(graph.facts), values=graph.values)
    zip_, city = map(graph.relations.number, ["zip", "city"])
    seeds = np.array([[graph.entities.number("r4")]])
    assert predict(matcher, dependency([zip_], city), seeds).spell(graph, 0) == (
        "zip(r4, 35), and 2 of the 3 other records with that zip and a known city "
        "have city Ash, such as r1"
    )
    head = Atom("a", city, Constant(graph.entities.number("Ash")))
    bounded = Rule(head, (Atom("a", zip_, "b"), Comparison("b", "≤", Constant("40"))))
    assert predict(matcher, bounded, seeds).spell(graph, 0) == "zip(r4, 35) ∧ 35 ≤ 40"


def test_a_bound_on_a_date_is_shown_to_compare_days():
    graph = rulemine.read_graph(pd.DataFrame({"id": ["r"], "at": "2020-01-31 09:30"}), key="id")
    matcher = Matcher(GraphIndex(graph.facts), values=graph.values)
    body = Atom("a", 0, "b"), Comparison("b", "≤", Constant("2020-01-31"))
    shown = predict(matcher, Rule(Atom("a", 0, "b"), body)).spell(graph, 0)
    assert shown == "at(r, 2020-01-31 09:30:00) ∧ 2020-01-31 ≤ 2020-01-31"
