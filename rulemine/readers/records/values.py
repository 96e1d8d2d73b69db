"""Whether a column holds numbers, dates or text, and the one spelling of each of its values.

Spelling works on the text, never through a float, so no digit of a long number is lost.
"""

from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.typed.schema import Kind

MIN_PARSED = 0.9
"""The share of filled cells that must parse. The rest stay as typed."""


class Values(NamedTuple):
    kind: Kind
    texts: pa.Array
    caveat: str = ""
    """What was ambiguous, and what was done about it."""


def parse_values(texts: pa.Array, counts: Ints, declared: Kind | None = None) -> Values:
    """`texts` are a column's distinct texts, and `counts` how many cells hold each.

    >>> parse_values(pa.array(["1.234,50", "7,0"]), np.array([1, 1])).texts.to_pylist()
    ['1234.5', '7']
    """
    texts = texts.cast(pa.string())
    found = None
    if declared != "text" and _is_most(_matches(texts, r"\d"), counts):
        found = _numbers(texts, counts, declared == "number") or _dates(texts, counts)
    kind, spelled, caveat = found or Values("text", texts)
    return Values(kind, spelled.cast(pa.large_string()), caveat)


def _matches(texts: pa.Array, pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def _is_most(parsed: Flags, counts: Ints) -> bool:
    return bool(parsed.any() and counts[parsed].sum() >= MIN_PARSED * counts.sum())


# Numbers

_CURRENCIES = "$€£¥₹"
_SPELLED = r"^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9])$"
_CODE = r"^(-?0\d|\+\d{7})"  # a postcode or a phone number


def _number_pattern(point: str, comma: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}((,\d\d)*[{comma} '\x{{2019}}\xa0\x{{202f}}]\d{{3}})+"
    # An exponent needs a sign or a point before it, since 12E3 is more often a code.
    digits = rf"(\d+|{grouped})([{point}]\d*)?|[{point}]\d+|\d+[{point}]\d+[eE]\d\d?"
    sign, unit = r"[-+\x{2212}]?", rf"([ \xa0]?[{_CURRENCIES}%][ \xa0]?)?"
    amount = rf"{sign}{unit}{sign}({digits})([eE][-+]\d{{1,3}})?{unit}"
    return rf"^({amount}|\({amount}\))$"


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")


def _numbers(texts: pa.Array, counts: Ints, is_declared: bool) -> Values | None:
    with_point = _matches(texts, _WITH_POINT)
    with_comma = np.zeros_like(with_point) if is_declared else _matches(texts, _WITH_COMMA)
    lead = counts[with_point].sum() - counts[with_comma].sum()
    parsed, point = (with_point, ".") if lead >= 0 else (with_comma, ",")
    if not _is_most(parsed, counts) or _matches(texts, _CODE)[parsed].any():
        return None
    if _matches(texts, r"^\(")[parsed].all():  # pairs or footnotes, not losses
        return None
    to_spell = parsed & ~(_matches(texts, _SPELLED) & (point == "."))
    typed = texts.filter(to_spell)
    if sum(pc.any(pc.match_substring(typed, sign)).as_py() or 0 for sign in _CURRENCIES) > 1:
        return None
    spelled = pc.replace_with_mask(texts, to_spell, _spell_numbers(typed, point))
    caveat = ""
    if lead == 0 and len(open_ := np.flatnonzero(with_comma & _matches(texts, r"\d[.,]\d{3}"))):
        example, reading = texts[open_[0]].as_py(), spelled[open_[0]].as_py()
        caveat = f"{example!r} may have decimals or thousands; it is read as {reading}"
    return Values("number", spelled, caveat)


def _spell_numbers(typed: pa.Array, point: str) -> pa.Array:
    is_negative = _matches(typed, r"^[^\d]*[-(\x{2212}]")
    digits = pc.replace_substring_regex(typed, rf"^[^\d{point}]+|[^\d{point}eE+-]", "")
    digits = pc.replace_substring(digits, point, ".")
    if (scaled := _matches(typed, "[eE%]")).any():
        shifts = np.where(_matches(typed, "%")[scaled], -2, 0).tolist()
        numbers = map(Decimal.scaleb, map(Decimal, digits.filter(scaled).to_pylist()), shifts)
        digits = pc.replace_with_mask(digits, scaled, pa.array(map("{:f}".format, numbers)))
    digits = pc.replace_substring_regex(digits, r"^\.", "0.")
    digits = pc.replace_substring_regex(digits, r"\.0*$|(\.\d*[1-9])0+$", r"\1")
    is_negative &= ~_matches(digits, "^0$")
    return pc.binary_join_element_wise(pc.if_else(is_negative, "-", ""), digits, "")


# Dates

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? )(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_CLEAR_FORMS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",  # but not a version, such as 1.2.10
    rf"{_WEEKDAY}{_DAY}[-/ ]{_MONTH},?[-/ ]{_YEAR}",
    rf"{_WEEKDAY}{_MONTH}[- ]{_DAY},?[- ]{_YEAR}",
)
_DAY_FIRST = rf"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/]{_YEAR}"
_MONTH_FIRST = rf"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/]{_YEAR}"


def _dates(texts: pa.Array, counts: Ints) -> Values | None:
    if not _is_most(_matches(texts, r"\d.*[-/. ]\d"), counts):  # spares codes the slow patterns
        return None
    lower = pc.ascii_lower(texts)
    clear = pc.coalesce(*(_spell_dates(lower, form) for form in _CLEAR_FORMS))
    readings = [pc.coalesce(clear, _spell_dates(lower, f)) for f in (_DAY_FIRST, _MONTH_FIRST)]
    parsed = [np.asarray(reading.is_valid()) for reading in readings]
    lead = counts[parsed[0]].sum() - counts[parsed[1]].sum()
    best = int(lead < 0)
    if not _is_most(parsed[best], counts):
        return None
    if lead == 0 and len(differing := texts.filter(pc.not_equal(*readings))):
        caveat = (
            f"day and month are ambiguous in {differing[0].as_py()!r}, so it is read as text; "
            "save dates as 2020-01-31 to have them compared"
        )
        return Values("text", texts, caveat)
    return Values("date", pc.coalesce(readings[best], texts))


def _spell_dates(texts: pa.Array, form: str) -> pa.Array:
    """2020-01-31, or 2020-01-31 09:30:00; null where a text isn't a real date of this form."""
    pattern = f"^{form}{_TIME}$"
    fits = _matches(texts, pattern)
    found = pc.extract_regex(texts.filter(fits), pattern)
    parts = dict(zip(found.type.names, found.flatten(), strict=True))

    def join(*pieces: pa.Array | str) -> pa.Array:
        return pc.binary_join_element_wise(*pieces, "")

    def padded(part: pa.Array) -> pa.Array:
        return pc.utf8_lpad(part.cast(pa.string()), 2, "0")

    by_name = pc.index_in(pc.utf8_slice_codeunits(parts["month"], 0, 3), pa.array(_MONTHS))
    month = pc.coalesce(pc.add(by_name, 1).cast(pa.string()), parts["month"])
    year = pc.replace_substring_regex(parts["year"], r"^[0-2]\d$", r"20\0")  # as spreadsheets do
    year = pc.replace_substring_regex(year, r"^\d\d$", r"19\0")
    day = join(year, "-", padded(month), "-", padded(parts["day"]))
    # strptime takes February 30 for March 1.
    read = pc.strptime(day, "%Y-%m-%d", "s", error_is_null=True).cast(pa.date32())
    is_real = np.asarray(pc.equal(read.cast(pa.string()), day).fill_null(False))

    hour = np.asarray(padded(parts["hour"]).cast(pa.int8()))
    is_am, is_pm = _matches(parts["half"], "am"), _matches(parts["half"], "pm")
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    second = pc.replace_substring_regex(parts["second"], r"\.0*$|(\.\d*[1-9])0+$", r"\1")
    zone = join(parts["zone"], ":", padded(parts["zone_minute"]))
    zone = pc.replace_substring_regex(zone, "^([-+]00)?:00$", "")
    time = join(
        " ", padded(pa.array(hour)), ":", padded(parts["minute"]), ":", padded(second), zone
    )
    time = pc.replace_substring_regex(time, "^ 00:00:00$", "")
    spelled = pc.if_else(is_real & (hour < 24), join(day, time), None)
    return pc.replace_with_mask(pa.nulls(len(texts), pa.string()), fits, spelled)
