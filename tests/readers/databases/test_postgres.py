import numpy as np
import psycopg
import pytest
import sqlalchemy as sa

from rulemine.errors import InputError
from rulemine.readers.records.values.column import parse_values
from tests.readers.databases.reading import (
    before_each_statement,
    cells_of,
    left_out_of,
    links_of,
    tables_of,
)

TWO_TABLES = "CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 1 AS n;"
CELLS = {"a": {"n": ["1"]}, "b": {"n": ["1"]}}
SCHEMAS = """
    CREATE SCHEMA sales;
    CREATE TABLE person (id int PRIMARY KEY); CREATE TABLE sales.person (id int PRIMARY KEY);
    CREATE TABLE sales.deal (buyer int REFERENCES person, seller int REFERENCES sales.person);
    INSERT INTO person VALUES (1); INSERT INTO sales.person VALUES (1);
    INSERT INTO sales.deal VALUES (1, 1);
"""


def first_values(address):
    [table] = tables_of(address).values()
    found = {
        name: parse_values(cells.chunk(0).dictionary, np.ones(1), table.kinds.get(name))
        for name, cells in zip(table.cells.column_names, table.cells.columns, strict=True)
    }
    return {name: (values.kind, values.texts[0].as_py()) for name, values in found.items()}


def test_both_databases_spell_a_value_alike_whatever_the_users_settings(postgres, sqlite):
    samples = {
        "real": ("0.15", "number", "0.15"),
        "double precision": ("0.30000000000000004", "number", "0.30000000000000004"),
        "float": ("1e-7", "number", "0.0000001"),
        "numeric(10, 2)": ("14", "number", "14"),
        "money": ("1234.5", "number", "1234.5"),
        "bigint": ("9007199254740993", "number", "9007199254740993"),
        "boolean": ("true", "text", "true"),
        "char(5)": ("'ab '", "text", "ab"),
        "varchar(5)": ("'7.0'", "text", "7.0"),
        "date": ("'2020-01-02'", "date", "2020-01-02"),
        "timestamp": ("'2020-01-02 00:00:00.000'", "date", "2020-01-02"),
        "timestamptz": ("'2020-01-02T09:30:00.50Z'", "date", "2020-01-02 09:30:00.5"),
        "time": ("'09:30:00.000000'", "text", "09:30:00"),
        "uuid": (f"'{(uuid := 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11')}'", "text", uuid),
        "json": ("""'{"a": [1]}'""", "text", '{"a": [1]}'),
    }
    script = f"""
        CREATE TABLE t ({", ".join(f'"{type_}" {type_}' for type_ in samples)});
        INSERT INTO t VALUES ({", ".join(typed for typed, *_ in samples.values())});
    """
    settings = "DateStyle = German", "TimeZone = 'Asia/Tokyo'", "extra_float_digits = -3"
    url = postgres(script + "".join(f"ALTER ROLE {{reader}} SET {s};" for s in settings))
    expected = {type_: sample[1:] for type_, sample in samples.items()}
    assert first_values(url) == expected
    assert first_values(sqlite(script)) == expected


def test_types_that_only_postgres_has(postgres):
    url = postgres("""
        CREATE TYPE size AS ENUM ('7'); CREATE DOMAIN price AS numeric; CREATE DOMAIN pic AS bytea;
        CREATE TABLE t (
            id bytea PRIMARY KEY, size size, price price, tags text[], until date, "at %s" point,
            pic pic
        );
        INSERT INTO t VALUES ('\\x00ff', '7', 2.50, '{a,b}', 'infinity', '(1,2)', 'x');
    """)
    assert first_values(url) == {
        "id": ("text", "00ff"),
        "size": ("text", "7"),
        "price": ("number", "2.5"),
        "tags": ("text", "{a,b}"),
        "until": ("text", "infinity"),
        "at %s": ("text", "(1,2)"),
    }


def test_every_schema_is_read_unless_the_url_has_a_search_path(postgres):
    url = postgres(SCHEMAS)
    assert links_of(tables_of(url)) == {
        "deal.buyer public.person.id",
        "deal.seller sales.person.id",
    }
    tables = tables_of(f"{url}?options=-csearch_path=sales")
    assert [*tables] == ["deal", "person"]
    assert links_of(tables) == {"deal.seller person.id"}


def test_no_row_is_read_twice(postgres):
    url = postgres("""
        CREATE TABLE sale (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF sale DEFAULT; INSERT INTO sale VALUES (1);
        CREATE TABLE refund (sale int REFERENCES sale); INSERT INTO refund VALUES (1);
        CREATE TABLE city AS SELECT 'Lyon' AS name; CREATE TABLE capital () INHERITS (city);
        INSERT INTO capital VALUES ('Paris');
        CREATE VIEW v AS SELECT 1; CREATE MATERIALIZED VIEW m AS SELECT 1;
    """)
    tables = tables_of(url)
    assert {name: len(table.cells) for name, table in tables.items()} == dict.fromkeys(
        ("capital", "city", "refund", "sale"), 1
    )
    assert links_of(tables) == {"refund.sale sale.id"}
    assert left_out_of(tables) == {"early (partition, read with its table)", "m (view)", "v (view)"}
    assert not any(table.notices for table in tables.values())


def test_what_the_user_may_not_read_is_left_out(postgres):
    grants = "ALTER TABLE a ADD pay int, ADD old int; ALTER TABLE a DROP old;"
    grants += "GRANT SELECT (n) ON a TO {reader}; GRANT SELECT ON sales.deal TO {reader};"
    tables = tables_of(postgres(SCHEMAS + TWO_TABLES + grants, readable=False))
    assert {name: t.cells.column_names for name, t in tables.items()} == {"a": ["n"]}
    assert {"a.pay (no permission)", "b (no permission)", "deal (no permission)"} < left_out_of(
        tables
    )


@pytest.mark.parametrize("as_engine", [False, True])
def test_a_write_between_two_tables_is_not_seen(postgres, as_engine):
    address, writes = postgres(TWO_TABLES), ["INSERT INTO a VALUES (2); INSERT INTO b VALUES (2)"]
    if as_engine:
        url = sa.make_url(address).set(drivername="postgresql+psycopg")
        address = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)

    def write(_, statement):
        if statement.endswith("public.b") and writes:
            with postgres.connect() as writer:
                writer.execute(writes.pop())
                with pytest.raises(psycopg.errors.LockNotAvailable):
                    writer.execute("SET lock_timeout = 1; TRUNCATE b")

    with before_each_statement(write):
        assert cells_of(address) == CELLS
    assert not writes


def test_the_session_cannot_write_though_the_user_may(postgres):
    url = postgres(TWO_TABLES + "GRANT ALL ON a TO {reader};")

    def write(connection, statement):
        if statement.endswith("public.b"):
            connection.exec_driver_sql("INSERT INTO a VALUES (2)")

    with before_each_statement(write), pytest.raises(InputError, match="read-only transaction"):
        cells_of(url)


def test_a_url_may_be_spelled_in_any_usual_way(postgres):
    url = sa.make_url(postgres(TWO_TABLES, password="p@ss/w:rd#?"))
    typed = url.render_as_string(hide_password=False)
    rest = f"{url.host}:{url.port}/{url.database}"
    in_query = f"postgresql://{url.username}@{rest}?password=p%40ss/w:rd%23%3F"
    for address in (url, typed, typed.replace("postgresql:", "postgres:"), in_query):
        assert cells_of(address) == CELLS
