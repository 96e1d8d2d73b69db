"""Files and folders appear whole or not at all: a hidden draft is written, then renamed."""

import glob
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rulemine.errors import OutputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A new file to write, with the same extension, that takes `path`'s place if all goes well."""
    with _draft_file(path) as (draft, target):
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def check_writable(path: Path) -> None:
    """Refuse now what `replacing` would refuse after long work."""
    with _draft_file(path):
        pass


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """A free name beside `target`. Whatever has that name at the end is removed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    remove_drafts(target)
    draft = target.with_name(f".{target.name}.draft-{secrets.token_hex(4)}{target.suffix}")
    try:
        yield draft
    finally:
        _remove(draft)


def remove_drafts(target: Path) -> None:
    """Remove what a killed process left of its attempt to write `target`."""
    for draft in target.parent.glob(f".{glob.escape(target.name)}.draft-{'[0-9a-f]' * 8}*"):
        _remove(draft)


@contextmanager
def as_output_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise OutputError(f"Can't write {path}: {cause}. Choose another --out.") from error


@contextmanager
def _draft_file(path: Path) -> Iterator[tuple[Path, Path]]:
    with as_output_error(path):
        target = path.expanduser().resolve()  # a link stays, and what it points to is replaced
        if target.exists() and not target.is_file():
            raise OutputError(f"Can't write {path}: it is a folder or a device. Name a file.")
        with drafting(target) as draft:
            draft.touch(exist_ok=False)
            yield draft, target


def _remove(draft: Path) -> None:
    with suppress(OSError):
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink()
