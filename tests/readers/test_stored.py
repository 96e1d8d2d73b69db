"""A later export is read as the first was, though on its own it would be read otherwise."""

import pandas as pd
import pytest

import rulemine
from rulemine.api.migration import with_names_of_version_1
from rulemine.errors import InputError
from rulemine.readers.read import read_with
from rulemine.readers.settings import RereadSettings

CUSTOMERS = pd.DataFrame(
    {"customer_id": ["ALFKI", "BONAP", "CHOPS"], "zip": ["01234", "12.0", "99"], "note": [*"xyz"]}
)
ORDERS = pd.DataFrame(
    {
        "order_id": [1, 2, 3],
        "customer_id": ["ALFKI", "BONAP", "BONAP"],
        "day": ["31/01/2020", "01/02/2020", "02/02/2020"],
        "price": ["1.234,50", "1.234", "7,0"],
        "note": [*"uvw"],
    }
)
FIRST = rulemine.read_graph({"customers": CUSTOMERS, "orders": ORDERS})


def reread(source, **options):
    return read_with(source, RereadSettings(schema=FIRST.schema, typed=[*options], **options))


def facts(graph):
    return {*graph.to_frame().itertuples(index=False, name=None)}


def test_the_same_tables_give_the_same_facts_and_schema():
    again = reread({"customers": CUSTOMERS, "orders": ORDERS})
    assert facts(again) == facts(FIRST)
    assert again.schema == FIRST.schema


@pytest.mark.parametrize("table, subject", [(ORDERS, "orders:2"), (CUSTOMERS, "BONAP")])
def test_one_row_under_another_name_keeps_its_facts(table, subject, tmp_path):
    table[1:2].rename(columns=str.upper).to_csv(tmp_path / "february.csv", index=False)
    graph = reread(tmp_path / "february.csv")
    assert facts(graph) == {fact for fact in facts(FIRST) if fact[0] == subject}
    assert graph.types[graph.entities.number("BONAP")] == "customers"


def test_files_with_the_columns_of_one_table_are_that_table():
    whole = reread({"orders": ORDERS})
    assert facts(reread({"north": ORDERS[:1], "south": ORDERS[1:]})) == facts(whole)


def test_dirty_cells_change_no_key_link_or_kind():
    dirty = ORDERS.assign(
        order_id=["1", "1", None], customer_id=["NOONE", "NOONE", "x"], price=["7,0", "tbd", "?"]
    )
    graph = reread({"customers": CUSTOMERS, "orders": dirty})
    assert {("orders:1", "price", "7"), ("orders:1", "price", "tbd")} <= facts(graph)
    assert graph.types[graph.entities.number("NOONE")] == "customers"
    notices = " ".join(graph.source.notices)
    assert "1 row with no order_id" in notices and "'order_id' repeats" in notices


def test_a_missing_key_is_refused_unless_another_is_given():
    source = {"orders": ORDERS.drop(columns="order_id")}
    with pytest.raises(InputError, match="lacks 'order_id'"):
        reread(source)
    assert ("orders:u", "price", "1234.5") in facts(reread(source, key="note"))


def test_tables_of_which_few_are_known_are_another_schema():
    def tables(*names):
        return {name: pd.DataFrame({"id": [1, 2], name: [*"ab"]}) for name in names}

    schema = rulemine.read_graph(tables("staff", "cars", "roads")).schema
    with pytest.raises(InputError, match="another schema"):
        read_with(tables("staff", "ships", "ports"), RereadSettings(schema=schema))


def test_version_1_named_records_and_relations_without_their_table():
    assert {("2", "note", "v"), ("BONAP", "note", "y")} <= facts(with_names_of_version_1(FIRST))


def test_a_new_table_is_left_out_with_a_notice():
    staff = pd.DataFrame({"staff_id": [1, 2], "name": ["A", "B"], "age": [3, 4], "note": [*"ab"]})
    graph = reread({"orders": ORDERS, "staff": staff})
    assert [table.name for table in graph.schema.tables] == ["orders"]
    assert "no such table: 'staff'" in " ".join(graph.source.notices)
