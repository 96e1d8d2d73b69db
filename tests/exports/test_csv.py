import csv

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from rulemine.exports.csv import write_csv
from rulemine.rules.files import unguarded


def test_each_kind_of_cell_is_written_as_a_spreadsheet_needs_it(tmp_path):
    frame = pd.DataFrame(
        {
            "name": ["=1+1", "Zoë, jr", None],
            "count": pd.array([-3, None, 2**60], "Int64"),
            "share": [-0.25, 1.0, np.nan],
            "flag": pd.array([True, False, None]),
            "kind": pd.Categorical(["@a", "b", None]),
        }
    )
    write_csv(frame, tmp_path / "r.csv")
    assert (tmp_path / "r.csv").read_bytes().decode() == (
        "\ufeffname,count,share,flag,kind\n"
        "'=1+1,-3,-0.25,True,'@a\n"
        '"Zoë, jr",,1.0,False,b\n'
        ",1152921504606846976,,,\n"
    )


def test_no_rows_keep_their_columns(tmp_path):
    write_csv(pd.DataFrame(columns=["rank", "rule"]), tmp_path / "r.csv")
    assert pd.read_csv(tmp_path / "r.csv").shape == (0, 2)


@given(st.lists(st.text("=+-@'\t\r\n\",; aé", max_size=4), min_size=1, max_size=6))
def test_any_text_is_guarded_and_comes_back(tmp_path, names):
    path = tmp_path / "r.csv"
    write_csv(pd.DataFrame({"name": names, "rank": 1}), path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        written = [row["name"] for row in csv.DictReader(file)]
    assert written == ["'" + name if name.startswith((*"=+-@'\t\r",)) else name for name in names]
    assert unguarded(written) == names


def test_a_quote_that_guards_nothing_stays():
    assert unguarded(["'=a", "+c", "'d"]) == ["=a", "+c", "'d"]
