"""Whether a column holds numbers, dates or text, and the one spelling of each of its values.

Spelling works on the text, never through a float, so no digit of a long number is lost.
"""

from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.typed.schema import NULL_MARKERS, Convention, Kind
from rulemine.readers.records.words import MONTH, is_birth, is_date

MIN_PARSED = 0.9
"""The share of filled cells that must parse; not tuned. The rest stay as typed."""

OPPOSITES: tuple[tuple[Convention, Convention], ...] = (
    ("decimal point", "decimal comma"),
    ("day first", "month first"),
)


class Caveat(NamedTuple):
    topic: Literal["decimal mark", "day and month", "century"]
    text: str
    """What was ambiguous, what was done about it, and the remedy."""


class Values(NamedTuple):
    kind: Kind
    texts: pa.Array
    """Null for a blank."""
    caveat: Caveat | None = None
    convention: Convention | None = None
    """What the texts themselves show of how they were written."""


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
        found = _compact_dates(texts, counts)
    if not found and declared != "text" and _is_most(matches(texts, r"\d"), counts):
        found = _numbers(texts, counts, declared == "number", conventions)
        found = found or _dates(texts, counts, name, conventions)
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
    if kind == "number":
        fits = matches(texts, f"{_WITH_POINT}|{_WITH_COMMA}") & ~matches(texts, _POSTCODE_OR_PHONE)
    else:
        fits = matches(texts, r"\d.*[-/. ]\d|^\d{8}")
    name = name if kind == "date" else ""
    found = parse_values(texts.filter(fits), counts[fits], declared, name, conventions)
    spelled = pc.replace_with_mask(texts, fits, found.texts)
    return _with_blanks(found._replace(kind=kind, texts=spelled))


def has_dotted_codes(texts: pa.Array, is_identifier: bool) -> bool:
    """Whether the column has texts such as 1.1 and 1.10, and they are two codes and not one amount.

    They are in an identifier, and where the parts after the point count 1, 2, ... 10, 11.
    """
    if not matches(texts, r"^\d+\.\d*[1-9]0+$").any():
        return False
    dotted = texts.filter(matches(texts, r"^\d+\.\d*[1-9]0*$"))
    if len(pc.unique(pc.utf8_rtrim(dotted, "0"))) == len(dotted):
        return False
    parts = pc.unique(pc.replace_substring_regex(dotted, r"^\d+\.", ""))
    if is_identifier or not matches(parts, r"^[1-9]\d{0,3}$").all():
        return is_identifier
    return bool(2 * len(parts) > pc.max(parts.cast(pa.int32())).as_py())


def is_localised(texts: pa.Array, values: Values) -> bool:
    """Whether SQL would read any of the texts as something else than its number or date."""
    is_respelled = pc.not_equal(texts, values.texts)
    typed, spelled = texts.filter(is_respelled), values.texts.filter(is_respelled)
    if values.kind == "date":
        return not matches(typed, r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d[-+:.\dZ]*)?$").all()
    if not matches(typed, r"^[-+]?\d*\.?\d*([eE][-+]\d+)?$").all():
        return True
    return not typed.cast(pa.float64()).equals(spelled.cast(pa.float64()))  # 1.234 may be 1234


def matches(texts: pa.Array, pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def _is_null(texts: pa.Array) -> Flags:
    return np.asarray(pc.is_in(texts, pa.array(NULL_MARKERS)))


def _with_blanks(values: Values) -> Values:
    texts = values.texts.cast(pa.large_string())
    is_blank = _is_null(texts) & (values.kind != "text")
    return values._replace(texts=pc.if_else(is_blank, None, texts))


def _is_most(parsed: Flags, counts: Ints) -> bool:
    return bool(parsed.any() and counts[parsed].sum() >= MIN_PARSED * counts.sum())


def _without_trailing_zeros(numbers: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(numbers, r"\.0*$|(\.\d*[1-9])0+$", r"\1")


# Numbers

_CURRENCIES = "$€£¥₹"
_SPELLED = r"^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d*[1-9])$"
_POSTCODE_OR_PHONE = r"^(-?0\d|\+\d{7})"


def _number_pattern(point: str, comma: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}((,\d\d)*[{comma} '\x{{2019}}\xa0\x{{202f}}]\d{{3}})+"
    # An exponent needs a sign or a point before it, since 12E3 is more often a code.
    digits = rf"(\d+|{grouped})([{point}]\d*)?|[{point}]\d+|\d+[{point}]\d+[eE]\d\d?"
    sign, unit = r"[-+\x{2212}]?", rf"([ \xa0]?[{_CURRENCIES}%][ \xa0]?)?"
    amount = rf"{sign}{unit}{sign}({digits})([eE][-+]\d{{1,3}})?{unit}"
    return rf"^({amount}|\({amount}\))$"


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")


def _numbers(
    texts: pa.Array, counts: Ints, is_declared: bool, conventions: Collection[Convention]
) -> Values | None:
    with_point = matches(texts, _WITH_POINT)
    with_comma = np.zeros_like(with_point) if is_declared else matches(texts, _WITH_COMMA)
    lead = counts[with_point].sum() - counts[with_comma].sum()
    is_comma = lead < 0 or (lead == 0 and "decimal comma" in conventions)
    parsed, point = (with_comma, ",") if is_comma else (with_point, ".")
    if not _is_most(parsed, counts) or matches(texts, _POSTCODE_OR_PHONE)[parsed].any():
        return None
    if matches(texts, r"^\(")[parsed].all():  # pairs or footnotes, not losses
        return None
    to_spell = parsed & ~(matches(texts, _SPELLED) & (point == "."))
    typed = texts.filter(to_spell)
    if sum(pc.any(pc.match_substring(typed, sign)).as_py() or 0 for sign in _CURRENCIES) > 1:
        return None
    spelled = pc.replace_with_mask(texts, to_spell, _spell_numbers(typed, point))
    if is_declared or (lead == 0 and {"decimal point", "decimal comma"} & {*conventions}):
        return Values("number", spelled)
    if lead:
        return Values("number", spelled, None, "decimal comma" if is_comma else "decimal point")
    if not len(unclear := np.flatnonzero(with_comma & matches(texts, r"\d[.,]\d{3}"))):
        return Values("number", spelled)
    caveat = (
        f"{texts[unclear[0]].as_py()!r} may have decimals or thousands, and is read as "
        f"{spelled[unclear[0]].as_py()}; if that is wrong, save numbers with a decimal point and "
        "no thousands separator"
    )
    return Values("number", spelled, Caveat("decimal mark", caveat))


def _spell_numbers(typed: pa.Array, point: str) -> pa.Array:
    is_negative = matches(typed, r"^[^\d]*[-(\x{2212}]")
    digits = pc.replace_substring_regex(typed, rf"^[^\d{point}]+|[^\d{point}eE+-]", "")
    digits = pc.replace_substring(digits, point, ".")
    if (scaled := matches(typed, "[eE%]")).any():
        shifts = np.where(matches(typed, "%")[scaled], -2, 0).tolist()
        numbers = map(Decimal.scaleb, map(Decimal, digits.filter(scaled).to_pylist()), shifts)
        digits = pc.replace_with_mask(digits, scaled, pa.array(map("{:f}".format, numbers)))
    digits = _without_trailing_zeros(pc.replace_substring_regex(digits, r"^\.", "0."))
    is_negative &= ~matches(digits, "^0$")
    return pc.binary_join_element_wise(pc.if_else(is_negative, "-", ""), digits, "")


# Dates

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?P<month>{MONTH.replace('(', '(?:')})\.?"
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
_COMPACT = r"(?P<year>(?:1[6-9]|2\d)\d\d)(?P<month>\d\d)(?P<day>\d\d)(?:\.0)?"
_ISO = r"^\d{4}-\d\d-\d\d([T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d)?$"
"""What databases hold. A column of nothing else needn't be taken apart."""

_PIVOT = 30
"""The first two-digit year that spreadsheets put in the 1900s."""
_DOUBTFUL_YEARS = range(27, _PIVOT)
"""Fixed, and not taken from the clock, so that a file always reads the same."""


def _compact_dates(texts: pa.Array, counts: Ints) -> Values | None:
    if not _is_most(matches(texts, r"^\d{8}"), counts):
        return None
    spelled = _spell_dates(texts, _COMPACT, _PIVOT)
    is_dates = _is_most(np.asarray(spelled.is_valid()), counts)
    return Values("date", pc.coalesce(spelled, texts)) if is_dates else None


def _dates(
    texts: pa.Array, counts: Ints, name: str, conventions: Collection[Convention]
) -> Values | None:
    if not _is_most(matches(texts, r"\d.*[-/. ]\d"), counts):  # spares codes the slow patterns
        return None
    if matches(texts, _ISO).all() and _are_real(pc.utf8_slice_codeunits(texts, 0, 10)).all():
        spaced = pc.replace_substring(texts, "T", " ")
        return Values("date", pc.replace_substring(spaced, " 00:00:00", ""))
    lower = pc.ascii_lower(texts)
    years = _two_digit_years(lower)
    pivot = _pivot(years, is_birth(name))
    clear = pc.coalesce(*(_spell_dates(lower, form, pivot) for form in _CLEAR_FORMS))
    forms = _DAY_FIRST, _MONTH_FIRST
    readings = [pc.coalesce(clear, _spell_dates(lower, form, pivot)) for form in forms]
    parsed = [np.asarray(reading.is_valid()) for reading in readings]
    lead = counts[parsed[0]].sum() - counts[parsed[1]].sum()
    best = int(lead < 0 or (lead == 0 and "month first" in conventions))
    if not _is_most(parsed[best], counts):
        return None
    is_open = lead == 0 and not {"day first", "month first"} & {*conventions}
    if is_open and len(differing := texts.filter(pc.not_equal(*readings))):
        text = (
            f"day and month are ambiguous in {differing[0].as_py()!r}, so it is read as text; "
            "save dates as 2020-01-31 to have them compared"
        )
        return Values("text", texts, Caveat("day and month", text))

    shown: Convention | None = None
    if lead or _is_most(matches(texts, r"^\d\d?\."), counts):
        shown = "month first" if lead < 0 else "day first"
    caveat = None
    if full := [year + (2000 if year < pivot else 1900) for year in years]:
        span = f"{min(full)} to {max(full)}" if len(full) > 1 else full[0]
        text = f"two-digit years are read as {span}; if that is wrong, save them with four digits"
        caveat = Caveat("century", text)
    return Values("date", pc.coalesce(readings[best], texts), caveat, shown)


def _two_digit_years(texts: pa.Array) -> list[int]:
    """Distinct, and the latest first."""
    pattern = r"^[^:]*\d[^:]*[-/. ](?P<year>\d\d)(?:(?:t|,? )\d\d?:.*)?$"
    short = texts.filter(~matches(texts, r"^[^:]*\d{4}"))
    years = pc.extract_regex(short, pattern).flatten()[0]
    return sorted(map(int, pc.unique(years.drop_null()).to_pylist()), reverse=True)


def _pivot(years: Sequence[int], are_births: bool) -> int:
    """The first two-digit year of the 1900s. `years` are in descending order.

    Among births, or beside the late 1900s, 29 is 1929, and so the years that lead up to it.

    >>> _pivot([29, 24], False), _pivot([85, 29, 24, 3], False), _pivot([29], True)
    (30, 24, 29)
    """
    doubtful = [year for year in years if year in _DOUBTFUL_YEARS]
    if not doubtful or not (are_births or years[0] >= 50):
        return _PIVOT
    pivot = doubtful[0]
    for year in years:
        if pivot - 10 <= year < pivot:
            pivot = year
    return pivot


def _are_real(days: pa.Array) -> Flags:
    # strptime takes February 30 for March 1.
    read = pc.strptime(days, "%Y-%m-%d", "s", error_is_null=True).cast(pa.date32())
    return np.asarray(pc.equal(read.cast(pa.string()), days).fill_null(False))


def _spell_dates(texts: pa.Array, form: str, pivot: int) -> pa.Array:
    """2020-01-31, or 2020-01-31 09:30:00; null where a text isn't a real date of this form."""
    pattern = f"^{form}{_TIME}$"
    fits = matches(texts, pattern)
    found = pc.extract_regex(texts.filter(fits), pattern)
    parts = dict(zip(found.type.names, found.flatten(), strict=True))

    def join(*pieces: pa.Array | str) -> pa.Array:
        return pc.binary_join_element_wise(*pieces, "")

    def padded(part: pa.Array) -> pa.Array:
        return pc.utf8_lpad(part.cast(pa.string()), 2, "0")

    by_name = pc.index_in(pc.utf8_slice_codeunits(parts["month"], 0, 3), pa.array(_MONTHS))
    month = pc.coalesce(pc.add(by_name, 1).cast(pa.string()), parts["month"])
    century = pc.if_else(pc.less(parts["year"], f"{pivot:02}"), "20", "19")
    year = join(pc.if_else(matches(parts["year"], r"^\d\d$"), century, ""), parts["year"])
    day = join(year, "-", padded(month), "-", padded(parts["day"]))

    hour = np.asarray(padded(parts["hour"]).cast(pa.int8()))
    is_am, is_pm = matches(parts["half"], "am"), matches(parts["half"], "pm")
    hour = np.where(is_am | is_pm, hour % 12 + 12 * is_pm, hour)
    second = _without_trailing_zeros(parts["second"])
    zone = join(parts["zone"], ":", padded(parts["zone_minute"]))
    zone = pc.replace_substring_regex(zone, "^([-+]00)?:00$", "")
    time = join(
        " ", padded(pa.array(hour)), ":", padded(parts["minute"]), ":", padded(second), zone
    )
    time = pc.replace_substring_regex(time, "^ 00:00:00$", "")
    spelled = pc.if_else(_are_real(day) & (hour < 24), join(day, time), None)
    return pc.replace_with_mask(pa.nulls(len(texts), pa.string()), fits, spelled)
