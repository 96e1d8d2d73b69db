"""CSV files that a spreadsheet shows right and never runs."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.rules.table import RISKY

ROWS_AT_ONCE = 100_000
TEXT = pa.large_string()
"""Arrow's plain `string` holds at most 2 GiB an array."""


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """A report, in which text that could be taken for a formula gets a leading `'`."""
    write_table(frame, path, _report_cells, separator=",", encoding="utf-8-sig")


def write_table(
    frame: pd.DataFrame,
    path: Path,
    cells: Callable[[pd.Series], pa.Array],
    *,
    separator: str,
    encoding: str,
) -> None:
    """The header and a line a row, each column spelled by `cells`."""
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(separator.join(cells(frame.columns.to_series()).to_pylist()) + "\n")
        for block in blocks(frame):
            lines = joined(*(cells(column) for _, column in block.items()), separator=separator)
            file.write("\n".join(lines.to_pylist()) + "\n")


def blocks(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (
        frame.iloc[start : start + ROWS_AT_ONCE] for start in range(0, len(frame), ROWS_AT_ONCE)
    )


def as_text(column: pd.Series) -> pa.Array:
    """A missing value is empty."""
    values = pa.chunked_array(pa.array(column, from_pandas=True))
    return values.cast(TEXT).combine_chunks().fill_null("")


def joined(*parts: pa.Array | str, separator: str = "") -> pa.Array:
    texts = (pa.scalar(p, TEXT) if isinstance(p, str) else p for p in (*parts, separator))
    return pc.binary_join_element_wise(*texts)


def quoted(text: pa.Array, pattern: str = '[",;\t\r\n]') -> pa.Array:
    """Quotes around each cell that matches. Many spreadsheets also split at semicolons or tabs."""
    in_quotes = joined('"', pc.replace_substring(text, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(text, pattern), in_quotes, text)


def _report_cells(column: pd.Series) -> pa.Array:
    text = as_text(column)
    match column.dtype.kind:
        case "b":
            return pc.ascii_capitalize(text)
        case "f":  # 1.0, so that readers see a column of fractions
            return pc.if_else(pc.ascii_is_decimal(text), joined(text, ".0"), text)
        case "i" | "u":
            return text
    return quoted(pc.if_else(pc.match_substring_regex(text, f"^{RISKY}"), joined("'", text), text))
