"""CSV reports that a spreadsheet shows right and never runs."""

from os import PathLike

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.exports.files import replacing
from rulemine.rules.listing import RISKY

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
    text = pc.if_else(pc.match_substring_regex(text, f"^{RISKY}"), _around("'", text, ""), text)
    quoted = _around('"', pc.replace_substring(text, '"', '""'), '"')
    # Semicolons and tabs too: in much of the world, they are where a spreadsheet splits cells.
    return pc.if_else(pc.match_substring_regex(text, '[",;\t\r\n]'), quoted, text)


def _around(before: str, text: pa.Array, after: str) -> pa.Array:
    return pc.binary_join_element_wise(before, text, after, "")
