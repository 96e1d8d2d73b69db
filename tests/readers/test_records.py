from pathlib import Path

from rulemine.readers.read import read_graph
from tests.graphs import triples
from tests.readers.examples import facts_of, refusal

ORDERS = "Order,Customer,Note\no1,c1,\no2,c2,late\n"
CUSTOMERS = "Country;customer\nPeru;c1\n;c2\n"


def test_each_other_column_is_a_relation_and_an_empty_cell_is_no_fact(write):
    expected = triples("o1 Customer c1, o2 Customer c2, o2 Note late")
    assert facts_of(write("Orders of May\n" + ORDERS), key="Order") == set(expected)


def test_files_join_each_by_the_first_key_that_it_has(write):
    paths = [write(ORDERS, "orders.csv"), write(CUSTOMERS, "customers.csv")]
    expected = set(triples("o1 Customer c1, o2 Customer c2, o2 Note late, c1 Country Peru"))
    assert facts_of(paths, key=["Order", "Customer"]) == expected
    assert facts_of(paths[0].parent, key=["Order", "Customer"]) == expected
    assert "customers.csv has no column 'Order'" in refusal(paths, key="Order")


def test_records_join_a_table_of_facts(write):
    paths = [write(CUSTOMERS, "customers.csv"), write("from,type,to\nc1,owns,c2\n")]
    assert facts_of(paths, key="customer") == set(triples("c1 Country Peru, c1 owns c2"))


def test_row_numbers_are_no_relation(write):
    assert facts_of(write(",id,size\n0,a,big\n"), key="id") == {("a", "size", "big")}


def test_a_record_needs_its_key_and_all_its_cells(write):
    assert "line 4: the key 'Order' is empty" in refusal(write(ORDERS + ",c3,\n"), key="Order")
    assert "line 4: expected 3 cells" in refusal(write(ORDERS + "o3,late\n"), key="Order")


def test_ids_that_two_kinds_of_record_share_get_a_notice(write):
    paths = [write("Order,Customer\n1,2\n", "a.csv"), write("Customer,City\n1,Lima\n", "b.csv")]
    assert "in common" in read_graph(paths, key=["Order", "Customer"]).source.notices[0]


def test_the_example_shop_links_orders_to_currencies():
    facts = facts_of(Path(__file__).parents[2] / "data/shop", key=["Order", "Customer", "Country"])
    value = {(subject, relation): object_ for subject, relation, object_ in facts}
    assert (value[value["O001", "Customer"], "Country"], "Currency") in value
