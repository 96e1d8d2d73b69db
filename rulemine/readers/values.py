"""Typed columns become text. Names are always text, and equal values get equal names."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.readers.grid import Cleaner, Grid, encode, grid_of

# One missing value turns a column of integers into floats, and dates are stored as midnight.
_NEEDLESS_ENDINGS: list[tuple[str, list[type], str]] = [
    ("f", [float, np.float32, np.float64], r"\.0$"),
    ("M", [datetime, pd.Timestamp], r"( 00:00:00)?(\.0+)?$"),
]


def frame_grid(
    origin: str, frame: pd.DataFrame, clean: Cleaner, header: Sequence[str] = ()
) -> Grid:
    """Rows count from 1, under the `header` if there is one."""
    top = pd.Series(header, dtype=object)
    try:
        texts, codes = encode(map(_text, [top, *(column for _, column in frame.items())]), clean)
    except UnicodeError as error:
        raise InputError(f"{origin} holds a name that is not text ({error}).") from error
    codes = np.append(codes[: len(top)], codes[len(top) :].reshape(frame.shape[::-1]).T)
    lines = np.arange(0 if len(top) else 1, len(frame) + 1, dtype=np.int32)
    grid = grid_of(origin, texts, codes, np.full(len(lines), frame.shape[1], np.int32), lines)
    return replace(grid, unit="row")


def untouched(texts: pa.Array) -> pa.Array:
    """Names from programs are exact. Only blank ones count as missing."""
    return pc.if_else(pc.utf8_is_space(texts), "", texts)


def _text(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        categories = _text(column.cat.categories.to_series())
        return categories.take(pa.array(codes, mask=codes < 0)).fill_null("")
    if isinstance(column.dtype, pd.SparseDtype):
        return _text(pd.Series(np.asarray(column)))
    if pd.api.types.is_integer_dtype(column.dtype):
        return _array(column).cast(pa.large_string()).fill_null("")
    mixed = column.dtype == object and pd.api.types.infer_dtype(column) != "string"
    text = _array(column.astype(str)).cast(pa.large_string())
    for kind, types, ending in _NEEDLESS_ENDINGS:
        if mixed or column.dtype.kind == kind:
            shorter = pc.replace_substring_regex(text, ending, "")
            of_kind = column.map(type).isin(types).to_numpy() if mixed else True
            text = pc.if_else(of_kind, shorter, text)
    return pc.if_else(column.isna().to_numpy(), "", text)


def _array(column: pd.Series) -> pa.Array:
    return pa.chunked_array(pa.array(column, from_pandas=True)).combine_chunks()
