from collections import defaultdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rulemine.graph.adjacency import build_adjacency
from rulemine.graph.arrays import NO_FACTS
from rulemine.graph.index import GraphIndex, shared_index
from tests.graphs import fact_arrays


def fans_of(facts):
    fans = defaultdict(set)
    for subject, relation, object_ in facts.tolist():
        fans[subject, 2 * relation].add(object_)
        fans[object_, 2 * relation + 1].add(subject)
    return {key: sorted(fans[key]) for key in sorted(fans)}


@given(fact_arrays(), st.booleans())
def test_fans_are_sorted_whatever_the_order_of_the_facts(facts, is_jumbled):
    adjacency = build_adjacency(np.concatenate([facts[::-1], facts]) if is_jumbled else facts, 9)
    neighbours = np.split(adjacency.neighbour, adjacency.first_edge[1:-1])
    keys = zip(adjacency.fan_sources(), adjacency.step, strict=True)
    assert list(zip(keys, map(list, neighbours), strict=True)) == list(fans_of(facts).items())


def test_no_facts_give_no_fans():
    assert [part.tolist() for part in build_adjacency(NO_FACTS, 2)] == [[0, 0, 0], [], [0], []]


@given(fact_arrays())
def test_each_step_has_its_statistics_and_its_sources_by_their_busiest_neighbour(facts):
    index, fans = GraphIndex(facts, 8, 4), fans_of(facts)
    degrees = np.bincount(facts[:, ::2].ravel())
    assert index.relation_sizes.tolist() == np.bincount(facts[:, 1], minlength=4).tolist()
    for step in range(8):
        own = {entity: fan for (entity, its_step), fan in fans.items() if its_step == step}
        order = sorted(own, key=lambda entity: max((degrees[n], n) for n in own[entity]))
        assert index.sources[step].tolist() == order
        commonest = np.bincount([n for fan in own.values() for n in fan]).max() if own else 0
        assert index.majority_shares[step] == commonest / max(len(own), 1)
        with_one = sum(len(fan) == 1 for fan in own.values())
        assert index.is_functional[step] == (with_one >= 0.9 * max(len(own), 1))


def test_an_index_is_shared_only_for_the_same_facts_and_sizes():
    facts = np.array([[0, 0, 1]])
    index = shared_index(facts)
    assert shared_index(facts, 2, 1) is index
    assert shared_index(facts, 3).entity_count == 3
    del facts  # the next array may get its id
    assert shared_index(np.array([[1, 0, 0]])).adjacency.neighbours(1, 0).tolist() == [0]
