"""The user's tables as the facts of relations, in the common table expressions of one query."""

import re
from collections.abc import Iterator, Sequence

from rulemine.exports.checks import cells
from rulemine.exports.checks.cells import combined, quoted, string, without
from rulemine.graph.typed.schema import Column, Location, Schema, StoredColumn, TableSchema


class Relations:
    """Collects the columns that a query needs, so that it reads each table once."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._tables = {table.name: table for table in schema.tables}
        self._owners = {c.relation: table for table in schema.tables for c in table.columns}
        self._needed: dict[str, list[str]] = {}
        self._selects: dict[str, str] = {}

    def facts(self, relation: str) -> str:
        """The name of an expression with the columns `subject` and `object`."""
        if relation not in self._selects:
            self._selects[relation] = self._select_facts(relation)
        return f"_facts{[*self._selects].index(relation) + 1}"

    def cell(self, relation: str) -> tuple[TableSchema, Column]:
        """Of a table of two links, the second."""
        table = self._owners[relation]
        return table, [column for column in table.columns if column.relation == relation][-1]

    def localised(self) -> list[tuple[TableSchema, str]]:
        """The columns needed so far whose numbers or dates SQL can't read as they were written."""
        return [
            (table, column.name)
            for table in map(self._tables.__getitem__, self._needed)
            for column in table.stored
            if column.is_localised and column.name in self._needed[table.name]
        ]

    def expressions(self) -> Iterator[str]:
        yield cells.PADDING
        for table in map(self._tables.__getitem__, self._needed):
            yield expression(self._rows(table), self._select_rows(table))
        for relation, select in self._selects.items():
            yield expression(self.facts(relation), select)

    def _select_facts(self, relation: str) -> str:
        table, column = self.cell(relation)
        joins: list[str] = []
        if table.is_relation:
            subject = self._value(table, table.columns[0], joins)
        else:
            subject = _prefixed(table.prefix, self._key(table, "t"))
        object_ = self._value(table, column, joins)
        source = " ".join([f"FROM {self._rows(table)} AS t", *joins])
        select = f"SELECT {subject} AS subject, {object_} AS object\n{source}"
        if relation in self.schema.undirected:
            select += f"\nUNION ALL SELECT {object_}, {subject}\n{source}"
        filled = "WHERE subject IS NOT NULL AND object IS NOT NULL"
        distinct = "DISTINCT " * (table.basis == "given")  # only such a key may repeat often
        return f"SELECT {distinct}subject, object FROM (\n{indented(select)}\n) AS pairs {filled}"

    def _value(self, table: TableSchema, column: Column, joins: list[str]) -> str:
        """A link that doesn't hold its target's key adds to `joins`."""
        text = without(self._text(table, column.parts, "t"), column.placeholders)
        if column.referred:
            name, *parts = column.referred
            target, alias = self._tables[name], f"linked{len(joins) + 1}"
            theirs = self._text(target, parts, alias)
            joins.append(f"LEFT JOIN {self._rows(target)} AS {alias} ON {theirs} = {text}")
            dangling = _prefixed("+".join(parts) + "=", text)
            text = f"coalesce({self._key(target, alias)}, {dangling})"
        return _prefixed(self._tables[column.target].prefix, text) if column.target else text

    def _key(self, table: TableSchema, alias: str) -> str:
        return self._text(table, table.key, alias) if table.key else f"CAST({alias}.n AS TEXT)"

    def _text(self, table: TableSchema, columns: Sequence[str], alias: str) -> str:
        needed = self._needed.setdefault(table.name, [])
        needed += [column for column in columns if column not in needed]
        return combined([f"{alias}.c{needed.index(column) + 1}" for column in columns])

    def _rows(self, table: TableSchema) -> str:
        return f"_rows{[*self._needed].index(table.name) + 1}"

    def _select_rows(self, table: TableSchema) -> str:
        """The needed columns as c1, c2 and so on, and the row's number as n if it has no key."""
        stored = {column.name: column for column in table.stored}
        columns, missing = [stored[name] for name in self._needed[table.name]], self.schema.missing
        spelled = [
            f"{without(cells.spelled(without(f'c{n}', missing), column), missing)} AS c{n}"
            for n, column in enumerate(columns, 1)
        ]
        if not table.key and not table.is_relation:
            # With only some columns, SQLite might read them from an index, in another order.
            others = [stored[part] for column in table.columns for part in column.parts]
            columns = [*dict.fromkeys(columns + others)]
            spelled += [f"c{n + 1}" for n in range(len(spelled), len(columns))]
            spelled.insert(0, "row_number() OVER () AS n")
        source = "\nUNION ALL ".join(_trimmed(table, place, columns) for place in table.locations)
        return f"SELECT\n{_listed(spelled)}\nFROM (\n{indented(source)}\n) AS cells"


def expression(name: str, select: str) -> str:
    """Materialised, so that SQLite can index it for a join."""
    return f"{name} AS MATERIALIZED (\n{indented(select)}\n)"


def indented(sql: str) -> str:
    """A line end within quotes belongs to a name, and gets no margin."""
    return "  " + re.sub(r"""('[^']*'|"[^"]*")|\n""", lambda found: found[1] or "\n  ", sql)


def table_name(location: Location) -> str:
    return ".".join(map(quoted, filter(None, (location.schema, location.name))))


def _trimmed(table: TableSchema, location: Location, columns: Sequence[StoredColumn]) -> str:
    # Without `t.`, SQLite would take a column that doesn't exist for a string.
    own = dict(zip(table.stored, location.columns, strict=True))
    texts = [
        f"{cells.trimmed(f't.{quoted(own[column])}', column, location.in_database)} AS c{n}"
        for n, column in enumerate(columns, 1)
    ]
    only = "ONLY " * location.is_inherited
    return f"SELECT\n{_listed(texts)}\nFROM {only}{table_name(location)} AS t"


def _listed(expressions: Sequence[str]) -> str:
    return indented(",\n".join(expressions))


def _prefixed(prefix: str, text: str) -> str:
    return f"{string(prefix)} || {text}" if prefix else text
