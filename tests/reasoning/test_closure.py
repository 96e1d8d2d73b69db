import clingo
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rulemine.reasoning.closure import NO_PREMISE, Closure, Program
from rulemine.rules.ruleset import RuleSet
from tests import horn, slow
from tests.graphs import fact_arrays, paths_of

rule_lists = st.lists(
    st.tuples(st.lists(st.integers(0, 5), min_size=1, max_size=3), st.integers(0, 2)), max_size=4
)
TRANSITIVE = [([0, 0], 0)]
LINE = np.array([(n, 0, n + 1) for n in range(20)])


def numbered(rules):
    return RuleSet.of_paths(paths_of(rules))


def as_tuples(facts):
    return set(map(tuple, facts.tolist()))


def by_clingo(facts, rules, distinct):
    clauses = [f"f({s}, {r}, {o})." for s, r, o in facts]
    for body, head in rules:
        atoms = [
            f"f(V{n + step % 2}, {step // 2}, V{n + 1 - step % 2})" for n, step in enumerate(body)
        ]
        atoms += [f"V{m} != V{n}" for n in range(len(body) + 1) for m in range(n) if distinct]
        clauses.append(f"f(V0, {head}, V{len(body)}) :- {', '.join(atoms)}.")
    control = clingo.Control()
    control.add("\n".join(clauses))
    control.ground()
    return {tuple(x.number for x in atom.symbol.arguments) for atom in control.symbolic_atoms}


@given(fact_arrays(), rule_lists, st.booleans())
def test_the_closure_equals_clingos(facts, rules, distinct):
    closure = Closure(facts, Program(numbered(rules), distinct))
    found = np.concatenate([facts, *closure.rounds()])
    assert as_tuples(found) == by_clingo(facts, rules, distinct)
    assert len(found) == len(as_tuples(found))


@given(fact_arrays(entities=5, most=10), rule_lists, st.booleans())
def test_each_round_and_certainty_equal_those_of_naive_chaining(facts, rules, distinct):
    strengths = np.array([0.9, 0.5, 0.7, 0.8])[: len(rules)]
    closure = Closure(facts, Program(numbered(rules), distinct, strengths))
    certainty = dict.fromkeys(as_tuples(facts), 1.0)
    for found in closure.rounds(3):
        new = {}
        for (body, head), strength in zip(rules, strengths, strict=True):
            for path in slow.paths(certainty, body, distinct):
                premises = [
                    (b, step // 2, a) if step % 2 else (a, step // 2, b)
                    for step, a, b in zip(body, path, path[1:], strict=False)
                ]
                if (fact := (path[0], head, path[-1])) not in certainty:
                    new[fact] = max(new.get(fact, 0), strength * min(map(certainty.get, premises)))
        latest = closure.derived["certainty"][-len(found) :]
        assert dict(zip(map(tuple, found.tolist()), latest, strict=True)) == new
        certainty |= new


@given(fact_arrays(), rule_lists, st.booleans())
def test_premises_are_earlier_facts_that_fire_the_rule(facts, rules, distinct):
    closure = Closure(facts, Program(numbered(rules), distinct))
    list(closure.rounds())
    for number, proof in enumerate(closure.derived, start=len(facts)):
        premises, (body, head) = proof["premises"], rules[proof["rule"]]
        assert premises.max() < number
        used = closure.facts[premises[premises != NO_PREMISE]].tolist()
        assert tuple(proof["fact"][::2]) in slow.pairs(used, body, distinct)
        assert proof["fact"][1] == head


@given(horn.fact_sets, st.lists(horn.rules(), min_size=1, max_size=2), st.booleans())
def test_rules_of_any_shape_chain_as_by_brute_force(facts, rules, distinct):
    rule_set, graph, _ = horn.matched(facts, rules, distinct)
    rounds = Closure(graph.facts, Program(rule_set, distinct, values=graph.values)).rounds()
    known = set(facts)
    while new := set().union(*(horn.predictions(known, rule, distinct) for rule in rules)) - known:
        assert set(map(graph.ids_of, next(rounds))) == new
        known |= new
    assert next(rounds, None) is None


def test_a_single_valued_head_takes_only_its_most_certain_value():
    facts = np.array([(0, 0, 1), (0, 1, 2), (3, 0, 1), (3, 2, 4)])
    rules = numbered([([0], 2), ([2], 2)])
    program = Program(rules, True, np.array([0.6, 0.9]), functional=frozenset([2]))
    assert [found.tolist() for found in Closure(facts, program).rounds()] == [[[0, 2, 2]]]


@given(st.lists(st.floats(0.05, 1), min_size=1, max_size=4))
def test_one_value_wins_with_twice_the_odds_of_the_rest_and_is_less_certain_for_them(strengths):
    facts = np.array([(0, n, n + 1) for n in range(len(strengths))])
    rules = numbered([([2 * n], 9) for n in range(len(strengths))])
    closure = Closure(facts, Program(rules, True, np.array(strengths), frozenset([9])))
    list(closure.rounds())
    *rest, best = sorted(strength / max(1 - strength, 1e-12) for strength in strengths)
    if best < 2 * sum(rest):
        assert (len(closure.derived), len(closure.tied)) == (0, len(strengths))
    else:
        assert closure.derived["fact"].tolist() == [[0, 9, np.argmax(strengths) + 1]]
        assert np.isclose(closure.derived["certainty"][0], best / (1 + best + sum(rest)))


def test_a_later_round_does_not_settle_a_tie():
    facts = np.array([(0, 0, 1), (0, 0, 2), (0, 1, 3)])
    rules = numbered([([0], 3), ([2], 2), ([4], 3)])
    closure = Closure(facts, Program(rules, True, 0.9, functional=frozenset([3])))
    assert [found.tolist() for found in closure.rounds()] == [[[0, 2, 3]]]


def test_nothing_follows_from_a_forbidden_fact():
    program = Program(numbered([([0], 1), ([2], 2)]), True, forbids=lambda f: f[:, 1] == 1)
    assert list(Closure(LINE, program).rounds()) == []


def test_a_closure_stops_at_its_limits_and_says_which():
    program = Program(numbered(TRANSITIVE), True)
    for max_facts, met in [(30, "30 new facts (--max-facts)"), (190, "")]:
        closure = Closure(LINE, program, max_facts)
        assert (sum(map(len, closure.rounds())), closure.limit_met) == (max_facts, met)
    closure = Closure(LINE, program, max_work=100)
    assert sum(map(len, closure.rounds())) < 190
    assert closure.limit_met == "100 edges tried"
