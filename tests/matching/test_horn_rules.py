"""Both executors against brute force, on rules of every shape."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulemine.matching import groundings
from rulemine.matching.counting import COUNTS, count_by_groundings, count_rules
from rulemine.matching.firing import firing_rules
from rulemine.matching.groundings import Work, stream_groundings
from rulemine.matching.plan import conditions_along
from rulemine.rules.notation import parse_rule
from tests import horn

PATHS_WITH_CONDITIONS = [
    'p(a, b) & q(b, c) & r(b, "ada") => r(a, c)',
    "p(a, b) & q(c, b) & p(c, d) & r(a, _) & q(_, d) => q(a, d)",
    'p(a, b) & p(b, c) & p(c, d) & c != "bo" & r(b, e) & e >= 1 => p(a, d)',
    'q(b, a) & q(b, c) & q(d, c) & q(d, e) & p(c, _) & r("1", a) => p(a, e)',
]


@settings(max_examples=150)
@given(horn.fact_sets, st.lists(horn.rules(), min_size=1, max_size=3), st.booleans())
def test_any_rule_is_counted_as_by_brute_force(facts, rules, distinct):
    rule_set, _, matcher = horn.matched(facts, rules, distinct)
    expected = [horn.counts(facts, rule, distinct) for rule in rules]
    assert count_rules(matcher, rule_set)[COUNTS[:4]].to_numpy().tolist() == expected
    assert [count_by_groundings(matcher, r, Work())[:4].tolist() for r in rule_set] == expected


@pytest.mark.parametrize("text", PATHS_WITH_CONDITIONS)
@pytest.mark.parametrize("distinct", [True, False])
def test_reach_counts_a_path_with_conditions_as_backtracking_does(text, distinct):
    names = [*horn.ENTITIES, *map(str, range(10, 100))]
    drawn = np.random.default_rng(0).integers([len(names), 3, len(names)], size=(900, 3))
    facts = [(names[s], horn.RELATIONS[r], names[o]) for s, r, o in drawn]
    rule_set, _, matcher = horn.matched(facts, [parse_rule(text)], distinct)
    assert conditions_along(rule_set.rule(0), rule_set.paths.lengths[0], distinct)
    expected = count_by_groundings(matcher, rule_set.rule(0), Work())[:4].tolist()
    assert count_rules(matcher, rule_set).loc[0, COUNTS[:4]].tolist() == expected
    assert expected[1] > 10


@settings(max_examples=150)
@given(horn.fact_sets, horn.rules(), st.booleans())
def test_groundings_are_made_of_facts_and_give_every_prediction(facts, rule, distinct):
    rule_set, graph, matcher = horn.matched(facts, [rule], distinct)
    plan, ids = matcher.plan(rule_set.rule(0)), graph.entities.ids
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(groundings, "WORK_PER_CALL", 7)  # the search resumes wherever it stopped
        blocks = list(stream_groundings(matcher.adjacency, plan, block=3))
    bindings = np.concatenate([block.bindings for block in blocks])
    expected = horn.groundings(facts, rule, distinct)
    for row in ids[bindings]:
        assert dict(zip(rule.variables, row, strict=False)) in expected
    assert {graph.ids_of(fact) for fact in plan.facts(bindings).reshape(-1, 3)} <= set(facts)
    pairs = ids[bindings[:, [plan.subject, plan.object]]]
    assert {(s, rule.head.relation, o) for s, o in pairs} == horn.predictions(facts, rule, distinct)


@settings(max_examples=30)
@given(horn.fact_sets, st.lists(horn.rules(), min_size=1, max_size=4), st.booleans())
def test_the_first_rules_that_fire_are_found_whatever_their_shapes(facts, rules, distinct):
    rules = [*rules, parse_rule("p(a, b) => q(a, b)")][::-1]
    rule_set, graph, matcher = horn.matched(facts, rules, distinct)
    joined = [{fact[::2] for fact in horn.predictions(facts, rule, distinct)} for rule in rules]
    pairs = np.array(list(product(range(len(graph.entities)), repeat=2)))
    for pair, found in zip(pairs, firing_rules(matcher, rule_set, pairs, 2).tolist(), strict=True):
        firing = [n for n, some in enumerate(joined) if tuple(graph.entities.ids[pair]) in some]
        assert found == [*firing, -1, -1][:2]


def test_a_search_stops_at_its_limit():
    facts = [(f"p{n}", "in", "hub") for n in range(300)]
    rule_set, _, matcher = horn.matched(facts, [parse_rule("in(a,b) & in(c,b) => k(a,c)")], True)
    work = Work(1000)
    blocks = stream_groundings(matcher.adjacency, matcher.plan(rule_set.rule(0)), work=work)
    assert 0 < sum(len(block.seeds) for block in blocks) < 1000
    assert work.is_exhausted
