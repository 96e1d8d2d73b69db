from itertools import product

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulemine.errors import OutputError
from rulemine.exports import csv, facts
from rulemine.exports.facts import check_facts_path, write_facts
from rulemine.storage.guard import FACTS, REPORT, Guard
from tests.readers.examples import HEADER, facts_of

AWKWARD = [
    ("=1+1", "type", '"quoted"'),
    ("<a>", "<b>", "<c>."),
    ("#x", "a, b", '12" "disc'),
    ("NA", "r", "007"),
]
RDF = [("http://a.org/Zoë", "urn:says", '"a \\"b\\".\\n"@en'), ("_:n1", "urn:knows", "urn:b")]
names = st.text('a"<>#., \t\n\xa0', min_size=1, max_size=3).filter(str.strip) | st.sampled_from(
    HEADER
)


def frame(rows):
    return pd.DataFrame(rows, columns=HEADER).assign(probability=0.5, reason="two\nlines")


@pytest.mark.parametrize(
    ("name", "rows"), [("f.parquet", AWKWARD), ("f.TSV", AWKWARD), ("f.tsv", RDF), ("f.nt", RDF)]
)
def test_facts_read_back(tmp_path, name, rows):
    write_facts(frame(rows), tmp_path / "new" / name, Guard())
    assert facts_of(tmp_path / "new" / name) == set(rows)


@given(st.lists(st.tuples(names, names, names), min_size=1, max_size=2), st.sampled_from([3, 5]))
def test_any_names_read_back_from_a_tsv_or_are_refused(tmp_path, rows, width):
    try:
        write_facts(frame(rows).iloc[:, :width], tmp_path / "f.tsv", Guard())
    except OutputError as error:
        assert ".parquet" in str(error)
    else:
        assert facts_of(tmp_path / "f.tsv") == set(rows)


def test_a_csv_is_a_report(tmp_path):
    write_facts(frame(AWKWARD), tmp_path / "f.csv", Guard())
    assert "'=1+1" in (tmp_path / "f.csv").read_text(encoding="utf-8")
    assert list(pd.read_csv(tmp_path / "f.csv").columns) == [*HEADER, "probability", "reason"]


@pytest.mark.parametrize(
    ("name", "fact"),
    [
        ("f.tsv", ("a\tb", "r", "c")),
        ("f.tsv", (" a", "r", "c")),
        ("f.tsv", HEADER),
        ("f.nt", ("Ada", "urn:r", "urn:b")),
        ("f.nt", ('"a"', "urn:r", "urn:b")),
        ("f.nt", ("urn:a", "urn:r", '"open')),
    ],
)
def test_a_refusal_loses_no_file(tmp_path, name, fact):
    path = tmp_path / name
    path.write_text("earlier")
    with pytest.raises(OutputError, match=r"Use \.parquet"):
        write_facts(
            pd.DataFrame([fact, ("urn:x", "urn:y", "urn:z")], columns=HEADER),
            path,
            Guard(force=True),
        )
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"


@pytest.mark.parametrize("name", ["f.json", "folder.csv", "file/f.csv"])
def test_a_bad_place_is_refused_up_front(tmp_path, name):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match=name):
        check_facts_path(tmp_path / name, Guard())


def test_checking_a_good_place_leaves_no_file(tmp_path):
    check_facts_path(tmp_path / "f.csv", Guard())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["f.csv", "f.tsv", "f.nt"])
def test_facts_are_written_in_blocks(tmp_path, monkeypatch, name):
    rows = [(f"urn:{n}", "urn:r", f"urn:{n + 1}") for n in range(7)]
    monkeypatch.setattr(csv, "ROWS_AT_ONCE", 3)
    write_facts(frame(rows).iloc[:, :3], tmp_path / name, Guard(kind=FACTS))
    assert facts_of(tmp_path / name) == set(rows)


@pytest.mark.parametrize(("name", "kind"), [*product(["f.csv", "f.tsv", "f.nt"], [FACTS, REPORT])])
def test_lines_are_joined_in_arrays_that_hold_over_2_gib(tmp_path, monkeypatch, name, kind):
    join, types = pc.binary_join_element_wise, set()

    def spying(*parts):
        types.add((joined := join(*parts)).type)
        return joined

    monkeypatch.setattr(pc, "binary_join_element_wise", spying)
    monkeypatch.setattr(facts, "_read_back", lambda *_: None)
    write_facts(frame(RDF), tmp_path / name, Guard(kind=kind))
    assert types == {pa.large_string()}
