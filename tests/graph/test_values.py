"""The numbers and dates that names stand for, here and in exported SQL."""

import sqlite3

import numpy as np
import pytest

from rulemine.exports.sql import AMOUNTS
from rulemine.graph.typed.values import values_of


@pytest.mark.parametrize(
    ("name", "number", "day"),
    [
        ('"-1.5E3"^^<xsd:double>', -1500, None),
        ('"1e-2"^^<xsd:float>', 0.01, None),
        ('"+07"^^<xsd:int>', 7, None),
        ('"2020-01-31Z"^^<xsd:date>', None, "2020-01-31"),
        ('"2020-01-31-05:00"^^<xsd:date>', None, "2020-01-31"),
        ('"INF"^^<xsd:double>', None, None),
        ('"12E3"', None, None),
        ("+4412345", None, None),
        ("2020-01-31-7", None, None),
    ],
)
def test_a_typed_literal_may_have_a_sign_an_exponent_or_a_zone(name, number, day):
    expected = np.array([[number, day and day.replace("-", "")]], float)
    np.testing.assert_equal(values_of(np.array([name], object)), expected)
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE facts AS SELECT ? AS subject, ? AS object", (name, name))
    database.executescript(AMOUNTS)
    assert database.execute("SELECT amount, iso_day FROM amounts").fetchall() == [(number, day)]
    database.close()
