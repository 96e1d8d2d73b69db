import os
import sqlite3
import uuid
from contextlib import closing

import pytest
import sqlalchemy as sa


@pytest.fixture
def sqlite(tmp_path):
    """Makes a SQLite file from a script."""

    def make(script, name="shop.sqlite"):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.executescript(script)
        return tmp_path / name

    return make


@pytest.fixture(scope="session")
def server():
    """The URL of a PostgreSQL on which the tests may create databases and roles."""
    if not (url := os.environ.get("RULEMINE_POSTGRES")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("no PostgreSQL; install it, and run the tests under .ci/with-postgres")
    return sa.make_url(url)


@pytest.fixture
def postgres(server):
    """Makes a database from a script. Its URL is that of a role that may only read it."""
    import psycopg

    name = f"shop_{uuid.uuid4().hex[:8]}"

    def connect(database=name):
        url = server.set(database=database).render_as_string(hide_password=False)
        return psycopg.connect(url, autocommit=True)

    def make(script, password="Sesame42", readable=True):
        with connect() as owner:
            owner.execute(f"ALTER ROLE {name} PASSWORD '{password}'")
            if readable:
                owner.execute(f"GRANT pg_read_all_data TO {name}")
            owner.execute(script.replace("{reader}", name))
        url = server.set(username=name, password=password, database=name)
        return url.render_as_string(hide_password=False)

    make.connect = connect
    with connect(server.database) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        admin.execute(f"CREATE ROLE {name} LOGIN")
        yield make
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
        admin.execute(f"DROP ROLE {name}")
