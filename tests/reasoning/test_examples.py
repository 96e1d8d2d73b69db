import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rulemine.reasoning import examples
from rulemine.reasoning.examples import find_examples
from rulemine.rules.ruleset import RuleSet
from tests import slow
from tests.graphs import graph_of, matcher_of, paths_of, small_graphs


@given(
    small_graphs(),
    st.lists(st.integers(0, 5), min_size=1, max_size=4),
    st.booleans(),
    st.booleans(),
)
def test_examples_are_true_paths_of_their_kind_and_none_is_missed(
    graph, body, by_subject, distinct
):
    facts, heads = graph.facts.tolist(), np.arange(len(graph.relations))
    body = [step % (2 * len(heads)) for step in body]
    paths, side = slow.paths(facts, body, distinct), 0 if by_subject else -1
    rules = RuleSet.of_paths(paths_of((body, head) for head in heads))
    rules = rules.assign(pca_side="subject" if by_subject else "object")
    for head, found in zip(
        heads, find_examples(matcher_of(graph.facts, distinct), rules), strict=True
    ):
        true = {(s, o) for s, r, o in facts if r == head}
        holds = {path for path in paths if (path[0], path[-1]) in true}
        contradicted = {path for path in paths - holds if path[side] in {p[side] for p in true}}
        kinds = holds, contradicted, paths - holds - contradicted
        for shown, possible in zip(found[:3], kinds, strict=True):
            assert set(map(tuple, shown)) <= possible
            assert len(shown) == min(3, len({path[side] for path in possible}))
        for path, (value, count) in zip(found.contradicted, found.recorded, strict=True):
            values = [pair[~side] for pair in true if pair[side] == path[side]]
            assert value in values and count == len(values)
        assert found.is_complete


def test_the_search_stops_when_its_work_is_spent_and_says_so(monkeypatch):
    graph = graph_of([(f"e{i}", "in", "hub") for i in range(2000)])
    monkeypatch.setattr(examples, "WORK_PER_KIND", 10_000)
    monkeypatch.setattr(examples, "TOTAL_WORK", 50_000)
    rules = RuleSet.of_paths(paths_of([([0, 1], 0)] * 50)).assign(pca_side="subject")
    found = list(find_examples(matcher_of(graph.facts), rules))
    assert 0 < len(found) < 10
    assert len(found[0].contradicted) == 3 and not found[0].is_complete
