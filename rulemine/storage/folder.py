"""A run's folder: written whole or not at all, and checked when it is opened.

A folder that exists may hold users' files, so it can't be replaced by one rename. The new run is
renamed to PENDING inside it, copied over the earlier run's files, and removed. While PENDING is
there, it is the run that opens, and the next save completes the copying.
"""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from rulemine.errors import InputError, OptionError, OutputError
from rulemine.storage.atomic import as_output_error, drafting, remove_drafts, replacing
from rulemine.storage.guard import keep_if_edited
from rulemine.storage.manifests import (
    PENDING,
    RUN_FORMAT,
    RUN_VERSION,
    run_hashes,
    run_manifest,
    sha256,
)
from rulemine.storage.manifests import RUN_MANIFEST as MANIFEST

MINE_AGAIN = "Restore it, or mine the graph again into a new folder."
REPORT_SUFFIXES = (".csv", ".html")
"""Files that a run is never loaded from, so editing or deleting them does no harm."""
TABLES = (
    "rules",
    "candidates",
    "conflicts",
    "metrics",
    "metrics_by_relation",
    "metrics_by_category",
    "new_facts",
)
RULE_SETS = ("rule_set", "candidate_set")
INDEX = "index.npz"
OWN_NAMES = (
    "report.html",
    "findings.csv",
    INDEX,
    *(f"{name}.safetensors" for name in ("model", "predictors")),
    *(f"{name}.parquet" for name in ("facts", "names", "split", *RULE_SETS, *TABLES)),
    *(f"{name}.csv" for name in TABLES),
    MANIFEST,  # last, since it tells which of the others are the earlier run's
)


def as_path(folder: object) -> Path:
    if not isinstance(folder, str | PathLike):
        raise OptionError(f"A run's folder must be a path, not {folder!r}.")
    return Path(folder).expanduser()


def check_destination(folder: Path) -> None:
    """Refuse, before any long work, a place where a run can't be saved without harm."""
    with as_output_error(folder):
        if folder.exists() and not folder.is_dir():
            raise OutputError(
                f"Can't write the run to {folder}: it is a file. Choose another --out."
            )
        earlier = run_hashes(folder)
        for name in OWN_NAMES:
            if (folder / name).exists() and name not in earlier:
                raise OutputError(
                    f"{folder / name} is not part of a run that rulemine can recognise, and would "
                    "be overwritten. Move it, or choose another --out."
                )
        with drafting(_landing_place(folder)) as draft:
            draft.mkdir()


def checkpoint_of(folder: Path) -> Path:
    return _landing_place(folder).with_name(f".{folder.resolve().name}.checkpoint")


@contextmanager
def writing(folder: Path, about: dict[str, Any], say: Callable[[str], object]) -> Iterator[Path]:
    """An empty folder to fill, whose files then become the run at `folder`, with `about`."""
    check_destination(folder)
    with as_output_error(folder):
        remove_drafts(folder.resolve())
        _install_pending(folder, say)
        with drafting(target := _landing_place(folder)) as draft:
            draft.mkdir()
            yield draft
            files = {path.name: sha256(path) for path in sorted(draft.iterdir())}
            manifest = {
                "format": RUN_FORMAT,
                "format_version": RUN_VERSION,
                **about,
                "files": files,
            }
            text = json.dumps(manifest, indent=2, ensure_ascii=False, default=str)
            (draft / MANIFEST).write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
            draft.replace(target)
        try:
            _install_pending(folder, say)
        except KeyboardInterrupt:  # too late to stop: the reports would be of two runs
            _install_pending(folder, say)
            raise


def open_folder(folder: Path) -> tuple[Path, dict[str, Any]]:
    """Where the run's files are, and what run.json says, once their hashes have been checked."""
    if (folder / PENDING).is_dir():
        folder /= PENDING
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a run: {cause}. `rulemine mine --out DIR` makes one.")
    manifest = run_manifest(folder)
    if manifest is None:
        raise InputError(f"{folder / MANIFEST} is damaged. {MINE_AGAIN}")
    check_version(folder, manifest["format_version"], RUN_VERSION)
    stored = [name for name in OWN_NAMES if not name.endswith(REPORT_SUFFIXES)]
    hashes = {name: digest for name, digest in manifest["files"].items() if name in stored}
    check_hashes(folder, hashes, MINE_AGAIN)
    return folder, manifest


def check_version(place: object, version: int, latest: int) -> None:
    if version > latest:
        raise InputError(
            f"{place} has format version {version}, and this rulemine reads up to {latest}. "
            "Upgrade rulemine."
        )


def check_hashes(folder: Path, hashes: Mapping[str, str], fix: str) -> None:
    for name, digest in hashes.items():
        try:
            state = "" if sha256(folder / name) == digest else "is damaged"
        except OSError as error:
            state = f"can't be read ({error.strerror})"
        if state:
            raise InputError(f"{folder / name} {state}. {fix}")


def _landing_place(folder: Path) -> Path:
    """What a finished draft is renamed to."""
    return folder / PENDING if folder.is_dir() else folder


def _install_pending(folder: Path, say: Callable[[str], object]) -> None:
    """Trade the earlier run's files for the pending one's. It may be repeated after any step."""
    pending = folder / PENDING
    if not pending.is_dir():
        return
    for name in filter(run_hashes(folder).__contains__, OWN_NAMES):
        path = folder / name
        if notice := keep_if_edited(path):
            say(notice)
        if path.is_symlink() or not (pending / name).exists():
            path.unlink(missing_ok=True)  # what a link points to may be another run's
        if (pending / name).exists():
            with replacing(path) as draft:
                shutil.copyfile(pending / name, draft)
    with drafting(pending) as discarded:
        pending.replace(discarded)
