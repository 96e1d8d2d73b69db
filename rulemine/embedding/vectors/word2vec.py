"""Files of vectors: word2vec's text and binary formats, and bare rows of numbers."""

import gzip
import re
import zlib
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from io import SEEK_END, BufferedIOBase
from itertools import chain
from pathlib import Path

import numpy as np

from rulemine.errors import InputError
from rulemine.graph.arrays import Floats

HEADER = re.compile(rb"\s*(\d+)[ \t]+([1-9]\d{0,7})\s*")
BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def read_word2vec(path: Path, wanted: Container[str]) -> dict[str, Floats]:
    """The vectors of the wanted words. The file is streamed, so it may hold millions of others."""
    with opened(path) as file:
        first = file.readline().removeprefix(BYTE_ORDER_MARK)
        header = HEADER.fullmatch(first)
        if header is None:  # as GloVe's files are
            return _text(path, chain([first], file), 1, len(first.split()) - 1, None, wanted)
        count, dim = map(int, header.groups())
        second = file.readline()
        if _is_text(second):
            return _text(path, chain([second], file), 2, dim, count, wanted)
        return _binary(path, second, file, dim, count, wanted)


def has_header(path: Path) -> bool:
    """Whether the first line is word2vec's, and not a bare row of two whole numbers."""
    with opened(path) as file:
        header = HEADER.fullmatch(file.readline().removeprefix(BYTE_ORDER_MARK))
        second = file.readline().split()
        if header is None or not second:
            return False
        if len(second) == 2 and all(map(_is_number, second)):
            return int(header[2]) == 1 and int(header[1]) == 1 + sum(1 for _ in file)
        return True


def read_rows(path: Path) -> list[Floats]:
    """A vector a line, with no words."""
    rows: list[Floats] = []
    with opened(path) as file:
        for number, line in enumerate(file, 1):
            if cells := line.removeprefix(BYTE_ORDER_MARK).replace(b",", b" ").split():
                dim = len(rows[0] if rows else cells)
                rows.append(_numbers(cells, dim, f"{path}, line {number}"))
    return rows


def is_raw(path: Path) -> bool:
    """Whether a file with no header is binary, as OpenKE's entity2vec.bin is."""
    with opened(path) as file:
        start = file.read(4096).removeprefix(BYTE_ORDER_MARK)
    return ".bin" in path.suffixes and not re.fullmatch(rb"[\s -~]*", start)


def read_raw(path: Path, count: int, wanted: Iterable[int]) -> dict[int, Floats]:
    """The wanted rows of a file that holds nothing but `count` rows of little-endian float32."""
    with opened(path) as file:
        size = file.seek(0, SEEK_END)
        if count == 0 or size % (4 * count):
            raise InputError(
                f"{path} has {size:,} bytes, which is not a row of 32-bit floats for each of the "
                f"{count:,} names in its id list. Is it whole?"
            )
        rows = {}
        for row in sorted(wanted):
            file.seek(row * size // count)
            rows[row] = _finite(
                np.frombuffer(file.read(size // count), "<f4"), f"{path}, row {row}"
            )
    return rows


@contextmanager
def opened(path: Path) -> Iterator[BufferedIOBase]:
    try:
        path = path.expanduser()
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Can't read {path}: {getattr(error, 'strerror', 0) or error}.") from error


def _is_text(line: bytes) -> bool:
    """Whether numbers follow the word. A binary float's first bytes may spell a short one."""
    rest = line.split(maxsplit=1)[1:]
    return bool(rest) and re.fullmatch(rb"[-+.\w \t]{3,}\r?\n?", rest[0]) is not None


def _text(
    path: Path,
    lines: Iterator[bytes],
    start: int,
    dim: int,
    count: int | None,
    wanted: Container[str],
) -> dict[str, Floats]:
    if dim < 1:
        raise InputError(f"{path}, line 1: expected word2vec's header, or a word and its numbers.")
    vectors, total = {}, 0
    for number, line in enumerate(lines, start):
        if cells := line.split():
            total += 1
            # Some published files have words with spaces in them.
            spaced = len(cells) > dim + 1 and not _is_number(cells[-dim - 1])
            cut = len(cells) - dim if spaced else 1
            word = b" ".join(cells[:cut]).decode(errors="replace")
            if word in wanted and word not in vectors:
                vectors[word] = _numbers(cells[cut:], dim, f"{path}, line {number}")
    if count not in (None, total):
        raise InputError(f"{path} announces {count:,} vectors but holds {total:,}. Is it whole?")
    return vectors


def _binary(
    path: Path, held: bytes, file: BufferedIOBase, dim: int, count: int, wanted: Container[str]
) -> dict[str, Floats]:
    """Each entry is a word, a space and `dim` floats. `held` is what has been read already."""
    vectors, start = {}, 0
    for total in range(count):
        while (space := held.find(b" ", start)) < 0 or space + 1 + 4 * dim > len(held):
            if not (more := file.read(1 << 20)):
                raise InputError(
                    f"{path} announces {count:,} vectors but holds {total:,}. Is it whole?"
                )
            held, start = held[start:] + more, 0
        word = held[start:space].lstrip(b"\n").decode(errors="replace")
        if word in wanted and word not in vectors:
            vector = np.frombuffer(held, "<f4", dim, space + 1).astype(np.float32)
            vectors[word] = _finite(vector, f"{path}, the vector of {word!r}")
        start = space + 1 + 4 * dim
    return vectors


def _is_number(cell: bytes) -> bool:
    return re.fullmatch(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", cell) is not None


def _numbers(cells: list[bytes], dim: int, place: str) -> Floats:
    if len(cells) != dim:
        raise InputError(f"{place}: expected {dim} numbers, found {len(cells)}.")
    try:
        return _finite(np.array(list(map(float, cells))), place).astype(np.float32)
    except ValueError:
        cell = next(cell for cell in cells if not _is_number(cell)).decode(errors="replace")
        raise InputError(f"{place}: expected a number, found {cell[:40]!r}.") from None


def _finite(vector: Floats, place: str) -> Floats:
    if not (np.abs(vector) < 1e9).all():
        raise InputError(f"{place}: a number is NaN, infinite or past a billion.")
    return vector
