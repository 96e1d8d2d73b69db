from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulemine.evaluation import ranks
from rulemine.evaluation.ranks import NO_RANKS, rank_facts, rank_relations
from rulemine.evaluation.scores import Scores
from rulemine.graph.arrays import NO_FACTS
from tests.graphs import fact_arrays, graph_of


@st.composite
def split_graphs(draw):
    """The test facts may have names that train lacks."""
    parts = draw(fact_arrays(entities=6, relations=2)), draw(fact_arrays())
    train, test = ([(f"e{s}", f"r{r}", f"e{o}") for s, r, o in part] for part in parts)
    return graph_of(train, test=test)


def tied_scores(seed, shape):
    return np.random.default_rng(seed).choice([0, 1, 2, np.inf, -np.inf, np.nan], shape)


def slow_ranks(scores, answer, others, count):
    """Raw and filtered, by sorting. `scores` is None for a fact with an unseen name."""
    if scores is None or np.isnan(scores[answer]):
        return [count, count - len(others)]
    found = []
    for removed in (set(), others):
        kept = [s for i, s in enumerate(scores) if i not in removed and not np.isnan(s)]
        order = sorted(kept, reverse=True)
        found.append(np.mean([place for place, s in enumerate(order, 1) if s == scores[answer]]))
    return found


def is_seen(fact, graph):
    return max(fact[0], fact[2]) < graph.entities.seen and fact[1] < graph.relations.seen


@given(split_graphs(), st.integers(0, 99), st.integers(1, 3), st.integers(1, 4))
def test_entity_ranks_equal_those_found_by_sorting(graph, seed, threads, block):
    count, known = graph.entities.seen, graph.facts.tolist()
    table, asked = tied_scores(seed, (count, 2 * graph.relations.seen, count)), []

    def scorer(entities, steps):
        assert len(entities) <= block
        asked.extend(zip(steps.tolist(), entities.tolist(), strict=True))
        return {"up": table[entities, steps], "down": -table[entities, steps].astype(np.float32)}

    with patch.multiple(ranks, BLOCK_CELLS=1, QUERY_RANGE=(block, block)):
        found = rank_facts(scorer, graph.parts.test, graph.facts, graph, threads=threads)
    expected = []
    for name, sign in (("up", 1), ("down", -1)):
        for way, task, start, end in ((0, "object", 0, 2), (1, "subject", 2, 0)):
            for fact in graph.parts.test.tolist():
                seen, relation = is_seen(fact, graph), fact[1]
                scores = sign * table[fact[start], 2 * relation + way] if seen else None
                answers = {k[end] for k in known if (k[start], k[1]) == (fact[start], relation)}
                pair = slow_ranks(scores, fact[end], answers - {fact[end]}, len(graph.entities))
                expected.append([name, task, relation, *pair, seen])
    assert found.to_numpy().tolist() == expected
    assert len(asked) == len(set(asked))


@given(split_graphs(), st.integers(0, 99))
def test_relation_ranks_equal_those_found_by_sorting(graph, seed):
    table = tied_scores(seed, (graph.entities.seen, graph.entities.seen, graph.relations.seen))
    found = rank_relations(lambda s, o: {"one": table[s, o]}, graph.parts.test, graph.facts, graph)
    expected = []
    for s, r, o in graph.parts.test.tolist():
        scores = table[s, o] if is_seen((s, r, o), graph) else None
        others = {k[1] for k in graph.facts.tolist() if (k[0], k[2]) == (s, o)} - {r}
        expected.append(slow_ranks(scores, r, others, len(graph.relations)))
    assert found[["raw", "filtered"]].to_numpy().tolist() == expected


@given(split_graphs(), st.integers(0, 99))
def test_shared_rows_with_changes_rank_as_their_dense_table_does(graph, seed):
    count, random = graph.entities.seen, np.random.default_rng(seed)
    columns = np.flatnonzero(random.random(count) < 0.7)
    column_of = np.full(count, -1, np.int32)
    column_of[columns] = np.arange(len(columns))

    def scorer(entities, steps):
        table, every = tied_scores(seed, (2, len(columns))), np.arange(len(steps))
        scores, dense = (
            Scores.of(table, steps % 2, column_of),
            np.full((len(steps), count), -np.inf),
        )
        dense[:, columns] = table[steps % 2]
        for _ in range(2):
            rows, places = np.nonzero(random.random((len(steps), len(columns))) < 0.4)
            dense[rows, columns[places]] = values = random.integers(4, size=len(rows))
            scores = scores.changed(rows, columns[places], values)
        return {"dense": dense, "shared": [(every, scores)]}

    found = rank_facts(scorer, graph.parts.test, graph.facts, graph)[["raw", "filtered"]]
    np.testing.assert_equal(*np.split(found.to_numpy(), 2))


def test_the_best_answer_has_rank_one_and_a_constant_scorer_gets_the_middle():
    graph = graph_of("a r b, b r c", test="a r c")

    def scorer(entities, steps):
        return {"right": np.eye(3)[2 - entities], "constant": np.zeros((len(entities), 3))}

    found = rank_facts(scorer, graph.parts.test, graph.facts, graph)
    assert found["raw"].tolist() == [1, 1, 2, 2]
    assert found["filtered"].tolist() == [1, 1, 1.5, 1.5]


def test_no_facts_have_no_ranks():
    graph = graph_of("a r b")
    assert rank_facts(None, NO_FACTS, graph.facts, graph).equals(NO_RANKS)


def test_scores_of_the_wrong_shape_never_reach_the_kernel():
    graph = graph_of("a r b")
    with pytest.raises(ValueError, match="narrow gave"):
        rank_facts(lambda *_: {"narrow": np.zeros((2, 1))}, graph.facts, graph.facts, graph)
