"""CSV, TSV and SIF. The separator is detected from the text, as extensions are unreliable."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError, LimitError
from rulemine.graph.arrays import Ints, spans
from rulemine.readers.files import File
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import (
    Grid,
    Normalizer,
    encode,
    grid_of,
    normalize_cells,
    quote_list,
)
from rulemine.readers.tables.vocabulary import known_columns

_DECLARED = re.compile(r'"?sep=([ -~\t])"?[,;\t]*\n')  # Excel's hint
_COMMENT = re.compile(r"^# .*", re.MULTILINE)
_TAB_BETWEEN_CELLS = re.compile(r"[^\s,;|] *\t[ \t]*([^\s,;|]|$)")

BLOCK = 2**22  # characters; also the longest row
_BATCH = 2**11  # rows; larger batches keep Python's garbage collector busy
Rows = tuple[pa.ListArray, Sequence[int] | Ints]
"""The cells of some rows, and the line on which each row starts."""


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
    if separator == " ":  # otherwise a comment's words would be read as cells
        text = _COMMENT.sub("", text)
    grid = split_cells(origin, text, separator)
    if '"' in text:
        grid = replace(grid, notices=_stray_quote_notices(grid, separator))
    comments = grid.matching("^#")[grid.column(0)] & (grid.filled_widths == 1)
    return grid[~comments] if comments.any() else grid


def first_lines(text: str) -> list[str]:
    """Lines to detect the format from: no blank ones, and no comments if there are others."""
    lines = [line for line in text[: 2**16].split("\n") if line.strip()]
    informative = [line for line in lines if line.strip(",;| \t") and not line.startswith("#")]
    return (informative or lines)[:200]


def _stray_quote_notices(grid: Grid, separator: str) -> tuple[str, ...]:
    """A notice for a multi-line cell with as many separators as rows: two stray quotes make one."""
    breaks, marks = (pc.count_substring(grid.texts, mark).to_numpy() for mark in ("\n", separator))
    like_rows = (breaks > 0) & (marks >= breaks * max(grid.modal_width() - 1, 1))
    if not len(cells := np.flatnonzero(like_rows[grid.codes])):
        return ()
    row, code = int(grid.starts.searchsorted(cells[0], "right")) - 1, grid.codes[cells[0]]
    return (
        f"{grid.place(row)}: a quote joins {breaks[code] + 1:,} lines into one name, "
        f"{quote_list([grid.texts[code].as_py()])}. If they are rows, remove the quote.",
    )


def _separator(lines: list[str]) -> str:
    """The separator that splits most lines into the same number of cells.

    >>> _separator(["Ek, Ivy;plays;oboe", "Ek, Max;plays;harp"])
    ';'
    """
    tabbed = sum(bool(_TAB_BETWEEN_CELLS.search(line.rstrip())) for line in lines)
    if 2 * tabbed >= len(lines):
        return "\t"
    # On a tie the rarer character wins: names have commas more often than semicolons.
    fits = {mark: _modal_width(lines, mark) for mark in ";|,"} | {"\t": (3, tabbed / len(lines))}
    usual = [mark for mark, (_, share) in fits.items() if share >= 0.5]
    if usual:
        return max(usual, key=lambda mark: (fits[mark][0] >= 3, fits[mark][1]))
    fits[" "] = _modal_width([line.strip() for line in lines], " ")
    return max(fits, key=lambda mark: fits[mark][1])


def _modal_width(lines: list[str], separator: str) -> tuple[int, float]:
    """The commonest width above one, and the share of rows that have it."""
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = max(widths.items(), key=lambda pair: pair[1], default=(1, 0))
    return width, count / len(rows)


def read_sif(file: File, settings: ReadSettings) -> Grid:
    """Cytoscape's SIF: a line has a subject, a relation and any number of objects, or one node."""
    grid = text_grid(file.name, file.text(settings.encoding))
    grid = grid[grid.filled_widths > 1]
    if not len(grid) or settings.header or settings.columns or known_columns(grid.row(0)):
        return grid
    # A line of two cells keeps an empty object, so that it is refused like any short row.
    rows, places = spans(np.full(len(grid), 2), grid.filled_widths.clip(min=3))
    lines = grid[rows]
    codes = np.stack([lines.column(0), lines.column(1), lines.column(places)], axis=1)
    triples = grid_of(file.name, grid.texts, codes.ravel(), np.full(len(rows), 3), lines.lines)
    header = False if len(triples) > len(grid) else None
    return replace(triples, header=header, notices=grid.notices)


def split_cells(
    origin: str, text: str, separator: str, normalize: Normalizer | None = None
) -> Grid:
    """A space as the separator stands for any run of spaces. A quote never hides a tab.

    pyarrow's CSV reader needs rows of one width and gives no line numbers, while titles, trailing
    separators and messages need both. So the standard reader takes text with quotes.
    """
    widths, lines = [np.empty(0, np.int32)], [np.empty(0, np.int32)]

    def cells(batches: Iterator[Rows]) -> Iterator[pa.Array]:
        for rows, numbers in batches:
            widths.append(rows.value_lengths().to_numpy())
            lines.append(np.asarray(numbers, np.int32))
            yield rows.flatten()

    if separator == "\t" or '"' not in text:
        texts, codes = encode(cells(_plain_rows(origin, text, separator)), normalize or _unquoted)
    else:
        texts, codes = encode(cells(_quoted_rows(origin, text, separator)), normalize_cells)
    return grid_of(origin, texts, codes, np.concatenate(widths), np.concatenate(lines))


def _blocks(origin: str, text: str) -> Iterator[str]:
    """The text in pieces of whole lines, without the last line end of each."""
    start = 0
    while len(text) - start > BLOCK:
        if (stop := text.rfind("\n", start, start + BLOCK + 1)) < 0:
            line = text.count("\n", 0, start) + 1
            raise LimitError(
                f"{origin}, line {line}: the row is longer than the limit of {BLOCK:,} characters."
            )
        yield text[start:stop]
        start = stop + 1
    yield text[start:]


def _plain_rows(origin: str, text: str, separator: str) -> Iterator[Rows]:
    first = 1
    for block in _blocks(origin, text):
        lines = pc.split_pattern(pa.array([block], pa.large_string()), "\n").flatten()
        if separator == " ":
            lines = pc.utf8_trim(lines, " ")
            if "  " in block:
                lines = pc.replace_substring_regex(lines, "  +", " ")
        yield pc.split_pattern(lines, separator), np.arange(first, first + len(lines))
        first += len(lines)


def _quoted_rows(origin: str, text: str, separator: str) -> Iterator[Rows]:
    blocks = _blocks(origin, _as_strict_csv(text, separator))
    lines = chain.from_iterable(io.StringIO(block + "\n") for block in blocks)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    limit, starts = csv.field_size_limit(BLOCK), [1]
    try:
        while True:
            rows, starts = [], starts[-1:]
            for row in islice(reader, _BATCH):
                rows.append(row)
                starts.append(reader.line_num + 1)
            if not rows:
                return
            yield pa.array(rows, pa.list_(pa.large_string())), starts[:-1]
    except csv.Error as error:
        raise InputError(
            f"{origin}, line {starts[-1]}: a quote opens and doesn't close. Write a name with a "
            'quote in it as "12"" vinyl".'
        ) from error
    finally:
        csv.field_size_limit(limit)


def _as_strict_csv(text: str, separator: str) -> str:
    """Remove the padding around quoted cells, and quote cells that only start with a quote.

    >>> next(csv.reader([_as_strict_csv('"a" ,"Blue" Morning', ",")]))
    ['a', '"Blue" Morning']
    """
    ends = re.escape(separator) + "\n"
    padding = " \t\xa0\ufeff".replace(separator, "")
    strict = f'(?: *"(?:[^"]|"")*"|[{padding}]*(?:[^"{padding}{ends}][^{ends}]*)?)'
    whole = f"^(?:{strict}[{ends}])*{strict}$"
    if pc.match_substring_regex(pa.scalar(text, pa.large_string()), whole).as_py():
        return text

    def repaired(cell: re.Match[str]) -> str:
        quoted, rest = cell.groups()
        if not rest.strip():
            return quoted
        # Across lines these are two stray quotes, which the CSV reader must refuse.
        return cell[0] if "\n" in quoted else '"' + (quoted + rest).replace('"', '""') + '"'

    return re.sub(f'(?<![^{ends}])[{padding}]*+("(?:[^"]++|"")*+")([^{ends}]*)', repaired, text)


def _unquoted(texts: pa.Array) -> pa.Array:
    """Normalise cells, and remove the quotes of those that are wholly in quotes."""
    texts = normalize_cells(texts)
    quoted = pc.match_substring_regex(texts, '^"([^"]|"")*"$')
    inside = pc.replace_substring(pc.utf8_slice_codeunits(texts.filter(quoted), 1, -1), '""', '"')
    return pc.replace_with_mask(texts, quoted, normalize_cells(inside))
