"""Results of SPARQL queries, as a real store writes them."""

import pytest
from pyoxigraph import QueryResultsFormat, RdfFormat, Store

from rulemine.readers.read import read_graph
from tests.readers.examples import facts_of, refusal

TEXTS = r"""@prefix : <http://a.org/> .
    :ivy :plays :oboe ; :says "a \"b\",\tc\\", "two\nlines", "7" ."""
TYPED = TEXTS + ':max :aged 7, 7.5, 1e3, true ; :says "salut"@fr, "", "1900"^^:year .'


def results(turtle, form, query="SELECT ?s ?p ?o { ?s ?p ?o }"):
    store = Store()
    store.load(turtle, RdfFormat.TURTLE)
    return store.query(query).serialize(format=form)


@pytest.mark.parametrize(
    ("turtle", "form"),
    [(TYPED.replace("1e3, ", ""), QueryResultsFormat.TSV), (TEXTS, QueryResultsFormat.CSV)],
)
def test_results_give_the_graph_that_was_queried(write, turtle, form):
    paths = write(results(turtle, form), "results.txt"), write(turtle, "a.ttl")
    assert facts_of(paths[0]) == facts_of(paths[1])
    ours, theirs = (graph.entities.ids[graph.literals].tolist() for graph in map(read_graph, paths))
    assert ours == theirs


def test_a_bad_term_is_refused_by_its_line(write):
    text = "?s\t?p\t?o\n<a:a>\t<a:b>\t<a:c>\n\n<a:a>\t<a:b>\tplain words\n"
    assert "line 4" in refusal(write(text, "a.tsv"))


def test_three_variables_of_other_names_need_the_user_to_say(write):
    path = write('?who\t?does\t?what\n<a:ivy>\t<a:plays>\t"oboe"@en\n', "a.tsv")
    assert "--columns 1,2,3" in refusal(path)
    assert facts_of(path, columns="1,2,3") == {("a:ivy", "a:plays", '"oboe"@en')}
    assert facts_of(path, key="who") == {("a:ivy", "does", "a:plays"), ("a:ivy", "what", "oboe")}
