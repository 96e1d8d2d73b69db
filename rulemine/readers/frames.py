"""Typed tables and Python objects: Parquet, DataFrames and lists of triples."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rulemine.errors import InputError
from rulemine.graph.typed.schema import Kind
from rulemine.readers.files import File, refusing_damage
from rulemine.readers.named_facts import NamedFacts, no_facts
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import Grid, Normalizer, encode, facts_in, grid_of
from rulemine.readers.tables.vocabulary import known_columns

# One missing value turns a column of integers into floats, and dates are stored as midnight.
_REDUNDANT_SUFFIXES: list[tuple[str, list[type], str]] = [
    ("f", [float, np.float32, np.float64], r"\.0$"),
    ("M", [datetime, pd.Timestamp], r"( 00:00:00)?(\.0+)?$"),
]
_KINDS: dict[str, Kind] = {"i": "number", "u": "number", "f": "number", "M": "date"}


def read_parquet(file: File, settings: ReadSettings) -> Grid:
    with refusing_damage(file.name, pa.ArrowException):
        parquet = pq.ParquetFile(pa.BufferReader(file.content()))
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        file.check_unpacked(sum(group.total_byte_size for group in groups))
        file.check_unpacked(4 * parquet.metadata.num_rows * parquet.metadata.num_columns)
        frame = parquet.read().to_pandas(integer_object_nulls=True)  # a float would round long ids
    return read_frame(frame, file.name)


def read_frame(frame: pd.DataFrame, origin: str = "the DataFrame") -> Grid:
    if not len(frame.columns):
        raise no_facts(origin)
    if levels := [name for name in frame.index.names if name not in (None, *frame.columns)]:
        frame = frame.reset_index(levels)
    numbered = list(frame.columns) == list(range(frame.shape[1]))
    columns = [*enumerate(frame.items())]
    nested = {p: name for p, (name, column) in columns if _is_nested(column)}
    binary = {p: name for p, (name, column) in columns if _is_binary(column)}
    kinds = {p: kind for p, (_, column) in columns if (kind := _KINDS.get(column.dtype.kind))}
    if binary:
        frame = frame.copy(deep=False)
        frame.isetitem([*binary], "")
    grid = frame_grid(origin, frame, blank_to_empty, [] if numbered else [*map(str, frame.columns)])
    return replace(grid, header=not numbered, nested=nested, binary=binary, kinds=kinds)


def read_triples(triples: Sequence[Any], settings: ReadSettings) -> Grid | NamedFacts:
    """Subject, relation and object, in that order unless the options say otherwise."""
    origin = "the list"
    kinds = set(map(type, triples))
    if all(issubclass(kind, dict) for kind in kinds):
        return read_frame(pd.DataFrame(triples), origin)
    if not all(issubclass(kind, tuple | list | np.ndarray) for kind in kinds):
        raise InputError("A list must hold either paths or triples: (subject, relation, object).")
    grid = frame_grid(origin, pd.DataFrame(map(tuple, triples), dtype=object), blank_to_empty)
    has_header = settings.header or (len(grid) and known_columns(grid.row(0)))
    if has_header or settings.columns or settings.key:
        return replace(grid, header=False)
    return NamedFacts(origin, facts_in(grid, range(3), width=3), "triples")


def _is_nested(column: pd.Series) -> bool:
    """A tuple is one name, as it is for a networkx node."""
    if column.dtype != object or pd.api.types.infer_dtype(column) == "string":
        return column.dtype.type in (list, dict)
    return bool(column.map(type).isin([list, set, dict, np.ndarray]).any())


def _is_binary(column: pd.Series) -> bool:
    """Some programs store text as bytes, so those that are UTF-8 are text."""
    if pd.api.types.infer_dtype(column) != "bytes":
        return False
    try:
        return bool(
            pc.any(pc.match_substring(_array(column).cast(pa.large_string()), "\0")).as_py()
        )
    except pa.ArrowInvalid:
        return True


def frame_grid(
    origin: str, frame: pd.DataFrame, normalize: Normalizer, header: Sequence[str] = ()
) -> Grid:
    """Rows count from 1, under the `header` if there is one."""
    top = pd.Series(header, dtype=object)
    try:
        texts, codes = encode(
            map(_text, [top, *(column for _, column in frame.items())]), normalize
        )
    except UnicodeError as error:
        raise InputError(f"{origin} holds a name that is not text ({error}).") from error
    codes = np.append(codes[: len(top)], codes[len(top) :].reshape(frame.shape[::-1]).T)
    lines = np.arange(0 if len(top) else 1, len(frame) + 1, dtype=np.int32)
    grid = grid_of(origin, texts, codes, np.full(len(lines), frame.shape[1], np.int32), lines)
    return replace(grid, unit="row")


def blank_to_empty(texts: pa.Array) -> pa.Array:
    """Names from Python and Parquet are kept exactly, except that whitespace alone is missing."""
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
    for kind, types, ending in _REDUNDANT_SUFFIXES:
        if mixed or column.dtype.kind == kind:
            shorter = pc.replace_substring_regex(text, ending, "")
            of_kind = column.map(type).isin(types).to_numpy() if mixed else True
            text = pc.if_else(of_kind, shorter, text)
    return pc.if_else(column.isna().to_numpy(), "", text)


def _array(column: pd.Series) -> pa.Array:
    return pa.chunked_array(pa.array(column, from_pandas=True)).combine_chunks()
