"""Files that other people made, as their users have them."""

import json
import re

import numpy as np
import pytest

import rulemine
from rulemine.readers.read import read_graph
from tests.readers.examples import facts_of, refusal


def test_each_awkward_input_gives_its_recorded_result(shared):
    cases = json.loads((shared / "inputs/cases.json").read_text(encoding="utf-8"))
    for name, case in cases.items():
        path, options = shared / "inputs" / name, case.get("options", {})
        if "facts" in case:
            assert facts_of(path, **options) == set(map(tuple, case["facts"])), name
        elif "fact_count" in case:
            assert len(read_graph(path)) == case["fact_count"], name
        else:
            assert all(word in refusal(path) for word in case["message_names"]), name
        if "key" in options:
            assert facts_of(path) == facts_of(path, **options), name
        elif options:
            assert "--columns" in refusal(path), name


@pytest.mark.parametrize(
    ("name", "facts", "relations"),
    [
        ("hetionet-10.sif", 240, 24),
        ("hetionet-5k.sif.gz", 99_676, 24),
        ("yago2-sample.tsv.gz", 46_654, 33),
        ("dbpedia-literals.ttl.bz2", 85_075, 286),
        ("kgx-edges.jsonl", 5, 1),
        ("umls.tar.gz", 6_529, 46),
    ],
)
def test_public_formats_are_read_whole(shared, name, facts, relations):
    graph = read_graph(shared / "formats" / name)
    assert (len(graph), len(graph.relations)) == (facts, relations)


def test_openkes_wn18rr_is_wn18rr(shared):
    ours, theirs = read_graph(shared / "data/wn18rr"), read_graph(shared / "formats/openke-wn18rr")
    assert list(ours.entities.ids) == list(theirs.entities.ids)
    for part in ("train", "valid", "test"):
        assert np.array_equal(getattr(ours.parts, part), getattr(theirs.parts, part))


def test_the_w3c_n_triples_suite(shared):
    folder = shared / "formats/w3c-n-triples"
    manifest = facts_of(folder / "manifest.ttl")
    paths = [folder / name for _, relation, name in manifest if relation.endswith("#action")]
    bad = [path for path in paths if "-bad-" in path.name]
    assert (len(paths) - len(bad), len(bad)) == (41, 29)
    for path in paths:
        if path in bad:
            assert re.search(r", line \d+: ", refusal(path)), path.name
        elif "-file-" in path.name:
            assert "no facts" in refusal(path), path.name
        else:
            assert len(read_graph(path)), path.name


MISREAD = """base.tsv negated-edges.tsv sssom-not.tsv labelled-negatives.tsv labelled-negatives-bare
    twin-relations.tsv mostly-mirrored.tsv ids-per-type.csv neo4j-id-spaces apoc-export-all.csv
    kgx-both.tsv sparql-results.tsv edges.jsonl graph.jsonld graph.graphml graph.gexf blank-nodes
    ids-hrt libkge odd-iris.nt turtle-inside.owl part-like-names shards yes-no-attributes.tsv"""


@pytest.mark.parametrize("name", MISREAD.split())
def test_each_easily_misread_input_gives_its_recorded_result(shared, name):
    cases = json.loads((shared / "misread/cases.json").read_text(encoding="utf-8"))
    assert set(cases) == set(MISREAD.split())
    case = cases[name]
    if "rule" in case:  # each holds the base graph
        case = cases["base.tsv"] | case
    if "mrr_at_most" in case:
        run = rulemine.mine(shared / "misread" / name, epochs=10, threads=1)
        assert run.metrics.query("task == 'both'")["mrr"].max() <= case["mrr_at_most"]
        return
    graph = read_graph(shared / "misread" / name, **case.get("options", {}))
    found = {
        "fact_count": len(graph),
        "entity_count": len(graph.entities),
        "relations": list(graph.relations.ids),
    }
    if "rule" in case:
        facts = graph.with_labels(graph.to_frame(), relation="relation")
        names = facts.get("relation_name", facts["relation"]).str.removeprefix("biolink:")
        first, second, head = (facts[names == relation] for relation in case["rule"])
        paths = first.merge(second, left_on="object", right_on="subject")
        pairs = set(zip(paths["subject_x"], paths["object_y"], strict=True))
        known = set(zip(head["subject"], head["object"], strict=True))
        found |= {"body_size": len(pairs), "support": len(pairs & known)}
    expected = {key: case[key] for key in found if key in case}
    assert expected and expected == {key: found[key] for key in expected}
