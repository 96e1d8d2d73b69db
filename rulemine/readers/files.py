"""A file in memory: decompression within a size limit, and decoding."""

import bz2
import gzip
import hashlib
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from rulemine.errors import InputError, LimitError

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

SQLITE_SIGNATURE = b"SQLite format 3\0"
SQLITE_HEADER_BYTES = 100

MIN_UNPACK_LIMIT = 2**28
MAX_UNPACK_LIMIT = 2**32
MAX_EXPANSION = 200  # real graphs expand about 30-fold; far more is a decompression bomb


@dataclass(frozen=True)
class File:
    name: str
    """As messages show it."""
    stored: bytes
    """Perhaps compressed."""
    format: str | None = None
    """What --input-format puts in place of the extension."""
    path: Path | None = None
    """Where a SQLite database is. It stays on disk, and `stored` is only its header."""

    @property
    def suffix(self) -> str:
        return f".{self.format}" if self.format else name_parts(self.name)[1]

    def sha256(self) -> str:
        with self.path.open("rb") if self.path else io.BytesIO(self.stored) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def content(self) -> bytes:
        opener = OPENERS.get(_last_suffix(self.name))
        if opener is None:
            return self.stored
        content = io.BytesIO()
        with refusing_damage(self.name), opener(io.BytesIO(self.stored)) as stream:
            while block := stream.read(2**22):
                content.write(block)
                self.check_unpacked(content.tell())
        return content.getvalue()

    def text(self, encoding: str) -> str:
        """With no byte-order mark, and every line ended by "\\n"."""
        try:
            text = self.content().decode(encoding)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{self.name}, line {line}: this is not {encoding} text. If it is text, name its "
                "encoding: Windows programs need --encoding cp1252 or --encoding utf-16."
            ) from None
        return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

    def check_unpacked(self, size: int) -> None:
        limit = min(max(MAX_EXPANSION * len(self.stored), MIN_UNPACK_LIMIT), MAX_UNPACK_LIMIT)
        if size > limit:
            raise LimitError(
                f"{self.name} unpacks to more than {limit >> 20:,} MiB, the limit for a file of "
                "its size. If it really is a graph, unpack it first."
            )


def load(path: Path) -> File:
    try:
        with path.open("rb") as stream:
            header = stream.peek(SQLITE_HEADER_BYTES)[:SQLITE_HEADER_BYTES]
            if header.startswith(SQLITE_SIGNATURE) and path.is_file():
                return File(str(path), header, path=path)
            file = File(str(path), stream.read())
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    if not file.stored:
        raise InputError(f"{path} is empty: it has no facts.")
    return file


def name_parts(name: str) -> tuple[str, str]:
    """The stem and the format's extension.

    >>> name_parts("data/train.TSV.gz")
    ('train', '.tsv')
    """
    path = PurePath(name)
    if path.suffix.lower() == ".tgz":
        return path.stem, ".tar"
    if path.suffix.lower() in OPENERS:
        path = PurePath(path.stem)
    return path.stem, path.suffix.lower()


@contextmanager
def refusing_damage(name: str, *more: type[Exception]) -> Iterator[None]:
    """Turn a library's errors for a corrupt file into an InputError."""
    broken: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, lzma.LZMAError, *more)
    try:
        yield
    except broken as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".:")
        raise InputError(
            f"{name} is damaged, cut off or not what its extension says ({cause}). "
            "Get or save it again."
        ) from error


def _last_suffix(name: str) -> str:
    return PurePath(name).suffix.lower().replace(".tgz", ".gz")
