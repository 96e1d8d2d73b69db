"""Rows that a further column marks as false."""

import networkx as nx
import pandas as pd
import pytest

from rulemine.readers.read import read_graph
from tests.readers.examples import FACTS, HEADER, ROWS, facts_of, lines, refusal

FALSE_ROWS = [("ivy", "plays", "harp"), ("zoë", "plays", "oboe")]


def marked(true, false):
    return [*((*row, true) for row in ROWS), *((*row, false) for row in FALSE_ROWS)]


@pytest.mark.parametrize(
    ("column", "true", "false"),
    [
        ("negated", "", "True"),
        ("Negated", "FALSE", "TRUE"),
        ("negated:boolean", "0", "1"),
        ("predicate_modifier", "", "Not"),
        ("Qualifier", "enables", "NOT|enables"),
        ("label", "1", "-1"),
        ("label", "+1", "−1"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"columns": "1,2,3"}])
def test_rows_marked_false_are_left_out_and_counted(write, column, true, false, options):
    graph = read_graph(
        write(lines([(*HEADER, column), *marked(true, false)])), header=True, **options
    )
    assert facts_of(graph) == FACTS
    (notice,) = graph.source.notices
    assert f"left out 2 rows that column {column!r} marks as false" in notice


def test_frames_and_networks_mark_rows_too():
    assert facts_of(pd.DataFrame(marked(False, True), columns=[*HEADER, "negated"])) == FACTS
    edges = [(s, o, {"relation": r, "negated": mark}) for s, r, o, mark in marked(None, True)]
    assert facts_of(nx.MultiDiGraph(edges)) == FACTS


@pytest.mark.parametrize(
    ("column", "true", "false"),
    [
        ("label", "1", "0"),
        ("checked", "TRUE", "FALSE"),
        ("sign", "1", "-1"),
        ("qualifier", "1", "0"),
        ("retracted", "", "yes"),
        ("negated", "", "perhaps"),
        ("label", "positive", "negative"),
    ],
)
def test_a_column_that_may_mark_false_rows_needs_the_user_to_say(write, column, true, false):
    path = write(lines([(*HEADER, column), *marked(true, false)]))
    assert f"--where {column}=VALUE" in refusal(path)
    assert facts_of(path, where=f"{column}={true.lower()}") == FACTS
    assert facts_of(path, where=f"{column}=*") == {*FACTS, *FALSE_ROWS}
    assert "no column 'x'" in refusal(path, where="x=1")
    assert "no facts" in refusal(path, where=f"{column}=x")


def test_an_undecided_row_does_not_hide_a_column_of_truth_values(write):
    rows = [*marked("TRUE", "FALSE"), ("kit", "tunes", "bell", "NA")]
    assert "--where correct=VALUE" in refusal(write(lines([(*HEADER, "correct"), *rows])))


def test_held_out_parts_may_label_their_rows_without_a_header(write):
    write(lines(ROWS[2:]), "train.txt")
    test = write(lines([(*ROWS[0], "1"), (*FALSE_ROWS[0], "-1"), (*ROWS[1], "1")]), "test.txt")
    assert facts_of(test.parent) == FACTS
    write(lines([(*ROWS[0], "1"), (*FALSE_ROWS[0], "0"), (*ROWS[1], "1")]), "test.txt")
    assert "--where 4=VALUE" in refusal(test.parent)
    assert facts_of(test.parent, where="4=1") == FACTS


def test_where_is_refused_if_there_is_nothing_to_select_by(write):
    assert "further column" in refusal(write(lines()), where="checked=1")


def test_a_label_is_not_the_object_in_amies_layout(write):
    assert "fourth column" in refusal(write("<a>\t<r>\t<b>\t1\n<a>\t<r>\t<c>\t-1\n"))


def test_every_ignored_column_is_named(write):
    rows = [(*row, "1", "book", str(n % 2)) for n, row in enumerate(ROWS)]
    graph = read_graph(write(lines([(*HEADER, "weight", "seen in", "directed"), *rows])))
    assert facts_of(graph) == FACTS
    assert "ignored 3 columns: 'weight', 'seen in', 'directed'" in graph.source.notices[0]
