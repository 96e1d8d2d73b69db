import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rulemine.matching.workers import Threads
from rulemine.mining.paths.guided import GuidedSearch
from rulemine.mining.paths.sampler import FANS, new_sampler, sample_bodies
from rulemine.progress import unreported
from rulemine.rules.ruleset import RuleSet
from tests import slow
from tests.graphs import graph_of, matcher_of, small_graphs


def proposed(graph, length, *, distinct=True, min_confidence=0, work=1e7):
    matcher, heads = matcher_of(graph.facts, distinct), np.arange(len(graph.relations))
    guide = GuidedSearch(matcher, heads, length, min_confidence, 0, Threads(2), unreported)
    return guide.propose(None, work)[0]


def proposed_texts(graph, length, **options):
    return RuleSet.of_paths(proposed(graph, length, **options)).texts(graph).tolist()


@given(small_graphs(entities=6, relations=2, most=12), st.integers(1, 4), st.booleans())
def test_with_ample_work_the_proposals_are_the_rules_that_have_support(graph, length, distinct):
    every = slow.every_rule(graph.facts.tolist(), len(graph.relations), length, distinct)
    rules = proposed(graph, length, distinct=distinct)
    found = zip(map(tuple, rules.bodies.tolist()), rules.heads.tolist(), strict=True)
    assert sorted(found) == sorted(key for key, counts in every.items() if counts[0])


def test_a_body_that_fans_out_far_beyond_the_head_is_passed_over():
    facts = [(f"p{i}", "in", "hub") for i in range(50)] + [("p0", "knows", "p1")]
    graph, rule = graph_of(facts), "in(a, b) ∧ in(c, b) ⇒ knows(a, c)"
    assert rule in proposed_texts(graph, 2)
    assert rule not in proposed_texts(graph, 2, min_confidence=0.1)


def test_every_step_of_a_busy_entity_is_tried_alike():
    facts = [("a", f"r{k:03}", f"b{k}") for k in range(200)] + [("a", "head", "c")]
    facts += [(f"b{k}", "to", "c") for k in range(200)]
    graph = graph_of(facts)
    matcher, head = matcher_of(graph.facts), graph.relations.number("head")
    times = np.zeros(len(graph.relations))
    for seed in range(300):
        random = np.random.SeedSequence(seed).generate_state(1, np.uint64)
        state = new_sampler(
            matcher.adjacency, True, np.arange(len(graph.entities)), 0.0, random, 2, 2000
        )
        starts = matcher.index.sources[2 * head]
        sample_bodies(matcher.adjacency, state, 2 * head, starts, 1, np.zeros(1, bool))
        times[state.bodies[: state.size[0], 0] >> 1] += 1
    np.testing.assert_allclose(times[1:201] / 300, FANS / 201, atol=0.1)


def test_siblings_are_proposed_even_where_only_certain_rules_are_wanted():
    graph = graph_of("eve has ada, eve has bo, ada sibling bo, bo sibling ada")
    assert "has(b, a) ∧ has(b, c) ⇒ sibling(a, c)" in proposed_texts(graph, 2, min_confidence=1)
