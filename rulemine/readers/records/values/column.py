"""Whether a column holds numbers, dates or text, and the one spelling of each of its values."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.typed.schema import NULL_MARKERS, Convention, Kind
from rulemine.readers.records.values.dates import parse_compact_dates, parse_dates
from rulemine.readers.records.values.numbers import are_numbers, parse_numbers
from rulemine.readers.records.values.parsed import Values, is_most, matches
from rulemine.readers.records.words import is_date

OPPOSITES: tuple[tuple[Convention, Convention], ...] = (
    ("decimal point", "decimal comma"),
    ("day first", "month first"),
)


def parse_values(
    texts: pa.Array,
    counts: Ints,
    declared: Kind | None = None,
    name: str = "",
    conventions: Collection[Convention] = (),
) -> Values:
    """`texts` are a column's distinct texts, and `counts` how many cells hold each.

    The `conventions` decide only what the texts leave open.

    >>> parse_values(pa.array(["1.234,50", "7,0", "NA"]), np.array([1, 1, 9])).texts.to_pylist()
    ['1234.5', '7', None]
    """
    texts, counts, found = texts.cast(pa.string()), counts * ~_is_null(texts), None
    if is_date(name):
        found = parse_compact_dates(texts, counts)
    if not found and declared != "text" and is_most(matches(texts, r"\d"), counts):
        found = parse_numbers(texts, counts, declared == "number", conventions)
        found = found or parse_dates(texts, counts, name, conventions)
    return _with_blanks(found or Values("text", texts))


def parse_as(
    kind: Kind,
    texts: pa.Array,
    counts: Ints,
    declared: Kind | None,
    name: str,
    conventions: Collection[Convention],
) -> Values:
    """The values of a column whose kind is known, however few of its texts are of that kind."""
    if kind == "text":
        return Values("text", texts)
    fits = are_numbers(texts) if kind == "number" else matches(texts, r"\d.*[-/. ]\d|^\d{8}")
    name = name if kind == "date" else ""
    found = parse_values(texts.filter(fits), counts[fits], declared, name, conventions)
    spelled = pc.replace_with_mask(texts, fits, found.texts)
    return _with_blanks(found._replace(kind=kind, texts=spelled))


def is_localised(texts: pa.Array, values: Values) -> bool:
    """Whether SQL would read any of the texts as something else than its number or date."""
    is_respelled = pc.not_equal(texts, values.texts)
    typed, spelled = texts.filter(is_respelled), values.texts.filter(is_respelled)
    if values.kind == "date":
        return not matches(typed, r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d[-+:.\dZ]*)?$").all()
    if not matches(typed, r"^[-+]?\d*\.?\d*([eE][-+]\d+)?$").all():
        return True
    return not typed.cast(pa.float64()).equals(spelled.cast(pa.float64()))  # 1.234 may be 1234


def _is_null(texts: pa.Array) -> Flags:
    return np.asarray(pc.is_in(texts, pa.array(NULL_MARKERS)))


def _with_blanks(values: Values) -> Values:
    texts = values.texts.cast(pa.large_string())
    is_blank = _is_null(texts) & (values.kind != "text")
    return values._replace(texts=pc.if_else(is_blank, None, texts))
