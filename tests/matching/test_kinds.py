"""Value rules and dependencies, counted as `check` and the held-out columns count them."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings

from rulemine import check
from rulemine.evaluation.heldout import with_heldout
from rulemine.graph.graph import Split
from rulemine.graph.index import GraphIndex
from rulemine.matching.counting import COUNTS, count_rules
from rulemine.matching.histograms import value_batches
from rulemine.matching.matcher import Matcher
from rulemine.rules.measures import RuleFilter, measured
from rulemine.rules.notation import NotARule, UnsupportedRule, parse_rule
from rulemine.rules.rule import dependency
from rulemine.rules.settings import Thresholds
from tests import horn, tables
from tests.graphs import graph_of, triples

BODIES = [
    *('p(a, "1")', 'p(a, "bo")', 'p("bo", a)', 'p(a, "absent")', "q(a, _)", "q(_, a) & p(a, _)"),
    *('p(a, "1") & q("ada", a)', 'p(a, "1") & r(a, _)', 'q(a, "bo") & p(a, b) & b <= 1'),
    *('q(a, "1") & p(a, b) & b <= 1', 'p(a, b) & q(b, "bo")', 'p(a, b) & r(a, c) & q(c, "1")'),
]
HEADS = ['r(a, "ada")', 'r(a, "1")', 'r("bo", a)', 'q(a, "bo")', 'q(a, "absent")']
VALUE_RULES = [parse_rule(f"{body} => {head}") for head, body in product(HEADS, BODIES)]
LEFTS = [["p"], ["q", "p"], ["p", "q", "r"], ["absent"]]


@pytest.mark.parametrize("distinct", [True, False])
@settings(max_examples=8)
@given(horn.fact_sets)
def test_value_rules_are_counted_together_as_by_brute_force(distinct, facts):
    rules, _, matcher = horn.matched(facts, VALUE_RULES, distinct)
    batches = value_batches(rules)
    assert sum(map(len, batches)) == len(rules)
    assert len(batches) < len(BODIES)
    expected = [horn.counts(facts, rule, distinct) for rule in VALUE_RULES]
    assert count_rules(matcher, rules)[COUNTS[:4]].to_numpy().tolist() == expected


@given(tables.table_facts())
def test_dependencies_are_counted_as_by_brute_force(facts):
    sides = list(product(LEFTS, ["s", "unknown"]))
    rules, _, matcher = horn.matched(facts, [dependency(*pair) for pair in sides], True)
    expected = [tables.counts(facts, *pair) for pair in sides]
    assert count_rules(matcher, rules)[COUNTS[:3]].to_numpy().tolist() == expected


def test_a_dependencys_lift_is_over_always_saying_the_commonest_value():
    facts = [(f"r{n}", name, f"{name}{n % 4}") for n in range(20) for name in ("zip", "city")]
    (rule,) = check("zip -> city", graph_of(facts), quiet=True).rules.itertuples()
    assert (rule.rule, rule.support, rule.body_size, rule.lift) == ("zip → city", 20, 20, 4)


def test_held_out_hits_are_the_blanks_that_a_rule_fills_rightly():
    train = "a zip 1, a city x, b zip 1, b city x, c zip 1, d zip 1, e zip 2"
    facts = triples(train + ", c city x, d city y, e city z")
    texts = ["zip → city", 'zip(a, "1") ⇒ city(a, "x")', 'zip(a, "2") ⇒ city(a, "z")']
    rules, graph, everything = horn.matched(facts, list(map(parse_rule, texts)), True)
    rules = measured(rules, count_rules(everything, rules), everything.index)
    in_train = np.array([graph.ids_of(fact) in triples(train) for fact in graph.facts])
    split = Split(graph.facts[in_train], graph.facts[:0], graph.facts[~in_train])
    anything = RuleFilter(Thresholds(min_support=0, min_confidence=0, min_head_coverage=0))
    rules = with_heldout(rules, Matcher(GraphIndex(split.train)), graph, split, anything)
    assert rules.column("heldout_hits").tolist() == [1, 1, 1]
    assert rules.column("heldout_precision").tolist() == [0.5, 0.5, 1]


COLUMNS = ["zip", "city", "Name, first", "Price (a, b)", "from -> to", "No. #"]


@pytest.mark.parametrize(
    ("text", "left", "right"),
    [
        ("zip → city", ["zip"], "city"),
        ("zip->city  # a comment", ["zip"], "city"),
        ("zip ? city", ["zip"], "city"),
        ("flight,day -> gate number", ["flight", "day"], "gate number"),
        ("Name, first, zip → Price (a, b)", ["Name, first", "zip"], "Price (a, b)"),
        ("Price (a, b), from -> to → No. #", ["Price (a, b)", "from -> to"], "No. #"),
    ],
)
def test_a_dependency_is_read_whatever_its_columns_are_called(text, left, right):
    assert parse_rule(text, COLUMNS) == dependency(left, right)


@pytest.mark.parametrize("text", ["zip →", "zip, → city", "zip → city, state", "a → b → c"])
def test_a_broken_dependency_is_no_rule(text):
    with pytest.raises(NotARule):
        parse_rule(text, COLUMNS)


def test_an_ambiguous_or_circular_dependency_is_refused():
    with pytest.raises(NotARule, match="several readings"):
        parse_rule("x, y → z", ["x", "y", "x, y", "z"])
    with pytest.raises(UnsupportedRule, match="both of its sides"):
        parse_rule("zip → zip", COLUMNS)


def test_rules_of_every_kind_go_through_their_own_table_unchanged(tmp_path):
    columns = {"Name, first": 3, "-zip (a, b)": 6, "age": 5}
    facts = [(f"r{n}", name, str(n % size)) for n in range(60) for name, size in columns.items()]
    texts = [
        "-zip (a, b) → Name, first",
        "age, -zip (a, b) → Name, first",
        'age(a, b) ∧ b ≤ 2 ∧ Name, first(a, "1") ⇒ age(a, "2")',
        'Name, first(a, b) ∧ age(a, "0") ⇒ age(a, b)',
        "Name, first(a, b) ⇒ age(a, b)",
    ]
    first = check(texts, graph_of(facts), out=tmp_path / "first", quiet=True).rules
    again = check(tmp_path / "first/rules.csv", graph_of(facts), quiet=True).rules
    assert sorted(again["rule"]) == sorted(texts)
    for column in ("support", "body_size"):
        assert again[column].tolist() == again[f"given_{column}"].tolist() == first[column].tolist()
    assert again["support"].min() > 0
