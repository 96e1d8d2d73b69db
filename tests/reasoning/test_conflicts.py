import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.graph.index import GraphIndex
from rulemine.matching.matcher import Matcher
from rulemine.reasoning.worklists.conflicts import find_conflicts
from rulemine.reasoning.worklists.spelling import similarities
from tests import planted
from tests.planted import conflicts_of, measure

COLUMNS = ["subject", "relation", "recorded", "expected", "rule", "score", "rule_rank", "evidence"]


def towns(**changes):
    """Twenty towns of a hundred people, each a national of the town's country."""
    values = {(f"town{t}", "in"): f"land{t % 4}" for t in range(20)}
    for person in range(2000):
        values[f"p{person}", "born"] = f"town{person % 20}"
        values[f"p{person}", "national"] = f"land{person % 4}"
    values |= {tuple(key.split("_")): value for key, value in changes.items()}
    return [(*key, value) for key, value in values.items()]


def test_a_clean_graph_has_the_columns_and_no_rows():
    conflicts = conflicts_of(towns())
    assert list(conflicts) == COLUMNS
    assert conflicts.empty


def test_one_wrong_record_is_the_only_conflict():
    found = conflicts_of(towns(p0_national="land1"))
    assert found[COLUMNS[:4]].values.tolist() == [["p0", "national", "land1", "land0"]]


def test_a_wrong_premise_takes_the_blame_for_all_that_follows_from_it():
    found = conflicts_of(towns(town0_in="land1"))
    assert found[COLUMNS[:4]].values.tolist() == [["town0", "in", "land1", "land0"]]


@pytest.mark.parametrize("seed", range(3))
def test_most_of_the_first_conflicts_are_the_errors_planted_in_the_sample(seed):
    facts, wrong = planted.spoiled_sample(seed)
    first = conflicts_of(facts).head(len(wrong))[COLUMNS[:3]].values.tolist()
    assert sum(fact in wrong for fact in first) > len(first) / 2


def test_what_follows_from_a_records_own_wrong_value_is_not_flagged_too():
    facts = towns(p0_national="land1") + [(f"land{n}", "pays", f"coin{n}") for n in range(4)]
    facts += [(f"p{n}", "paid", f"coin{(n + (n > 1900)) % 4}") for n in range(2000)]
    found = conflicts_of(facts)
    assert found.loc[found["subject"] == "p0", "relation"].tolist() == ["national"]


def test_asking_for_the_expected_value_names_the_recorded_one():
    run = rulemine.mine(towns(p0_national="land1"), model="none", no_metrics=True)
    assert "records land1 instead" in run.predict("p0", "national")["reason"][0]
    assert "records land1 instead" in str(run.explain("p0", "national", "land0"))


def cells(conflicts):
    return conflicts[COLUMNS[:4]].values.tolist()


def shop(orders=300):
    """Each order is shipped to its customer's country and postcode."""
    customers = pd.DataFrame({"CustomerId": [f"C{n}" for n in range(30)]})
    customers["Country"] = [f"land{n % 6}" for n in range(30)]
    customers["Postcode"] = [f"0{5000 + 37 * n}" for n in range(30)]
    sold = customers.iloc[np.arange(orders) % 30].reset_index(drop=True)
    sold = sold.rename(columns={"Country": "ShipCountry", "Postcode": "ShipPostcode"})
    sold.insert(0, "OrderId", [f"O{n}" for n in range(orders)])
    return {"Customer": customers, "Order": sold}


def test_a_row_has_its_rules_rank_and_its_facts(tmp_path):
    table = planted.addresses()[["id", "postcode", "town"]].assign(note=range(2000))
    postcode, town = table.loc[0, ["postcode", "town"]]
    table.loc[0, "town"], others = town + "x", (table["postcode"] == postcode).sum() - 1
    rulemine.mine(table, model="none", no_metrics=True, out=tmp_path / "run")
    run = rulemine.load(tmp_path / "run")
    (row,) = run.conflicts.itertuples()
    assert (row.key, row.column, row.recorded, row.expected) == ("R0", "town", town + "x", town)
    assert run.rules.set_index("rank").at[row.rule_rank, "rule"] == row.rule == "postcode → town"
    assert (
        f"all {others} other records with that postcode and a known town have town {town}"
        in row.evidence
    )
    assert run.about["unchecked"] == ["note", "postcode"]


@pytest.mark.parametrize("kind", ["typo", "swap"])
@pytest.mark.parametrize("share", [0.01, 0.1])
def test_planted_errors_are_found_and_repaired_by_dependencies_and_bounds(kind, share):
    clean = planted.sales()
    dirty = planted.spoiled(clean, ["brand", "price", "region", "freight"], share, kind)
    conflicts = conflicts_of(dirty)
    found = measure(conflicts, planted.wrong_cells(dirty, clean))
    assert found.f1 > 0.85
    assert found.repairs > 0.98
    assert conflicts["score"].is_monotonic_decreasing
    assert conflicts["score"].between(0.5, 1).all()


def test_towns_of_one_name_in_two_states_are_left_alone():
    clean = planted.addresses()[["id", "town", "state"]]
    assert clean.groupby("town")["state"].nunique().max() == 2
    assert conflicts_of(clean).empty
    dirty = planted.spoiled(clean, ["state"], 0.02, "swap")
    assert measure(conflicts_of(dirty), planted.wrong_cells(dirty, clean)).f1 > 0.8


def test_a_tendency_accuses_nobody():
    random = np.random.default_rng(0)
    bats = random.choice(["left", "right"], 5000, p=[0.3, 0.7])
    throws = np.where(random.random(5000) < np.where(bats == "left", 0.6, 0.03), "left", "right")
    run = rulemine.mine(
        pd.DataFrame(
            {"id": range(5000), "bats": bats, "throws": throws, "year": 1900 + np.arange(5000) % 90}
        ),
        model="none",
        no_metrics=True,
    )
    assert run.rules.query("head == 'throws'")["confidence"].max() > 0.95
    assert run.conflicts.empty
    assert "throws" in run.about["unchecked"]


def test_a_wrong_left_value_is_no_conflict_of_all_that_depends_on_it():
    table = planted.addresses()
    table["depot"] = "depot" + (table["postcode"].factorize()[0] % 7).astype(str)
    found = conflicts_of(planted.spoiled(table, ["postcode"], 0.02, "swap"))
    assert (found["column"] != "postcode").sum() <= 8  # of three for each of 40 postcodes


def test_an_orders_slip_is_blamed_on_the_order_alone():
    tables = shop()
    tables["Order"].loc[0, "ShipCountry"] = "land1"
    assert cells(conflicts_of(tables)) == [["O0", "ShipCountry", "land1", "land0"]]


def test_a_customers_slip_is_blamed_on_the_customer_alone():
    tables = shop()
    tables["Customer"].loc[0, "Country"] = "land1"
    assert cells(conflicts_of(tables)) == [["C0", "Country", "land1", "land0"]]


def test_a_postcode_keeps_the_zero_that_all_its_copies_lost():
    tables = shop()
    tables["Order"].loc[::30, "ShipPostcode"] = "5000"
    assert "Postcode" not in set(conflicts_of(tables)["relation"])


def test_several_wrong_records_of_one_linked_record_are_found():
    rentals = pd.DataFrame({"rental_id": [f"R{n}" for n in range(400)]})
    rentals["customer"] = [f"C{n % 40}" for n in range(400)]
    strays = pd.DataFrame({"rental_id": "R0", "customer": ["C1", "C2", "C3", "C4"]})
    payments = pd.concat([strays, rentals], ignore_index=True)
    payments.insert(0, "payment_id", [f"P{n}" for n in range(404)])
    found = conflicts_of({"rental": rentals, "payment": payments})
    assert sorted(found["subject"]) == ["P0", "P1", "P2", "P3"]


def test_rules_counted_on_old_facts_find_the_errors_in_a_few_new_ones():
    run = rulemine.mine(shop(), model="none", no_metrics=True)
    graph, country = run.graph, run.graph.relations.number("ShipCountry")
    old = graph.entities.numbers(pd.Series([f"O{n}" for n in range(20, 300)]))
    facts = graph.facts[~np.isin(graph.facts[:, 0], old)]
    wrong = np.flatnonzero(facts[:, 1] == country)[:5]
    lands = np.unique(facts[facts[:, 1] == country, 2])
    facts[wrong, 2] = lands[np.searchsorted(lands, facts[wrong, 2]) - 1]
    matcher = Matcher(GraphIndex(facts, len(graph.entities)), values=graph.values)
    found = find_conflicts(graph, matcher, run.rule_set).table
    assert sorted(found[COLUMNS[:3]].values.tolist()) == graph.name(facts[wrong]).values.tolist()


def test_similarity_is_that_of_the_longest_common_subsequence():
    def common(a, b):
        if not a or not b:
            return 0
        return 1 + common(a[1:], b[1:]) if a[0] == b[0] else max(common(a[1:], b), common(a, b[1:]))

    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("abé"), random.integers(1, 7))) for _ in range(40)]
    pairs = random.integers(40, size=(2, 200))
    slow = [2 * common(texts[a], texts[b]) / len(texts[a] + texts[b]) for a, b in pairs.T]
    assert similarities(np.array(texts, object), *pairs).tolist() == pytest.approx(slow)


@pytest.mark.parametrize(
    ("name", "f1", "repairs"), [("hospital", 0.88, 0.95), ("flights", 0.6, 0.7)]
)
def test_the_wrong_cells_of_public_tables_are_found(shared, name, f1, repairs):
    folder = shared / "tables" / name
    found = measure(conflicts_of(folder / "dirty.csv"), planted.public_table(folder))
    assert found.f1 >= f1
    assert found.repairs >= repairs


def test_changed_countries_are_next_to_all_the_conflicts_of_chinook(shared, tmp_path):
    source, changed = shared / "tables/chinook.sqlite", tmp_path / "changed.sqlite"
    right = planted.changed_database(source, changed, "Invoice", "BillingCountry")
    assert measure(conflicts_of(changed), right).f1 >= 0.9


def test_those_who_died_against_the_odds_are_no_errors(shared):
    found = conflicts_of(shared / "tables/titanic.csv")
    assert len(found) <= 2
    assert "survived" not in set(found["column"])


def test_a_rare_spelling_is_no_repair_even_where_it_is_the_majority():
    table = planted.spoiled(planted.addresses()[["id", "postcode", "town"]], ["town"], 0.05, "swap")
    town = table.at[0, "town"]
    table.loc[:2, "postcode"], table.loc[:2, "town"] = "new", [town, town + "x", town + "x"]
    assert "R0" not in set(conflicts_of(table)["subject"])


def fleet(shares, makers=8, rows=3000):
    """Each maker's model codes differ in one digit, and have these shares of its machines."""
    random = np.random.default_rng(0)
    maker, variant = random.integers(makers, size=rows), random.choice(len(shares), rows, p=shares)
    series = planted.words(random, makers)[maker]
    models = [f"{name[:5]}-{n}00" for name, n in zip(series, variant, strict=True)]
    return pd.DataFrame({"id": [f"R{n}" for n in range(rows)], "maker": series, "model": models})


@pytest.mark.parametrize("shares", [[0.6, 0.3, 0.1], [0.7, 0.2, 0.07, 0.02, 0.01]])
def test_common_codes_that_look_alike_are_no_misspellings_nor_are_the_rare_ones_among_them(shares):
    assert conflicts_of(fleet(shares)).empty


def test_a_rule_little_better_than_guessing_accuses_no_look_alike():
    assert conflicts_of(fleet([0.28] + [0.08] * 9, rows=800)).empty


def seasons():
    """Thirty clubs. A club keeps its town's code, except in its first years, under another name."""
    towns = planted.words(np.random.default_rng(0), 30).repeat(30)
    early = np.where(np.arange(900) % 30 < 8, "1", "")
    names = planted.words(np.random.default_rng(1), 60)[np.arange(900) // 30 * 2 + (early == "")]
    names[29::300] = ""  # so that the better rule is not also the wider one
    keys = [f"R{n}" for n in range(900)]
    return pd.DataFrame(
        {"id": keys, "town": towns, "code": np.char.add(towns, early), "name": names}
    )


def test_a_look_alike_that_a_better_rule_gives_is_no_misspelling():
    assert conflicts_of(seasons()).empty


def test_misspellings_are_found_among_real_look_alikes():
    dirty = planted.spoiled(clean := seasons(), ["code"], 0.02, "typo")
    found = measure(conflicts_of(dirty), planted.wrong_cells(dirty, clean))
    assert found.f1 > 0.9
    assert found.repairs == 1
