"""What a database's schema says: the tables and columns to read, their keys and their links."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import ReflectedForeignKeyConstraint
from sqlalchemy.types import TypeEngine

from rulemine.readers.databases.dialects import Dialect, TableName
from rulemine.readers.records.exclusion import names_column, names_table
from rulemine.readers.records.table import ForeignKey

_BINARY = sa.LargeBinary, sa.BINARY, sa.VARBINARY


@dataclass
class DeclaredTable:
    name: str
    """With its schema in front, if a table of another schema has the same name."""
    columns: dict[str, TypeEngine[Any]]
    key: tuple[str, ...]
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    identifiers: set[str] = field(default_factory=set)
    """The columns of its key, and those that foreign keys refer to."""
    excluded: set[str] = field(default_factory=set)
    """Handed over blank, so that the other relations keep their names."""
    left_out: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def fetched(self) -> dict[str, TypeEngine[Any]]:
        return {name: type_ for name, type_ in self.columns.items() if name not in self.excluded}

    def is_in_a_key(self, column: str) -> bool:
        return column in self.identifiers or any(column in k.columns for k in self.foreign_keys)


def reflect(
    dialect: Dialect, exclude: Collection[str]
) -> tuple[dict[TableName, DeclaredTable], list[str]]:
    """The tables to read, and those that are left out, each with its reason."""
    names, reasons = _list_tables(dialect, exclude)
    wanted = [table for table, reason in reasons.items() if not reason]
    with dialect.inspector() as inspector, warnings.catch_warnings():
        warnings.simplefilter("ignore", sa.exc.SAWarning)  # of types and SQL that it doesn't know
        tables = {table: _declared(inspector, table, names[table]) for table in wanted}
        for place, table in tables.items():
            for constraint in inspector.get_foreign_keys(place.name, place.schema):
                _add_link(table, constraint, tables, reasons)
    for place, table in tables.items():
        _leave_out_columns(table, dialect.forbidden_columns(place), exclude)
    return tables, [f"{names[table]} ({reason})" for table, reason in reasons.items() if reason]


def _list_tables(
    dialect: Dialect, exclude: Collection[str]
) -> tuple[dict[TableName, str], dict[TableName, str]]:
    """Each table's name in the graph, and the reason to leave it out if there is one."""
    reasons = dict(sorted(dialect.tables().items()))
    uses = Counter(table.name for table, reason in reasons.items() if not reason)
    names = {
        table: f"{table.schema}.{table.name}" if uses[table.name] > (not reason) else table.name
        for table, reason in reasons.items()
    }
    for table in reasons:
        qualified = f"{table.schema}.{table.name}"
        if any(names_table(typed, table.name) for typed in exclude):
            reasons[table] = "excluded"
        elif table.schema and any("." in t and names_table(t, qualified) for t in exclude):
            names[table], reasons[table] = qualified, "excluded"
    return names, reasons


def _declared(inspector: sa.Inspector, table: TableName, name: str) -> DeclaredTable:
    columns = {c["name"]: c["type"] for c in inspector.get_columns(table.name, table.schema)}
    for column in columns:
        while base := getattr(columns[column], "data_type", None):  # of a domain
            columns[column] = base
        if isinstance(columns[column], sa.types.NullType) and inspector.dialect.name != "sqlite":
            columns[column] = sa.Text()  # only in SQLite does an unknown type mean any type
    key = inspector.get_pk_constraint(table.name, table.schema)["constrained_columns"]
    return DeclaredTable(name, columns, tuple(key), identifiers=set(key))


def _add_link(
    table: DeclaredTable,
    constraint: ReflectedForeignKeyConstraint,
    tables: dict[TableName, DeclaredTable],
    known: Collection[TableName],
) -> None:
    columns, schema = tuple(constraint["constrained_columns"]), constraint["referred_schema"]
    name = _spelled(constraint["referred_table"], (t.name for t in known if t.schema == schema))
    if target := tables.get(TableName(schema, name)):
        referred = [_spelled(column, target.columns) for column in constraint["referred_columns"]]
        target_columns = tuple(referred) or target.key
        if len(columns) == len(target_columns) and {*target_columns} <= {*target.columns}:
            table.foreign_keys.append(ForeignKey(columns, target.name, target_columns))
            target.identifiers.update(target_columns)
            return
    elif TableName(schema, name) in known:
        return
    table.notices.append(
        f"The foreign key {table.name}.{'+'.join(columns)} is ignored: what it refers to in "
        f"{name} is not among the tables and columns that are read."
    )


def _spelled(name: str, known: Iterable[str]) -> str:
    """SQLite lets a foreign key name its target in any case."""
    alike = [other for other in known if other.lower() == name.lower()]
    return alike[0] if alike and name not in alike else name


def _leave_out_columns(
    table: DeclaredTable, forbidden: Collection[str], exclude: Collection[str]
) -> None:
    for column, type_ in list(table.columns.items()):
        is_binary = isinstance(type_, _BINARY) and not table.is_in_a_key(column)
        if is_binary or column in forbidden:
            del table.columns[column]
            table.left_out.append(
                f"{table.name}.{column} ({'binary' if is_binary else 'no permission'})"
            )
        elif column not in table.identifiers and any(
            names_column(typed, table.name, column) for typed in exclude
        ):
            table.excluded.add(column)
