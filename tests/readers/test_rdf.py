import pytest

from rulemine.readers.read import read_graph
from tests.readers.examples import facts_of, refusal

X = "http://example.org/"
FACTS = {
    (X + "St._Ives", X + "near", X + "A.B."),
    (X + "St._Ives", X + "motto", '"Sit. Down ."@en'),
}
TRIPLES = f'<{X}St._Ives> <{X}near> <{X}A.B.> .\n<{X}St._Ives> <{X}motto> "Sit. Down ."@en .\n'
SAVED = {
    "a.nt": "\ufeff# a comment\r\n" + TRIPLES,
    "a.txt": TRIPLES,
    "a.tsv": TRIPLES.replace("> ", ">\t"),
    "a.nq": TRIPLES.replace(" .\n", f" <{X}graph> .\n"),
    "a.ttl": f'@prefix : <{X}> . :St._Ives :near <{X}A.B.> ; :motto "Sit. Down ."@en .',
    "a.rdf": f"""<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="{X}">
        <rdf:Description rdf:about="{X}St._Ives">
          <near rdf:resource="{X}A.B."/><motto xml:lang="en">Sit. Down .</motto>
        </rdf:Description></rdf:RDF>""",
}


@pytest.mark.parametrize("name", SAVED)
def test_every_syntax_gives_the_same_facts_and_literals(write, name):
    graph = read_graph(write(SAVED[name], name))
    assert facts_of(graph) == FACTS
    assert list(graph.entities.ids[graph.literals]) == ['"Sit. Down ."@en']


def test_a_syntax_error_has_its_line(write):
    assert "a.nt, line 3: " in refusal(write(TRIPLES + "<a> <b> .\n", "a.nt"))


def test_cut_off_xml_is_refused(write):
    assert "a.rdf, line 4: " in refusal(write(SAVED["a.rdf"].removesuffix("</rdf:RDF>"), "a.rdf"))


def test_a_huge_literal_is_refused(write):
    assert "limit" in refusal(write(f'<a:a> <a:b> "{"x" * 2**25}" .', "a.nt"))


def test_relative_iris_and_anonymous_nodes_get_the_same_names_every_time(write):
    path = write("<ivy> <owns> [ <is> <harp> ], [] .", "a.ttl")
    facts = facts_of(path)
    assert facts == facts_of(path) and len(facts) == 3
    assert {relation for _, relation, _ in facts} == {"owns", "is"}


def test_a_literal_cannot_be_mirrored_into_a_subject(write):
    assert "literal" in refusal(write(TRIPLES, "a.nt"), undirected="motto")


def test_amies_layout_has_three_columns_or_four(write):
    text = '<Jr.>\t<sang>\t<"Hey"_Jo>.\n<id1>\t<Jr.>\trdf:type\t<man> .\n\t<a>\t<is>\t"7"\n'
    graph = read_graph(write(text, "yago.tsv"))
    assert facts_of(graph) == {
        ("Jr.", "sang", '"Hey"_Jo'),
        ("Jr.", "rdf:type", "man"),
        ("a", "is", '"7"'),
    }
    assert list(graph.entities.ids[graph.literals]) == ['"7"']
    assert "line 4" in refusal(write(text + "<a>\t<b>.\n", "yago.tsv"))


def test_a_dot_is_part_of_a_name_in_a_plain_table(write):
    assert facts_of(write("<unk>\tis\tJr.\n")) == {("<unk>", "is", "Jr.")}
