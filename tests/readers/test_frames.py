from datetime import date
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from rulemine.readers.read import read_graph
from tests.graphs import triples
from tests.readers.examples import FACTS, HEADER, ROWS, facts_of, refusal


@pytest.mark.parametrize("columns", [None, HEADER, ("who", "does", "what")])
@pytest.mark.parametrize("dtype", [object, "string", "category", "large_string[pyarrow]"])
def test_a_frame_of_text_is_read_whatever_holds_the_text(columns, dtype):
    assert facts_of(pd.DataFrame(ROWS, columns=columns).astype(dtype)) == FACTS


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (pd.array([2**53 + 1, None], "Int64"), {"9007199254740993"}),
        ([7.0, 0.25, np.nan], {"7", "0.25"}),
        (np.array([0.1], np.float32), {"0.1"}),
        (pd.array([True, None], "boolean"), {"True"}),
        (pd.to_datetime(["2020-01-02", None]), {"2020-01-02"}),
        (pd.arrays.SparseArray([0, 4]), {"0", "4"}),
        (pd.Categorical([3, None]), {"3"}),
        ([1, True, "1.0", 2.0, None, " ", pd.NA], {"1", "True", "1.0", "2"}),
        (
            [date(2020, 1, 2), Decimal("1.50"), (1, 2), b"raw"],
            {"2020-01-02", "1.50", "(1, 2)", "raw"},
        ),
    ],
)
def test_values_of_any_type_become_names(values, names):
    frame = pd.DataFrame({"id": "a", "value": values, "other": "b"})
    assert {o for _, r, o in facts_of(frame, key="id") if r == "value"} == names


def test_names_from_python_are_untouched():
    rows = [(" a", "r", "e\u0301"), ("a", "r", '"b"')]
    assert facts_of(rows) == facts_of(pd.DataFrame(rows, columns=HEADER)) == set(rows)


def test_other_columns_may_hold_anything_and_the_frame_is_left_alone():
    frame = pd.DataFrame(ROWS, columns=HEADER).assign(tags=[[1, 2]] * 7).set_index("subject")
    before = frame.copy()
    assert facts_of(frame) == FACTS
    pd.testing.assert_frame_equal(frame, before)


def test_a_missing_value_is_refused_with_its_row():
    frame = pd.DataFrame([*ROWS, ("ivy", "plays", None)], columns=HEADER)
    assert "row 8: the object is missing" in refusal(frame)


def test_a_fact_that_pandas_took_for_the_header_is_noticed():
    assert "look like a fact" in refusal(pd.DataFrame(ROWS[1:], columns=ROWS[0]))


def test_triples_are_in_their_order_whatever_they_hold():
    rows = [("a", "likes", "x"), ("b", "hates", "x")]
    assert facts_of(iter(rows)) == facts_of(np.array(rows)) == set(rows)
    assert facts_of([(1, 2, 3.5)]) == {("1", "2", "3.5")}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ([], "no facts"),
        ([("a", "b")], "row 1"),
        ([1], "triples"),
        (7, "int"),
        (nx.Graph(), "no facts"),
    ],
)
def test_what_is_not_a_graph_is_refused(source, cause):
    assert cause in refusal(source)


def test_networkx_edges_carry_their_relation():
    network = nx.MultiDiGraph([(s, o, {"what": r}) for s, r, o in ROWS])
    assert facts_of(network, edge_attribute="what") == FACTS
    assert "['what']" in refusal(network)


def test_an_undirected_networkx_edge_holds_both_ways():
    assert facts_of(nx.Graph([(1, 2, {"relation": "r"})])) == {("1", "r", "2"), ("2", "r", "1")}


def test_parquet_keeps_long_ids_beside_missing_ones(tmp_path, write):
    path = tmp_path / "records.parquet"
    pd.DataFrame({"id": ["a", "b"], "boss": pd.array([2**53 + 1, None])}).to_parquet(path)
    assert facts_of(path, key="id") == {("a", "boss", "9007199254740993")}
    assert "damaged" in refusal(write(path.read_bytes()[:-9], "cut.parquet"))


def test_a_graph_passes_through_and_takes_options():
    graph = read_graph(ROWS)
    assert read_graph(graph) is graph
    mirrors = {("max", "teaches", "ivy"), ("zoë", "teaches", "max")}
    assert facts_of(graph, undirected="teaches") == FACTS | mirrors


@pytest.mark.parametrize(
    ("columns", "facts"),
    [
        ("a b c", "ivy Likes tea, max Hates jam, zoë Likes oil"),
        ("Who Link What", "ivy Likes tea, max Hates jam, zoë Likes oil"),
        ("Person Tie Thing", "ivy lives_in Lima, max works_at mill, zoë lives_in Oslo"),
        ("Person Tie Thing", "ivy likes tea, ivy hates jam, max likes jam, max hates oil"),
        ("Person Tie Thing", "ivy P1 tea, ivy P2 Lima, max P1 jam, max P2 Lima"),
        ("Person Tie Other", "ivy knows max, max knows zoë"),
    ],
)
def test_facts_under_the_users_own_column_names_are_read(columns, facts):
    assert facts_of(pd.DataFrame(triples(facts), columns=columns.split())) == set(triples(facts))
