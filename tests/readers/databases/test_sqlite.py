import gzip
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest
import sqlalchemy as sa

from rulemine.errors import InputError
from rulemine.readers.databases import dialects
from tests.readers.databases.reading import (
    before_each_statement,
    cells_of,
    left_out_of,
    links_of,
    tables_of,
)

TWO_TABLES = """
    CREATE TABLE a (n INTEGER); INSERT INTO a VALUES (1);
    CREATE TABLE b (n INTEGER); INSERT INTO b VALUES (1);
"""
CELLS = {"a": {"n": ["1"]}, "b": {"n": ["1"]}}
WAL = "PRAGMA journal_mode = WAL;"
WRITE = "BEGIN; INSERT INTO a VALUES (2); INSERT INTO b VALUES (2); COMMIT;"


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


@pytest.mark.parametrize("mode", ["", WAL])
@pytest.mark.parametrize("name", ["my shop?.db", "#1 100%25.SQLite3", "12:30@café.db3", "History"])
def test_a_file_of_any_name_is_read_and_its_folder_is_untouched(sqlite, name, mode):
    path = sqlite(mode + TWO_TABLES, name)
    before = contents(path.parent)
    assert cells_of(path) == CELLS
    assert contents(path.parent) == before


@pytest.mark.parametrize("mode", ["", WAL])
def test_a_database_is_read_from_a_folder_an_archive_a_url_or_an_engine(sqlite, tmp_path, mode):
    path = sqlite(mode + TWO_TABLES)
    (tmp_path / "Thumbs.db").write_bytes(b"\xd0\xcf\0")
    assert cells_of(tmp_path) == CELLS
    (tmp_path / "shop.db.gz").write_bytes(gzip.compress(path.read_bytes()))
    with zipfile.ZipFile(tmp_path / "shop.zip", "w") as archive:
        archive.write(path, path.name)
    url = f"sqlite:///{path}"
    packed = tmp_path / "shop.db.gz", tmp_path / "shop.zip"
    for address in (*packed, url, sa.make_url(url), sa.create_engine(url)):
        assert cells_of(address) == CELLS


def test_an_engine_in_memory_is_read_and_stays_usable():
    engine = sa.create_engine("sqlite://")
    with engine.begin() as connection:
        connection.connection.executescript(TWO_TABLES)
    assert cells_of(engine) == cells_of(engine) == CELLS


def test_a_url_of_a_missing_file_creates_none(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        cells_of(f"sqlite:///{tmp_path}/shop.db")
    assert not contents(tmp_path)


@pytest.mark.parametrize("side_files", [["wal"], ["wal", "shm"]])
def test_rows_that_a_crash_left_in_the_log_are_read(sqlite, tmp_path, side_files):
    path, crashed = sqlite(WAL + TWO_TABLES), tmp_path / "crashed"
    crashed.mkdir()
    with closing(sqlite3.connect(path)) as writer:
        writer.executescript(WRITE)
        for file in (path, *(f"{path}-{end}" for end in side_files)):
            shutil.copy(file, crashed)
    before = contents(crashed)
    tables = tables_of(crashed)
    assert [(len(table.cells), table.notices) for table in tables.values()] == [(2, ())] * 2
    assert contents(crashed) == before


@pytest.mark.parametrize("stays_open", [True, False])
def test_a_write_between_two_tables_is_seen_in_both_or_in_neither(sqlite, stays_open):
    path, writes = sqlite(WAL + TWO_TABLES), [WRITE]

    def write(_, statement):
        if "FROM b" in statement and writes:
            with closing(sqlite3.connect(path)) as writer:
                writer.executescript(writes.pop())

    with closing(sqlite3.connect(path)) as application, before_each_statement(write):
        if stays_open:
            application.execute("SELECT * FROM a").fetchall()
        cells = cells_of(path)
    assert not writes
    assert cells["a"] == cells["b"]


def test_a_writer_may_close_just_as_the_database_is_opened(sqlite, monkeypatch):
    path, connect = sqlite(WAL + TWO_TABLES), sqlite3.connect
    writer = connect(path)
    writer.executescript(WRITE)
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: writer.close() or connect(*a, **k))
    assert cells_of(path) == {"a": {"n": ["1", "2"]}, "b": {"n": ["1", "2"]}}


@pytest.mark.parametrize("mode", ["", WAL])
def test_the_session_cannot_write(sqlite, mode):
    path = sqlite(mode + TWO_TABLES)

    def write(connection, statement):
        if "FROM b" in statement:
            connection.exec_driver_sql("INSERT INTO a VALUES (2)")

    with before_each_statement(write), pytest.raises(InputError, match="readonly database"):
        cells_of(path)


def test_keys_and_links_come_from_the_schema(sqlite):
    tables = tables_of(
        sqlite("""
        CREATE TABLE Staff (Id INTEGER PRIMARY KEY, Mail TEXT UNIQUE, Boss REFERENCES staff);
        CREATE TABLE "Shift: ""a"" %s" (b, a, PRIMARY KEY (a, b)) WITHOUT ROWID;
        CREATE TABLE Unused (id INTEGER PRIMARY KEY);
        CREATE TABLE Sale (
            x, y, mail, gone REFERENCES Gone (id), wrong REFERENCES Staff (absent),
            unused REFERENCES Unused,
            FOREIGN KEY (X, Y) REFERENCES "shift: ""a"" %s",
            FOREIGN KEY (MAIL) REFERENCES STAFF (mail)
        );
        INSERT INTO Staff VALUES (1, 'a@b', 1); INSERT INTO "Shift: ""a"" %s" VALUES (1, 2);
        INSERT INTO Sale VALUES (2, 1, 'a@b', 7, 7, NULL);
        """)
    )
    assert [table.key for table in tables.values()] == [(), ("a", "b"), ("Id",)]
    assert links_of(tables) == {
        "Staff.Boss Staff.Id",
        "Sale.mail Staff.Mail",
        'Sale.x+y Shift: "a" %s.a+b',
    }
    assert sorted(notice.split()[3] for notice in tables["Sale"].notices) == [
        "Sale.gone",
        "Sale.wrong",
    ]


def test_any_value_may_be_in_any_column(sqlite, monkeypatch):
    monkeypatch.setattr(dialects, "BATCH_ROWS", 2)
    [table] = tables_of(
        sqlite("""
        CREATE TABLE t (
            day DATE, note TEXT, free, big INTEGER, ok BOOLEAN, zip TEXT, seen TEXT, pic
        );
        INSERT INTO t VALUES
            ('2020-01-31', x'ff00', 1, 9007199254740993, 1, '01234', '2020-01-31', x'ff'),
            ('soon', CAST('café' AS BLOB), 'two', 0.5, 'f', '7', NULL, NULL),
            (20200131, '', 0.30000000000000004, NULL, 'maybe', '7', '2020-02-01 09:30', x'00');
        """)
    ).values()
    assert table.cells.drop(["zip", "seen"]).to_pydict() == {
        "day": ["2020-01-31", "soon", "20200131"],
        "note": [None, "café", None],
        "free": ["1", "two", "0.30000000000000004"],
        "big": ["9007199254740993", "0.5", None],
        "ok": ["true", "false", "maybe"],
    }
    assert [table.kinds.get(c) for c in ("day", "free", "big", "zip", "seen")] == [
        *("date", None, "number", "text", "date")
    ]
    assert table.left_out == ("t.pic (binary)",)
    assert table.notices == ("t.note: 1 binary cell read as blank.",)


def test_binary_keys_still_link(sqlite):
    path = sqlite("""
        CREATE TABLE a (id BLOB PRIMARY KEY); INSERT INTO a VALUES (x'00ff');
        CREATE TABLE b (a BLOB REFERENCES a); INSERT INTO b VALUES (x'00ff');
    """)
    assert cells_of(path) == {"a": {"id": ["00ff"]}, "b": {"a": ["00ff"]}}


def test_rows_keep_their_order_though_an_index_covers_them(sqlite):
    path = sqlite("""
        CREATE TABLE t (name TEXT, photo BLOB); CREATE INDEX by_name ON t (name);
        INSERT INTO t VALUES ('b', x'00'), ('a', x'00');
    """)
    assert cells_of(path) == {"t": {"name": ["b", "a"]}}


def test_what_holds_no_records_is_left_out_with_a_reason(sqlite):
    tables = tables_of(
        sqlite("""
        CREATE TABLE post (id INTEGER PRIMARY KEY AUTOINCREMENT, photo BLOB, twice AS (2 * id));
        CREATE TABLE post_data (n); CREATE TABLE draft (n); CREATE TABLE files (body BLOB);
        CREATE VIEW broken AS SELECT * FROM missing; CREATE VIRTUAL TABLE search USING fts5 (body);
        INSERT INTO post (photo) VALUES (x'00'); INSERT INTO post_data VALUES (1);
        INSERT INTO search VALUES ('hello');
        """)
    )
    assert [t.cells.column_names for t in tables.values()] == [["id", "twice"], ["n"]]
    assert left_out_of(tables) == {
        *("post.photo (binary)", "draft (empty)", "files (no column to read)", "broken (view)"),
        *("search (virtual table)", "sqlite_sequence (internal)"),
        *(f"search_{end} (internal)" for end in ("config", "content", "data", "docsize", "idx")),
    }


def test_text_in_another_encoding_needs_the_option(sqlite):
    path = sqlite("CREATE TABLE t (city TEXT); INSERT INTO t VALUES (CAST(x'4bf66c6e' AS TEXT));")
    with pytest.raises(InputError, match=r"column 'city'.*--encoding cp1252"):
        cells_of(path)
    assert cells_of(path, encoding="cp1252") == {"t": {"city": ["Köln"]}}


def test_a_file_that_cannot_be_read_says_why(sqlite, tmp_path):
    with pytest.raises(InputError, match=r"no table with rows.*t \(empty\)"):
        cells_of(sqlite("CREATE TABLE t (n);", "empty.db"))
    (tmp_path / "cut.db").write_bytes(sqlite(TWO_TABLES).read_bytes()[:5000])
    with pytest.raises(InputError, match=r"cut\.db: database disk image is malformed"):
        cells_of(tmp_path / "cut.db")
    (tmp_path / "secret.db").write_bytes(bytes(range(256)) * 16)
    with pytest.raises(InputError, match=r"secret\.db: file is not a database"):
        cells_of(tmp_path / "secret.db")


def test_other_inputs_do_not_import_sqlalchemy(tmp_path):
    (tmp_path / "facts.db").write_text("Ada,BornIn,Paris\n")
    script = "import sys, rulemine; rulemine.read_graph(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, tmp_path / "facts.db"])
    assert b"sqlalchemy" not in modules
