import csv
import io
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulemine.errors import InputError, LimitError
from rulemine.readers import delimited


def rows_of(text, separator=","):
    grid = delimited.split_cells("text", delimited.line_blocks("text", [text]), separator)
    return [(grid.lines[row], grid.row(row)) for row in range(len(grid))]


def rows_by_the_standard_library(text):
    reader, line, rows = csv.reader(io.StringIO(text), skipinitialspace=True), 1, []
    for row in reader:
        row = [cell.strip() for cell in row]
        while row and not row[-1]:
            row.pop()
        rows += [(line, row)] if row else []
        line = reader.line_num + 1
    return rows


bare = st.sampled_from(["", " ", "a", " é ", '7"', 'a "b"', 'a""'])
quoted = st.text('aé", \n', max_size=4).map(lambda text: ' "' + text.replace('"', '""') + '"')
tables = st.lists(st.lists(bare | quoted, max_size=4).map(",".join), max_size=8).map("\n".join)


@settings(max_examples=200)
@given(tables, st.sampled_from([50, 64, 1000]))
def test_cells_and_lines_are_those_of_the_csv_module_wherever_blocks_end(text, block):
    with patch.object(delimited, "BLOCK", block):
        assert rows_of(text) == rows_by_the_standard_library(text)


def test_a_quote_never_swallows_a_tab():
    assert rows_of('"a\tb"\n"c ""d"""\t"e" f', "\t") == [(1, ['"a', 'b"']), (2, ['c "d"', '"e" f'])]


def test_only_a_cell_that_is_wholly_in_quotes_loses_them():
    text = '\t"a,b" ,"Blue" Morning,7"\n"c\nd","e,""f"""\xa0\ng'
    assert rows_of(text) == [
        (1, ["a,b", '"Blue" Morning', '7"']),
        (2, ["c\nd", 'e,"f"']),
        (4, ["g"]),
    ]


def test_a_run_of_spaces_is_one_separator():
    assert rows_of('  a   "b c" d \n\ne f', " ") == [(1, ["a", "b c", "d"]), (3, ["e", "f"])]


@pytest.mark.parametrize("rest", ["c,d,e\n", 'c,d,7" disc\nf,g,h\n'])
def test_a_stray_quote_hides_no_rows(rest):
    with pytest.raises(InputError, match="line 2: a quote opens"):
        rows_of('x,y,z\na,b,"open\n' + rest)


def test_an_endless_line_is_refused():
    with pytest.raises(LimitError, match=r"line 2: .* longer than the limit"):
        rows_of("a\tb\n" + "c" * (delimited.BLOCK + 1) + "\n", "\t")
