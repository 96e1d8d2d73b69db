"""The numbers and dates that names stand for, so that a rule can put bounds on them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.arrays import Floats
from rulemine.graph.names import Texts

NUMBER, DATE = r"-?(?:\d+\.?\d*|\.\d+)", r"\d{4}-\d\d-\d\d"
_TYPED_NUMBER = rf'^"\+?(?P<number>{NUMBER}(?:[eE][-+]?\d+)?)"\^\^.*'
_TYPED_DATE = rf'^"({DATE})[-+Z][\d:]*"\^\^.*'
_LITERAL = r'(?s)^"(.*)"(?:@[\w-]+|\^\^\S+)?$'
NO_VALUES = np.empty((0, 2))


def values_of(names: Texts) -> Floats:
    """For each name, its number and its day as YYYYMMDD, each NaN if it isn't one.

    An RDF literal counts by its lexical form, and a time of day is left off. Only one with a
    datatype may have a plus sign, an exponent or a date's time zone, since 12E3 may be a code.

    >>> values_of(np.array(["-2.5", '"2020-01-31T09:00"^^<xsd:dateTime>', "Ada"], object)).tolist()
    [[-2.5, nan], [nan, 20200131.0], [nan, nan]]
    """
    text = pa.array(names, pa.large_string())
    may_be = np.asarray(pc.match_substring_regex(text, r'^[-.\d"]'))
    text, values = text.filter(may_be), np.full((len(text), 2), np.nan)
    lexical = pc.replace_substring_regex(text, _TYPED_DATE, r"\1")
    lexical = pc.replace_substring_regex(lexical, '(?s)^"([^"]*)".*', r"\1")
    typed = pc.extract_regex(text, _TYPED_NUMBER).flatten()[0]
    numbers = pc.coalesce(typed, _matching(lexical, f"^{NUMBER}$"))
    dates = pc.utf8_slice_codeunits(_matching(lexical, f"^{DATE}([T ]|$)"), 0, 10)
    columns = numbers, pc.replace_substring(dates, "-", "")
    values[may_be] = np.column_stack([np.asarray(c.cast(pa.float64())) for c in columns])
    return values


def _matching(texts: pa.Array, pattern: str) -> pa.Array:
    """Null for the others. This is several times faster than a pattern that captures."""
    return pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)


def value_of(bound: str) -> tuple[float, float]:
    """The same for a rule's bound, which is a NUMBER or a DATE."""
    is_date = re.fullmatch(DATE, bound)
    return (np.nan, float(bound.replace("-", ""))) if is_date else (float(bound), np.nan)


def literal_texts(names: pa.Array) -> pa.Array:
    """Each RDF literal as its text, on one line. Other names stay as they are.

    >>> literal_texts(pa.array(['"Paris"@en', '"7"^^<xsd:int>', "Ada"])).to_pylist()
    ['Paris', '7', 'Ada']
    """
    if not pc.any(pc.starts_with(names, '"')).as_py():
        return names
    texts = pc.replace_substring_regex(names, _LITERAL, r"\1")
    unescaped = pc.replace_substring_regex(texts, r'\\(["\\])', r"\1")
    return pc.if_else(pc.equal(texts, names), names, unescaped)
