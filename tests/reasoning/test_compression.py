import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rulemine.graph.adjacency import adjacency
from rulemine.graph.arrays import as_set
from rulemine.progress import silent
from rulemine.reasoning.compression import pack
from rulemine.reasoning.derivations import MOST_ROUNDS, NO_FACT, drop, droppable, new_ledger
from tests import slow
from tests.graphs import fact_arrays

bodies = st.lists(st.integers(0, 3), min_size=1, max_size=3)


def packed(facts):
    facts = as_set(np.array(facts))
    packing = pack(facts, 1, silent)
    assert np.array_equal(packing.unpack(), facts)
    return packing


@settings(max_examples=25)
@given(fact_arrays(entities=6, relations=2, most=40), st.integers(0, 9))
def test_the_round_trip_is_exact_and_never_has_more_rows(facts, gap):
    mirrors = np.delete(facts[:, ::-1] + [0, 1, 0], np.s_[gap::7], axis=0)
    facts = as_set(np.concatenate([facts, mirrors]))
    assert packed(facts).rows <= len(facts)


@given(fact_arrays(relations=3), bodies)
def test_a_rule_without_recursion_drops_all_that_it_supports(facts, body):
    ledger, rows = new_ledger(facts, 3), np.flatnonzero(facts[:, 1] == 2)
    arguments = ledger, adjacency(facts, 7), np.array(body, np.int32), rows
    supported = slow.pairs(facts.tolist(), body, True) & set(map(tuple, facts[rows, ::2].tolist()))
    assert droppable(*arguments) == len(supported)
    assert (ledger.premises == NO_FACT).all() and not ledger.burden.any()
    drop(*arguments)
    assert set(map(tuple, facts[ledger.premises[:, 0] != NO_FACT, ::2].tolist())) == supported


@given(fact_arrays(entities=5, relations=2), st.lists(st.tuples(bodies, st.integers(0, 1))))
def test_recursive_rules_never_let_a_fact_rest_on_itself(facts, rules):
    ledger = new_ledger(facts, 3)
    for body, head in rules:
        rows = np.flatnonzero((facts[:, 1] == head) & (ledger.premises[:, 0] == NO_FACT))
        drop(ledger, adjacency(facts, 5), np.array(body, np.int32), rows)
    grounded = {NO_FACT}
    for _ in range(MOST_ROUNDS + 1):
        grounded |= {n for n, premises in enumerate(ledger.premises) if {*premises} <= grounded}
    assert len(grounded) == len(facts) + 1


def test_a_symmetric_relation_keeps_half_its_facts_and_lists_its_exceptions():
    couples = [(n, 0, n ^ 1) for n in range(40)]
    packing = packed([*couples, (50, 0, 51)])
    assert (len(packing.kept), packing.exceptions.tolist()) == (21, [[51, 0, 50]])
    assert packing.rows == 21 + 1 + 2


def test_of_two_inverse_relations_one_is_kept():
    assert len(packed([(n + r, r, n + 1 - r) for n in range(0, 60, 2) for r in (0, 1)]).kept) == 30


def test_a_long_chain_is_cut_so_that_it_unpacks_in_few_rounds():
    for step in (1, -1):
        links = [(n, 0, n + step) for n in range(2, 500)]
        kept = packed(links + [(n, 1, 0) for n in range(1, 501)]).kept
        assert 500 / (MOST_ROUNDS + 1) <= len(kept) - len(links) < 50
