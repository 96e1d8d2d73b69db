"""A file's bytes and text, whole or in pieces: decompression within a limit, and decoding."""

import bz2
import codecs
import gzip
import hashlib
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePath
from typing import Any

from rulemine.errors import InputError, LimitError

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

SQLITE_SIGNATURE = b"SQLite format 3\0"
HEADER_BYTES = 100
PIECE = 2**20  # bytes

MIN_UNPACK_LIMIT = 2**28
MAX_UNPACK_LIMIT = 2**32  # of what is held in memory whole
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
    """Where it is, if it stays on disk. `stored` is then only its header."""

    @property
    def suffix(self) -> str:
        return f".{self.format}" if self.format else name_parts(self.name)[1]

    def open(self) -> io.BufferedIOBase:
        """As it is stored."""
        stream = self.path.open("rb") if self.path else io.BytesIO(self.stored)
        stream.seek(0)  # some systems share one position among all who open /dev/stdin
        return stream

    def sha256(self) -> str:
        with self.open() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def unpacked(self) -> "File":
        """Itself, unless it is compressed."""
        return File(self.name, self.content()) if _last_suffix(self.name) in OPENERS else self

    def content(self) -> bytes:
        return b"".join(self._pieces(is_held=True))

    def text(self, encoding: str) -> str:
        return "".join(self.texts(encoding, is_held=True))

    def head(self, encoding: str) -> str:
        """Enough of the text to tell its format from."""
        return next(self.texts(encoding))[: 2**16]

    def texts(self, encoding: str, is_held: bool = False) -> Iterator[str]:
        """The text in pieces, with no byte-order mark, and every line ended by "\\n"."""
        "".encode(encoding)  # a LookupError also for a codec that is not for text, such as hex
        codec, line, mark = codecs.lookup(encoding).name, 1, "\ufeff"
        first = next(pieces := self._pieces(is_held), b"")
        if codec in ("utf-16", "utf-32"):  # their incremental decoders insist on a mark
            codec += "-be" if first.startswith(mark.encode(f"{codec}-be")) else "-le"
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(codec)(), True)
        for piece in chain([first], pieces, [b""]):
            try:
                text = decoder.decode(piece, final=not piece)
            except UnicodeDecodeError as error:
                line += error.object.count(b"\n", 0, error.start)
                raise InputError(
                    f"{self.name}, line {line}: this is not {encoding} text. If it is text, name "
                    "its encoding: Windows programs need --encoding cp1252 or --encoding utf-16."
                ) from None
            yield text.removeprefix(mark)
            line, mark = line + text.count("\n"), ""

    def _pieces(self, is_held: bool) -> Iterator[bytes]:
        opener, size = OPENERS.get(_last_suffix(self.name)), 0
        with refusing_damage(self.name), self.open() as stored:
            stream = opener(stored) if opener else stored
            while piece := stream.read(PIECE):
                size += len(piece)
                if opener:
                    self.check_unpacked(size, is_held)
                yield piece

    def check_unpacked(self, size: int, is_held: bool = True) -> None:
        packed = self.path.stat().st_size if self.path else len(self.stored)
        limit = max(MAX_EXPANSION * packed, MIN_UNPACK_LIMIT)
        limit = min(limit, MAX_UNPACK_LIMIT) if is_held else limit
        if size > limit:
            raise LimitError(
                f"{self.name} unpacks to more than {limit >> 20:,} MiB, the limit for a file of "
                "its size. If it really is a graph, unpack it first."
            )


def load(path: Path) -> File:
    try:
        with path.open("rb") as stream:
            if path.is_file():
                file = File(str(path), stream.read(HEADER_BYTES), path=path)
            else:  # a pipe can be read only once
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
