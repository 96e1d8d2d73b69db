import pytest

from rulemine.errors import LimitError
from rulemine.graph.build import LONGEST_NAME, MAX_RELATIONS
from tests.graphs import graph_of


def test_names_are_numbered_part_by_part_in_sorted_order():
    graph = graph_of("y q x, y q x", valid="y p b", test="a q b")
    assert (list(graph.entities.ids), graph.entities.seen) == (["x", "y", "b", "a"], 2)
    assert (list(graph.relations.ids), graph.relations.seen) == (["q", "p"], 1)
    assert graph.facts.tolist() == [[1, 0, 0], [1, 1, 2], [3, 0, 2]]


def test_a_name_past_the_limit_is_refused():
    assert len(graph_of([("a", "r", "é" * LONGEST_NAME)])) == 1
    with pytest.raises(LimitError, match="longer than the limit"):
        graph_of([("a", "r", "b" * (LONGEST_NAME + 1))])


def test_too_many_relations_are_refused():
    with pytest.raises(LimitError, match="--columns"):
        graph_of([("a", f"r{n}", "b") for n in range(MAX_RELATIONS + 1)])
