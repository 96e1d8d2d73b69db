import sqlite3
from contextlib import closing

import pytest

import rulemine

ORDERS = 60


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Order 7 is shipped to the wrong country, and order 8 to none. Quantities look like keys."""
    path = tmp_path_factory.mktemp("shop") / "shop.sqlite"
    customers = [(n, f"Firm {n}", f"Land {n % 4}") for n in range(1, 13)]
    shipped = {n: customers[n % 12][2] for n in range(1, ORDERS + 1)} | {7: "Land 1", 8: None}
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, country TEXT, logo BLOB);
            CREATE TABLE orders (
                id INTEGER PRIMARY KEY, buyer REFERENCES customer, shipped TEXT, quantity INTEGER
            );
        """)
        database.executemany("INSERT INTO customer VALUES (?, ?, ?, x'00')", customers)
        orders = [(n, n % 12 + 1, country, n % 7 + 1) for n, country in shipped.items()]
        database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", orders)
    return path


@pytest.fixture(scope="module")
def shop_run(shop):
    return rulemine.mine(shop, length=2, model="none", no_metrics=True)


def test_a_description_has_keys_links_and_counts(shop):
    found = rulemine.describe(shop)
    assert found.tables.values.tolist() == [
        ["customer", 12, "id", "declared"],
        ["orders", ORDERS, "id", "declared"],
    ]
    assert found.links.values.tolist() == [["orders", "buyer", "customer", "declared"]]
    relations = found.relations.set_index("relation")
    assert relations.loc["shipped"].tolist() == ["orders", "text", ORDERS - 1, ORDERS - 1, 4, 1]
    assert relations["object_type"][["buyer", "quantity"]].tolist() == ["customer", "number"]
    assert "buyer → customer" in str(found)
    assert "customer.logo" in str(found)


def test_blanks_of_a_typed_graph_are_counted_within_the_type(tmp_path):
    (path := tmp_path / "books.ttl").write_text(
        "@prefix : <http://example.org/> . :a a :Book ; :pages 7 . :b a :Book . :c a :Shop ."
    )
    relations = rulemine.describe(path).relations.set_index("relation_name")
    assert relations.loc["pages", ["subject_type", "object_type", "blanks"]].tolist() == [
        "Book",
        "number",
        1,
    ]


def test_the_account_comes_before_the_work(shop, capsys):
    rulemine.check("buyer(a, b) & country(b, c) => shipped(a, c)", shop, quiet=False)
    said = capsys.readouterr().err
    assert "key id; buyer → customer" in said
    assert "Left out: customer.logo" in said


def test_types_and_schema_are_stored_with_a_run(shop_run, tmp_path):
    shop_run.save(tmp_path / "run")
    stored, graph = rulemine.load(tmp_path / "run").graph, shop_run.graph
    assert stored.schema == graph.schema
    assert list(stored.types.astype(str)) == list(graph.types.astype(str))


def test_lists_of_facts_name_the_cell(shop_run):
    cell = ["table", "key", "column"]
    assert shop_run.conflicts[cell].iloc[0].tolist() == ["orders", "7", "shipped"]
    assert shop_run.infer(depth=1, min_confidence=0.8)[cell].values.tolist() == [
        ["orders", "8", "shipped"]
    ]


def test_a_bare_key_or_a_name_means_the_record_that_the_relation_takes(shop_run):
    assert shop_run.explain(3, "buyer", 4).fact == ("orders:3", "buyer", "customer:4")
    assert shop_run.explain(3, "quantity", 4).fact == ("orders:3", "quantity", "4")
    assert shop_run.explain("Firm 4", "name", "Firm 4").fact == ("customer:4", "name", "Firm 4")
    assert shop_run.predict(subject=8, relation="shipped")["object"][0] == "Land 1"
    with pytest.raises(rulemine.RulemineError, match="'customer:3', 'orders:3'"):
        shop_run.predict(subject=3, object="Land 1")
