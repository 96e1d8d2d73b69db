"""Reads a SQLite file without creating or changing a file beside it."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import sqlalchemy as sa

from rulemine.errors import InputError
from rulemine.readers.databases.tables import read_database
from rulemine.readers.files import File
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.interpret import Parsed

COPY_ATTEMPTS = 10


def read_sqlite(file: File, settings: ReadSettings) -> Sequence[Parsed]:
    if file.path and (tables := _read_in_place(file.path.resolve(), file, settings)):
        return tables
    with TemporaryDirectory() as folder:
        copy = Path(folder, "copy.sqlite")
        try:
            if file.path:
                _copy(file.path.resolve(), copy, file.name)
            else:
                copy.write_bytes(file.content())
        except OSError as error:
            raise InputError(f"Can't copy {file.name} to read it: {error.strerror}.") from error
        return _read(copy, "mode=ro", file.name, settings)


def _read_in_place(path: Path, file: File, settings: ReadSettings) -> Sequence[Parsed] | None:
    """None if that would create a file, or if a writer got in the way.

    While a database in WAL mode is open, it has a log and an index of the log, and a reader that
    takes locks would create them. So one that is closed is read without locks.
    """
    is_wal = file.stored[18:20] == b"\2\2"  # the header's write and read versions
    before = _versions(path)
    if is_wal and before.log and not before.log_index:
        return None
    is_closed = is_wal and not before.log
    mode = "mode=ro&immutable=1" if is_closed else "mode=ro&readonly_shm=1"
    try:
        tables = _read(path, mode, file.name, settings)
    except InputError:
        if is_wal and _versions(path) != before:
            return None
        raise
    return None if is_closed and _version(path) != before.database else tables


def _copy(path: Path, copy: Path, origin: str) -> None:
    for _ in range(COPY_ATTEMPTS):
        before = _versions(path)
        shutil.copyfile(path, copy)
        try:
            shutil.copyfile(f"{path}-wal", f"{copy}-wal")
        except FileNotFoundError:
            Path(f"{copy}-wal").unlink(missing_ok=True)
        if _versions(path) == before:
            return
    raise InputError(f"{origin} keeps changing while it is read. Read a backup of it.")


class _Versions(NamedTuple):
    """The time and size of each of a database's files, if it exists."""

    database: tuple[int, int] | None
    log: tuple[int, int] | None
    log_index: tuple[int, int] | None


def _versions(path: Path) -> _Versions:
    return _Versions(*(_version(Path(f"{path}{end}")) for end in ("", "-wal", "-shm")))


def _version(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_size


def _read(path: Path, mode: str, origin: str, settings: ReadSettings) -> Sequence[Parsed]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as connection:
            connection.execute("PRAGMA schema_version")  # at once, before a writer removes the log
            if settings.encoding != ReadSettings.encoding:
                connection.text_factory = partial(str, encoding=settings.encoding)
            engine = sa.create_engine("sqlite://", creator=lambda: connection)
            return read_database(engine, origin, settings)
    except (sqlite3.Error, sa.exc.DBAPIError, UnicodeDecodeError) as error:
        cause = str(getattr(error, "orig", error)).partition(" with text")[0]
        if "decode" in cause:
            cause += ". Name its encoding, as in --encoding cp1252, or --exclude the column"
        raise InputError(f"Can't read the SQLite database {origin}: {cause}.") from error
