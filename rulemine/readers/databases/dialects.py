"""What differs between kinds of database: the snapshot, which tables to read, and their SELECT."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql
from sqlalchemy.types import TypeEngine

BATCH_ROWS = 2_000  # larger batches measured slower


class TableName(NamedTuple):
    schema: str | None
    name: str


class Dialect:
    """Any database: the default schema, in one transaction that is rolled back."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    def begin_snapshot(self) -> None:
        self.connection.begin()

    @contextmanager
    def inspector(self) -> Iterator[sa.Inspector]:
        yield sa.inspect(self.connection)

    def tables(self) -> dict[TableName, str]:
        """Every table and view, with the reason to leave it out if there is one."""
        inspector = sa.inspect(self.connection)
        views = {TableName(None, name): "view" for name in inspector.get_view_names()}
        return {TableName(None, name): "" for name in inspector.get_table_names()} | views

    def forbidden_columns(self, table: TableName) -> Sequence[str]:
        return ()

    def is_inherited(self, table: TableName) -> bool:
        """Whether a plain SELECT would add the rows of tables that are read on their own."""
        return False

    def select(self, table: TableName, columns: dict[str, TypeEngine[Any]]) -> sa.Select[Any]:
        """The columns have no type here, so that SQLAlchemy converts none of their values."""
        source = sa.table(table.name, *map(sa.column, columns), schema=table.schema)
        return sa.select(*source.columns)

    def lock(self, queries: Sequence[sa.Select[Any]]) -> None:
        """Keep these tables in the snapshot."""

    def batches(self, query: sa.Select[Any]) -> Iterator[Sequence[Any]]:
        with self.connection.execute(query.execution_options(yield_per=BATCH_ROWS)) as result:
            yield from result.partitions()

    def rows(self, statement: str, **parameters: object) -> Sequence[Any]:
        return self.connection.execute(sa.text(statement), parameters).all()


class MySQL(Dialect):
    def begin_snapshot(self) -> None:
        self.connection.execution_options(isolation_level="REPEATABLE READ")
        self.connection.exec_driver_sql("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")


class SQLite(Dialect):
    SHADOW_TABLES = (
        *("content", "data", "idx", "docsize", "config", "segments", "segdir", "stat"),  # FTS
        *("node", "parent", "rowid"),  # R*Tree
    )

    def begin_snapshot(self) -> None:
        # The driver begins no transaction for a SELECT, and BEGIN fails within one.
        self.connection.exec_driver_sql("SAVEPOINT snapshot")

    def tables(self) -> dict[TableName, str]:
        listed = self.rows(
            "SELECT name, type, rootpage FROM sqlite_master WHERE type IN ('table', 'view')"
        )
        virtual = [name for name, kind, root in listed if kind == "table" and not root]
        reasons = {name: "view" if kind == "view" else "" for name, kind, _ in listed}
        reasons |= dict.fromkeys(virtual, "virtual table")
        shadows = {f"{name}_{suffix}" for name in virtual for suffix in self.SHADOW_TABLES}
        reasons |= {n: "internal" for n in reasons if n in shadows or n.startswith("sqlite_")}
        return {TableName(None, name): reason for name, reason in reasons.items()}

    def select(self, table: TableName, columns: dict[str, TypeEngine[Any]]) -> sa.Select[Any]:
        # A covering index would change the order, by which rows without a key are numbered.
        return super().select(table, columns).suffix_with("NOT INDEXED")

    def batches(self, query: sa.Select[Any]) -> Iterator[Sequence[Any]]:
        """The driver's own tuples, which are faster than SQLAlchemy's rows."""
        with self.connection.execute(query) as result:
            while rows := result.cursor.fetchmany(BATCH_ROWS):
                yield rows


class PostgreSQL(Dialect):
    # The server spells every value, whatever the user's own settings. Its text has a real's
    # shortest digits, and dates that Python lacks, such as infinity.
    SETTINGS = (
        "DateStyle = ISO",
        "TimeZone = UTC",
        "IntervalStyle = postgres",
        "extra_float_digits = 1",
        "synchronize_seqscans = off",  # or a scan may start in the middle of a table
    )
    TABLES = """
        SELECT nspname, relname, CASE
            WHEN relkind IN ('v', 'm') THEN 'view'
            WHEN relkind = 'f' THEN 'foreign table'
            WHEN relispartition THEN 'partition, read with its table'
            WHEN EXISTS (
                SELECT FROM pg_depend
                WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
            ) THEN 'internal'
            WHEN NOT has_schema_privilege(n.oid, 'USAGE')
                OR NOT has_any_column_privilege(c.oid, 'SELECT') THEN 'no permission'
            ELSE '' END
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
            AND nspname !~ '^pg_' AND nspname <> 'information_schema'
            AND (nspname = ANY (current_schemas(false)) OR (
                SELECT source NOT IN ('client', 'session') FROM pg_settings
                WHERE name = 'search_path'
            ))
    """
    ONE_TABLE = "pg_namespace n ON n.oid = relnamespace AND nspname = :schema AND relname = :name"

    def begin_snapshot(self) -> None:
        self.connection.execution_options(isolation_level="REPEATABLE READ")
        self.connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        for setting in self.SETTINGS:
            self.connection.exec_driver_sql(f"SET LOCAL {setting}")

    @contextmanager
    def inspector(self) -> Iterator[sa.Inspector]:
        """With no search path, so that every foreign key names its target's schema."""
        with self.connection.begin_nested() as savepoint:
            self.connection.exec_driver_sql("SET LOCAL search_path = pg_catalog")
            yield sa.inspect(self.connection)
            savepoint.rollback()

    def tables(self) -> dict[TableName, str]:
        """Of every schema, unless the connection itself chose a search path."""
        return {TableName(schema, name): reason for schema, name, reason in self.rows(self.TABLES)}

    def forbidden_columns(self, table: TableName) -> Sequence[str]:
        query = f"""
            SELECT attname FROM pg_class c JOIN {self.ONE_TABLE}
            JOIN pg_attribute ON attrelid = c.oid
            WHERE attnum > 0 AND NOT has_column_privilege(c.oid, attnum, 'SELECT')
        """
        return [name for (name,) in self.rows(query, **table._asdict())]

    def is_inherited(self, table: TableName) -> bool:
        query = f"SELECT relkind = 'r' AND relhassubclass FROM pg_class JOIN {self.ONE_TABLE}"
        return bool(self.rows(query, **table._asdict())[0][0])

    def select(self, table: TableName, columns: dict[str, TypeEngine[Any]]) -> sa.Select[Any]:
        def as_text(column: sa.ColumnElement[Any], type_: TypeEngine[Any]) -> Any:
            if isinstance(type_, postgresql.MONEY):
                column = column.cast(sa.Numeric)
            return column if isinstance(type_, sa.LargeBinary) else column.cast(sa.Text)

        plain = super().select(table, columns)
        query = sa.select(*map(as_text, plain.selected_columns, columns.values()))
        if not self.is_inherited(table):
            return query
        return query.with_hint(plain.get_final_froms()[0], "ONLY", "postgresql")

    def lock(self, queries: Sequence[sa.Select[Any]]) -> None:
        """No snapshot hides a TRUNCATE, so take every table's shared lock before reading any."""
        for query in queries:
            self.connection.execute(query.limit(0))


DIALECTS = {"sqlite": SQLite, "postgresql": PostgreSQL, "mysql": MySQL, "mariadb": MySQL}
