"""Reads a SQLite file without creating or changing a file beside it."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from rulemine.errors import InputError
from rulemine.readers.databases.tables import read_database
from rulemine.readers.files import File
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.interpret import Parsed

COPY_ATTEMPTS = 10
_WAL_MODE = slice(18, 20), b"\2\2"
"""Where the header says that the database keeps a write-ahead log, and how."""


def read_sqlite(file: File, settings: ReadSettings) -> Sequence[Parsed]:
    """A database in WAL mode has two more files while it is open, and a reader would create them.

    So one that is closed is read without locks. If it changes meanwhile, or has a log but no
    index of it, a temporary copy is read.
    """
    read = partial(_read, origin=file.name, settings=settings)
    if file.path is not None:
        path = file.path.resolve()
        has_log, has_index = (Path(f"{path}-{end}").exists() for end in ("wal", "shm"))
        if (has_log and has_index) or file.stored[_WAL_MODE[0]] != _WAL_MODE[1]:
            return read(path, "mode=ro&readonly_shm=1")
        if not has_log:
            before = _version(path)
            try:
                tables = read(path, "mode=ro&immutable=1")
                if _version(path) == before:
                    return tables
            except InputError:
                if _version(path) == before:
                    raise
    with TemporaryDirectory() as folder:
        copy = Path(folder, "copy.sqlite")
        try:
            _copy(file, copy)
        except OSError as error:
            raise InputError(f"Can't copy {file.name} to read it: {error.strerror}.") from error
        return read(copy, "mode=ro")


def _copy(file: File, copy: Path) -> None:
    if file.path is None:
        copy.write_bytes(file.content())
        return
    path, copied_log = file.path.resolve(), Path(f"{copy}-wal")
    for _ in range(COPY_ATTEMPTS):
        before = _version(path), _version(Path(f"{path}-wal"))
        shutil.copyfile(path, copy)
        try:
            shutil.copyfile(f"{path}-wal", copied_log)
        except FileNotFoundError:
            copied_log.unlink(missing_ok=True)
        if (_version(path), _version(Path(f"{path}-wal"))) == before:
            return
    raise InputError(f"{file.name} keeps changing while it is read. Read a backup of it.")


def _version(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_size


def _read(path: Path, mode: str, origin: str, settings: ReadSettings) -> Sequence[Parsed]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as connection:
            if settings.encoding != ReadSettings.encoding:
                connection.text_factory = partial(str, encoding=settings.encoding)
            engine = sa.create_engine("sqlite://", creator=lambda: connection)
            return read_database(engine, origin, settings)
    except (sqlite3.Error, sa.exc.DBAPIError, UnicodeDecodeError) as error:
        cause = str(getattr(error, "orig", error)).partition(" with text")[0]
        if "decode" in cause:
            cause += ". Name its encoding, as in --encoding cp1252, or --exclude the column"
        raise InputError(f"Can't read the SQLite database {origin}: {cause}.") from error
