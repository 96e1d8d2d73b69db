"""Folders, and archives read as folders without touching the disk."""

import io
import tarfile
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path, PurePosixPath

from rulemine.errors import InputError
from rulemine.readers.files import File, load, refusing_damage

Listing = dict[str, Callable[[], File]]
"""For each file's path inside a folder, how to get it."""


def list_folder(folder: Path) -> Listing:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.is_dir())
    except OSError as error:
        raise InputError(f"Can't read {folder}: {error.strerror}.") from error
    of_sqlite = {f"{path.name}-{end}" for path in paths for end in ("wal", "shm", "journal")}
    names = _visible({path.name for path in paths} - of_sqlite)
    return {name: partial(load, folder / name) for name in names}


def list_subfolders(folder: Path) -> list[str]:
    return _visible(path.name for path in folder.iterdir() if path.is_dir())


def _list_zip(file: File) -> Listing:
    def member(name: str) -> File:
        # RuntimeError is for a password, or an unknown kind of compression.
        with refusing_damage(file.name, zipfile.BadZipFile, RuntimeError, ValueError):
            return File(f"{file.name}/{name}", archive.read(name))

    with refusing_damage(file.name, zipfile.BadZipFile, RuntimeError, ValueError):
        archive = zipfile.ZipFile(io.BytesIO(file.content()))
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    file.check_unpacked(sum(entry.file_size for entry in entries))
    return {name: partial(member, name) for name in _visible(e.filename for e in entries)}


def _list_tar(file: File) -> Listing:
    def member(entry: tarfile.TarInfo) -> File:
        start = entry.offset_data
        return File(f"{file.name}/{entry.name}", content[start : start + entry.size])

    content = file.content()
    with (
        refusing_damage(file.name, tarfile.TarError),
        tarfile.TarFile(fileobj=io.BytesIO(content)) as tar,
    ):
        entries = {entry.name: entry for entry in tar if entry.isfile() and not entry.issparse()}
        if not content.endswith(bytes(tarfile.BLOCKSIZE)):  # tarfile accepts truncation here
            raise EOFError("the archive has no end")
    return {name: partial(member, entries[name]) for name in _visible(entries)}


ARCHIVES: dict[str, Callable[[File], Listing]] = {".zip": _list_zip, ".tar": _list_tar}


def _visible(paths: Iterable[str]) -> list[str]:
    """Without hidden files, Office lock files, and what macOS and Windows add to a folder."""
    hidden = (".", "~$", "__MACOSX", "Thumbs.db")
    return sorted(p for p in paths if not any(s.startswith(hidden) for s in PurePosixPath(p).parts))
