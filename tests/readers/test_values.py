import random
from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from rulemine.readers.read import read_graph
from rulemine.readers.records.values.column import parse_values
from tests.graphs import triples
from tests.readers.examples import facts_of


def parse(*texts, declared=None, name=""):
    found = parse_values(pa.array(texts), np.ones(len(texts), int), declared, name)
    return found.kind, found.texts.to_pylist(), found.caveat.text if found.caveat else ""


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
        *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d 00:00:00"),
    ],
)
def test_a_date_has_one_spelling(form):
    rng = random.Random(0)
    moments = [
        datetime(1930, 1, 1) + timedelta(minutes=rng.randrange(5 * 10**7)) for _ in range(99)
    ]
    expected = [str(moment if "%M" in form else moment.date()) for moment in moments]
    kind, texts, caveat = parse(*(moment.strftime(form) for moment in moments))
    assert (kind, texts) == ("date", expected)
    assert "two-digit years are read as 193" in caveat if "%y" in form else not caveat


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
    texts = pa.array(["7.0", "lost"])
    assert parse_values(texts, np.array([9, 1])).texts.to_pylist() == ["7", "lost"]
    assert parse_values(texts, np.array([8, 1])).texts.to_pylist() == ["7.0", "lost"]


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


def test_clear_columns_decide_the_unclear_ones_of_their_table_first(write):
    write("id;Price;Sum;Litres;Day;Due\n1;1,669;2.107;21,5;31/01/2020;01/02/2020\n", "in/fuel.csv")
    path = write('id,Miles,Rate,Left,Back\n1,"1,669",0.5,01/31/2020,01/02/2020\n', "in/trips.csv")
    assert not read_graph(path.parent).source.notices
    assert facts_of(path.parent) >= set(
        triples(
            "fuel:1 Price 1.669, fuel:1 Sum 2107, fuel:1 Due 2020-02-01, "
            "trips:1 Miles 1669, trips:1 Back 2020-01-02"
        )
    )


def test_other_tables_decide_where_a_table_cannot(write):
    write("id;Litres;Day;a\n1;21,5;31.01.2020;x\n", "in/fuel.csv")
    path = write("id;Sum;Due;b\n1;2.107;01/02/2020;x\n", "in/bills.csv")
    assert facts_of(path.parent) >= set(triples("bills:1 Sum 2107, bills:1 Due 2020-02-01"))
    numbers, dates = read_graph(path).source.notices
    assert "'Sum'" in numbers and "save numbers" in numbers and "'Due'" not in numbers
    assert "'Due'" in dates


def test_codes_that_differ_in_a_trailing_zero_stay_apart(write):
    write("stop_id,Fare,a,b\n1.1,1.5,x,y\n1.10,1.50,x,y\n", "in/stops.csv")
    path = write("id,stop_id,c,d\n1,1.10,x,y\n", "in/calls.csv")
    assert facts_of(path.parent) >= set(
        triples("calls:1 stop_id stops:1.10, stops:1.1 Fare 1.5, stops:1.10 Fare 1.5")
    )
    path = write("id,Section,a,b\n" + "".join(f"{n},2.{n},x,y\n" for n in range(1, 13)), "t.csv")
    assert facts_of(path) >= set(triples("t:1 Section 2.1, t:10 Section 2.10"))


@pytest.mark.parametrize("name", ["date", "start_date", "OrderDate", "DateKey", "Amount"])
def test_eight_digits_are_a_date_where_the_name_says_so(name):
    expected = "20200131" if name in ("DateKey", "Amount") else "2020-01-31"
    assert parse("20200131", name=name)[1] == [expected]


@pytest.mark.parametrize(
    ("name", "years"),
    [("born", [1929]), ("Day", [1922, 1929, 1981, 2003]), ("Due", [2024, 2029]), ("born", [2020])],
)
def test_a_two_digit_year_takes_the_century_that_fits(name, years):
    _, texts, caveat = parse(*(f"23.11.{year % 100:02}" for year in years), name=name)
    assert texts == [f"{year}-11-23" for year in years]
    assert f"read as {years[0]}" in caveat
