import pandas as pd
import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

import rulemine
from rulemine.cli.app import app
from rulemine.errors import OutputError
from tests.readers.databases.reading import before_each_statement

QUICK = {"model": "none", "no_metrics": True, "length": 2}
POSTGRES_TYPES = {"BLOB": sa.LargeBinary(), "DATETIME": sa.DateTime(), "NUMERIC": sa.Numeric(10, 2)}
SHOP = """
    CREATE TABLE customer (id int PRIMARY KEY, city text, salary int);
    CREATE TABLE sale (id int PRIMARY KEY, buyer int REFERENCES customer, city text);
    CREATE TABLE audit (sale int REFERENCES sale, note text);
    INSERT INTO customer VALUES (1, 'Lyon', 10), (2, 'Oslo', 20);
    INSERT INTO sale VALUES (1, 1, 'Lyon'), (2, 1, 'Lyon'), (3, 2, 'Oslo');
    INSERT INTO audit VALUES (1, 'late');
"""


def counts(rules, head, *body):
    found = rules[(rules["head"] == head) & (rules["length"] == len(body))]
    for position, relation in enumerate(body, 1):
        found = found[found[f"body_{position}"] == relation]
    return found[["support", "body_size"]].to_numpy().tolist()


def copy_to_postgres(path, url):
    """With the types that Northwind usually has there."""
    source, schema = sa.create_engine(f"sqlite:///{path}"), sa.MetaData()
    schema.reflect(source)
    with source.connect() as reader, sa.create_engine(url).begin() as writer:
        for table in schema.sorted_tables:
            table.constraints = {table.primary_key, *table.foreign_key_constraints}
            for column in table.columns:
                column.type = POSTGRES_TYPES.get(column.type.__visit_name__, column.type)
                column.server_default = None
            table.create(writer)
            rows = reader.exec_driver_sql(f'SELECT * FROM "{table.name}"')
            with writer.connection.cursor().copy(f'COPY "{table.name}" FROM STDIN') as copy:
                for row in rows:
                    copy.write_row(row)


def test_chinook_gives_its_known_rules(shared):
    heads = ["BillingCountry", "InvoiceLine.UnitPrice"]
    rules = rulemine.mine(shared / "tables/chinook.sqlite", head=heads, **QUICK).rules
    assert [412, 412] in counts(rules, "BillingCountry", "CustomerId", "Customer.Country")
    assert [2240, 2240] in counts(rules, "InvoiceLine.UnitPrice", "TrackId", "Track.UnitPrice")


def test_northwind_gives_the_same_facts_and_rules_in_both_databases(shared, postgres, server):
    path, url = shared / "tables/northwind.sqlite", postgres("SELECT 1")
    owner = server.set(drivername="postgresql+psycopg", database=sa.make_url(url).database)
    copy_to_postgres(path, owner)
    ours, theirs = (rulemine.mine(source, **QUICK) for source in (path, url))
    pd.testing.assert_frame_equal(ours.graph.to_frame(), theirs.graph.to_frame())
    pd.testing.assert_frame_equal(ours.rules, theirs.rules)
    assert [817, 830] in counts(ours.rules, "ShipCity", "CustomerID", "Customers.City")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_what_is_excluded_is_not_fetched_and_renames_nothing(kind, request):
    address, statements = request.getfixturevalue(kind)(SHOP), []
    with before_each_statement(lambda _, statement: statements.append(statement)):
        graph = rulemine.read_graph(address, exclude=["Salary", "customer.city", "audit"])
    assert {*graph.relations.ids} == {"buyer", "sale.city"}
    assert any("sale.city" in statement for statement in statements)
    assert not any(n in s for s in statements for n in ("salary", "customer.city", "audit"))
    assert {*graph.schema.left_out} == {
        f"{name} (excluded)" for name in ("audit", "customer.city", "customer.salary")
    }


def test_a_table_is_excluded_with_or_without_its_schema(postgres):
    url = postgres(SHOP + "CREATE SCHEMA old; CREATE TABLE old.audit AS SELECT 'x' AS memo;")
    for typed, kept in {
        "old.audit": {"note"},
        "audit": set(),
        "public.sale": {"note", "memo"},
    }.items():
        assert {*rulemine.read_graph(url, exclude=typed).relations.ids} & {"note", "memo"} == kept


@pytest.mark.parametrize("in_query", [False, True])
def test_no_command_writes_or_prints_the_password(postgres, in_query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    typed = postgres(SHOP, password="Sesame/42")
    url = sa.make_url(typed)
    if in_query:
        typed = typed.replace(":Sesame%2F42", "") + "?password=Sesame%2F42"
    (tmp_path / "rules.txt").write_text(
        "buyer(a, b) ∧ customer.city(b, c) ⇒ sale.city(a, c)", "utf-8"
    )
    for line in (
        "describe URL",
        "mine URL --model none --no-metrics --length 2",
        "check rules.txt URL --out checked",
        "compress URL --out shop.kgc",
    ):
        result = CliRunner().invoke(app, line.replace("URL", typed).split(), catch_exceptions=False)
        assert result.exit_code == 0
        assert url.database in result.output
        assert "Sesame" not in result.output
    assert [path.name for path in (tmp_path / "reports").iterdir()] == [url.database]
    assert not any(b"Sesame" in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())


def test_an_output_does_not_replace_the_database(sqlite):
    path = sqlite(SHOP)
    before = path.read_bytes()
    run = rulemine.mine(path, **QUICK)
    assert run.graph.source.name == "shop"
    with pytest.raises(OutputError, match="holds the facts that were read"):
        run.export(format="sql", out=path)
    with pytest.raises(OutputError):
        rulemine.compress(f"sqlite:///{path}", out=path)
    assert path.read_bytes() == before


def test_a_lone_table_of_triples_is_a_list_of_facts(sqlite):
    path = sqlite("""
        CREATE TABLE facts (id INTEGER PRIMARY KEY, subject, predicate, object);
        INSERT INTO facts VALUES (1, 'Ada', 'BornIn', 'Paris');
    """)
    assert rulemine.read_graph(path).to_frame().to_numpy().tolist() == [["Ada", "BornIn", "Paris"]]
