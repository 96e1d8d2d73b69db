"""Workbooks: a table a sheet."""

import io
import zipfile

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rulemine.errors import OptionError, did_you_mean
from rulemine.readers.files import File, refusing_damage
from rulemine.readers.grid import Grid, shown, tidy
from rulemine.readers.reading import no_facts
from rulemine.readers.settings import ReadSettings
from rulemine.readers.values import frame_grid

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheets(file: File, settings: ReadSettings) -> dict[str, Grid]:
    """The chosen sheets, or every visible one that has a table: a cover note has one column."""
    content = io.BytesIO(file.content())
    with refusing_damage(file.name, CalamineError):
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
        grids = {name: grid for name, grid in grids.items() if _is_table(grid)} or grids
    if not grids:
        raise no_facts(file.name)
    return grids


def _grid(book: CalamineWorkbook, name: str, file: File) -> Grid:
    rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    return frame_grid(f"{file.name}, sheet {name!r}", pd.DataFrame(rows, dtype=object), tidy)


def _is_table(grid: Grid) -> bool:
    return any(sum(map(bool, grid.row(row))) > 1 for row in range(min(len(grid), 100)))


def _sheet(wanted: str, book: CalamineWorkbook, file: File) -> str:
    for name in book.sheet_names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise OptionError(
        f"{file.name} has no sheet {wanted!r} for --sheet. Its sheets are "
        f"{shown(book.sheet_names)}.{did_you_mean(wanted, book.sheet_names)}"
    )
