import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from rulemine.graph.typed.schema import NULL_MARKERS
from rulemine.readers.read import read_graph
from tests.graphs import triples
from tests.readers.examples import facts_of, refusal

SHOP = Path(__file__).parents[2] / "data/shop"
ORDERS = "Order,Customer,Note\no1,c1,\no2,c2,late\n"
CUSTOMERS = "Country;customer\nPeru;c1\n;c2\n"


def test_each_other_column_is_a_relation_and_an_empty_cell_is_no_fact(write):
    expected = triples("o1 Customer c1, o2 Customer c2, o2 Note late")
    assert facts_of(write("Orders of May\n" + ORDERS), key="Order") == set(expected)


def test_files_join_by_their_keys(write):
    paths = [write(ORDERS, "orders.csv"), write(CUSTOMERS, "customers.csv")]
    expected = set(triples("o1 Customer c1, o2 Customer c2, o2 Note late, c1 Country Peru"))
    assert facts_of(paths, key=["Order", "Customer"]) == expected
    assert facts_of(paths[0].parent, key=["Order", "Customer"]) == expected
    assert facts_of(paths, key="Order") == facts_of(paths) == expected


def test_records_join_a_table_of_facts(write):
    paths = [write(CUSTOMERS, "customers.csv"), write("from,type,to\nc1,owns,c2\n")]
    assert facts_of(paths, key="customer") == set(triples("c1 Country Peru, c1 owns c2"))


def test_row_numbers_are_no_relation(write):
    assert facts_of(write(",id,size\n0,a,big\n"), key="id") == {("a", "size", "big")}


def test_a_record_needs_its_key_and_all_its_cells(write):
    assert "line 4: the key 'Order' is empty" in refusal(write(ORDERS + ",c3,\n"), key="Order")
    assert "line 4: expected 3 cells" in refusal(write(ORDERS + "o3,late\n"), key="Order")


def test_the_example_shop_links_orders_to_currencies():
    facts = facts_of(SHOP, key=["Order", "Customer", "Country"])
    value = {(subject, relation): object_ for subject, relation, object_ in facts}
    assert (value[value["O001", "Customer"], "Country"], "Currency") in value


@pytest.mark.parametrize(
    "text",
    [
        (SHOP / "countries.csv").read_text(encoding="utf-8"),
        "Customer,Country,Segment\nc1,SE,retail\nc2,DE,b2b\nc3,SE,b2b\nc4,FR,b2b\n",
        "Employee,Team,Manager\nivy,sales,max\nzoë,sales,max\nmax,board,al\n",
        "Order,Product,Count\no1,Tea,1\no1,Jam,2\no2,Tea,2\no2,Oil,1\no3,Jam,1\n",
    ],
)
def test_three_columns_of_records_are_not_taken_for_facts(write, text):
    path = write(text)
    for message in (refusal(pd.read_csv(path)), refusal(path, header=True)):
        assert "--key" in message and "--columns" in message


def test_records_that_repeat_a_fact_are_not_said_to_repeat_a_line(write):
    graph = read_graph(write("Order,City,Item\no1,Lima,tea\no1,Lima,jam\n"), key="Order")
    assert "1 repeated fact from" in graph.source.summary


@pytest.mark.parametrize(("text", "typed"), [("NULL", "NULL"), ("N/A", "N/A"), ("\\N", "'\\N'")])
def test_a_filler_is_a_name_until_it_is_called_missing(write, text, typed):
    path = write(f"Order,Coupon\no1,{text}\no3,spring\no4,-\n")
    graph = read_graph(path, key="Order")
    assert len(graph) == 3 and f"--missing {typed}." in graph.source.notices[0]
    assert facts_of(path, key="Order", missing=[text, "-"]) == {("o3", "Coupon", "spring")}
    assert facts_of([("a", "r", text), ("a", "r", "b")], missing=text) == {("a", "r", "b")}


@pytest.mark.parametrize("marker", NULL_MARKERS)
def test_a_null_marker_among_numbers_or_dates_is_an_empty_cell(write, marker):
    text = "Order,Total,Sent,Coupon\no1,7.0,{0},{1}\no2,{0},31.01.2020,x\no3,{0},{0},y\n"
    marked, clean = (
        read_graph(write(text.format(blank, marker)), key="Order") for blank in (marker, "")
    )
    expected = {("o1", "Total", "7"), ("o2", "Sent", "2020-01-31"), ("o1", "Coupon", marker)}
    assert expected <= facts_of(marked) == facts_of(clean)
    assert marked.schema.tables == clean.schema.tables


def test_a_last_column_without_a_name_is_blamed(write):
    path = write("Order,Ship,Ship,\no1,a,b,c\no2,a,b,c\n")
    assert "column 4 has values but no name" in refusal(path, key="Order")


def test_a_run_saved_beside_its_tables_is_not_read(write, tmp_path_factory):
    folder = write(ORDERS, "orders.csv").parent
    write("rank,rule\n1,x\n", "rules.csv")
    manifest = {"format": "rulemine run", "format_version": 1, "files": {"rules.csv": ""}}
    write(json.dumps(manifest), "run.json")
    archive = shutil.make_archive(tmp_path_factory.mktemp("zip") / "all", "zip", folder)
    for source in (folder, archive):
        assert facts_of(source, key="Order") == facts_of(folder / "orders.csv", key="Order")
    (folder / "orders.csv").unlink()
    assert "holds only a run" in refusal(folder, key="Order")


def test_lists_in_cells_are_refused_with_a_fix_that_works(tmp_path):
    frame = pd.DataFrame({"id": ["a", "b"], "tags": [["x", "y"], []]})
    frame.to_parquet(path := tmp_path / "tags.parquet")
    for source in (frame, path, pd.read_parquet(path, dtype_backend="pyarrow")):
        assert "explode('tags')" in refusal(source, key="id")
    assert facts_of(frame.explode("tags"), key="id") == set(triples("a tags x, a tags y"))


@pytest.mark.parametrize(
    "last",
    [
        *("Total,,30", "Grand total:,,€ 30.00", ",TOTAL,30", "Sum,2,30", "Total,,15"),
        *("TOTAL,All,30", "Total orders,,30", "Total général,,30"),
    ],
)
def test_a_row_of_totals_is_no_record(write, last):
    graph = read_graph(write(f"Firm,City,Sales\na,Lima,10\nb,Oslo,20\n{last}\n"), key="Firm")
    assert {subject for subject, _, _ in facts_of(graph)} == {"a", "b"}
    assert "line 4: skipped 1 row of totals" in graph.source.notices[0]


@pytest.mark.parametrize(
    "text",
    [
        "Firm,City\na,Lima\nTotal,Paris\n",
        "Firm,Sales\na,10\nTotal,7\n",
        "Firm,Sales,Site\nTotal,7,\na,10,a.org\n",
    ],
)
def test_a_record_may_be_named_total(write, text):
    assert {subject for subject, _, _ in facts_of(write(text), key="Firm")} == {"a", "Total"}


def test_subtotals_are_no_records(write):
    text = "Order,Sum\na,1\nb,2\nSubtotal,3\nc,4\nTotal Recall,5\nSubtotal,9\nTotal,12\n"
    found = {subject for subject, _, _ in facts_of(write(text), key="Order")}
    assert found == {"a", "b", "c", "Total Recall"}
