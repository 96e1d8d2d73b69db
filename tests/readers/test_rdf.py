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


def test_blank_nodes_belong_to_their_file_or_to_their_split(write):
    def nodes(*names):
        paths = [write(f"_:b <{X}in> <{X}{name}> .\n", name) for name in names]
        return len({subject for subject, _, _ in facts_of(paths)})

    assert nodes("a.nt", "b.ttl") == 2
    assert nodes("train.nt", "test.nt") == 1
    assert nodes("train.nt", "test.nt", "more.nt") == 2
    assert nodes("a/train.nt", "a/test.nt", "b/train.nt", "b/test.nt") == 2


def test_relative_iris_keep_their_spelling(write):
    names = ["b", "/b", "../b", "../../b", "//host/b", "#b", "c/b"]
    path = write("".join(f'<{name}> <r> "1"^^<t> .' for name in names), "a.ttl")
    assert facts_of(path) == {(name, "r", '"1"^^<t>') for name in names}
    assert read_graph(path).literals.sum() == 1


@pytest.mark.parametrize("name", ["a.nt", "a.ttl", "a.txt"])
@pytest.mark.parametrize("term", [f"<{X}a b>", f"<{X}50%>", f"<{X}a#b#c>", '"z"@zh-classical'])
def test_an_imperfect_term_needs_lenient(write, name, term):
    iri = term if term.startswith("<") else f"<{X}a>"
    path = write(f"{TRIPLES}{iri} {iri} {term} .\n", name)
    assert "line 3" in refusal(path) and "--lenient" in refusal(path)
    assert facts_of(path, lenient=True) == {*FACTS, (iri[1:-1], iri[1:-1], term.strip("<>"))}


def test_lenient_skips_a_line_that_cannot_be_parsed_and_says_so(write):
    graph = read_graph(write(f"<{X}a\\b> <{X}r> <{X}c> .\n{TRIPLES}", "a.nt"), lenient=True)
    assert facts_of(graph) == FACTS and "skipped 1 statement" in graph.source.notices[0]
    assert "line end" in refusal(write(f"<{X}a\\u000A> <{X}r> <{X}c> .", "a.nt"), lenient=True)


@pytest.mark.parametrize("name", ["a.owl", "a.nt"])
def test_input_format_overrides_the_extension(write, name):
    path = write(SAVED["a.ttl"], name)
    assert "--input-format ttl" in refusal(path)
    assert facts_of(path, input_format="ttl") == FACTS


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "US-ASCII", "windows-1252", "UTF-8"])
def test_xml_is_decoded_as_it_declares(write, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + SAVED["a.rdf"].replace("Sit", "Café")
    path = write(text.encode(encoding, "xmlcharrefreplace"), "a.rdf")
    assert '"Café. Down ."@en' in {object_ for *_, object_ in facts_of(path)}


@pytest.mark.parametrize(
    ("text", "syntax"),
    [
        ('<?xml version="1.0"?>\n<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "OWL/XML"),
        (f"Prefix(:=<{X}>)\nOntology()", "functional"),
    ],
)
def test_owls_other_syntaxes_are_named(write, text, syntax):
    assert syntax in refusal(write(text, "a.owl"))
