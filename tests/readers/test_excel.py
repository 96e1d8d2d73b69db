from datetime import datetime, time

import pytest
import xlsxwriter

from rulemine.readers.read import read_graph
from tests.graphs import triples
from tests.readers.examples import FACTS, HEADER, ROWS, facts_of, refusal


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "d/m/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number + 2, 1, row)  # from B3, as people lay them out
                if name == "hidden":
                    sheet.hide()
        return path

    return save


def test_notes_and_hidden_sheets_are_left_out(workbook):
    notes = [("Author", "Ivy")]
    path = workbook(
        notes=notes, band=[("Title",), HEADER, *ROWS], blank=[], hidden=[("a", "b", "c")]
    )
    assert facts_of(path) == FACTS
    assert "'notes', 'blank', 'hidden'" in read_graph(path).source.notices[0]


def test_numbers_and_dates_read_as_they_would_be_typed(workbook):
    values = [7, 1.5, "7.0", "007", True, datetime(2020, 1, 2), datetime(2020, 1, 2, 3, 4)]
    path = workbook(one=[HEADER, *(("a", "has", value) for value in values)])
    expected = {"7", "1.5", "7.0", "007", "True", "2020-01-02", "2020-01-02 03:04:00"}
    assert {object_ for *_, object_ in facts_of(path)} == expected


def test_a_cell_merged_down_counts_in_every_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["Shop", "s1", "s2"])
        sheet.write("B1", "City")
        sheet.merge_range("B2:B3", "Lima")
    assert facts_of(tmp_path / "book.xlsx", key="Shop") == set(
        triples("s1 City Lima, s2 City Lima")
    )


def test_sheets_join_and_can_be_picked(workbook):
    path = workbook(orders=[("Order", "Shop"), ("o1", 5)], shops=[("Shop", "City"), ("5", "Lima")])
    joined = set(triples("o1 Shop shops:5, shops:5 City Lima"))
    assert facts_of(path, key=["Order", "Shop"]) == facts_of(path) == joined
    assert facts_of(path, key="Shop", sheet="Shops") == {("shops:5", "City", "Lima")}
    assert "Did you mean 'shops'" in refusal(path, sheet="shop")


def test_sheets_named_for_parts_are_those_parts(workbook):
    parts = read_graph(workbook(Train=ROWS[1:], Test=ROWS[:1])).parts
    assert (len(parts.train), len(parts.valid), len(parts.test)) == (6, 0, 1)


def test_a_message_gives_the_sheet_and_the_row_as_excel_numbers_it(workbook):
    assert "sheet 'band', row 5: " in refusal(workbook(band=[HEADER, ROWS[0], ("max", "plays")]))


def test_a_broken_workbook_is_refused(workbook, write):
    assert "damaged" in refusal(write(workbook(band=ROWS).read_bytes()[:900], "cut.xlsx"))


def test_a_date_before_1900_is_not_read_as_midnight(workbook):
    path = workbook(one=[HEADER, ("a", "opens", time()), ("a", "born", datetime(1850, 3, 4))])
    assert "cell D5: this is a date before 1900" in refusal(path)
    assert facts_of(workbook(one=[HEADER, ("a", "opens", time())])) == {("a", "opens", "00:00:00")}


def test_listed_workbooks_are_the_parts_that_they_are_named_for(workbook, tmp_path):
    train = workbook(Sheet1=ROWS[1:]).rename(tmp_path / "train.xlsx")
    test = workbook(Sheet1=ROWS[:1]).rename(tmp_path / "test.xlsx")
    assert len(read_graph([train, test]).parts.test) == 1
