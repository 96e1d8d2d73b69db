"""CSV reports that a spreadsheet shows right and never runs."""

import io
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.exports.files import replacing

_RISKY = r"[=+\-@'\t\r]"
_ROWS_AT_ONCE = 100_000


def write_csv(frame: pd.DataFrame, path: str | PathLike[str]) -> None:
    """UTF-8 with a byte-order mark. Text that could be taken for a formula gets a leading `'`."""
    header = _guarded(pa.array(map(str, frame.columns), pa.string()))
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        file.write(",".join(header.to_pylist()) + "\n")
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            block = frame.iloc[start : start + _ROWS_AT_ONCE]
            cells = [_cells(column) for _, column in block.items()]
            lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
            file.write("\n".join(lines.to_pylist()) + "\n")


def read_report(path: str | PathLike[str], encoding: str = "utf-8") -> pd.DataFrame:
    """A report's cells as the text that they stood for, also after a spreadsheet has saved it."""
    try:
        text = Path(path).read_bytes().decode(encoding).removeprefix("\ufeff")
        separator = max(",;\t", key=text.partition("\n")[0].count)
        frame = pd.read_csv(
            io.StringIO(text), sep=separator, dtype=str, na_filter=False, index_col=False
        )
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not {encoding} text. Name its --encoding.") from error
    except ValueError as error:
        raise InputError(f"{path} is not a CSV report: {str(error).strip()}.") from error
    filled = frame != ""  # a spreadsheet saves the empty rows and columns that it has formatted
    columns = filled.any() | ~frame.columns.str.startswith("Unnamed: ")
    frame = frame.loc[filled.any(axis=1), columns].reset_index(drop=True)
    # A quote before anything else was typed by someone, or is what a spreadsheet left of two.
    return frame.replace(f"^'({_RISKY})", r"\1", regex=True)


def _cells(column: pd.Series) -> pa.Array:
    values = pa.chunked_array(pa.array(column, from_pandas=True)).combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_boolean(values.type):
        return pc.if_else(values, "True", "False")
    text = values.cast(pa.string())
    if pa.types.is_floating(values.type):  # 1.0, so that readers see a column of fractions
        return pc.if_else(pc.ascii_is_decimal(text), _around("", text, ".0"), text)
    return text if pa.types.is_integer(values.type) else _guarded(text)


def _guarded(text: pa.Array) -> pa.Array:
    text = pc.if_else(pc.match_substring_regex(text, f"^{_RISKY}"), _around("'", text, ""), text)
    quoted = _around('"', pc.replace_substring(text, '"', '""'), '"')
    # Semicolons and tabs too: in much of the world, they are where a spreadsheet splits cells.
    return pc.if_else(pc.match_substring_regex(text, '[",;\t\r\n]'), quoted, text)


def _around(before: str, text: pa.Array, after: str) -> pa.Array:
    return pc.binary_join_element_wise(before, text, after, "")
