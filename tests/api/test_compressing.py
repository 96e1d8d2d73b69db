import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import pytest

import rulemine
from rulemine.errors import InputError, OutputError
from rulemine.reasoning import compressed_file
from tests.exports.awkward import NAMES


@pytest.fixture(scope="module")
def graph():
    pairs = list(pairwise(NAMES))
    return rulemine.read_graph([(a, "=r", b) for a, b in pairs] + [(b, "007", a) for a, b in pairs])


@pytest.fixture(scope="module")
def compressed(graph):
    return rulemine.compress(graph)


def test_a_file_gives_back_the_facts_with_their_names_untouched(graph, compressed, tmp_path):
    compressed.save(tmp_path / "g.rules")
    assert compressed.kept_share == (len(graph) / 2 + 2) / len(graph)
    assert compressed.expand().equals(graph.to_frame())
    rulemine.expand(tmp_path / "g.rules", out=tmp_path / "g.parquet")
    assert rulemine.read_graph(tmp_path / "g.parquet").to_frame().equals(graph.to_frame())


def test_the_parts_of_a_folder_are_compressed_together(tmp_path):
    for part, fact in {"train": "a\tr\tb", "valid": "b\tr\tc", "test": "c\tq\td"}.items():
        (tmp_path / f"{part}.txt").write_text(fact + "\n")
    compressed = rulemine.compress(tmp_path)
    assert compressed.expand()["subject"].tolist() == ["a", "b", "c"]
    assert (compressed.kept_share, len(compressed.data)) == (1, compressed.plain_bytes)


def test_any_damaged_byte_and_any_cut_is_refused(compressed):
    data = compressed.data
    for place in range(len(data)):
        flipped = data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]
        for damaged in (flipped, data[:place]):
            with pytest.raises(InputError, match=r"damaged|Upgrade"):
                compressed_file.from_bytes(damaged, "g.rules")


def test_a_file_that_expands_to_other_facts_is_refused(compressed):
    contents = compressed_file.from_bytes(compressed.data, "")
    fewer = contents._replace(
        compression=replace(contents.compression, kept=contents.compression.kept[1:])
    )
    with pytest.raises(InputError, match="doesn't expand to the facts"):
        replace(compressed, data=compressed_file.to_bytes(fewer)).expand()


def test_only_a_compressed_graph_is_overwritten(compressed, tmp_path):
    facts = tmp_path / "facts.tsv"
    facts.write_text("a\tr\tb\n")
    with pytest.raises(OutputError, match="--force"):
        rulemine.compress(facts, out=facts)
    assert facts.read_text() == "a\tr\tb\n"
    compressed.save(tmp_path / "g.rules")
    rulemine.compress(facts, out=tmp_path / "g.rules")
    assert len(rulemine.expand(tmp_path / "g.rules")) == 1


@pytest.mark.parametrize(("name", "most"), [("wn18rr", 0.82), ("wn18", 0.505)])
def test_wordnet_keeps_few_rows(shared, name, most):
    graph = rulemine.read_graph(shared / "data" / name)
    compressed = rulemine.compress(graph)
    assert compressed.kept_share <= most
    assert compressed.expand().equals(graph.to_frame())


def test_compressing_and_checking_need_no_torch():
    script = """
import sys, rulemine
facts = [("a", "r", "b")]
rulemine.compress(facts).expand(), rulemine.check(["r(b, a) => r(a, b)"], facts)
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_what_compress_gave_can_be_expanded(graph, compressed):
    assert rulemine.expand(compressed).equals(graph.to_frame())
    with pytest.raises(InputError, match="Can't expand a DataFrame"):
        rulemine.expand(graph.to_frame())


def test_compress_admits_that_it_saved_no_bytes(compressed):
    assert "no smaller" in str(rulemine.compress([("a", "r", "b")]))
    assert "no smaller" not in str(replace(compressed, plain_bytes=10**6))


@pytest.mark.parametrize("name", ["g.csv", "g.tsv", "g.parquet"])
def test_an_expansion_reads_back_and_can_be_repeated(tmp_path, name):
    names = ["@ada", "-5", "-1.5e-3", "+44 20 7946", "-ism", "@Zoë_2", "'tis", "'=1", "-", "a, b"]
    graph = rulemine.read_graph([(a, "@follows", b) for a, b in pairwise(names)])
    for compressed in (rulemine.compress([("a", "r", "b")]), *[rulemine.compress(graph)] * 2):
        rulemine.expand(compressed, out=tmp_path / name)
        assert rulemine.read_graph(tmp_path / name).to_frame().equals(compressed.expand())
    assert [path.name for path in tmp_path.glob("[!.]*")] == [name]


@pytest.mark.parametrize("name", ["=1+1", "@SUM(A1)", "-2+3", "+cmd|' /C calc'!A0", "-a\n(b)"])
def test_an_expansion_puts_no_formula_in_a_csv(tmp_path, name):
    with pytest.raises(OutputError, match=r"formula.*Use \.parquet"):
        rulemine.expand(rulemine.compress([("a", "r", name)]), out=tmp_path / "g.csv")
    assert not list(tmp_path.iterdir())
