"""Resolves GRAPH arguments (files, folders, archives, "-", data sets, URLs) to their tables."""

import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from rulemine.errors import InputError, OptionError, did_you_mean
from rulemine.progress import counted
from rulemine.readers.excel import WORKBOOKS
from rulemine.readers.files import File, load, name_parts
from rulemine.readers.formats import is_readable, read_file
from rulemine.readers.settings import ReadSettings
from rulemine.readers.sources import datasets
from rulemine.readers.sources.archives import ARCHIVES, Listing, list_folder, list_subfolders
from rulemine.readers.sources.folders import find_split, read_folder, with_skipped
from rulemine.readers.tables.interpret import Parsed
from rulemine.storage.guard import is_own_output
from rulemine.storage.manifests import RUN_FORMAT, RUN_MANIFEST

Tables = list[tuple[str, Parsed]]
_URL = re.compile(r"(?is)://|^(?![a-z]:[/\\])[^/]*:.*@|(password|pwd)\s*=")
"""A database's URL, or an attempt at one that may hold a password."""


def is_address(item: object) -> bool:
    """Whether it is what a GRAPH argument can be, or SQLAlchemy's URL or Engine."""
    sqlalchemy = sys.modules.get("sqlalchemy")
    objects = (sqlalchemy.URL, sqlalchemy.Engine) if sqlalchemy else ()
    return isinstance(item, (str, os.PathLike, *objects))


def read_paths(addresses: Sequence[Any], settings: ReadSettings) -> tuple[Tables, dict[str, str]]:
    """Every table with its name, and the SHA-256 of every file that was read."""
    hashes: dict[str, str] = {}

    def hashed(file: File) -> File:
        name = Path(file.name).name
        hashes[file.name if name in hashes else name] = file.sha256()
        return replace(file, format=settings.input_format)

    def in_folder(origin: str, listing: Listing, outputs: list[str]) -> Tables:
        paths = [path for path in listing if path not in outputs]
        if listing and not paths:
            raise InputError(
                f"{origin} holds only a run or other outputs of rulemine. Name the files that were "
                "mined, or an output itself to read that."
            )
        tables = read_folder(origin, paths, lambda path: hashed(listing[path]()), settings)
        return with_skipped(tables, origin, {"rulemine's own output": outputs})

    def in_path(path: Path) -> Tables:
        if not path.is_dir():
            return in_file(load(path))
        listing, subfolders = list_folder(path), list_subfolders(path)
        tables = in_folder(str(path), listing, [n for n in listing if is_own_output(path / n)])
        return with_skipped(tables, str(path), {counted(len(subfolders), "folder"): subfolders})

    def in_file(file: File) -> Tables:
        stem, suffix = name_parts(file.name)
        file = hashed(file)
        if suffix in ARCHIVES:
            listing = ARCHIVES[suffix](file)
            return in_folder(file.name, listing, _archived_runs(listing))
        if file.name.endswith("2id.txt") and not settings.columns:
            raise InputError(f"{file.name} is one file of OpenKE's layout. Name its folder.")
        tables = read_file(file, settings)  # a workbook may be one part, or hold a split
        return tables if find_split([n for n, _ in tables]) else [(stem, t) for _, t in tables]

    words = [_typed_path(address) for address in addresses]
    located = {word: _locate(word) for word in words if word is not None and word != "-"}
    split = find_split([_folder_of(path) for paths in located.values() for path in paths])
    tables: Tables = []
    for address, word in zip(addresses, words, strict=True):
        if word is None:
            from rulemine.readers.databases.urls import read_url

            tables += [("", table) for table in read_url(address, settings)]
        elif word == "-":
            tables += in_file(File("standard input", sys.stdin.buffer.read()))
        else:
            for path in located[word]:
                found, folder = in_path(path), _folder_of(path)
                tables += [(folder if folder in split else name, table) for name, table in found]
    suffixes = [File(name, b"", settings.input_format).suffix for name in hashes]
    if settings.sheet and not any(suffix in WORKBOOKS for suffix in suffixes):
        raise OptionError(f"--sheet is for workbooks, and {_shown(addresses[0])} is not one.")
    return tables, hashes


def graph_name(address: Any) -> str:
    """A short name that is safe for a folder.

    >>> graph_name("my band.csv.gz")
    'my-band'
    """
    typed = _shown(address)
    path = Path(os.path.normpath(Path.cwd() / typed))
    name = "stdin" if typed == "-" else path.name if path.is_dir() else name_parts(typed)[0]
    return re.sub(r"[^\w.-]+", "-", name)[:60].strip(".-") or "graph"


def _typed_path(address: Any) -> str | None:
    """None for a database that is no file."""
    if isinstance(address, str | os.PathLike):
        address = os.fspath(address)
        if os.path.lexists(address) or not _URL.search(address):
            return address
    from rulemine.readers.databases.urls import sqlite_file

    path = sqlite_file(address)
    return str(path) if path else None


def _shown(address: Any) -> str:
    """A path as it was typed. Of a URL only the database's name, since it may hold a password."""
    if (path := _typed_path(address)) is not None:
        return path
    from rulemine.readers.databases.urls import database_name

    return database_name(address)


def _archived_runs(listing: Listing) -> list[str]:
    """The files of a run that was saved beside its input and archived with it."""
    written: set[PurePosixPath] = set()
    for path in listing:
        if PurePosixPath(path).name == RUN_MANIFEST:
            with suppress(ValueError):
                match json.loads(listing[path]().stored):
                    case {"format": kind, "files": dict(files)} if kind == RUN_FORMAT:
                        written |= {PurePosixPath(path).parent / n for n in (RUN_MANIFEST, *files)}
    return [path for path in listing if PurePosixPath(path) in written]


def _folder_of(path: Path) -> str:
    """Folders named train and test make a split, as files do."""
    return (path if path.is_dir() else path.parent).name


def _locate(word: str) -> list[Path]:
    """A path that exists wins over a data set's name."""
    path = Path(os.path.expanduser(word))  # noqa: PTH111 (Path's own raises on "~draft.csv")
    if word and path.is_dir() and not any(map(is_readable, list_folder(path))):
        return [path / name for name in find_split(list_subfolders(path))] or [path]
    if word and os.path.lexists(path):
        return [path]
    if word.lower() in datasets.DATASETS:
        return datasets.fetch(word.lower())
    try:
        near = [str(neighbour) for neighbour in path.parent.iterdir()]
    except (OSError, ValueError):
        near = []
    raise InputError(
        f"There is no file or folder {word!r}, and no data set of that name "
        f"({', '.join(datasets.DATASETS)}).{did_you_mean(word, [*near, *datasets.DATASETS])}"
    )
