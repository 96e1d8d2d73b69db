"""Files appear whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from rulemine.errors import OutputError


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """A new file to write, with the same extension, that takes `path`'s place if all goes well."""
    with _draft(Path(path)) as (draft, target):
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def check_writable(path: str | PathLike[str]) -> None:
    """Refuse now what `replacing` would refuse after long work."""
    with _draft(Path(path)):
        pass


@contextmanager
def _draft(path: Path) -> Iterator[tuple[Path, Path]]:
    target = path.expanduser().resolve()  # a link stays, and what it points to is replaced
    draft = target.parent / f".{secrets.token_hex(6)}{path.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise OutputError(f"Can't write {path}: it is a folder or a device. Name a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(exist_ok=False)
        yield draft, target
    except OSError as error:
        cause = error.strerror or error
        raise OutputError(f"Can't write {path}: {cause}. Choose another place.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
