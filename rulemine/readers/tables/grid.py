"""A table as rows of cells, before its header and columns are interpreted.

Cells are dictionary-encoded: each distinct text is stored and normalised once, and the later steps
work on integer codes.
"""

from array import array
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError, OptionError
from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.build import COLUMNS
from rulemine.graph.names import Texts
from rulemine.graph.typed.schema import Kind
from rulemine.readers.named_facts import fact_table

Normalizer = Callable[[pa.Array], pa.Array]
EMPTY = 0
MIN_PENDING, PENDING_PER_TEXT = 2**22, 4
"""Cells wait until they outnumber the known texts, which are hashed again with them."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Row i is codes[starts[i] : starts[i] + widths[i]]. No row is blank."""

    origin: str
    texts: pa.Array
    """Distinct, with the empty text first."""
    codes: Ints
    starts: Ints
    widths: Ints
    filled_widths: Ints
    """Each row's width without its trailing empty cells."""
    lines: Ints
    unit: str = "line"
    header: bool | None = None
    """Whether the first row names the columns, where the format itself knows."""
    hint: str = ""
    """What to add to any message that refuses this table."""
    notices: tuple[str, ...] = ()
    nested: Mapping[int, Hashable] = field(default_factory=dict)
    """By position, the names of the columns whose cells are lists."""
    binary: Mapping[int, Hashable] = field(default_factory=dict)
    """Likewise, those whose cells are bytes and not text. They are blank here."""
    kinds: Mapping[int, Kind] = field(default_factory=dict)
    """By position, what the format says that columns hold."""
    name: str = ""
    """Its sheet's or its file's."""

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | Flags | Ints) -> Self:
        if isinstance(rows, np.ndarray) and rows.dtype == bool and rows.all():
            rows = slice(None)  # no copy
        per_row = ("starts", "widths", "filled_widths", "lines")
        return replace(self, **{name: getattr(self, name)[rows] for name in per_row})

    def column(self, position: int | Ints) -> Ints:
        codes = self.codes.take(self.starts + position, mode="clip")
        codes[position >= self.widths] = EMPTY
        return codes

    def row(self, row: int) -> list[str]:
        return self.decoded(self.codes[self.starts[row] :][: self.filled_widths[row]])

    def modal_width(self) -> int:
        """The commonest filled width among rows of several cells. The earliest wins a tie."""
        filled_widths = self.filled_widths[self.filled_widths > 1]
        if not len(filled_widths):
            return 1
        counts = np.bincount(filled_widths)
        return int(filled_widths[(counts == counts.max())[filled_widths].argmax()])

    def matching(self, pattern: str) -> Flags:
        """For each of the texts, whether it has the pattern."""
        return pc.match_substring_regex(self.texts, pattern).to_numpy(zero_copy_only=False)

    def matches(self, position: int, pattern: str) -> Flags:
        """For each row, whether its cell in this column has the pattern."""
        cells = self.column(position)
        used = np.bincount(cells, minlength=len(self.texts)) > 0
        used[used] = pc.match_substring_regex(self.texts.filter(used), pattern)
        return used[cells]

    def decoded(self, codes: Ints) -> list[str]:
        return self.texts.take(codes).to_pylist()

    def named(self, codes: Ints) -> pa.DictionaryArray:
        return pa.DictionaryArray.from_arrays(codes, self.texts)

    def trimmed(self) -> Self:
        """With its cells as a text file gives them."""
        texts, numbers = encode([self.texts], normalize_cells)
        return replace(self, texts=texts, codes=numbers[self.codes])

    def place(self, row: int) -> str:
        return f"{self.origin}, {self.unit} {self.lines[row]}"

    @contextmanager
    def hinting(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OptionError) as error:
            raise type(error)(f"{error}{self.hint}") from None


def grid_of(origin: str, texts: pa.Array, codes: Ints, widths: Ints, lines: Ints) -> Grid:
    """Build a grid from the codes of all cells, in row order."""
    starts: Ints = np.cumsum(widths, dtype=np.int32 if len(codes) < 2**30 else np.int64)
    starts -= widths
    filled_widths = widths
    if len(blanks := np.flatnonzero(codes == EMPTY)):
        # A row that ends in a blank loses the run of blanks that its last cell is in.
        lasts = starts + widths - 1
        rows = np.flatnonzero((codes[lasts] == EMPTY) & (widths > 0))
        firsts = blanks[np.diff(blanks, prepend=-2) > 1]
        filled_widths = widths.copy()
        ends = firsts[firsts.searchsorted(lasts[rows], "right") - 1]
        filled_widths[rows] = (ends - starts[rows]).clip(min=0)
    return Grid(origin, texts, codes, starts, widths, filled_widths, lines)[filled_widths > 0]


def encode(blocks: Iterable[pa.Array], normalize: Normalizer) -> tuple[pa.Array, Ints]:
    """The distinct clean texts of all the blocks' cells, and the number of each cell.

    Only a few blocks are held at once.
    """
    raw, codes, blocks = pa.array([""], pa.large_string()), array("i"), iter(blocks)
    while pending := _first_blocks(blocks, max(MIN_PENDING, PENDING_PER_TEXT * len(raw))):
        _, *encoded = (whole := pa.chunked_array([raw, *pending]).dictionary_encode()).chunks
        raw, pending = whole.chunk(0).dictionary, []
        for block in encoded:
            codes.frombytes(block.indices.to_numpy().view(np.uint8))
    pa.default_memory_pool().release_unused()
    cells = np.frombuffer(codes, np.int32)
    if (clean := normalize(raw)).equals(raw):
        return raw, cells
    clean = clean.dictionary_encode()
    return clean.dictionary, clean.indices.to_numpy()[cells]


def _first_blocks(blocks: Iterator[pa.Array], cells: int) -> list[pa.Array]:
    taken = []
    for block in blocks:
        taken.append(block)
        if (cells := cells - len(block)) <= 0:
            break
    return taken


def normalize_cells(texts: pa.Array) -> pa.Array:
    """Trim padding, replace no-break spaces, and compose accents (Unicode NFC)."""
    texts = pc.utf8_trim_whitespace(texts)
    if pc.string_is_ascii(texts).false_count:
        texts = pc.utf8_trim_whitespace(pc.utf8_trim(texts, "\ufeff\u200b"))
        texts = pc.utf8_normalize(pc.replace_substring(texts, "\xa0", " "), "NFC")
    return texts


def near_duplicates(names: Texts | pa.Array, kind: str) -> list[str]:
    """A notice for names that differ only in case, padding or zeros, which are usually typos."""
    ids = pa.array(names, pa.large_string())
    alike = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(normalize_cells(ids), "NFKC")), ".")
    alike = pc.replace_substring_regex(alike, r"^0*(\d+)(\.0+)?$", r"\1")  # 7, 007 and 7.0
    kinds = alike.dictionary_encode().indices.to_numpy()
    if not len(shared := np.flatnonzero(np.bincount(kinds) > 1)):
        return []
    first, second = ids.filter(kinds == shared[0])[:2].to_pylist()
    more = f" ({len(shared) - 1:,} more like them)" if len(shared) > 1 else ""
    return [f"The {kind} {first!r} and {second!r} look alike but are kept apart{more}."]


def quote_list(cells: Sequence[str], limit: int = 30) -> str:
    """Cells as a message lists them.

    >>> quote_list(["a", "b", "c"], limit=2)
    "'a', 'b', …"
    """
    listed = [repr(cell if len(cell) <= 60 else cell[:60] + "…") for cell in cells[:limit]]
    return ", ".join(listed) + (", …" if len(cells) > limit else "")


def facts_in(grid: Grid, columns: Sequence[int], width: int) -> pa.Table:
    """The facts of a grid that has one in every row."""
    check_widths(grid, width)
    check_scalar(grid, columns)
    codes = [grid.column(position) for position in columns]
    empty = (codes[0] == EMPTY) | (codes[1] == EMPTY) | (codes[2] == EMPTY)
    if empty.any():
        row = int(empty.argmax())
        role = COLUMNS[[column[row] for column in codes].index(EMPTY)]
        cells = grid.row(row)
        lone = " if it is a title or a note" if sum(map(bool, cells)) == 1 else ""
        raise InputError(
            f"{grid.place(row)}: the {role} is missing ({quote_list(cells)}). "
            f"Fill it in, or remove the {grid.unit}{lone}."
        )
    return fact_table(*map(grid.named, codes))


def check_widths(grid: Grid, width: int) -> None:
    """Refuse a row with too few or too many cells, whose values may be in the wrong columns."""
    wrong = (grid.widths < width) | (grid.filled_widths > width)
    if wrong.any():
        row = int(wrong.argmax())
        cells = grid.row(row)
        if len(cells) > width:
            fix = "Remove the extra cells. In CSV, a name that holds the separator goes in quotes"
        else:
            fix = "Fill in what is missing, or remove the line if it is a title or a note"
        found = f"found {len(cells)} ({quote_list(cells)})"
        raise InputError(f"{grid.place(row)}: expected {width} cells, {found}. {fix}.")


def check_scalar(grid: Grid, columns: Sequence[int]) -> None:
    """Refuse a column of lists, each of which would become a single name, or of bytes."""
    if names := [grid.binary[position] for position in columns if position in grid.binary]:
        raise InputError(f"{grid.origin}: column {names[0]!r} holds a name that is not text.")
    if names := [grid.nested[position] for position in columns if position in grid.nested]:
        raise InputError(
            f"{grid.origin}: column {names[0]!r} has several values in one cell. Give each a row "
            f"of its own, as DataFrame.explode({names[0]!r}) does, or leave the column "
            "out (in records, with --exclude)."
        )
