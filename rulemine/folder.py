"""A run's folder: written whole or not at all, and checked when it is opened."""

import hashlib
import json
import secrets
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

from rulemine.errors import InputError, OptionError, OutputError

FORMAT, FORMAT_VERSION = "rulemine run", 1
MANIFEST = "run.json"
MINE_AGAIN = "Restore it, or mine the graph again into a new folder."
FOR_PEOPLE = (".csv", ".html")
"""Files that a run is never loaded from, so editing or deleting them does no harm."""
TABLES = (
    "rules",
    "candidates",
    "conflicts",
    "metrics",
    "metrics_by_relation",
    "metrics_by_category",
)
OWN_NAMES = (
    MANIFEST,
    "report.html",
    *(f"{name}.safetensors" for name in ("model", "predictors")),
    *(f"{name}.parquet" for name in ("facts", "names", "split", *TABLES)),
    *(f"{name}.csv" for name in TABLES),
)


def as_path(folder: object) -> Path:
    if not isinstance(folder, str | PathLike):
        raise OptionError(f"A run's folder must be a path, not {folder!r}.")
    return Path(folder).expanduser()


def check_destination(folder: Path) -> None:
    """Refuse, before any long work, a place where a run can't be saved without harm."""
    with _refusing(folder):
        if folder.exists() and not folder.is_dir():
            raise OutputError(
                f"Can't write the run to {folder}: it is a file. Choose another --out."
            )
        earlier = _earlier_files(folder)
        for name in OWN_NAMES:
            if (folder / name).exists() and name not in earlier:
                raise OutputError(
                    f"{folder / name} is not part of a run that rulemine can recognise, and would "
                    "be overwritten. Move it, or choose another --out."
                )
        _workplace(folder).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=_workplace(folder)).close()


def check_output(path: Path, input_hashes: Collection[str] = (), replaces: str = "") -> None:
    """Refuse to write a file over an input, or over a run's own files but the one it `replaces`."""
    target = path.expanduser().resolve()
    if target.name != replaces and target.name in _earlier_files(target.parent):
        raise OutputError(f"{path} is one of that run's own files. Choose another --out.")
    with _refusing(path):
        if input_hashes and target.is_file() and _digest(target) in input_hashes:
            raise OutputError(f"{path} holds the facts that were read. Choose another --out.")


def checkpoint_of(folder: Path) -> Path:
    return _workplace(folder) / f".{folder.resolve().name}.checkpoint"


@contextmanager
def writing(folder: Path, about: dict[str, Any]) -> Iterator[Path]:
    """An empty folder to fill, whose files then become the run at `folder`, with `about`."""
    check_destination(folder)
    draft = _workplace(folder) / f".rulemine-{secrets.token_hex(6)}"
    try:
        with _refusing(folder):
            draft.mkdir()
            yield draft
            files = {path.name: _digest(path) for path in sorted(draft.iterdir())}
            manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, **about, "files": files}
            text = json.dumps(manifest, indent=2, ensure_ascii=False, default=str)
            (draft / MANIFEST).write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
            if folder.exists():
                _swap(draft, folder, [*files, MANIFEST])
            else:
                draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def read_manifest(folder: Path) -> dict[str, Any]:
    """What run.json says, once every file that the run is loaded from has been checked."""
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a run: {cause}. `rulemine mine --out DIR` makes one.")
    manifest = _manifest(folder)
    if manifest is None:
        raise InputError(f"{folder / MANIFEST} is damaged. {MINE_AGAIN}")
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {manifest['format_version']}, and this rulemine reads "
            f"up to {FORMAT_VERSION}. Upgrade rulemine."
        )
    for name in OWN_NAMES:
        path = folder / name
        if name in manifest["files"] and path.suffix not in FOR_PEOPLE:
            try:
                state = "" if _digest(path) == manifest["files"][name] else "is damaged"
            except OSError as error:
                state = f"can't be read ({error.strerror})"
            if state:
                raise InputError(f"{path} {state}. {MINE_AGAIN}")
    return manifest


def _manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    match manifest:
        case {"format": name, "format_version": int(), "files": dict()} if name == FORMAT:
            return manifest
        case {"format": name, "format_version": int(n)} if name == FORMAT and n > FORMAT_VERSION:
            return manifest | {"files": {}}
    return None


def _earlier_files(folder: Path) -> list[str]:
    manifest = _manifest(folder)
    return (
        [name for name in OWN_NAMES if name in (MANIFEST, *manifest["files"])] if manifest else []
    )


def _swap(draft: Path, folder: Path, names: list[str]) -> None:
    """Trade an earlier run's files for the draft's. Other files, and the folder itself, stay."""
    aside = draft / "earlier"
    aside.mkdir()
    moves = [
        (folder / name, _refuge(folder / name) or aside / name)
        for name in _earlier_files(folder)
        if (folder / name).exists()
    ]
    moves += [(draft / name, folder / name) for name in names]
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:  # Ctrl-C too, or a table that a spreadsheet holds open
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        raise


def _refuge(path: Path) -> Path | None:
    """A free name beside it for a report that someone has edited, whose work must not be lost."""
    written = (_manifest(path.parent) or {"files": {}})["files"].get(path.name)
    if path.suffix not in FOR_PEOPLE or _digest(path) == written:
        return None
    names = (path.with_stem(f"{path.stem}-edited-{n}") for n in count(1))
    return next(name for name in names if not name.exists())


def _workplace(folder: Path) -> Path:
    """On the same disk as the folder, so that moving a file there is one step."""
    return folder if folder.is_dir() else folder.parent


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _refusing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise OutputError(
            f"Can't write the run to {folder}: {cause}. Choose another --out."
        ) from error
