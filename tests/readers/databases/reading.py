"""What the readers of databases hand over, in forms that are easy to compare."""

from contextlib import contextmanager

import sqlalchemy as sa

from rulemine.readers.settings import ReadSettings
from rulemine.readers.sources.paths import read_paths


def tables_of(address, **options):
    return {table.name: table for _, table in read_paths([address], ReadSettings(**options))[0]}


def cells_of(address, **options):
    return {name: table.cells.to_pydict() for name, table in tables_of(address, **options).items()}


def links_of(tables):
    return {
        f"{name}.{'+'.join(link.columns)} {link.target}.{'+'.join(link.target_columns)}"
        for name, table in tables.items()
        for link in table.foreign_keys
    }


def left_out_of(tables):
    return {entry for table in tables.values() for entry in table.left_out}


@contextmanager
def before_each_statement(action):
    """Calls `action(connection, statement)` for whatever rulemine is about to run."""

    def listener(connection, cursor, statement, *_):
        action(connection, statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", listener)
    try:
        yield
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", listener)
