"""Cuts text into cells, a block of lines at a time.

CSV libraries want rows of one width and don't say which line a row came from. Titles, trailing
separators and messages need both, and finding the separators is a few array operations.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.graph.arrays import Flags, Ints
from rulemine.readers.grid import Cleaner, Grid, encode, grid_of, tidy

BLOCK = 2**22  # characters; also the longest row
NEWLINE, SPACE, QUOTE, TAB = b'\n "\t'


def cut(origin: str, text: str, separator: str, clean: Cleaner) -> Grid:
    """A space as the separator stands for any run of spaces."""
    widths, lines = [np.empty(0, np.int32)], [np.empty(0, np.int32)]

    def blocks() -> Iterator[pa.Array]:
        for cells, row_widths, row_lines in _blocks(origin, text, ord(separator)):
            widths.append(row_widths.astype(np.int32))
            lines.append(row_lines.astype(np.int32))
            yield cells

    texts, codes = encode(blocks(), clean)
    return grid_of(origin, texts, codes, np.concatenate(widths), np.concatenate(lines))


def unquote(texts: pa.Array) -> pa.Array:
    """Tidy cells. Only one that is wholly in quotes, as spreadsheets write it, loses them."""
    texts = tidy(texts)
    quoted = pc.match_substring_regex(texts, '^"([^"]|"")*"$')
    inside = pc.replace_substring(pc.utf8_slice_codeunits(texts.filter(quoted), 1, -1), '""', '"')
    return pc.replace_with_mask(texts, quoted, tidy(inside))


def _blocks(origin: str, text: str, separator: int) -> Iterator[tuple[pa.Array, Ints, Ints]]:
    """Cells, and each row's width and first line. Every block starts outside quotes."""
    start, line = 0, 1
    while start < len(text):
        stop = len(text) if start + BLOCK >= len(text) else text.rfind("\n", start, start + BLOCK)
        data = np.frombuffer(bytearray(text[start : max(start, stop)] + "\n", "utf-8"), np.uint8)
        newlines = np.flatnonzero(data == NEWLINE)
        breaks = np.flatnonzero((data == separator) | (data == NEWLINE))
        if separator != TAB and QUOTE in data:  # a quote never swallows a tab
            edges, stray = _quote_edges(data, separator)
            breaks = breaks[edges.searchsorted(breaks) % 2 == 0]
            # A stray quote that runs on to the next stray one would hide the rows between them.
            opened, closed = newlines.searchsorted(edges[0::2]), newlines.searchsorted(edges[1::2])
            if len(lost := np.flatnonzero(stray[1::2] & (opened[: len(closed)] < closed))):
                raise _endless(origin, line + opened[lost[0]])
        ends = np.flatnonzero(data[breaks] == NEWLINE)
        if stop < 0 or not len(ends):
            raise _endless(origin, line)
        breaks = breaks[: ends[-1] + 1]
        last_lines = newlines.searchsorted(breaks[ends])
        start += len(str(data[: breaks[-1] + 1].data, "utf-8"))
        yield *_cells(data, breaks, ends, separator), line + np.append(0, last_lines[:-1] + 1)
        line += last_lines[-1] + 1


def _cells(data: Ints, breaks: Ints, ends: Ints, separator: int) -> tuple[pa.Array, Ints]:
    data[breaks] = SPACE  # each cell keeps its break as padding, so that nothing is copied
    offsets = np.append(0, breaks + 1).astype(np.int64)
    cells = pa.LargeStringArray.from_buffers(len(breaks), *map(pa.py_buffer, (offsets, data)))
    if separator == SPACE:
        kept = np.diff(offsets) > 1
        cells, ends = cells.filter(kept), np.cumsum(kept)[ends] - 1
    return cells, np.diff(ends, prepend=-1)


def _quote_edges(data: Ints, separator: int) -> tuple[Ints, Flags]:
    """Where quoted stretches open and close, by turns, and which edges have text right after.

    An even run of quotes changes nothing. An odd run at the start of a cell opens a stretch or
    closes one; anywhere else it closes one or is a plain character, so we are outside after it.
    """
    quotes = np.flatnonzero(data == QUOTE)
    firsts = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
    sizes = np.diff(firsts, append=len(quotes))
    firsts, lasts = firsts[sizes % 2 == 1], (firsts + sizes - 1)[sizes % 2 == 1]

    solid = data if separator == SPACE else data[(data != SPACE) & (data != TAB)]
    at = np.flatnonzero(solid == QUOTE)
    starts_cell = np.isin(solid[at[firsts] - 1], (separator, NEWLINE))  # -1 is the final newline
    ends_cell = np.isin(solid[at[lasts] + 1], (separator, NEWLINE))

    runs = np.arange(len(firsts))
    inside = (runs - np.maximum.accumulate(np.where(starts_cell, -1, runs))) % 2 == 1
    edge = np.diff(inside, prepend=False)
    return quotes[firsts[edge]], ~ends_cell[edge]


def _endless(origin: str, line: int) -> InputError:
    return InputError(
        f"{origin}, line {line}: a quote opens and doesn't close, or the row is longer than the "
        f'limit of {BLOCK:,} characters. Write a name with a quote in it as "12"" vinyl".'
    )
