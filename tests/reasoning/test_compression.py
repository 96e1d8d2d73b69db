import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rulemine.graph.adjacency import build_adjacency
from rulemine.graph.arrays import as_set
from rulemine.graph.index import GraphIndex
from rulemine.graph.typed.values import NO_VALUES
from rulemine.matching.matcher import Matcher
from rulemine.matching.plan import plan_rule
from rulemine.progress import silent
from rulemine.reasoning.compression import compress_facts
from rulemine.reasoning.derivations import (
    MAX_ROUNDS,
    NO_FACT,
    drop,
    droppable,
    joined_rows,
    new_derivations,
)
from rulemine.rules.rule import path_rule
from tests import slow
from tests.graphs import fact_arrays

bodies = st.lists(st.integers(0, 3), min_size=1, max_size=3)


def plan_of(body):
    return plan_rule(path_rule(0, [divmod(step, 2) for step in body]), True, NO_VALUES)


def compressed(facts):
    facts = as_set(np.array(facts))
    compression = compress_facts(facts, 1, silent)
    assert np.array_equal(compression.expand(), facts)
    return compression


@settings(max_examples=25)
@given(fact_arrays(entities=6, relations=2, most=40), st.integers(0, 9))
def test_the_round_trip_is_exact_and_never_has_more_rows(facts, gap):
    mirrors = np.delete(facts[:, ::-1] + [0, 1, 0], np.s_[gap::7], axis=0)
    facts = as_set(np.concatenate([facts, mirrors]))
    assert compressed(facts).rows <= len(facts)


@given(fact_arrays(relations=3), bodies)
def test_a_rule_without_recursion_drops_all_that_it_supports(facts, body):
    derivations, rows = new_derivations(facts, 3), np.flatnonzero(facts[:, 1] == 2)
    arguments = derivations, build_adjacency(facts, 7), plan_of(body), rows
    supported = slow.pairs(facts.tolist(), body, True) & set(map(tuple, facts[rows, ::2].tolist()))
    assert droppable(*arguments) == len(supported)
    matcher = Matcher(GraphIndex(facts, 7, 3))
    joined = joined_rows(derivations.pairs, matcher, plan_of(body), rows)
    assert set(map(tuple, facts[joined, ::2].tolist())) == supported
    assert (derivations.premises == NO_FACT).all() and not derivations.height.any()
    drop(*arguments)
    assert set(map(tuple, facts[derivations.premises[:, 0] != NO_FACT, ::2].tolist())) == supported


@given(fact_arrays(entities=5, relations=2), st.lists(st.tuples(bodies, st.integers(0, 1))))
def test_recursive_rules_never_let_a_fact_rest_on_itself(facts, rules):
    derivations = new_derivations(facts, 3)
    for body, head in rules:
        rows = np.flatnonzero((facts[:, 1] == head) & (derivations.premises[:, 0] == NO_FACT))
        drop(derivations, build_adjacency(facts, 5), plan_of(body), rows)
    grounded = {NO_FACT}
    for _ in range(MAX_ROUNDS + 1):
        grounded |= {
            n for n, premises in enumerate(derivations.premises) if {*premises} <= grounded
        }
    assert len(grounded) == len(facts) + 1


def test_a_symmetric_relation_keeps_half_its_facts_and_lists_its_exceptions():
    couples = [(n, 0, n ^ 1) for n in range(40)]
    compression = compressed([*couples, (50, 0, 51)])
    assert (len(compression.kept), compression.exceptions.tolist()) == (21, [[51, 0, 50]])
    assert compression.rows == 21 + 1 + 2


def test_of_two_inverse_relations_one_is_kept():
    assert (
        len(compressed([(n + r, r, n + 1 - r) for n in range(0, 60, 2) for r in (0, 1)]).kept) == 30
    )


def test_a_long_chain_is_cut_so_that_it_unpacks_in_few_rounds():
    for step in (1, -1):
        links = [(n, 0, n + step) for n in range(2, 500)]
        kept = compressed(links + [(n, 1, 0) for n in range(1, 501)]).kept
        assert 500 / (MAX_ROUNDS + 1) <= len(kept) - len(links) < 50
