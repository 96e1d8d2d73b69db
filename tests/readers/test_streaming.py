"""A file that is read in many pieces gives what it gives in one."""

import gzip

import pandas as pd
import pytest

import rulemine
from rulemine.errors import InputError, LimitError
from rulemine.graph import build
from rulemine.readers import delimited, files, frames, rdf
from rulemine.readers.tables import grid

FACTS = pd.DataFrame(
    [(f"é{n % 17}", f"r{n % 3}", f"é{n * n % 23}") for n in range(60)],
    columns=["subject", "relation", "object"],
)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(files, "PIECE", 101)
    monkeypatch.setattr(delimited, "BLOCK", 64)
    monkeypatch.setattr(frames, "ROWS_PER_BATCH", 7)
    monkeypatch.setattr(rdf, "QUADS_PER_BATCH", 7)
    monkeypatch.setattr(grid, "MIN_PENDING", 5)
    monkeypatch.setattr(grid, "PENDING_PER_TEXT", 0)


def rows(frame):
    return sorted({*map(tuple, frame.to_numpy().tolist())})


def read(path, **options):
    return rows(rulemine.read_graph(path, **options).to_frame())


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("facts.tsv", {"sep": "\t"}),
        ("facts.csv.gz", {"lineterminator": "\r\n", "encoding": "utf-8-sig"}),
        ("facts.csv", {"quoting": 1}),
    ],
)
def test_text(tmp_path, name, how):
    FACTS.to_csv(tmp_path / name, index=False, **how)
    assert read(tmp_path / name) == rows(FACTS)


@pytest.mark.parametrize("start", ["\ufeff".encode("utf-16-be"), "\ufeff".encode("utf-16-le"), b""])
def test_utf_16_in_either_order_or_with_no_mark(tmp_path, start):
    text = FACTS.to_csv(index=False).encode("utf-16-be" if start[:1] == b"\xfe" else "utf-16-le")
    (path := tmp_path / "facts.csv").write_bytes(start + text)
    assert read(path, encoding="utf-16") == rows(FACTS)


def test_a_quoted_name_may_span_two_blocks(tmp_path):
    facts = FACTS.copy()
    facts.loc[20:40, "object"] = 'a, "b"\n' * 3 + "three"
    facts.to_csv(path := tmp_path / "facts.csv", index=False)
    assert read(path) == rows(facts)


@pytest.mark.parametrize(
    "frame", [FACTS, FACTS.astype("category"), FACTS.set_index("subject")], ids=range(3)
)
def test_parquet(tmp_path, frame):
    frame.to_parquet(path := tmp_path / "facts.parquet", row_group_size=25)
    assert read(path) == rows(FACTS)


def test_a_time_has_one_name_in_all_of_a_parquet_file(tmp_path):
    times = pd.to_datetime(["2020-01-01 10:00:00.5"] * 59 + ["2020-01-01 10:00:00.123456"])
    FACTS.assign(object=times).to_parquet(path := tmp_path / "facts.parquet")
    assert len({object_ for *_, object_ in read(path)}) == 2


@pytest.mark.parametrize("name", ["facts.nt", "facts.ttl"])
def test_rdf(tmp_path, name):
    (path := tmp_path / name).write_text(
        "".join(f"<x:{s}> <x:{r}> <x:{o}> .\n" for s, r, o in FACTS.to_numpy()), "utf-8"
    )
    assert read(path) == rows("x:" + FACTS)


@pytest.mark.parametrize("fault", [b"\xff", b"\0", b"a,b,c,d", b'a,b,"c'])
def test_a_late_fault_is_refused_by_its_line(tmp_path, fault):
    (path := tmp_path / "facts.csv").write_bytes(FACTS.to_csv(index=False).encode() + fault + b"\n")
    with pytest.raises(InputError, match="line 62"):
        read(path)


def test_rdf_that_is_cut_off_is_refused(tmp_path):
    packed = gzip.compress(b"".join(b"<x:%d> <x:r> <x:b> .\n" % n for n in range(500)))
    (path := tmp_path / "facts.nt.gz").write_bytes(packed[:-40])
    with pytest.raises(InputError, match="cut off"):
        read(path)


def test_only_what_is_held_whole_has_a_fixed_limit_when_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACK_LIMIT", 200)
    FACTS.to_csv(tmp_path / "facts.csv.gz", index=False)
    FACTS.to_json(tmp_path / "facts.jsonl.gz", orient="records", lines=True)
    assert read(tmp_path / "facts.csv.gz") == rows(FACTS)
    with pytest.raises(LimitError, match="unpacks to more"):
        read(tmp_path / "facts.jsonl.gz")


def test_more_facts_than_the_index_can_number_are_refused(monkeypatch):
    monkeypatch.setattr(build, "MAX_FACTS", 59)
    with pytest.raises(LimitError, match="60 facts, and the limit is 59"):
        read(FACTS)


def test_xml_that_declares_a_codec_that_is_not_for_text_is_refused(tmp_path):
    (path := tmp_path / "facts.rdf").write_text('<?xml version="1.0" encoding="hex"?><a/>')
    with pytest.raises(InputError, match="unknown encoding 'hex'"):
        read(path)
