"""Dates and times as people write them, spelled as 2020-01-31 09:30:00."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.typed.schema import Convention
from rulemine.readers.records.values.parsed import (
    Caveat,
    Values,
    is_most,
    matches,
    without_trailing_zeros,
)
from rulemine.readers.records.words import MONTH, is_birth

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


def parse_compact_dates(texts: pa.Array, counts: Ints) -> Values | None:
    if not is_most(matches(texts, r"^\d{8}"), counts):
        return None
    spelled = _spell_dates(texts, _COMPACT, _PIVOT)
    is_dates = is_most(np.asarray(spelled.is_valid()), counts)
    return Values("date", pc.coalesce(spelled, texts)) if is_dates else None


def parse_dates(
    texts: pa.Array, counts: Ints, name: str, conventions: Collection[Convention]
) -> Values | None:
    if not is_most(matches(texts, r"\d.*[-/. ]\d"), counts):  # spares codes the slow patterns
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
    if not is_most(parsed[best], counts):
        return None
    is_open = lead == 0 and not {"day first", "month first"} & {*conventions}
    if is_open and len(differing := texts.filter(pc.not_equal(*readings))):
        text = (
            f"day and month are ambiguous in {differing[0].as_py()!r}, so it is read as text; "
            "save dates as 2020-01-31 to have them compared"
        )
        return Values("text", texts, Caveat("day and month", text))

    shown: Convention | None = None
    if lead or is_most(matches(texts, r"^\d\d?\."), counts):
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
    second = without_trailing_zeros(parts["second"])
    zone = join(parts["zone"], ":", padded(parts["zone_minute"]))
    zone = pc.replace_substring_regex(zone, "^([-+]00)?:00$", "")
    time = join(
        " ", padded(pa.array(hour)), ":", padded(parts["minute"]), ":", padded(second), zone
    )
    time = pc.replace_substring_regex(time, "^ 00:00:00$", "")
    spelled = pc.if_else(_are_real(day) & (hour < 24), join(day, time), None)
    return pc.replace_with_mask(pa.nulls(len(texts), pa.string()), fits, spelled)
