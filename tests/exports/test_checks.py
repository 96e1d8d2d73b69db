"""Executed over the user's own tables, the checks give the rows of `violations`."""

import json
import random
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
import sqlalchemy as sa

import rulemine
from rulemine.errors import OptionError

COLUMNS = ["rule_rank", "subject", "relation", "expected", "recorded", "status"]
COLUMNS += ["table", "key", "column"]


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """Makes a database of either kind, from a script or from DataFrames. Gives its URL."""

    def make(script="", frames=()):
        if request.param == "sqlite":
            url = f"sqlite:///{request.getfixturevalue('sqlite')(script)}"
        else:
            postgres = request.getfixturevalue("postgres")
            reader = sa.make_url(postgres(script or "SELECT 1"))
            owner = request.getfixturevalue("server").set(database=reader.database)
            url = owner.set(drivername="postgresql+psycopg").render_as_string(hide_password=False)
        with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
            for name in frames:
                frames[name].to_sql(name, connection, index=False)
        return url

    return make


def queries(path):
    query = ""
    for line in path.read_bytes().decode().split("\n"):
        if sqlite3.complete_statement(query := f"{query}{line}\n"):
            yield query
            query = ""


def executed(path, url):
    url = str(url).replace("postgresql://", "postgresql+psycopg://")
    with closing(sa.create_engine(url, poolclass=sa.NullPool).raw_connection()) as connection:
        cursor, rows = connection.cursor(), []
        for query in queries(path):
            cursor.execute(query)
            assert [column[0] for column in cursor.description] == COLUMNS
            rows += cursor.fetchall()
    tiny = {"1.0e-05": "0.00001"}  # as SQLite shows it
    return sorted((tuple(tiny.get(cell, cell) for cell in row) for row in rows), key=str)


def rows_of(violations):
    cells = violations[COLUMNS].astype(object)
    return sorted(cells.where(cells.notna(), None).itertuples(index=False, name=None), key=str)


def assert_same(rules, url, folder):
    exported = rules.export("checks", folder / "checks.sql")
    violations = rules.violations()
    assert exported.rules == violations.attrs["rules"] == len([*queries(folder / "checks.sql")])
    assert executed(folder / "checks.sql", url) == rows_of(violations)
    assert violations["rule_rank"].nunique() == exported.rules
    return violations


def checked(rules, source, **options):
    result = rulemine.check(rules, source, **options)
    assert len(result.rules) == len(rules), result.skipped
    return result


def saved(frames, folder):
    (folder / "files").mkdir()
    for name, frame in frames.items():
        frame.to_csv(folder / f"files/{name}.csv", index=False)
    return folder / "files"


PUBLIC_RULES = {
    "northwind.sqlite": [
        "CustomerID(a, b) & Customers.City(b, c) => ShipCity(a, c)",
        "CustomerID(a, b) & Customers.PostalCode(b, c) => ShipPostalCode(a, c)",
        "ProductID(a, b) & Products.UnitPrice(b, c) => Order Details.UnitPrice(a, c)",
        'OrderDate(a, b) & b >= 1998-04-01 & Freight(a, c) & c < 9.5 => ShipVia(a, "Shippers:1")',
        "RequiredDate(a, b) & ShippedDate(a, c) & c > b => ShippedDate(a, b)",
        "ReportsTo(a, b) & EmployeeTerritories(b, c) => EmployeeTerritories(a, c)",
        "ShipCity -> ShipPostalCode",
    ],
    "chinook.sqlite": [
        'MediaTypeId(a, "MediaType:3") => Track.UnitPrice(a, "1.99")',
        "AlbumId(a, b) & AlbumId(c, b) & GenreId(c, d) => GenreId(a, d)",
        "AlbumId, GenreId -> Composer",
    ],
    "titanic.csv": [
        'sex(a, "female") & pclass(a, b) & b <= 2 => survived(a, "1")',
        'cabin(a, _) & age(a, b) & b > 20.5 => pclass(a, "1")',
        "ticket -> cabin",
        "pclass, fare -> age",
    ],
    "hospital/dirty.csv": ["zip -> city", "city -> zip", 'zip(a, b) & b < 36000 => state(a, "al")'],
}


@pytest.mark.parametrize("name", PUBLIC_RULES)
def test_public_tables(shared, database, tmp_path, name):
    source = shared / "tables" / name
    if source.suffix == ".csv":
        frames = {source.stem: pd.read_csv(source)}
    else:
        with closing(sqlite3.connect(f"file:{source}?mode=ro", uri=True)) as connection:
            names = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            names = [name for name in names if name != ("sqlite_sequence",)]
            frames = {n: pd.read_sql(f'SELECT * FROM "{n}"', connection) for (n,) in names}
        frames = {
            n: f.drop(columns=["Photo", "Picture"], errors="ignore") for n, f in frames.items()
        }
    url = database(frames=frames)
    assert_same(checked(PUBLIC_RULES[name], source), url, tmp_path)
    run = rulemine.mine(source, model="none", no_metrics=True)
    if run.violations().attrs["rules"]:
        run.export("checks", tmp_path / "mined.sql", top=25)
        lines = (tmp_path / "mined.sql").read_text("utf-8").split("\n")
        ranks = [int(line.split()[2]) for line in lines if line.startswith("-- Rule ")]
        expected = rows_of(run.violations().query(f"rule_rank in {ranks}"))
        assert executed(tmp_path / "mined.sql", url) == expected


AWKWARD = [
    "it's",
    'a "b"',
    "-- x",
    "l1\nl2",
    "cr\r\nlf",
    "a\\",
    "\\'; --",
    "100%",
    "{{ x }}",
    "a;\n\nb",
]


def test_names_and_values_stay_text(database, tmp_path):
    def string(text):
        return "'" + text.replace("'", "''") + "'"

    rows = [
        f"({string(f'{text}{n}')}, {string(text)}, {string(text if n else 'other')})"
        for text in AWKWARD
        for n in range(3)
    ]
    url = database(f"""
        CREATE TABLE "x""; -- '%s" ("key" TEXT PRIMARY KEY, "a\\ ""b" TEXT, "select\n:c" TEXT);
        INSERT INTO "x""; -- '%s" VALUES {", ".join(rows)};
    """)
    run = rulemine.mine(url, model="none", no_metrics=True, length=1)
    left, right = run.graph.relations.ids
    rules = [f"{left}(a, {json.dumps(t)}) => {right}(a, {json.dumps(t)})" for t in AWKWARD]
    rules = pd.DataFrame({"rule": [*rules, f"{left}(a, b) => {right}(a, b)"]})
    assert len(assert_same(checked(rules, url), url, tmp_path)) == 2 * len(AWKWARD)
    assert "{{" not in (tmp_path / "checks.sql").read_text("utf-8")


def test_columns_of_any_type_are_compared_as_they_were_read(database, tmp_path):
    url = database("""
        CREATE TABLE t (id INTEGER PRIMARY KEY, i BIGINT, r REAL, n NUMERIC(12, 6), s VARCHAR(30),
            c CHAR(8), d DATE, ts TIMESTAMP, iso TEXT, b BOOLEAN);
        INSERT INTO t VALUES
        (1, 7, 7.0, 7.00, ' 7\t', '7', '2020-01-31', '2020-01-31 00:00', '2020-01-31T00:00Z', TRUE),
        (2, 10, 0.15, 0.150, '7.0', 'x', '2020-01-31', '2020-01-31 09:30:00', '2020-01-31T09:30', FALSE),
        (3, 9007199254740993, 100, 100, '', '  ', NULL, '2020-02-01 09:30:10.50', '2020-02-01 09:30:10.5', TRUE),
        (4, -3, -3, 0.00001, 'n/a', '\xa0x', '2020-03-01', '2020-03-01 10:00:00', '2020-03-01 10:00:00+02:00', NULL),
        (5, 0, 0.00001, 0.00001, 'x', 'x', '2019-12-31', NULL, '2019-12-31', FALSE);
    """)  # noqa: E501
    pairs = ["i r", "i s", "s c", "c s", "d ts", "ts iso", "iso ts"]
    rules = ["{}(x, y) => {}(x, y)".format(*pair.split()) for pair in pairs] + [
        'r(x, "0.15") => b(x, "true")',
        'n(x, "0.00001") => b(x, "true")',
        'n(x, y) & r(x, y) => c(x, "7")',
        'r(x, y) & y > 0 & y <= 0.15 => s(x, "x")',
        's(x, y) & y >= 7 => b(x, "true")',
        'ts(x, y) & y <= 2020-01-31 => b(x, "true")',
        'b(x, _) & r(x, y) & i(x, z) & y < z => s(x, "7")',
    ]
    assert_same(checked(rules, url, missing=["n/a"]), url, tmp_path)


def test_a_null_marker_is_a_blank_among_numbers_and_dates_only(database, tmp_path):
    (path := tmp_path / "t.csv").write_text("id,n,d,s\n1,7,2020-01-31,x\n2,NA,?,x\n3,7,?,NA\n")
    url = database(frames={"t": pd.read_csv(path, dtype=str, na_filter=False)})
    rules = ['s(a, "x") => n(a, "7")', 's(a, "x") => d(a, "2020-01-31")', 'n(a, _) => s(a, "x")']
    found = assert_same(checked(rules, path), url, tmp_path)
    assert sorted(found["recorded"].fillna("")) == ["", "", "NA"]


LINKED = """
    CREATE TABLE shop (code TEXT PRIMARY KEY, tax TEXT UNIQUE, city TEXT);
    CREATE TABLE rent (code TEXT PRIMARY KEY REFERENCES shop, billed TEXT);
    CREATE TABLE shelf (aisle TEXT, place INTEGER, zone TEXT, PRIMARY KEY (aisle, place));
    CREATE TABLE sale (tax TEXT REFERENCES shop (tax), town TEXT, p INTEGER, a TEXT, area TEXT,
        FOREIGN KEY (p, a) REFERENCES shelf (place, aisle));
    CREATE INDEX sale_by_town ON sale (town, tax);
    CREATE TABLE supplies (giver TEXT REFERENCES shop, taker TEXT REFERENCES shop);
    INSERT INTO shop VALUES ('S1', 'T1', 'Oslo'), ('S2', 'T2', 'Rome'), ('S3', NULL, 'Bern');
    INSERT INTO rent VALUES ('S1', 'Oslo'), ('S2', 'Pisa');
    INSERT INTO shelf VALUES ('a+', 1, 'cold'), ('b\\', 1, 'dry'), ('b\\', 2, 'dry');
    INSERT INTO sale VALUES ('T2', 'Rome', 1, 'a+', 'dry'), ('T1', 'Pisa', 1, 'b\\', 'dry'),
        ('T1', NULL, NULL, 'a+', 'wet'), ('T2', 'Bari', 2, 'b\\', NULL), (NULL, 'Bari', 1, 'a+', 'cold');
    INSERT INTO supplies VALUES ('S1', 'S2'), ('S2', 'S1'), ('S2', 'S3'), ('S2', 'S3');
"""  # noqa: E501


@pytest.mark.parametrize("variables", ["distinct", "free"])
def test_keys_and_links_of_every_kind(database, tmp_path, variables):
    url = database(LINKED)
    rules = [
        "sale.tax(a, b) & city(b, c) => town(a, c)",
        "town(a, _) & city(b, _) => sale.tax(a, b)",
        "city(a, b) => billed(a, b)",
        "a+p(x, y) & zone(y, z) => area(x, z)",
        "a+p(x, y) & area(x, z) => zone(y, z)",
        "supplies(a, b) & supplies(b, c) => supplies(a, c)",
        'city(a, _) => supplies("S1", a)',
        "sale.tax -> area",
    ]
    assert_same(checked(rules, url, variables=variables), url, tmp_path)


def test_an_undirected_relation_is_read_both_ways(database, tmp_path):
    url = database(LINKED)
    rules = ["supplies(a, b) & supplies(b, c) => supplies(a, c)"]
    assert len(assert_same(checked(rules, url, undirected="supplies"), url, tmp_path)) == 2


def test_a_link_may_dangle_or_hold_a_placeholder(sqlite, tmp_path):
    path = sqlite(LINKED + "INSERT INTO sale (tax, town) VALUES ('T9', 'Bari'), ('NULL', 'Bari');")
    rules = ["town(a, b) & town(c, b) & sale.tax(c, d) => sale.tax(a, d)"]
    violations = assert_same(checked(rules, path), f"sqlite:///{path}", tmp_path)
    assert "tax=T9" in {*violations["expected"]}


def test_sqlite_keys_of_bytes_and_columns_that_ignore_case(sqlite, tmp_path):
    path = sqlite("""
        CREATE TABLE t (id BLOB PRIMARY KEY, a TEXT COLLATE NOCASE, b TEXT COLLATE NOCASE, c TIME);
        INSERT INTO t VALUES (x'ff00', 'x', 'X', '09:30:00.000'), (x'ab', 'y', 'y', '10:00:00');
    """)
    rules = ["a(x, y) => b(x, y)", 'a(x, _) => c(x, "10:00:00")']
    assert {*assert_same(checked(rules, path), f"sqlite:///{path}", tmp_path)["key"]} == {"ff00"}


def test_postgres_schemas_heirs_and_types(postgres, tmp_path):
    url = postgres("""
        CREATE SCHEMA "Sales 1";
        CREATE TABLE "Sales 1".t (id BYTEA PRIMARY KEY, paid MONEY, due NUMERIC, at TIMESTAMPTZ,
            day DATE);
        CREATE TABLE heir () INHERITS ("Sales 1".t);
        CREATE TABLE t (id UUID PRIMARY KEY, note JSONB);
        INSERT INTO "Sales 1".t VALUES ('\\xff00', 1200.5, 1200.50, '2020-01-31 00:00Z', '2020-01-31'),
            ('\\xab', 3, 4, '2020-01-31 09:00+02', '2020-01-31');
        INSERT INTO heir VALUES ('a', 1, 2), ('b', 1, 3);
        INSERT INTO t VALUES (gen_random_uuid(), '{}');
        ALTER ROLE {reader} SET TimeZone = 'Asia/Tokyo';
    """)  # noqa: E501
    rules = [
        f"Sales 1.t.{x}(a, b) => Sales 1.t.{y}(a, b)" for x, y in [("paid", "due"), ("at", "day")]
    ]
    assert {*assert_same(checked(rules, url), url, tmp_path)["key"]} == {"ab"}


def test_files_that_are_one_table(database, tmp_path):
    first = {"zip": [1.0, 1, 1, None], "city": [*"aabc"], "paid": [True, True, False, True], "n": 1}
    second = {"N": 2, "Paid": [False, True], "City": ["a", None], "Zip": [2, 1]}
    frames = {"visits_2024-01": pd.DataFrame(first), "visits_2024-02": pd.DataFrame(second)}
    rules = ["zip -> city", 'city(a, "a") => paid(a, "True")']
    found = assert_same(checked(rules, saved(frames, tmp_path)), database(frames=frames), tmp_path)
    assert sorted(found["key"]) == ["3", "5", "6"]


@pytest.mark.parametrize("seed", range(3))
def test_dependencies_with_ties_blanks_and_repeated_keys(database, tmp_path, seed):
    draw = random.Random(seed).choices
    frame = pd.DataFrame({name: draw([*"uvwxy", None], k=90) for name in ("p", "q", "r")})
    frames = {"t": frame.assign(id=[f"K{n % 85}" for n in range(90)])}
    rules = checked(["p -> q", "p, q -> r", "q, r -> p"], saved(frames, tmp_path), key="id")
    assert_same(rules, database(frames=frames), tmp_path)


def test_a_check_finds_a_row_that_was_added_later(sqlite, tmp_path):
    path = sqlite(LINKED)
    checked(["city(a, b) => billed(a, b)"], path).export("checks", tmp_path / "checks.sql")
    sqlite("INSERT INTO shop VALUES ('S4', 'T4', 'Kyiv'); INSERT INTO rent VALUES ('S4', 'Lviv');")
    rows = executed(tmp_path / "checks.sql", f"sqlite:///{path}")
    assert (1, "S4", "billed", "Kyiv", "Lviv", "contradicted", "rent", "S4", "billed") in rows


def test_dates_that_sql_cannot_read(sqlite, tmp_path):
    frame = pd.DataFrame({"id": ["A1", "A2"], "day": ["31/01/2020", "15/02/2020"], "x": [1, 2]})
    rules = [
        'day(a, b) & b > 2020-02-01 => x(a, "1")',
        'x(a, _) => x(a, "1")',
        "x(a, b) => y(a, b)",
    ]
    of_files = checked(rules, saved({"t": frame}, tmp_path)).export("checks", tmp_path / "a.sql")
    assert of_files.rules == 2
    assert "Load 't.day' into the database as numbers or dates" in of_files.notices[1]
    path = sqlite("""
        CREATE TABLE t (id TEXT PRIMARY KEY, day DATE, x INTEGER);
        INSERT INTO t VALUES ('A1', '31/01/2020', 1), ('A2', '15/02/2020', 2);
    """)
    of_database = checked(rules, path).export("checks", tmp_path / "b.sql")
    assert of_database.rules == 1
    assert "Left out 2 rules" in of_database.notices[0]


def test_a_threshold_on_confidence_replaces_the_default_selection(tmp_path, request):
    source = request.config.rootpath / "data/shop"
    rulemine.mine(source, model="none", no_metrics=True, out=tmp_path / "run")
    run, out = rulemine.load(tmp_path / "run"), tmp_path / "checks.sql"
    assert 1 < run.export("checks", out).rules == run.violations().attrs["rules"] < len(run.rules)
    assert run.export("checks", out, top=1).rules == 1
    assert run.export("checks", out, min_confidence=0).rules == len(run.rules)


def test_a_graph_without_tables_is_refused(tmp_path):
    rules = rulemine.check("P(a, b) => Q(a, b)", [("Ada", "P", "Bo"), ("Ada", "Q", "Cy")])
    with pytest.raises(OptionError, match="this graph has none"):
        rules.export("checks", tmp_path / "checks.sql")
    assert not [*tmp_path.iterdir()]


def test_the_work_of_sqlite_grows_in_line_with_the_rows(tmp_path):
    def steps(rows):
        frame = pd.DataFrame({"id": range(rows), "p": [n // 3 for n in range(rows)]})
        frame = frame.assign(q=frame["p"] + (frame["id"] % 7 == 0), r="x")
        rules = ["p -> q", 'r(a, "x") & p(a, b) & p(c, b) & r(c, "x") & q(c, d) => q(a, d)']
        checked(rules, {"t": frame}).export("checks", tmp_path / "checks.sql")
        with closing(sqlite3.connect(":memory:")) as connection:
            frame.to_sql("t", connection, index=False)
            calls = []
            connection.set_progress_handler(lambda: calls.append(1), 1000)
            for query in queries(tmp_path / "checks.sql"):
                connection.execute(query).fetchall()
        return len(calls)

    assert steps(2000) < 5 * steps(500)
