import io
import zipfile

import pandas as pd
import pytest

from rulemine.errors import OutputError
from rulemine.exports.xlsx import workbook
from tests.exports.awkward import NAMES, run_with


def test_a_workbook_reads_back_as_the_runs_tables(tmp_path):
    run = run_with(("=sum", "b"))
    run.export("xlsx", tmp_path / "run.xlsx", top=12)
    sheets = pd.read_excel(tmp_path / "run.xlsx", sheet_name=None, engine="calamine")
    assert {"rules", "candidates", "conflicts", "metrics"} <= set(sheets)
    expected = run.rules[:12].reset_index(drop=True)
    pd.testing.assert_frame_equal(sheets["rules"].astype(expected.dtypes), expected)


def test_text_is_never_a_formula_a_link_a_number_or_markup():
    names = [*NAMES, "{=1+1}", "mailto:a@b.c", "007", "<r><t>x</t></r>", "_x0041_"]
    file = io.BytesIO(workbook({"names": pd.DataFrame({"name": names})}))
    assert pd.read_excel(file, engine="calamine", dtype=object)["name"].tolist() == names
    sheet = zipfile.ZipFile(file).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet


@pytest.mark.parametrize("cells", [["x" * 40_000], range(2**20)])
def test_what_a_sheet_cannot_hold_is_refused_rather_than_cut(cells):
    with pytest.raises(OutputError, match="holds"):
        workbook({"rules": pd.DataFrame({"rule": cells})})
