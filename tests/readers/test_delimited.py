import bz2
import gzip
import io
import lzma
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulemine.errors import RulemineError
from rulemine.readers import files
from rulemine.readers.read import read_graph
from tests.readers.examples import FACTS, HEADER, ROWS, facts_of, lines, refusal

SAVED = {
    "semicolons": lambda rows: lines(rows, ";"),
    "tabs": lambda rows: lines(rows, "\t"),
    "bars": lambda rows: lines(rows, " | "),
    "spaces": lambda rows: lines(rows, "   "),
    "windows": lambda rows: "\ufeff" + lines(rows, end="\r\n"),
    "old mac": lambda rows: lines(rows, end="\r"),
    "no last line end": lambda rows: lines(rows).rstrip(),
    "blank rows": lambda rows: "\n" + lines(rows, end="\n \n,,\n"),
    "trailing comma": lambda rows: lines(rows, end=",\n"),
    "trailing tab": lambda rows: lines(rows, "\t", end="\t\n"),
    "blank first column": lambda rows: lines(("", *row) for row in rows),
    "padding": lambda rows: lines(rows, " ,\t", end="\xa0\n"),
    "quotes": lambda rows: lines(([f'"{cell}"' for cell in row] for row in rows), ", "),
    "decomposed": lambda rows: unicodedata.normalize("NFD", lines(rows)),
    "declared separator": lambda rows: "sep=~\n" + lines(rows, "~"),
    "comments": lambda rows: "# a small band\n" + lines(rows, "\t") + "# the end\n",
    "comments and spaces": lambda rows: "# a band\n" + lines(rows, " "),
    "markdown": lambda rows: lines(
        (("", *row, "") for row in [rows[0], ("---", ":-:", "--:"), *rows[1:]]), "|"
    ),
    "ruled": lambda rows: lines([rows[0], ("-----", "--", "----"), *rows[1:], ("===",) * 3]),
    "closing comment": lambda rows: lines(rows) + "# saved 2024-01-01, by Ann, v2\n",
    "pasted twice": lambda rows: 2 * ("\ufeff" + lines(rows)),
}


@pytest.mark.parametrize("header", [[], [HEADER]])
@pytest.mark.parametrize("way", SAVED)
def test_how_a_table_was_saved_changes_nothing(write, way, header):
    assert facts_of(write(SAVED[way](header + ROWS))) == FACTS


@pytest.mark.parametrize("separator", ["\t", ";", "|"])
def test_commas_and_spaces_in_every_name_are_not_the_separator(write, separator):
    rows = [("Ek, Ivy", "is taught by", "Ek, Max"), ("Ek, Max", "is taught by", "Ro, Zoë")]
    assert facts_of(write(lines(rows, separator))) == set(rows)


def test_names_stay_as_typed(write):
    names = ["NA", "null", "nan", "#N/A", "True", "true", "01", "1", "1.0", "1e3", "=A1", "'x"]
    rows = [(name, "precedes", after) for name, after in pairwise(names)]
    assert facts_of(write(lines([HEADER, *rows]))) == set(rows)


def test_names_that_look_alike_stay_apart_with_a_notice(write):
    graph = read_graph(write(lines([*ROWS, ("ivy", "Plays", "harp")])))
    assert len(graph.relations) == 4
    assert "'Plays' and 'plays'" in graph.source.notices[0]


def test_the_summary_says_what_was_read(write):
    path = write(lines([("From", "Type", "To"), *ROWS, ROWS[0]]), "my band.csv")
    source = read_graph(path).source
    assert source.summary == (
        f"Read 7 facts, 6 entities, 3 relations, 1 repeated line from {path} "
        "(columns From, Type, To)."
    )
    assert (source.name, list(source.hashes)) == ("my-band", ["my band.csv"])


@pytest.mark.parametrize(
    ("row", "cause"),
    [("a,b", "expected 3 cells, found 2"), ("a,,c", "relation is missing"), ("a,b,c,d", "found 4")],
)
def test_a_bad_row_is_refused_with_its_line(write, row, cause):
    message = refusal(write(lines() + "\n" + row))
    assert "facts.csv, line 9: " in message and cause in message


def test_short_rows_are_blamed_even_where_they_are_most(write):
    assert "line 1: expected 3 cells, found 2" in refusal(write("a,r\nb,r\nb,r,c\n"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_the_option(write, encoding):
    path = write(lines().encode(encoding))
    assert f"--encoding {encoding}" in refusal(path)
    assert facts_of(path, encoding=encoding) == FACTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "empty"), ("\n,,\n", "no facts"), (lines([HEADER]), "no facts"), ("a\0\1", "binary")],
)
def test_a_file_without_facts_is_refused(write, content, cause):
    assert cause in refusal(write(content))


@given(
    st.lists(st.sampled_from([*'ab1,,;\t\t \n\n"#<>.', "from,type,to\n", "a,b,c\n"]), max_size=20),
    st.sampled_from([{}, {"header": True}, {"header": False}, {"key": "a"}, {"columns": "3,2,1"}]),
    st.sampled_from(["facts.csv", "facts.sif"]),
)
def test_any_text_gives_facts_or_a_message_that_names_the_file(write, pieces, options, name):
    try:
        assert all(map(all, facts_of(write("".join(pieces), name), **options)))
    except RulemineError as error:
        assert name in str(error) or "--key" in str(error)


def test_a_missing_file_gets_the_nearest_name(write):
    path = write(lines())
    assert f"Did you mean '{path}'" in refusal(path.with_name("fact.csv"))


@pytest.mark.parametrize(("module", "suffix"), [(gzip, "gz"), (bz2, "bz2"), (lzma, "XZ")])
def test_compressed_files_are_read_unless_cut_off(write, module, suffix):
    packed = module.compress(lines().encode())
    assert facts_of(write(packed, f"facts.csv.{suffix}")) == FACTS
    assert "cut off" in refusal(write(packed[:-9], f"facts.csv.{suffix}"))


def test_a_file_that_unpacks_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(files, "MIN_UNPACK_LIMIT", 2**20)
    assert "unpack it first" in refusal(write(gzip.compress(b"a,b,c\n" * 2**20), "facts.csv.gz"))


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines().encode())))
    assert facts_of("-") == FACTS


def test_a_sif_line_has_any_number_of_objects(write):
    path = write("a pp b c\nlonely\nb pd c\n", "network.sif")
    assert facts_of(path) == {("a", "pp", "b"), ("a", "pp", "c"), ("b", "pd", "c")}
    assert "line 2: the object is missing" in refusal(write("a pp b\nb pp\nb pp a", "network.sif"))


def test_names_that_resemble_comments_or_rulers_stay(write):
    rows = [*ROWS, ("# 1 fan", "plays", "kazoo"), ("#ad", "x", "y"), ("---", "plays", "---")]
    assert facts_of(write(lines([HEADER, *rows]))) == set(rows)


def test_quotes_that_swallow_rows_get_a_notice_and_a_long_note_does_not(write):
    stray = lines([HEADER, ('"bo', "plays", "harp"), *ROWS, ('al"', "plays", "harp")])
    assert "line 2: a quote joins 9 lines" in read_graph(write(stray)).source.notices[0]
    note = lines([HEADER, *ROWS, ("ivy", "wrote", '"Dear Max,\nplay on"')])
    assert not read_graph(write(note)).source.notices
