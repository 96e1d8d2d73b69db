"""JSON Lines, JSON-LD, GraphML, GEXF and numbered facts."""

import gzip
import json
import shutil
import socket

import networkx as nx
import pytest

from rulemine.readers.read import read_graph
from tests.graphs import triples
from tests.readers.examples import FACTS, HEADER, ROWS, facts_of, lines, refusal

NETWORK = nx.MultiDiGraph([(s, o, {"label": r}) for s, r, o in ROWS])


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def json_ld(*nodes, context=None):
    return json.dumps({"@context": context or {"@vocab": ""}, "@graph": nodes})


TEXTS = {
    "jsonl": json_lines(*(dict(zip(HEADER, row, strict=True)) for row in ROWS)),
    "jsonld": json_ld(*({"@id": s, r: {"@id": o}} for s, r, o in ROWS)),
    "graphml": "\n".join(nx.generate_graphml(NETWORK)),
    "gexf": "\n".join(nx.generate_gexf(NETWORK)),
}


def shown(graph):
    entities, relations = graph.entities.labels, graph.relations.labels
    return {(entities[s], relations[r], entities[o]) for s, r, o in graph.facts}


@pytest.mark.parametrize("kind", TEXTS)
def test_each_format_reads_however_it_is_packed(write, tmp_path, kind):
    text = TEXTS[kind]
    write('{"rows": 7}', "band/package.json")
    write('{"rows": 7}', "band/metadata.jsonl")
    path = write(gzip.compress(text.encode()), f"band/facts.{kind}.gz")
    archive = shutil.make_archive(tmp_path / "packed", "zip", path.parent)
    assert facts_of(path) == facts_of(path.parent) == facts_of(archive) == FACTS
    assert facts_of(write(text, "facts.json"), input_format=kind) == FACTS
    assert facts_of(write("\ufeff" + text.replace("\n", "\r\n"), f"windows.{kind}")) == FACTS
    assert f"cut.{kind}" in refusal(write(text[:-9], f"cut.{kind}"))


@pytest.mark.parametrize("kind", ["jsonl", "jsonld"])
def test_json_is_never_split_at_its_commas(write, kind):
    assert facts_of(write(TEXTS[kind], "facts.txt")) == FACTS


@pytest.mark.parametrize("stray", ["train.jsonl", "train_log.jsonl", "a.jsonld", "drawing.gexf"])
def test_a_stray_file_beside_tables_is_skipped(write, stray):
    write("{}", f"band/{stray}")
    graph = read_graph(write(lines(), "band/train.csv").parent)
    assert facts_of(graph) == FACTS and stray in graph.source.notices[0]


def test_a_part_of_a_split_may_be_in_another_format(write):
    write(json_lines(["ivy", "plays", "harp"]), "band/test.ndjson")
    assert len(read_graph(write(lines(), "band/train.csv").parent).parts.test) == 1


def test_json_keys_may_come_late_and_hold_anything(write):
    rows = [{"s": "a", "p": "r", "o": "2020-01-02T03:04:05"}] * 3000
    rows += [
        {"o": 2**70 + 1, "p": "r", "s": 7.0, "sources": ["x", "y"], "by": {"name": "ivy"}},
        {"s": "a", "p": "r", "o": "b", "negated": True},
    ]
    expected = {("a", "r", "2020-01-02T03:04:05"), ("7", "r", str(2**70 + 1))}
    assert facts_of(write(json_lines(*rows), "a.jsonl")) == expected


def test_json_lines_may_be_records_with_nested_objects(write):
    rows = {"id": "ivy", "home": {"city": "Oslo"}}, {"id": "max", "home": None, "plays": "oboe"}
    expected = {("ivy", "home.city", "Oslo"), ("max", "plays", "oboe")}
    assert facts_of(write(json_lines(*rows), "people.jsonl"), key="id") == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"s": "a", "p": "r"}', "line 3: the object is missing"),
        ('{"s": "a", "p": "r", "o": ["b", "c"]}', "'o' has several values"),
        ('{"s": "a", "p": "r", "o": {"id": "b"}}', "line 3"),
        ('["a", "r", "b"]', "line 3: expected one whole JSON object"),
        ('{"s": "a",', "line 3: expected one whole JSON object"),
    ],
)
def test_a_json_line_that_is_no_fact_is_refused(write, line, cause):
    assert cause in refusal(write('{"s": "b", "p": "q", "o": "c"}\n\n' + line, "a.jsonl"))


def test_a_remote_context_is_never_fetched(write):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/context"
        for context in (address, {"@import": address}):
            assert "remote @context" in refusal(write(json_ld(context=context), "a.jsonld"))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_json_ld_drops_nothing_in_silence(write):
    context = {"plays": {"@id": "urn:plays", "@type": "@id"}}
    ivy = {"@id": "ivy", "plays": "oboe", "age": 7}
    assert "'age'" in read_graph(write(json_ld(ivy, context=context), "a.jsonld")).source.notices[0]
    path = write(json_ld(ivy, {"@id": "old max", "plays": "oboe"}, context=context), "b.jsonld")
    assert "--lenient" in refusal(path)
    assert ("old max", "urn:plays", "oboe") in facts_of(path, lenient=True)


GRAPHML = """<graphml>
<key id="r" for="edge" attr.name="labelE"><default>knows</default></key>
<key id="n" for="node" attr.name="name"/>
<graph edgedefault="directed">
  <node id="1"><data key="n">ivy</data><data key="labels">Person</data></node>
  <node id="2"><data key="n">max</data>
    <graph edgedefault="undirected"><node id="3"/><edge source="2" target="3"/></graph>
  </node>
  <edge id="e" source="1" target="2"><data key="r">teaches</data></edge>
  <edge id="e" source="1" target="2" directed="false"><data key="r">likes</data></edge>
</graph></graphml>"""
GEXF = """<gexf xmlns="http://gexf.net/1.3" version="1.3"><graph>
<attributes class="node"><attribute id="0" title="Type" type="string"/></attributes>
<nodes>
  <node id="1" label="ivy"><attvalues><attvalue for="0" value="Person"/></attvalues></node>
  <node id="2" label="max"/><node id="3"/>
</nodes><edges>
  <edge source="2" target="3" label="knows"/>
  <edge id="e" source="1" target="2" type="directed" kind="teaches"/>
  <edge id="e" source="1" target="2" type="mutual" kind="likes"/>
</edges></graph></gexf>"""


@pytest.mark.parametrize("name", ["a.graphml", "a.xml", "a.gexf"])
def test_a_graph_file_keeps_every_edge_with_names_and_types(write, name):
    graph = read_graph(write(GEXF if name == "a.gexf" else GRAPHML, name))
    expected = "ivy teaches max, ivy likes max, max likes ivy, max knows 3, 3 knows max"
    assert shown(graph) == set(triples(expected))
    assert list(graph.entities.ids[graph.types == "Person"]) == ["1"]


def test_files_that_give_one_id_to_two_nodes_are_not_joined(write):
    paths = [write(GRAPHML, "a.graphml"), write(GEXF, "b.gexf")]
    assert len(read_graph(paths)) == 5
    write(GEXF.replace("ivy", "kit"), "b.gexf")
    assert "'1' is 'ivy'" in refusal(paths)


def test_an_external_entity_is_not_resolved(write):
    declaration = f'<!DOCTYPE graphml [<!ENTITY x SYSTEM "{write("kit", "name.txt").as_uri()}">]>'
    text = declaration + GRAPHML.replace("ivy", "&x;")
    assert "undefined entity" in refusal(write(text, "a.graphml"))


def test_an_unclear_edge_attribute_is_asked_for(write):
    network = nx.DiGraph([("a", "b", {"label": "x", "kind": "r"})])
    path = write("\n".join(nx.generate_graphml(network)), "a.graphml")
    assert "--edge-attribute" in refusal(path)
    assert facts_of(path, edge_attribute="kind") == {("a", "r", "b")}


ENTITIES, RELATIONS = sorted({row[p] for row in ROWS for p in (0, 2)}), sorted({r[1] for r in ROWS})
DGL_KE = ("train.txt", "entities.dict", "relations.dict")


def numbered(write, names=DGL_KE, order=(0, 1, 2), step=1, separator="\t", entities=ENTITIES):
    ids = [(ENTITIES.index(s), RELATIONS.index(r), ENTITIES.index(o)) for s, r, o in ROWS]
    facts = [[str(row[p]) for p in order] for row in ids]
    listings = [[(str(n), x)[::step] for n, x in enumerate(xs)] for xs in (entities, RELATIONS)]
    paths = [
        write(lines(rows, separator), f"band/{name}")
        for name, rows in zip(names, [facts, *listings], strict=True)
    ]
    return paths[0].parent


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    "how",
    [
        {"names": ("train.del", "entity_ids.del", "relation_ids.del")},
        {"names": ("train.tsv", "entity.dict", "relation.dict"), "separator": "|"},
        {"names": ("train.txt", "entity2id.txt", "relation2id.txt"), "order": (0, 2, 1)},
        {"order": (1, 0, 2)},
    ],
)
def test_numbered_facts_take_the_names_in_their_dictionaries(write, how, step):
    assert facts_of(numbered(write, step=step, **how)) == FACTS


@pytest.mark.parametrize("step", [1, -1])
def test_names_that_are_numbers_are_not_taken_for_ids(write, step):
    folder = numbered(write, step=step, entities=[f"0{n}" for n in range(6, 0, -1)])
    assert ("05", "plays", "03") in facts_of(folder)


def test_two_ids_with_one_name_stay_apart(write):
    folder = numbered(write, entities=[name.replace("max", "ivy") for name in ENTITIES])
    assert ("ivy (1)", "teaches", "ivy (2)") in facts_of(folder)


def test_named_facts_need_no_dictionary(write):
    folder = numbered(write)
    write(lines(ROWS, "\t"), "band/train.txt")
    assert facts_of(folder) == FACTS


def test_an_order_that_the_ids_dont_show_is_asked_for(write):
    write("0\tivy\n1\tmax\n", "band/entities.dict")
    write("0\tlikes\n1\tteaches\n", "band/relations.dict")
    folder = write("0\t1\t0\n1\t0\t1\n", "band/train.txt").parent
    assert "--columns" in refusal(folder)
    assert facts_of(folder, columns="1,3,2") == set(triples("ivy likes max, max teaches ivy"))


def test_a_list_of_names_is_for_entities_or_for_relations(write):
    folder = numbered(write)
    for name, fact in ("entities", ("ivy", "1", "oboe")), ("relations", ("1", "plays", "3")):
        graph = read_graph(folder / "train.txt", columns="1,2,3", names=folder / f"{name}.dict")
        assert fact in shown(graph)
