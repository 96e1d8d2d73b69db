"""Excel and OpenDocument workbooks. Each sheet is a table."""

import io
import re
import zipfile
from dataclasses import replace
from datetime import time

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rulemine.errors import InputError, OptionError, did_you_mean
from rulemine.graph.arrays import Ints
from rulemine.readers.files import File, name_parts, refusing_damage
from rulemine.readers.frames import frame_grid
from rulemine.readers.named_facts import no_facts
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import Grid, normalize_cells, quote_list
from rulemine.readers.tables.records import record_tables

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheets(file: File, settings: ReadSettings) -> dict[str, Grid]:
    """The chosen sheets, or every visible sheet that is wide enough for facts or holds records."""
    content = io.BytesIO(file.content())
    with refusing_damage(file.name, CalamineError, zipfile.BadZipFile):
        if zipfile.is_zipfile(content):
            file.check_unpacked(sum(part.file_size for part in zipfile.ZipFile(content).infolist()))
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        names = [_sheet(name, book, file) for name in settings.sheet] or [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]
        grids = {name: _grid(book, name, file) for name in names}
        others = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    if not settings.sheet:
        pairs = any(_width(grid) == 2 for grid in grids.values())
        records = record_tables([*grids.values()], settings) if pairs else {}
        grids = {n: g for n, g in grids.items() if _width(g) >= 3 or g in records} or grids
    if not grids:
        raise no_facts(file.name)
    hint = " To leave this sheet out, name the others with --sheet." if len(grids) > 1 else ""
    if len(others) == 1 or re.fullmatch(r"Sheet ?1", "".join(grids)):
        grids = {n: replace(grid, name=name_parts(file.name)[0]) for n, grid in grids.items()}
    grids = {name: replace(grid, hint=hint) for name, grid in grids.items()}
    if not settings.sheet and (skipped := [name for name in others if name not in grids]):
        notice = f"{file.name}: skipped the hidden, empty or narrow sheets {quote_list(skipped)}."
        first = next(iter(grids))
        grids[first] = replace(grids[first], notices=(notice,))
    return grids


def _grid(book: CalamineWorkbook, name: str, file: File) -> Grid:
    has_merges = file.suffix != ".ods"
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    cells = np.array(sheet.to_python(skip_empty_area=False), dtype=object, ndmin=2)
    if len(early := _early_dates(cells, name, file)):
        from xlsxwriter.utility import xl_rowcol_to_cell

        row, column = early[0]
        raise InputError(
            f"{file.name}, sheet {name!r}, cell {xl_rowcol_to_cell(row, column)}: this is a date "
            "before 1900, which spreadsheet programs store in different ways. Store such dates as "
            "text (1850-03-04), or save the sheet as CSV."
        )
    # A merged cell is stored in its first row only. Copy it to the others.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        cells[top : bottom + 1, left : left + 1] = cells[top : top + 1, left : left + 1]
    frame = pd.DataFrame(cells, dtype=object)
    return replace(frame_grid(f"{file.name}, sheet {name!r}", frame, normalize_cells), name=name)


def _early_dates(cells: np.ndarray, sheet: str, file: File) -> Ints:
    """The rows and columns of dates stored as negative numbers, which arrive as times of day."""
    times = np.frompyfunc(type, 1, 1)(cells) == time
    if file.suffix == ".ods" or not times.any():
        return np.empty((0, 2), int)
    if file.suffix == ".xls":  # the raw numbers are unavailable, but such dates all give midnight
        midnight = cells == time()
        return np.argwhere(midnight & (midnight == times).all(axis=0))
    unstyled = io.BytesIO()  # without styles, a date is its number
    with zipfile.ZipFile(io.BytesIO(file.content())) as old, zipfile.ZipFile(unstyled, "w") as new:
        for part in old.namelist():
            if not part.startswith("xl/styles."):
                new.writestr(part, old.read(part))
    unstyled.seek(0)
    raw = CalamineWorkbook.from_filelike(unstyled).get_sheet_by_name(sheet, load_merged_cells=False)
    numbers = np.array(raw.to_python(skip_empty_area=False), dtype=object, ndmin=2)[times]
    return np.argwhere(times)[[isinstance(n, int | float) and n < 0 for n in numbers]]


def _width(grid: Grid) -> int:
    return max((sum(map(bool, grid.row(row))) for row in range(len(grid[:100]))), default=0)


def _sheet(wanted: str, book: CalamineWorkbook, file: File) -> str:
    for name in book.sheet_names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise OptionError(
        f"{file.name} has no sheet {wanted!r} for --sheet. Its sheets are "
        f"{quote_list(book.sheet_names)}.{did_you_mean(wanted, book.sheet_names)}"
    )
