"""Numbers as people write them. Spelling works on the text, so no digit of a long one is lost."""

from collections.abc import Collection
from decimal import Decimal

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


def are_numbers(texts: pa.Array) -> Flags:
    return matches(texts, f"{_WITH_POINT}|{_WITH_COMMA}") & ~matches(texts, _POSTCODE_OR_PHONE)


def parse_numbers(
    texts: pa.Array, counts: Ints, is_declared: bool, conventions: Collection[Convention]
) -> Values | None:
    with_point = matches(texts, _WITH_POINT)
    with_comma = np.zeros_like(with_point) if is_declared else matches(texts, _WITH_COMMA)
    lead = counts[with_point].sum() - counts[with_comma].sum()
    is_comma = lead < 0 or (lead == 0 and "decimal comma" in conventions)
    parsed, point = (with_comma, ",") if is_comma else (with_point, ".")
    if not is_most(parsed, counts) or matches(texts, _POSTCODE_OR_PHONE)[parsed].any():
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
    digits = without_trailing_zeros(pc.replace_substring_regex(digits, r"^\.", "0."))
    is_negative &= ~matches(digits, "^0$")
    return pc.binary_join_element_wise(pc.if_else(is_negative, "-", ""), digits, "")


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
