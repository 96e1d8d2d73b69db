"""CSV, TSV and SIF. The separator is detected from the text, as extensions are unreliable."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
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
_QUOTED, _PADDING = '"(?:[^"]|"")*"', " \t\xa0\ufeff"

BLOCK = 2**22  # characters; also the longest row
_BATCH = 2**11  # rows; larger batches keep Python's garbage collector busy
Block = tuple[int, str]
"""The number of its first line, and whole lines without the last line end."""
Rows = tuple[pa.ListArray, Sequence[int] | Ints]
"""The cells of some rows, and the line on which each row starts."""


def text_grid(file: File, encoding: str) -> Grid:
    declared = _DECLARED.match(head := file.head(encoding))
    separator = declared[1] if declared else _separator(first_lines(head))

    def blocks() -> Iterator[Block]:
        for line, text in line_blocks(file.name, file.texts(encoding)):
            if (nul := text.find("\0")) >= 0:
                line += text.count("\n", 0, nul)
                raise InputError(
                    f"{file.name}, line {line}: this is binary data, not text. If it is UTF-16 "
                    "text, pass --encoding utf-16."
                )
            if declared and line == 1:
                text = text[declared.end() - 1 :]
            # Between spaces, a comment's words would be read as cells.
            yield line, _COMMENT.sub("", text) if separator == " " else text

    grid = split_cells(file.name, blocks(), separator)
    grid = replace(grid, notices=_stray_quote_notices(grid, separator))
    comments = grid.matching("^#")[grid.column(0)] & (grid.filled_widths == 1)
    return grid[~comments] if comments.any() else grid


def first_lines(head: str) -> list[str]:
    """Lines to detect the format from: no blank ones, and no comments if there are others."""
    lines = [line for line in head.split("\n") if line.strip()]
    informative = [line for line in lines if line.strip(",;| \t") and not line.startswith("#")]
    return (informative or lines)[:200]


def _stray_quote_notices(grid: Grid, separator: str) -> tuple[str, ...]:
    """A notice for a multi-line cell with as many separators as rows: two stray quotes make one."""
    breaks, marks = (pc.count_substring(grid.texts, mark).to_numpy() for mark in ("\n", separator))
    like_rows = (breaks > 0) & (marks >= breaks * max(grid.modal_width() - 1, 1))
    if not like_rows.any() or not len(cells := np.flatnonzero(like_rows[grid.codes])):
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
    grid = text_grid(file, settings.encoding)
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
    origin: str, blocks: Iterable[Block], separator: str, normalize: Normalizer | None = None
) -> Grid:
    """A space as the separator stands for any run of spaces. A quote never hides a tab.

    pyarrow's CSV reader needs rows of one width and gives no line numbers, while titles, trailing
    separators and messages need both. So the standard reader takes text with quotes.
    """
    widths, lines = [np.empty(0, np.int32)], [np.empty(0, np.int32)]

    def cells() -> Iterator[pa.Array]:
        for rows, numbers in _rows(origin, iter(blocks), separator):
            widths.append(rows.value_lengths().to_numpy())
            lines.append(np.asarray(numbers, np.int32))
            yield rows.flatten()

    normalize = normalize or (_unquoted if separator == "\t" else normalize_cells)
    texts, codes = encode(cells(), normalize)
    return grid_of(origin, texts, codes, np.concatenate(widths), np.concatenate(lines))


def line_blocks(origin: str, pieces: Iterable[str]) -> Iterator[Block]:
    line, text = 1, ""
    for piece in pieces:
        text += piece
        while len(text) > BLOCK:
            if (stop := text.rfind("\n", 0, BLOCK + 1)) < 0:
                raise LimitError(
                    f"{origin}, line {line}: the row is longer than the limit of {BLOCK:,} "
                    "characters."
                )
            yield line, text[:stop]
            line, text = line + text.count("\n", 0, stop + 1), text[stop + 1 :]
    yield line, text


def _rows(origin: str, blocks: Iterator[Block], separator: str) -> Iterator[Rows]:
    plain = f'[^"{re.escape(separator)}\n]*'
    for first, text in blocks:
        if separator == "\t" or '"' not in text:
            yield _plain_rows(first, text, separator)
        elif separator != " " and _has_only(f'"{plain}"|{plain}', text, separator):
            yield _plain_rows(first, text.replace('"', ""), separator)  # they hide nothing
        else:
            texts = chain([text], (later for _, later in blocks))
            yield from _quoted_rows(origin, first, _until_closed(texts, separator), separator)


def _plain_rows(first: int, text: str, separator: str) -> Rows:
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    if separator == " ":
        lines = pc.utf8_trim(lines, " ")
        if "  " in text:
            lines = pc.replace_substring_regex(lines, "  +", " ")
    return pc.split_pattern(lines, separator), np.arange(first, first + len(lines))


def _quoted_rows(origin: str, first: int, texts: Iterable[str], separator: str) -> Iterator[Rows]:
    lines = chain.from_iterable(io.StringIO(text + "\n") for text in texts)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    limit, starts = csv.field_size_limit(BLOCK), [first]
    try:
        while True:
            rows, starts = [], starts[-1:]
            for row in islice(reader, _BATCH):
                rows.append(row)
                starts.append(reader.line_num + first)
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


def _until_closed(texts: Iterable[str], separator: str) -> Iterator[str]:
    """Blocks as strict CSV, up to the first that doesn't end within quotes."""
    ends, padding, opening = re.escape(separator) + "\n", _PADDING.replace(separator, ""), ""
    bare = f'[{padding}]*(?:[^"{padding}{ends}][^{ends}]*)?'
    strict, closed = f" *{_QUOTED}", f'[{padding}]*{_QUOTED}(?:[^"{ends}][^{ends}]*)?'
    for text in texts:
        if _has_only(f"{strict}|{bare}", whole := opening + text, separator):
            yield text
            return
        closing = "" if _has_only(f"{closed}|{bare}", whole, separator) else '\n"'
        yield _as_strict_csv(whole + closing, separator)[len(opening) :].removesuffix(closing)
        if not (opening := closing[::-1]):
            return


def _has_only(cell: str, text: str, separator: str) -> bool:
    """Whether every cell of the text has a pattern."""
    whole = f"^(?:(?:{cell})[{re.escape(separator)}\n])*(?:{cell})$"
    return bool(pc.match_substring_regex(pa.scalar(text, pa.large_string()), whole).as_py())


def _as_strict_csv(text: str, separator: str) -> str:
    """Remove the padding around quoted cells, and quote cells that only start with a quote.

    >>> next(csv.reader([_as_strict_csv('"a" ,"Blue" Morning', ",")]))
    ['a', '"Blue" Morning']
    """
    ends, padding = re.escape(separator) + "\n", _PADDING.replace(separator, "")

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
    quoted = pc.match_substring_regex(texts, f"^{_QUOTED}$")
    inside = pc.replace_substring(pc.utf8_slice_codeunits(texts.filter(quoted), 1, -1), '""', '"')
    return pc.replace_with_mask(texts, quoted, normalize_cells(inside))
