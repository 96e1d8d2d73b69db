"""Edges and nodes whose tables give types: type columns, Neo4j, APOC and KGX."""

import random

import pandas as pd
import pytest

from rulemine.readers.read import read_graph
from tests.readers.examples import facts_of, lines, refusal

EDGES = [("player", "1", "plays", "horn", "1"), ("horn", "1", "made_in", "town", "2")]
FACTS = {("player:1", "plays", "horn:1"), ("horn:1", "made_in", "town:2")}
HEADER = "head_type,head,relation,tail_type,tail\n"


def types(graph):
    return pd.Series(graph.types, graph.entities.ids).dropna().to_dict()


def labels(graph):
    return dict(zip(graph.entities.ids, graph.entities.labels, strict=True))


@pytest.mark.parametrize(
    "header",
    [
        HEADER,
        "Source Type,Source,Type,Target Type,Target\n",
        "subject_category,subject,predicate,object_category,object\n",
        "from_kind,from_id,edge_type,to_kind,to_id\n",
        "x_type,x_id,relation,y_type,y_id\n",
        "Exported edges\n\n" + HEADER,
    ],
)
def test_ids_numbered_per_type_are_kept_apart(write, header):
    graph = read_graph(path := write(header + lines(EDGES)))
    assert facts_of(path) == FACTS
    assert types(graph) == {"player:1": "player", "horn:1": "horn", "town:2": "town"}
    assert not any("ignored" in notice for notice in graph.source.notices)


@pytest.mark.parametrize("seed", range(5))
def test_a_type_and_an_id_are_one_entity_in_all_files(write, seed):
    pick = random.Random(seed).choice
    rows = [tuple(map(pick, ["abc", "123", "pq", "abc", "123"])) for _ in range(40)]
    names = ["train.csv", "valid.csv", "test.csv"]
    paths = [write(HEADER + lines(rows[n::3]), name) for n, name in enumerate(names)]
    assert facts_of(paths) == {(f"{a}:{s}", r, f"{b}:{o}") for a, s, r, b, o in rows}


def test_ids_that_are_unique_keep_their_names(write):
    graph = read_graph(write(HEADER + "player,1,plays,horn,2\nplayer,Ivy,plays,horn,H7\n"))
    assert types(graph) == {"1": "player", "2": "horn", "Ivy": "player", "H7": "horn"}


def test_a_word_under_two_types_is_one_entity(write):
    graph = read_graph(write(HEADER + "pupil,Ivy,plays,horn,alto\ntutor,Ivy,teaches,pupil,Max\n"))
    assert sorted(graph.entities.ids) == ["Ivy", "Max", "alto"]
    assert "'Ivy' has the types 'pupil', 'tutor'" in graph.source.notices[0]


def test_the_case_of_a_type_does_not_split_an_entity(write):
    path = write(HEADER + "player,1,plays,horn,1\nHorn,1,made_in,town,2\n")
    assert len(read_graph(path).entities) == 3


def test_a_column_of_ids_saved_as_floats_still_joins(write):
    assert facts_of(write(HEADER + "player,1,plays,horn,1.0\nhorn,1,made_in,town,2.0\n")) == FACTS


def test_an_id_without_a_type_takes_the_only_one_it_can_have(write):
    typed = write(HEADER + lines(EDGES))
    more = write("head,relation,tail\n2,lies_in,Peru\n", "more.csv")
    assert facts_of([typed, more]) == {*FACTS, ("town:2", "lies_in", "Peru")}
    message = refusal(write(HEADER + lines(EDGES) + ",1,likes,town,2\n"))
    assert "line 4: '1' has no type, and is an id of each of 'horn', 'player'" in message


def test_one_type_column_alone_types_nothing(write):
    graph = read_graph(write("source,relation,target,source_type\n1,likes,2,book\n1,likes,3,web\n"))
    assert (len(graph.entities), types(graph)) == (3, {})


def test_options_apply_to_typed_edges(write):
    path = write("who_type,who,does,what_type,what\n" + lines(EDGES) + "horn,1,made_in,town,NULL\n")
    assert facts_of(path, columns="who,does,what", missing=["NULL"]) == FACTS
    path = write(HEADER + lines(EDGES))
    assert facts_of(path, where=["head_type=horn"]) == {("1", "made_in", "2")}


def test_names_beside_typed_ids_are_shown(write):
    header = "from_id,from_type,from_name,relation,to_id,to_type,to_name\n"
    graph = read_graph(write(header + "1,player,Ivy,plays,1,horn,alto\n"))
    assert labels(graph) == {"player:1": "Ivy", "horn:1": "alto"}


def test_primekg_keeps_its_indexes(write):
    header = "relation,x_index,x_id,x_type,x_name,y_index,y_id,y_type,y_name\n"
    graph = read_graph(write(header + "treats,0,9,drug,rest,1,9,disease,flu\n"))
    assert types(graph) == {"0": "drug", "1": "disease"}
    assert labels(graph) == {"0": "rest", "1": "flu"}


def test_neo4j_nodes_give_types_names_and_properties(write):
    header = "id:ID(Player){id-type:int},name,born:int,tunes:string[],x:IGNORE,:LABEL\n"
    write(header + "1,Ivy,1990.0,jig;reel,x,Pupil;Person\n2,Max,NaN,,x,\n", "db/players.csv")
    write(":START_ID(Player),role,:END_ID(Horn)\n1,lead,1\n", "db/PLAYS.csv")
    folder = write(":START_ID(Player),:END_ID(Player),:TYPE\n2,1,KNOWS\n", "db/more.csv").parent
    assert facts_of(folder) == {
        ("Player:1", "PLAYS", "Horn:1"),
        ("Player:2", "KNOWS", "Player:1"),
        *(("Player:1", *pair) for pair in [("born", "1990"), ("tunes", "jig"), ("tunes", "reel")]),
    }
    graph = read_graph(folder)
    assert types(graph) == {"Player:1": "Pupil", "Player:2": "Player", "Horn:1": "Horn"}
    assert labels(graph)["Player:2"] == "Max"
    assert sorted(graph.entities.ids[graph.literals]) == ["1990", "jig", "reel"]


def test_a_neo4j_header_in_a_file_of_its_own_is_refused(write):
    assert "has only a header" in refusal(write(":START_ID,:END_ID,:TYPE\n"))


@pytest.mark.parametrize(
    "header",
    [
        '"_id","_labels","name","age","_start","_end","_type","since"',
        "_id:id,_labels:label,name,age:long,_start:id,_end:id,_type:label,since:long",
    ],
)
def test_an_apoc_export_has_nodes_and_edges_and_no_node_is_a_value(write, header):
    path = write(
        f"{header}\n"
        '"0",":Player:Person","Ivy","7",,,,\n"7",":Horn","alto","",,,,\n,,,,"0","7","PLAYS","2020"\n'
    )
    assert facts_of(path) == {("Player:0", "PLAYS", "Horn:7"), ("Player:0", "age", "7")}
    assert labels(read_graph(path)) == {"Player:0": "Ivy", "Horn:7": "alto", "7": "7"}


def test_edges_are_found_below_any_number_of_nodes(write):
    nodes = lines((str(n), ":Player", "", "", "") for n in range(100))
    path = write(f"_id,_labels,_start,_end,_type\n{nodes},,1,2,KNOWS\n")
    assert types(read_graph(path)) == {"1": "Player", "2": "Player"}


def test_kgx_edges_use_the_predicate_and_nodes_give_names_and_categories(write):
    edges = "id,subject,predicate,object,relation,negated\n1,G:1,causes,D:1,RO:1,\n"
    write(edges + "2,G:1,causes,D:2,RO:1,True\n", "kg/kg_edges.csv")
    nodes = "id\tcategory\tname\txref\nG:1\tbiolink:NamedThing|biolink:Gene\tabc\tX:1\n"
    folder = write(nodes + "D:1\tbiolink:Disease\tflu\t\n", "kg/kg_nodes.tsv").parent
    assert facts_of(folder) == {("G:1", "causes", "D:1")}
    graph = read_graph(folder)
    assert types(graph) == {"G:1": "biolink:Gene", "D:1": "biolink:Disease"}
    assert labels(graph) == {"G:1": "abc", "D:1": "flu"}


@pytest.mark.parametrize("title", ["", "The band\n\n"])
def test_a_table_of_nodes_joins_a_plain_edge_list(write, title):
    write("Source,Target,relation\n1,2,plays\n", "g/edges.csv")
    folder = write(
        title + "Id,Label,type,age\n1,Ivy,player,2\n2,alto,horn,\n", "g/nodes.csv"
    ).parent
    assert facts_of(folder) == {("player:1", "plays", "horn:2"), ("player:1", "age", "2")}


@pytest.mark.parametrize("name", ["ids-per-type.csv", "neo4j-id-spaces", "apoc-export-all.csv"])
def test_workers_live_where_their_shop_is(shared, name):
    facts = read_graph(shared / "misread" / name).to_frame()
    by = {r: t.drop(columns="relation") for r, t in facts.groupby("relation")}
    body = by["works_at"].merge(by["shop_in"].set_axis(["object", "town"], axis=1))
    assert len(body) == 40
    assert len(body.merge(by["lives_in"].set_axis(["subject", "town"], axis=1))) == 35
