"""Value rules and dependencies, on a table with blanks."""

import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.reasoning.examples import find_examples

STATE = 'channel(a, "web") ⇒ state(a, "CA")'


@pytest.fixture(scope="module")
def orders():
    """Ten zips of 12 orders. Zips from 108 are abroad, and have no state."""
    n = np.arange(120)
    zips = 100 + n % 10
    table = pd.DataFrame({"id": [f"r{i}" for i in n], "zip": zips, "weight": n + 1})
    table["city"] = pd.Series([f"town{z}" for z in zips]).where(n < 80)
    table.loc[80:, "weight"] = 61 + n[80:] % 20  # so that the blank cities are no range of weights
    table.loc[1, "city"] = "typo"
    table["channel"] = np.where(n % 2, "shop", "web")
    table["state"] = pd.Series(np.where(n % 2, "NY", "CA")).where((zips < 108) & (n != 2))
    table["size"] = pd.Series(np.where(n < 60, "small", "large")).where(n % 7 > 0)
    table["paid"] = pd.Series(np.where(n % 11 == 3, "no", "yes")).where(n > 0)
    return rulemine.read_graph(table, key="id")


def filled(orders, *rules):
    return rulemine.check(list(rules), orders).infer(depth="all").set_index("subject")


def test_blanks_do_not_count_against_a_dependency(orders):
    facts = filled(orders, "zip → city")
    assert facts["object"].to_dict() == {f"r{n}": f"town{100 + n % 10}" for n in range(80, 120)}
    assert facts.loc["r80", "probability"] == pytest.approx(79 / 85)
    assert facts.loc["r81", "probability"] < facts.loc["r80", "probability"]
    assert facts.loc["r81", "reason"] == (
        "zip(r81, 101), and 7 of the 8 other records with that zip and a known city "
        "have city town101, such as r11, "
        "by the rule zip → city, which holds for 79 of 80 records with a value."
    )


def test_a_blank_that_does_not_apply_is_left_alone(orders):
    assert list(filled(orders, STATE).index) == ["r2"]


def test_blanks_count_against_a_checked_rule_that_is_no_better_than_guessing(orders):
    facts = filled(orders, 'channel(a, "web") ⇒ paid(a, "yes")')
    assert facts["probability"].to_dict() == {"r0": pytest.approx(54 / 65)}


def test_near_copies_of_a_rule_do_not_outvote_a_better_one(orders):
    copies = [f'weight(a, b) ∧ b > {cut} ⇒ size(a, "large")' for cut in range(44, 50)]
    assert filled(orders, *copies).loc["r56", "object"] == "large"
    facts = filled(orders, *copies, 'weight(a, b) ∧ b ≤ 60 ⇒ size(a, "small")')
    assert facts.index.is_unique and facts.loc["r56", "object"] == "small"
    assert facts.loc["r56", "reason"].startswith("weight(r56, 57) ∧ 57 ≤ 60, by the rule")


def test_a_dependency_feeds_a_value_rule(orders):
    checked = rulemine.check(["zip → city", 'city(a, "town104") ⇒ local(a, "yes")'], orders)
    (city,) = checked.explain("r84", "local", "yes").proof.premises
    assert [premise.title for premise in city.premises] == ["zip(r84, 104)", "city(r14, town104)"]


def test_explain_shows_a_dependencys_group(orders):
    checked = rulemine.check("zip → city", orders)
    assert (
        "all 7 other records with that zip and a known city have city town100, such as r70"
        in str(checked.explain("r0", "city", "town100"))
    )
    assert "leads to town101, not to typo" in str(checked.explain("r1", "city", "typo"))


def test_rules_that_fail_alike_are_one_near_miss(orders):
    rules = [f'channel(a, "web") ∧ weight(a, b) ∧ b > {n} ⇒ state(a, "CA")' for n in range(5)]
    checked = rulemine.check([*rules, 'channel(a, "shop") ⇒ state(a, "NY")'], orders)
    assert [miss.lines for miss in checked.explain("r11", "state", "CA").near_misses] == [
        ["breaks off: channel of r11 is shop, not web"],
    ]


def test_a_dependencys_examples_are_records_with_their_values(orders):
    checked = rulemine.check("zip → city", orders)
    (examples,) = find_examples(checked.matcher, checked.rule_set)
    names = orders.entities.ids
    assert names[examples.contradicted].tolist() == [["r1", "101", "town101"]]
    assert names[examples.recorded[0][0]] == "typo"
    assert len({zip_ for _, zip_, _ in examples.holds}) == 3
    assert [int(names[record][1:]) >= 80 for record, _, _ in examples.new] == [True] * 3
