"""Tables in text. The lines say what separates their cells; extensions too often lie."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.graph.arrays import Flags, Ints, spans
from rulemine.readers.files import File
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import Cleaner, Grid, encode, grid_of, shown, tidy
from rulemine.readers.tables.vocabulary import known_columns

_DECLARED = re.compile(r'"?sep=([ -~\t])"?[,;\t]*\n')  # Excel's hint
_COMMENT = re.compile(r"^# .*", re.MULTILINE)
_TAB_BETWEEN_CELLS = re.compile(r"[^\s,;|] *\t[ \t]*([^\s,;|]|$)")

BLOCK = 2**22  # characters; also the longest row
NEWLINE, SPACE, QUOTE, TAB = b'\n "\t'


def text_grid(origin: str, text: str) -> Grid:
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise InputError(
            f"{origin}, line {line}: this is binary data, not text. If it is UTF-16 text, "
            "pass --encoding utf-16."
        )
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        separator = _separator(first_lines(text))
    if separator == " ":  # a comment's words would pass for cells
        text = _COMMENT.sub("", text)
    grid = cut(origin, text, separator, unquote)
    if '"' in text:
        grid = replace(grid, notices=_swallowed_rows(grid, separator))
    comments = grid.matching("^#")[grid.column(0)] & (grid.reaches == 1)
    return grid[~comments] if comments.any() else grid


def first_lines(text: str) -> list[str]:
    """Enough lines to tell a format by, without blank ones, and without comments if possible."""
    lines = [line for line in text[: 2**16].split("\n") if line.strip()]
    telling = [line for line in lines if line.strip(",;| \t") and not line.startswith("#")]
    return (telling or lines)[:200]


def _swallowed_rows(grid: Grid, separator: str) -> tuple[str, ...]:
    """Two stray quotes make valid CSV. Unlike a long note, what they enclose is cut like rows."""
    breaks, marks = (pc.count_substring(grid.texts, mark).to_numpy() for mark in ("\n", separator))
    like_rows = (breaks > 0) & (marks >= breaks * max(grid.usual_reach() - 1, 1))
    if not len(cells := np.flatnonzero(like_rows[grid.codes])):
        return ()
    row, code = int(grid.starts.searchsorted(cells[0], "right")) - 1, grid.codes[cells[0]]
    return (
        f"{grid.place(row)}: a quote joins {breaks[code] + 1:,} lines into one name, "
        f"{shown([grid.texts[code].as_py()])}. If they are rows, remove the quote.",
    )


def _separator(lines: list[str]) -> str:
    """The one that cuts most lines into the same number of cells."""
    tabbed = sum(bool(_TAB_BETWEEN_CELLS.search(line.rstrip())) for line in lines)
    if 2 * tabbed >= len(lines):
        return "\t"
    # On a tie the rarer character wins: names have commas more often than semicolons.
    fits = {mark: _fit(lines, mark) for mark in ";|,"} | {"\t": (3, tabbed / len(lines))}
    usual = [mark for mark, (_, share) in fits.items() if share >= 0.5]
    if usual:
        return max(usual, key=lambda mark: (fits[mark][0] >= 3, fits[mark][1]))
    fits[" "] = _fit([line.strip() for line in lines], " ")
    return max(fits, key=lambda mark: fits[mark][1])


def _fit(lines: list[str], separator: str) -> tuple[int, float]:
    """The commonest width above one, and the share of rows that have it."""
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = max(widths.items(), key=lambda pair: pair[1], default=(1, 0))
    return width, count / len(rows)


def read_sif(file: File, settings: ReadSettings) -> Grid:
    grid = text_grid(file.name, file.text(settings.encoding))
    grid = grid[grid.reaches > 1]
    if not len(grid) or settings.header or settings.columns or known_columns(grid.row(0)):
        return grid
    # A line of two cells keeps an empty object, so that it is refused like any short row.
    rows, places = spans(np.full(len(grid), 2), grid.reaches.clip(min=3))
    lines = grid[rows]
    codes = np.stack([lines.column(0), lines.column(1), lines.column(places)], axis=1)
    triples = grid_of(file.name, grid.texts, codes.ravel(), np.full(len(rows), 3), lines.lines)
    header = False if len(triples) > len(grid) else None
    return replace(triples, header=header, notices=grid.notices)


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
