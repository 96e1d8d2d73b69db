"""Which row is the header, and which column is which."""

import pytest

from rulemine.readers.read import read_graph
from tests.graphs import triples
from tests.readers.examples import FACTS, HEADER, ROWS, facts_of, lines, refusal


def table(header, pattern):
    return header + "\n" + "".join(pattern.format(*row, n=n) + "\n" for n, row in enumerate(ROWS))


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        (" OBJECT , Subject,predicate", "{2},{0},{1}"),
        (",head,relation,tail", "{n},{0},{1},{2}"),
        (",0,1,2", "{n},{0},{1},{2}"),
        ("Source Node,Target Node,Edge Type,weight", "{0},{2},{1},0.5"),
        ("subject,predicate,object,source,type", "{0},{1},{2},book,sure"),
        ("from_id,to_id,relation", "{0},{2},{1}"),
        ("source,metaedge,target", "{0},{1},{2}"),
        (":START_ID(Thing),type,thing:END_ID(Thing),:TYPE", "{0},x,{2},{1}"),
        ("id,node1,label,node2,relation", "e{n},{0},{1},{2},x"),
        ("relation,display_relation,x_index,x_id,y_index,y_id", "{1},x,{0},1,{2},1"),
    ],
)
def test_the_usual_headers_are_known(write, header, pattern):
    assert facts_of(write(table(header, pattern))) == FACTS


def test_primekg_entities_are_shown_by_name(write):
    graph = read_graph(write("relation,x_index,x_name,y_index,y_name\ntreats,0,rest,1,flu\n"))
    assert (list(graph.entities.ids), list(graph.entities.labels)) == (["0", "1"], ["rest", "flu"])


@pytest.mark.parametrize("first", [("Player", "Does", "Thing"), ("ivy", "relation", "thing")])
def test_a_first_row_that_may_be_a_header_needs_the_user_to_say(write, first):
    path = write(lines([first, *ROWS]))
    message = refusal(path)
    assert all(word in message for word in (first[1], "line 1", "--header", "--no-header"))
    assert facts_of(path, header=True) == FACTS
    assert facts_of(path, header=False) == {first, *FACTS}


def test_a_fact_in_a_headers_words_is_not_dropped(write):
    rows = triples("source type target, spring type source, well type source")
    assert "--no-header" in refusal(write(lines(rows)))
    assert facts_of(write(lines(rows[::-1]))) == set(rows)


def test_a_header_stays_one_though_a_relation_has_its_name(write):
    rows = [*ROWS, ("ivy", "type", "person")]
    assert facts_of(write(lines([("source", "type", "target"), *rows]))) == set(rows)


def test_a_title_is_skipped_above_a_header_and_named_above_facts(write):
    graph = read_graph(write("The band,,\nSaved,today\n\n" + lines([HEADER, *ROWS])))
    assert len(graph) == len(FACTS) and "'The band'" in graph.source.notices[0]
    message = refusal(write("The band,,\n" + lines()))
    assert "'The band'" in message and "title" in message


def test_facts_above_a_header_are_not_taken_for_titles(write):
    assert "above the header" in refusal(write(lines([ROWS[0], HEADER, *ROWS[1:]])))


def test_the_relation_may_come_last(write):
    assert facts_of(write(lines((s, o, r) for s, r, o in ROWS))) == FACTS


@pytest.mark.parametrize(
    "text",
    [
        lines((r, s, o) for s, r, o in ROWS),
        lines((*row, "1990") for row in ROWS),
        "".join(f"{n},{n + 1},{n % 2}\n" for n in range(9)),
        table("from_id,from_name,kind,to_id,to_name", "1,{0},{1},2,{2}"),
        table("source,target,type,label", "{0},{2},sure,{1}"),
    ],
)
def test_unclear_columns_are_listed_with_the_options_that_settle_them(write, text):
    message = refusal(write(text))
    assert all(word in message for word in ("--columns", "--key", repr(text.split(",")[0])))


def test_a_weight_is_not_taken_for_the_relation(write):
    assert "--columns" in refusal(write(table("from,to,weight", "{0},{2},0.5")), header=True)


@pytest.mark.parametrize(
    "columns", ['Who, "Does, or is", WHAT', ["who", "Does, or is", "what"], [3, 1, "what"]]
)
def test_columns_are_chosen_by_name_or_position(write, columns):
    path = write(table('"Does, or is",Year,Who,What', "{1},1990,{0},{2}"))
    assert facts_of(path, columns=columns) == FACTS


def test_positions_need_no_header(write):
    assert facts_of(write(lines((r, "x", s, o) for s, r, o in ROWS)), columns="3,1,4") == FACTS


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": "subjct,relation,object"}, "Did you mean 'subject'"),
        ({"columns": "1,2,4"}, "no column '4'"),
        ({"columns": "1,2,subject"}, "different"),
        ({"columns": "1,2"}, "three columns"),
        ({"key": "subjct"}, "Did you mean 'subject'"),
        ({"sheet": "One"}, "for workbooks"),
        ({"encoding": "klingon"}, "unknown"),
        ({"undirected": "teachs"}, "Did you mean 'teaches'"),
        ({"colums": "1,2,3"}, "Did you mean 'columns'"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(write, options, cause):
    assert cause in refusal(write(lines([HEADER, *ROWS])), **options)


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("Source,Beziehung,Target,Type", "{0},{1},{2},Directed"),
        ("Source,Target,Type,Id,Label,Weight", "{0},{2},Directed,{n},{1},1"),
    ],
)
def test_gephis_type_is_no_relation(write, header, pattern):
    assert facts_of(write(table(header, pattern))) == FACTS
    graph = read_graph(write(table(header, pattern.replace("Directed", "Undirected"))))
    assert "--undirected plays" in graph.source.notices[0]


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("source,target", "{0},{2}"),
        ("source,target,weight", "{0},{2},0.{n}"),
        ("source,target,Type,Label", "{0},{2},Directed,"),
    ],
)
def test_an_edge_list_is_told_at_once_what_works(write, header, pattern):
    path = write(table(header, pattern))
    assert "--key source" in refusal(path) == refusal(path, header=True)
    assert {(s, "target", o) for s, _, o in ROWS} <= facts_of(path, key="source")


def test_two_columns_are_not_asked_for_three(write):
    assert "Add a column" in refusal(write(lines(row[::2] for row in ROWS)))


@pytest.mark.parametrize("top", ["# saved today, by Ann, v2\nWho,Tie,What\n", "# Who,Tie,What\n"])
def test_a_comment_is_the_header_only_if_no_other_follows(write, top):
    assert facts_of(write(top + lines()), header=True) == FACTS


def test_a_column_of_few_values_is_not_taken_for_the_relations(write):
    def survey(*answers):
        habits = enumerate(["smokes", "drinks", "runs"])
        return [(f"p{n}", habit, answers[(n + k) % 2]) for k, habit in habits for n in range(6)]

    assert facts_of(write(lines(survey("yes", "no")))) == set(survey("yes", "no"))
    assert "--columns" in refusal(write(lines(survey("often", "never"))))
