"""Typed tables and Python objects: Parquet, DataFrames and lists of triples."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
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
ROWS_PER_BATCH = 2**19
_CELL_BY_CELL = ("string", "int", "uint", "float", "double", "bool")
"""Arrow's types whose text doesn't depend on the rest of the column, as a time's decimals do."""


def read_parquet(file: File, settings: ReadSettings) -> Grid:
    with refusing_damage(file.name, pa.ArrowException), file.unpacked().open() as stream:
        parquet = pq.ParquetFile(stream, pre_buffer=False)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        rows, is_held = parquet.metadata.num_rows, not _may_stream(parquet.schema_arrow)
        file.check_unpacked(sum(group.total_byte_size for group in groups), is_held)
        file.check_unpacked(4 * rows * parquet.metadata.num_columns, is_held)
        batches = [parquet.read()] if is_held or not rows else parquet.iter_batches(ROWS_PER_BATCH)
        # A float would round long ids.
        frames = (batch.to_pandas(integer_object_nulls=True) for batch in batches)
        return read_frame(next(frames), file.name, frames)


def _may_stream(schema: pa.Schema) -> bool:
    """A named range of row numbers is in no column, so pandas restores it only to a whole table."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    types = (t.value_type if pa.types.is_dictionary(t) else t for t in schema.types)
    return not any(isinstance(index, dict) and index["name"] for index in indexes) and all(
        str(type_).removeprefix("large_").startswith(_CELL_BY_CELL) for type_ in types
    )


def read_frame(
    frame: pd.DataFrame, origin: str = "the DataFrame", more: Iterable[pd.DataFrame] = ()
) -> Grid:
    """`more` has further rows, in columns of the same types."""
    if not len(frame.columns):
        raise no_facts(origin)
    frame = _with_index(frame)
    numbered = list(frame.columns) == list(range(frame.shape[1]))
    columns = [*enumerate(frame.items())]
    nested = {p: name for p, (name, column) in columns if _is_nested(column)}
    binary = {p: name for p, (name, column) in columns if _is_binary(column)}
    kinds = {p: kind for p, (_, column) in columns if (kind := _KINDS.get(column.dtype.kind))}
    if binary:
        frame = frame.copy(deep=False)
        frame.isetitem([*binary], "")
    header = [] if numbered else [*map(str, frame.columns)]
    grid = frame_grid(origin, frame, blank_to_empty, header, map(_with_index, more))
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


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    levels = [name for name in frame.index.names if name not in (None, *frame.columns)]
    return frame.reset_index(levels) if levels else frame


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
    origin: str,
    frame: pd.DataFrame,
    normalize: Normalizer,
    header: Sequence[str] = (),
    more: Iterable[pd.DataFrame] = (),
) -> Grid:
    """Rows count from 1, under the `header` if there is one."""
    sizes: list[int] = []

    def columns() -> Iterator[pd.Series]:
        yield pd.Series(header, dtype=object)
        for part in chain([frame], more):
            sizes.append(len(part))
            yield from (column for _, column in part.items())

    try:
        texts, codes = encode(map(_text, columns()), normalize)
    except UnicodeError as error:
        raise InputError(f"{origin} holds a name that is not text ({error}).") from error
    for part in np.split(codes[len(header) :], np.cumsum(sizes[:-1], dtype=int) * frame.shape[1]):
        part[:] = part.reshape(frame.shape[1], -1).T.ravel() if len(part) else 0  # row by row
    lines = np.arange(0 if len(header) else 1, sum(sizes) + 1, dtype=np.int32)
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
    return pc.if_else(column.isna().to_numpy(), "", text) if column.hasnans else text


def _array(column: pd.Series) -> pa.Array:
    return pa.chunked_array(pa.array(column, from_pandas=True)).combine_chunks()
