"""A blank that doesn't apply is left alone, by `infer` with and without chaining."""

import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.prediction.blanks.applicability import Applicability
from rulemine.prediction.settings import DEFAULT_TOP

SIZE = 600


def members(size=SIZE):
    """The club decides the region. `is_gap` is true of a random tenth."""
    random = np.random.default_rng(0)
    clubs, days = random.integers(12, size=size), random.integers(200, size=size)
    table = pd.DataFrame(
        {
            "id": [f"m{n}" for n in range(size)],
            "club": [f"club{n}" for n in clubs],
            "region": [f"region{n // 3}" for n in clubs],
            "born": random.integers(1900, 2000, size),
            "joined": (np.datetime64("2020-01-01") + days).astype(str),
            "left": pd.Series(random.choice(["moved", "quit"], size)).mask(
                random.random(size) < 0.5
            ),
        }
    )
    return table, random.random(size) < 0.1


def mine(table):
    return rulemine.mine({"member": table}, model="none", no_metrics=True)


def filled(run, column):
    plain, chained = (set(run.infer(relation=column, depth=d)["subject"]) for d in (None, "all"))
    assert plain == chained
    return plain


@pytest.mark.parametrize("strays", [0, 1])
@pytest.mark.parametrize(
    ("group", "words"),
    [
        ("left.isna()", "without left"),
        ("born < 1960", "with born 1900 to 1959"),
        ("1930 <= born < 1970", "with born 1930 to 1969"),
        ("joined >= '2020-05-01'", "with joined 2020-05-01 to 2020-07-18"),
    ],
)
def test_only_the_blanks_outside_an_empty_group_are_filled(group, words, strays):
    table, is_gap = members()
    inside = table.eval(group).to_numpy()
    is_blank = inside | is_gap
    is_blank[np.flatnonzero(inside)[1 : 1 + strays]] = False
    run = mine(table.assign(region=table["region"].mask(is_blank)))
    assert filled(run, "region") == set(table["id"][is_gap & ~inside])
    member = table[inside].iloc[0]
    assert f"no record {words} has one" in str(run.explain(member.id, "region", member.region))


@pytest.mark.parametrize("share", [0.02, 0.3, 0.5, 0.9])
def test_blanks_at_random_all_apply(share):
    table, _ = members()
    for seed in range(5):
        is_blank = np.random.default_rng(seed).random(SIZE) < share
        graph = rulemine.read_graph({"member": table.assign(region=table["region"].mask(is_blank))})
        checked = rulemine.check(["club → region"], graph)
        found = Applicability(checked.signatures, checked.matcher)
        region = graph.relations.number("region")
        assert found.applies(region).all() and found.is_sample(region)


def test_a_column_of_occasional_remarks_is_not_filled_from_them():
    """Most who quit have a remark, and one in seven of the others. Of the oldest, all are alike."""
    table, _ = members(1800)
    random = np.random.default_rng(1)
    has_remark = random.random(len(table)) < np.where(table["left"] == "quit", 0.7, 0.15)
    remarks = pd.Series(random.choice(list("abcde"), len(table))).mask(table["born"] < 1920, "old")
    run = mine(table.assign(remark=remarks.where(has_remark)))
    assert run.rules["rule"].str.endswith('⇒ remark(a, "old")').any()
    assert filled(run, "remark") <= set(table["id"][table["left"] == "quit"])


def test_a_rule_of_a_few_filled_cells_does_not_speak_for_many_blanks():
    table, _ = members()
    is_blank = np.random.default_rng(1).random(SIZE) < 0.9
    table = table.assign(region=table["region"].mask(is_blank))
    rules = ['club(a, "club0") ⇒ region(a, "region0")', "club → region"]
    checked = rulemine.check(rules, {"member": table})
    may_fill = Applicability(checked.signatures, checked.matcher).may_fill(checked.rule_set)
    assert may_fill.tolist() == checked.rule_set.is_dependency.tolist()


def test_chaining_lists_every_cell_that_it_fills():
    table, _ = members(2400)
    is_blank = np.random.default_rng(1).random(len(table)) < 0.5
    table = table.assign(region=table["region"].mask(is_blank))
    checked = rulemine.check(["club → region"], {"member": table})
    assert len(checked.infer(depth="all")) == is_blank.sum() > DEFAULT_TOP
    assert "Only 7 are listed" in str(checked.infer(depth="all", top=7).attrs["notices"])
