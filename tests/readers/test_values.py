import random
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from rulemine.readers.records.values import parse_values


def parse(*texts, declared=None):
    kind, spelled, caveat = parse_values(pa.array(texts), np.ones(len(texts), int), declared)
    return kind, spelled.to_pylist(), caveat


@pytest.mark.parametrize(
    "spell",
    [
        "{}".format,
        "{:.4f}".format,
        "{:,.2f}".format,
        "{:+,.2f}".format,
        "{:.20E}".format,
        lambda n: f"{n * 100:.1f}%",
        lambda n: f"{n:.2f}".replace(".", ","),
        lambda n: f"{n:,.2f} €".translate(str.maketrans(".,", ",.")),
        lambda n: f"{n:,.2f}".translate(str.maketrans(".,", ",\u202f")),
        lambda n: f"{n:,.2f}".replace(",", "'"),
        lambda n: f"(${-n:,.2f})" if n < 0 else f"${n:,.2f}",
        lambda n: f"{n:,.2f}".replace("-", "\u2212"),
    ],
)
def test_a_number_has_one_spelling(spell):
    rng = random.Random(0)
    numbers = [Decimal(rng.randint(-(10**n), 10**n)) / 100 for n in range(20) for _ in range(9)]
    assert parse(*map(spell, numbers)) == ("number", [f"{n.normalize():f}" for n in numbers], "")


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%-m/%-d/%y", "%d.%m.%Y", "%d.%m.%y"),
        *("%d-%b-%y", "%-d %B %Y", "%b %-d, %Y", "%A, %B %-d, %Y", "%Y-%m-%d 00:00:00.000"),
        *("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S+00", "%m/%d/%Y %-I:%M %p", "%d.%m.%Y %H:%M"),
    ],
)
def test_a_date_has_one_spelling(form):
    rng = random.Random(0)
    moments = [
        datetime(1930, 1, 1) + timedelta(minutes=rng.randrange(5 * 10**7)) for _ in range(99)
    ]
    expected = [str(moment if "%M" in form else moment.date()) for moment in moments]
    assert parse(*(moment.strftime(form) for moment in moments)) == ("date", expected, "")


@pytest.mark.parametrize(
    "texts",
    [
        ("10115", "01067", "7.0"),
        ("+4915112345678", "+14155550100"),
        ("12E3", "45E1"),
        ("(1,2)", "(3,4)"),
        ("$5.00", "€5.00"),
        ("1.2.10", "1.3.11"),
        ("2021-02-30", "2021-02-28"),
        ("31/01/2020", "01/31/2020"),
        ("7.0", "seven"),
    ],
)
def test_text_stays_as_typed(texts):
    assert parse(*texts) == ("text", list(texts), "")


def test_nine_in_ten_cells_decide():
    texts = pa.array(["7.0", "n/a"])
    assert parse_values(texts, np.array([9, 1])).texts.to_pylist() == ["7", "n/a"]
    assert parse_values(texts, np.array([8, 1])).texts.to_pylist() == ["7.0", "n/a"]


def test_what_is_ambiguous_is_said():
    kind, texts, caveat = parse("01/02/2020", "03/02/2020")
    assert (kind, texts) == ("text", ["01/02/2020", "03/02/2020"])
    assert "day and month" in caveat
    kind, texts, caveat = parse("1,250", "12")
    assert (kind, texts) == ("number", ["1250", "12"])
    assert "'1,250'" in caveat


def test_a_declared_kind_is_not_second_guessed():
    assert parse("1.250", declared="number") == ("number", ["1.25"], "")
    assert parse("1.250", declared="text") == ("text", ["1.250"], "")


def test_a_time_keeps_its_fraction_and_zone():
    assert parse("2020-01-31T09:30:01.250+0530")[1] == ["2020-01-31 09:30:01.25+05:30"]
