"""Folders, and archives read as folders without touching the disk."""

import io
import tarfile
import zipfile
from collections.abc import Callable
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
    return _visible({p.name: partial(load, p) for p in paths if p.name not in of_sqlite})


def _list_zip(file: File) -> Listing:
    def member(name: str) -> File:
        # RuntimeError is for a password, or an unknown kind of compression.
        with refusing_damage(file.name, zipfile.BadZipFile, RuntimeError, ValueError):
            return File(f"{file.name}/{name}", archive.read(name))

    with refusing_damage(file.name, zipfile.BadZipFile, RuntimeError, ValueError):
        archive = zipfile.ZipFile(io.BytesIO(file.content()))
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    file.check_unpacked(sum(entry.file_size for entry in entries))
    return _visible({entry.filename: partial(member, entry.filename) for entry in entries})


def _list_tar(file: File) -> Listing:
    def member(entry: tarfile.TarInfo) -> File:
        start = entry.offset_data
        return File(f"{file.name}/{entry.name}", content[start : start + entry.size])

    content = file.content()
    with (
        refusing_damage(file.name, tarfile.TarError),
        tarfile.TarFile(fileobj=io.BytesIO(content)) as tar,
    ):
        entries = [entry for entry in tar if entry.isfile() and not entry.issparse()]
        if not content.endswith(bytes(tarfile.BLOCKSIZE)):  # tarfile accepts truncation here
            raise EOFError("the archive has no end")
    return _visible({entry.name: partial(member, entry) for entry in entries})


ARCHIVES: dict[str, Callable[[File], Listing]] = {".zip": _list_zip, ".tar": _list_tar}


def _visible(listing: Listing) -> Listing:
    """Without hidden files, Office lock files, and what macOS and Windows add to a folder."""
    hidden = (".", "~$", "__MACOSX", "Thumbs.db")
    return {
        name: listing[name]
        for name in sorted(listing)
        if not any(step.startswith(hidden) for step in PurePosixPath(name).parts)
    }
