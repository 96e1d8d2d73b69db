import json
from dataclasses import asdict

import pandas as pd
import pytest

from rulemine.readers.read import read_graph
from rulemine.readers.settings import ReadSettings
from tests.readers.examples import refusal

ROWS = [("Q1", "P1", "Q2"), ("Q2", "P2", "Q3")]


def labels(names):
    return dict(zip(names.ids, names.labels, strict=True))


def test_a_names_file_changes_labels_and_no_ids(write):
    graph = read_graph(ROWS, names=write("Q1\tEk, Ivy\nQ1\tlater\nQ2\t\nP1\tplays\nQ9\tnobody\n"))
    assert labels(graph.entities) == {"Q1": "Ek, Ivy", "Q2": "Q2", "Q3": "Q3"}
    assert labels(graph.relations) == {"P1": "plays", "P2": "P2"}


def test_a_header_says_where_the_names_are(write):
    graph = read_graph(ROWS, names=write("kind,name,id\nperson,Ivy,Q1\n"))
    assert labels(graph.entities)["Q1"] == "Ivy"


def test_no_two_relations_read_the_same(write):
    graph = read_graph(ROWS, names=write("P1,has\nP2,has\n"))
    assert list(graph.relations.labels) == ["has (P1)", "has (P2)"]


def test_a_names_file_for_another_graph_is_refused(write):
    assert "names none of the graph's ids" in refusal(ROWS, names=write("Ivy,Q1\nMax,Q2\n"))


def test_iris_are_short_where_that_is_unambiguous():
    graph = read_graph([("http://a.org/x/Ivy", "http://a.org/v#knows", "http://b.org/Ivy")])
    assert list(graph.relations.labels) == ["knows"]
    assert list(graph.entities.labels) == list(graph.entities.ids)


def test_rdfs_label_gives_the_english_name(write):
    turtle = r"""@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        <q1> <p1> <q2> ; rdfs:label "Efeu"@de, "The \"Ivy\""@en . <p1> rdfs:label "plays" ."""
    graph = read_graph(write(turtle, "a.ttl"))
    assert labels(graph.entities)["q1"] == 'The "Ivy"'
    assert labels(graph.relations)["p1"] == "plays"


@pytest.mark.parametrize(
    "names",
    [
        {7: "Ivy", 8: None},
        pd.Series({7: "Ivy"}),
        pd.DataFrame({"name": ["Ivy"], "id": [7]}),
        pd.DataFrame({"called": ["Ivy"]}, index=[7]),
    ],
)
def test_names_come_from_python_and_stay_out_of_the_saved_settings(names):
    options = asdict(ReadSettings(names=names))
    assert labels(read_graph([(7, "knows", 8)], **options).entities) == {"7": "Ivy", "8": "8"}
    assert json.loads(json.dumps(options))["names"] == f"the {type(names).__name__} of names"


def test_the_usual_label_properties_give_names_in_order_of_preference(write):
    turtle = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
        <q1> skos:altLabel "Alias" ; skos:prefLabel "Ivy" ; <knows> <q2> .
        <q2> <https://schema.org/name> "Max"@en-GB ; skos:prefLabel "Maximilian"@de ."""
    graph = read_graph(write(turtle, "a.ttl"))
    assert [labels(graph.entities)[id_] for id_ in ("q1", "q2")] == ["Ivy", "Max"]
    assert list(graph.relations.labels[graph.label_relations]) == ["prefLabel", "name", "altLabel"]
    assert graph.entities.number("Ivy") == graph.entities.number("q1")


def test_a_wikidata_property_has_the_label_of_its_entity(write):
    turtle = """@base <http://www.wikidata.org/> . <entity/Q1> <prop/direct/P19> <entity/Q2> .
        <entity/P19> <http://www.w3.org/2000/01/rdf-schema#label> "place of birth"@en ."""
    assert "place of birth" in read_graph(write(turtle, "a.ttl")).relations.labels


def test_a_literal_is_shown_as_its_text_where_no_other_name_is(write):
    graph = read_graph(write('<ivy> <has> 7, 8, "8", "oboe"@en, "ivy", "" .', "a.ttl"))
    shown = ["ivy", "7", '"8"^^xsd:integer', '"8"', "oboe", '"ivy"', '""']
    assert sorted(graph.entities.labels) == sorted(shown)
