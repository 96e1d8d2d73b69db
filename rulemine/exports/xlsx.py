"""Tables as the sheets of one workbook, in which text is never a formula or a link."""

import io
from collections.abc import Mapping
from typing import Any

import pandas as pd

from rulemine.errors import OutputError

MAX_ROWS, LONGEST_CELL, WIDEST_COLUMN = 2**20 - 1, 32_767, 80


def workbook(tables: Mapping[str, pd.DataFrame]) -> bytes:
    from xlsxwriter import Workbook

    for name, table in tables.items():
        if len(table) > MAX_ROWS:
            raise OutputError(
                f"{name} has {len(table):,} rows, and a sheet holds {MAX_ROWS:,}. "
                f"Use --top, or the run's {name}.csv."
            )
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for name, table in tables.items():
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, table.columns, bold)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
            for place, (title, column) in enumerate(table.reset_index(drop=True).items()):
                _write_column(sheet, place, str(title), column.dropna())
    return file.getvalue()


def _write_column(sheet: Any, place: int, title: str, cells: pd.Series) -> None:
    width = len(title) + 3
    for row, value in zip(cells.index + 1, cells.tolist(), strict=True):
        if not isinstance(value, str):
            sheet.write(row, place, value)
            continue
        if len(value) > LONGEST_CELL:
            raise OutputError(
                f"The text that starts {value[:40]!r} is longer than the {LONGEST_CELL:,} "
                "characters that a cell holds. Use the run's CSV or Parquet files."
            )
        width = max(width, len(value))
        if value.startswith("<r>"):  # in one piece, XlsxWriter would take it for its own markup
            sheet.write_rich_string(row, place, value[0], value[1], value[2:])
        else:
            sheet.write_string(row, place, value)
    sheet.set_column(place, place, min(width, WIDEST_COLUMN))
