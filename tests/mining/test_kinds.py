"""Planted rules of each kind are found, and chance gives none."""

import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.errors import OptionError
from rulemine.mining import search
from rulemine.mining.conditions import cooccurrence

RULES_ONLY = {"model": "none", "no_metrics": True}


def shop(seed, orders=2000, noise=0.05):
    """Customers and orders, with a rule of each kind that holds for all but `noise` of them."""
    random = np.random.default_rng(seed)

    def words(stem, kinds, count=orders):
        return pd.Series(random.integers(kinds, size=count)).map(f"{stem}{{}}".format)

    def mostly(wanted, otherwise, where=True):
        return pd.Series(np.where(where & (random.random(orders) > noise), wanted, otherwise))

    customers = pd.DataFrame({"customer_id": [f"C{n}" for n in range(200)]}).assign(
        country=words("land", 12, 200), town=words("town", 30, 200), segment=words("seg", 3, 200)
    )
    buyer = customers.iloc[random.integers(200, size=orders)].reset_index(drop=True)
    amount = random.integers(0, 100_000, orders) / 100
    day = pd.Timestamp("2019-01-01") + pd.to_timedelta(random.integers(0, 1000, orders), "D")
    channel, zips = words("ch", 3), random.integers(40, size=orders)
    table = pd.DataFrame({"order_id": [f"O{n}" for n in range(orders)]}).assign(
        customer_id=buyer["customer_id"],
        amount=amount,
        day=day.strftime("%Y-%m-%d"),
        channel=channel,
        billed_in=mostly(buyer["town"], words("town", 30)),
        shipped_to=mostly(buyer["country"], words("land", 12), buyer["segment"] == "seg0"),
        approval=mostly("manager", words("clerk", 4), (amount > 730) & (channel == "ch1")),
        tariff=mostly("new", words("old", 3), day >= "2020-03-01"),
        discount=mostly("loyal", words("none", 3), buyer["segment"] == "seg1"),
        zip=[f"z{n}" for n in zips],
        depot=mostly([f"depot{n % 7}" for n in zips], words("depot", 7)),
    )
    return {"customers": customers, "orders": table}


def saved(tables, folder):
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def shop_folder(tmp_path_factory):
    return saved(shop(0), tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def run(shop_folder):
    return rulemine.mine(shop_folder, **RULES_ONLY)


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("path", "customer_id(a, b) ∧ town(b, c) ⇒ billed_in(a, c)"),
        ("refined", 'customer_id(a, b) ∧ country(b, c) ∧ segment(b, "seg0") ⇒ shipped_to(a, c)'),
        ("value", 'channel(a, "ch1") ∧ amount(a, b) ∧ b ≥ 730 ⇒ approval(a, "manager")'),
        ("value", 'day(a, b) ∧ b ≥ 2020-03-01 ⇒ tariff(a, "new")'),
        ("value", 'customer_id(a, b) ∧ segment(b, "seg1") ⇒ discount(a, "loyal")'),
        ("dependency", "zip → depot"),
    ],
)
def test_a_planted_rule_is_found(run, kind, rule):
    row = run.rules.set_index("rule").loc[rule]
    assert (row["kind"], row["exact"]) == (kind, True)
    assert row["confidence"] > 0.9 and row["p_value"] < 1e-20


def test_a_condition_that_adds_nothing_is_left_out(run):
    rules = run.rules[run.rules["value"] == "new"]
    assert rules["rule"].tolist() == ['day(a, b) ∧ b ≥ 2020-03-01 ⇒ tariff(a, "new")']


def test_the_matcher_gives_every_mined_rule_its_counts(run, shop_folder):
    checked = rulemine.check(run.rules[["rule"]], shop_folder, variables="distinct").rules
    columns = ["kind", "value", "support", "body_size", "pca_confidence", "length"]
    own, counted = (table.set_index("rule")[columns].sort_index() for table in (run.rules, checked))
    pd.testing.assert_frame_equal(own, counted)


def test_bounds_survive_saving(run, tmp_path):
    run.save(tmp_path / "run")
    pd.testing.assert_frame_equal(rulemine.load(tmp_path / "run").rules, run.rules)


def test_threads_change_nothing(run, shop_folder):
    alone = rulemine.mine(shop_folder, threads=1, **RULES_ONLY)
    pd.testing.assert_frame_equal(alone.rules, run.rules)


@pytest.mark.parametrize(("kinds", "many_facts"), [("refined", np.inf), ("path,refined", 0)])
def test_refinements_are_the_same_however_their_paths_are_found(
    run, shop_folder, monkeypatch, kinds, many_facts
):
    monkeypatch.setattr(search, "MANY_FACTS", many_facts)
    other = rulemine.mine(shop_folder, kinds=kinds, **RULES_ONLY)
    found, wanted = (r.rules.query("kind == 'refined'")["rule"].tolist() for r in (other, run))
    assert found == wanted != []


def test_a_small_budget_says_what_it_left_out(shop_folder):
    run = rulemine.mine(
        shop_folder, budget=0.01, kinds="value", conditions=3, significance=1, **RULES_ONLY
    )
    assert not run.about["search"]["complete"]
    assert any("conditions were not searched completely" in line for line in run.notices)


def test_shuffled_columns_give_no_rule():
    random, tables = np.random.default_rng(0), shop(1, orders=600)
    table = (
        tables["orders"]
        .drop(columns="order_id")
        .assign(zeros=random.poisson(0.3, 600), more_zeros=random.poisson(0.3, 600))
    )
    runs = [table.apply(random.permutation) for _ in range(8)]
    assert [len(rulemine.mine(shuffled, **RULES_ONLY).rules) for shuffled in runs] == [0] * 8


def test_a_plain_graph_has_untested_paths_by_default():
    rules = rulemine.mine(length=1, **RULES_ONLY).rules
    assert set(rules["kind"]) == {"path"} and rules["p_value"].isna().all()


def test_a_value_rule_has_the_distance_between_its_queries():
    run = rulemine.mine(kinds="value", conditions=1, epochs=1, no_metrics=True)
    rule = next(r for r in run.rule_set.named(run.graph) if "_" not in r.body[0])

    def query(atom):
        is_object = atom.subject == "a"
        constant = (atom.object if is_object else atom.subject).name
        weights = run.model.relation_weights(atom.relation, inverse=is_object)
        return weights * run.model.entity_vector(constant)

    distance = run.rules.set_index("rule")["distance"][str(rule)]
    assert distance == pytest.approx(np.linalg.norm(query(rule.body[0]) - query(rule.head)), 1e-4)


@pytest.mark.parametrize("kinds", ["paths", "", "path,valeu"])
def test_an_unknown_kind_is_refused(kinds):
    with pytest.raises(OptionError, match="--kinds must be one of"):
        rulemine.mine(kinds=kinds, **RULES_ONLY)


@pytest.mark.parametrize("values", [8, 24])
def test_two_bounds_never_stand_for_one_value(values):
    sizes = np.random.default_rng(0).integers(values, size=800)
    table = pd.DataFrame({"size": sizes, "box": np.where(sizes == 3, "odd", "plain"), "lid": "on"})
    table["bag"] = np.where((sizes > 2) & (sizes < 6), "mid", "other")
    rules = rulemine.mine(table, kinds="value", **RULES_ONLY).rules
    assert 'size(a, "3") ⇒ box(a, "odd")' in rules["rule"].tolist()
    assert 'size(a, b) ∧ b ≥ 3 ∧ b ≤ 5 ⇒ bag(a, "mid")' in rules["rule"].tolist()
    assert not rules["rule"].str.contains("b ≥ 3 ∧ b ≤ 3").any()


def test_a_job_that_is_halted_stops_at_once(shop_folder, monkeypatch):
    """The tests check every index, so one that went on with half-cleared counts would raise."""
    results, extend = [], cooccurrence.extend_bodies

    def also_halted(layer, job, halt):
        results.append(extend(layer, job, np.ones(1, bool)))
        return extend(layer, job, halt)

    monkeypatch.setattr(cooccurrence, "extend_bodies", also_halted)
    rulemine.mine(shop_folder, kinds="value", **RULES_ONLY)
    assert results and all(len(found) == tried == 0 for found, tried, _ in results)


def rules_for(table, head):
    return rulemine.mine(table, head=head, kinds="value", **RULES_ONLY)


def test_a_bound_or_a_constant_must_say_more_than_having_any_value():
    random = np.random.default_rng(0)
    days = pd.Series(random.integers(1, 6, 400)).map("2024-03-0{}".format)
    table = pd.DataFrame(
        {"closed_on": days.where(random.random(400) < 0.5), "team": days.str[-1:].values[::-1]}
    )
    table["state"] = np.where(table["closed_on"].isna(), "open", "closed")
    table["desk"] = "front"
    assert rules_for(table, "state").rules["rule"].tolist() == [
        'closed_on(a, _) ⇒ state(a, "closed")'
    ]


def test_opposite_bounds_never_share_their_boundary_and_the_least_value_is_a_constant():
    random = np.random.default_rng(0)
    rain = np.where(random.random(900) < 0.4, 0, random.random(900) * 100).round(3)
    table = pd.DataFrame({"rain": rain, "site": "hill", "gauge": "old"})
    table["sky"] = np.select([rain == 0, rain < 60], ["sun", "cloud"], "storm")
    rules = set(rules_for(table, "sky").rules.query("confidence == 1")["rule"])
    assert rules == {
        'rain(a, "0") ⇒ sky(a, "sun")',
        'rain(a, b) ∧ b > 0 ∧ b < 60 ⇒ sky(a, "cloud")',
        'rain(a, b) ∧ b ≥ 60 ⇒ sky(a, "storm")',
    }
    assert any("one exact value" in notice for notice in rules_for(table, "rain").notices)
