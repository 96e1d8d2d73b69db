"""Workbooks: a table a sheet."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rulemine.errors import OptionError, did_you_mean
from rulemine.readers.files import File, refusing_damage
from rulemine.readers.grid import Grid, shown, tidy
from rulemine.readers.named_facts import no_facts
from rulemine.readers.settings import ReadSettings
from rulemine.readers.values import frame_grid

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheets(file: File, settings: ReadSettings) -> dict[str, Grid]:
    """The chosen sheets, or every visible one that is wide enough to be more than a note."""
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
    if not settings.sheet:
        least = 2 if settings.key else 3
        grids = {name: grid for name, grid in grids.items() if _width(grid) >= least} or grids
    if not grids:
        raise no_facts(file.name)
    advice = " To leave this sheet out, name the others with --sheet." if len(grids) > 1 else ""
    return {name: replace(grid, advice=advice) for name, grid in grids.items()}


def _grid(book: CalamineWorkbook, name: str, file: File) -> Grid:
    has_merges = file.suffix != ".ods"
    sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
    cells = np.array(sheet.to_python(skip_empty_area=False), dtype=object, ndmin=2)
    # A cell that is merged down over several rows is stored in the first, but speaks for them all.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        cells[top : bottom + 1, left : left + 1] = cells[top : top + 1, left : left + 1]
    return frame_grid(f"{file.name}, sheet {name!r}", pd.DataFrame(cells, dtype=object), tidy)


def _width(grid: Grid) -> int:
    return max((sum(map(bool, grid.row(row))) for row in range(len(grid[:100]))), default=0)


def _sheet(wanted: str, book: CalamineWorkbook, file: File) -> str:
    for name in book.sheet_names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise OptionError(
        f"{file.name} has no sheet {wanted!r} for --sheet. Its sheets are "
        f"{shown(book.sheet_names)}.{did_you_mean(wanted, book.sheet_names)}"
    )
