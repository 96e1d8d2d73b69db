"""A database's values as text, spelled alike whichever database held them."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress, repeat
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import BYTEA, MONEY
from sqlalchemy.types import TypeEngine

from rulemine.graph.typed.schema import Kind, SqlType

_BYTES = (bytes, bytearray, memoryview)
_TEXT = r"^[^\x00-\x08\x0e-\x1f\x{fffd}]*$"
_ISO_DATE = r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d|$)"


def as_text(values: Sequence[Any], is_identifier: bool) -> tuple[pa.Array, int]:
    """A batch of one column, and how many of its cells are blank because they are binary.

    In SQLite each cell has its own type. Bytes are read as hexadecimal where they identify a
    record, and elsewhere if they are text.
    """
    types = set(map(type, values))
    if types <= {str, NoneType}:
        return pa.array(values, pa.large_string()), 0
    if types <= {int, NoneType}:
        with suppress(OverflowError):
            return pa.array(values, pa.int64()).cast(pa.large_string()), 0
    is_null = _is_instance(values, NoneType) if NoneType in types else None
    texts = pa.array(list(map(str, values)), pa.large_string(), mask=is_null)
    if types.isdisjoint(_BYTES):
        return texts, 0
    is_bytes = _is_instance(values, _BYTES)
    blobs = map(bytes, compress(values, is_bytes))
    if is_identifier:
        read = pa.array(map(bytes.hex, blobs), pa.large_string())
    else:
        read = pa.array(map(str, blobs, repeat("utf-8"), repeat("replace")), pa.large_string())
        read = pc.if_else(pc.match_substring_regex(read, _TEXT), read, None)
    return pc.replace_with_mask(texts, is_bytes, read), read.null_count


def has_bytes(values: Sequence[Any]) -> bool:
    return not {*map(type, values)}.isdisjoint(_BYTES)


def _is_instance(values: Sequence[Any], types: Any) -> Any:
    return np.fromiter(map(isinstance, values, repeat(types)), bool, len(values))


def spelled(texts: pa.ChunkedArray, type_: TypeEngine[Any]) -> pa.ChunkedArray:
    """Unpadded, and null if empty. Numbers and dates get their spelling in `parse_values`."""
    texts = pc.utf8_trim_whitespace(texts)
    if isinstance(type_, sa.Boolean):
        texts = pc.replace_substring_regex(texts, "(?i)^(1|t|true)$", "true")
        texts = pc.replace_substring_regex(texts, "(?i)^(0|f|false)$", "false")
    elif isinstance(type_, sa.Time):
        texts = pc.replace_substring_regex(texts, r"(:\d\d)(\.0*|(\.\d*[1-9])0+)$", r"\1\3")
    return pc.if_else(pc.equal(texts, ""), None, texts)


def declared_kind(texts: pa.ChunkedArray, type_: TypeEngine[Any]) -> Kind | None:
    """None where the type doesn't say. SQLite has no type for dates, so TEXT may hold them."""
    if isinstance(type_, sa.types.NullType):
        return None
    if isinstance(type_, sa.Integer | sa.Numeric | sa.Float | MONEY):
        return "number"
    if isinstance(type_, sa.Date | sa.DateTime):
        return "date"
    return "date" if pc.all(pc.match_substring_regex(texts, _ISO_DATE)).as_py() else "text"


def sql_type(type_: TypeEngine[Any], is_hexadecimal: bool) -> SqlType | None:
    if is_hexadecimal:
        return "bytea" if isinstance(type_, BYTEA) else "blob"
    if isinstance(type_, sa.DateTime) and type_.timezone:
        return "timestamptz"
    named: dict[type, SqlType] = {sa.Boolean: "boolean", sa.Time: "time", MONEY: "money"}
    return next((name for class_, name in named.items() if isinstance(type_, class_)), None)
