import json
import shutil

import pandas as pd
import pytest
from typer.testing import CliRunner

import rulemine
from rulemine.cli.app import app
from rulemine.errors import OptionError, OutputError
from rulemine.reasoning.worklists import violations as module

RULE = "customer(a, b) & city(b, c) => shipped_to(a, c)"
TABLES = {
    "customers": {"id": [1, 2], "name": ["Ada", "Bo"], "city": ["Oslo", "Rome"]},
    "orders": {
        "id": [11, 12, 13, 14],
        "customer": [1, 1, 2, 2],
        "shipped_to": [None, "Oslo", "=Pisa", "Rome"],
    },
}


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop").mkdir()
    for name, columns in TABLES.items():
        pd.DataFrame(columns).to_csv(tmp_path / f"shop/{name}.csv", index=False)
    return tmp_path / "shop"


def test_contradictions_come_before_blanks_and_name_their_cells(shop):
    found = rulemine.check(RULE, shop).violations().fillna("")
    assert [*found][:7] == [
        "rule_rank",
        "subject",
        "relation",
        "expected",
        "recorded",
        "reason",
        "status",
    ]
    shown = ["table", "key", "column", "expected", "recorded", "recorded_name", "status"]
    assert found[shown].to_numpy().tolist() == [
        ["orders", "13", "shipped_to", "Rome", "=Pisa", "=Pisa", "contradicted"],
        ["orders", "11", "shipped_to", "Oslo", "", "", "missing"],
    ]
    assert found["reason"][0].startswith("customer(orders:13, Bo) ∧ city(Bo, Rome), by the rule")


def test_where_several_values_are_normal_nothing_is_contradicted():
    facts = [("Ada", "Wrote", "X"), ("Ada", "Read", "Y"), ("Ada", "Read", "Z")]
    found = rulemine.check("Wrote(a, b) => Read(a, b)", facts).violations()
    assert found[["expected", "status"]].to_numpy().tolist() == [["X", "missing"]]
    assert found["recorded"].isna().all()


def test_a_rule_that_always_holds_gives_the_same_columns(shop):
    none = rulemine.check("city(a, b) => city(a, b)", shop).violations()
    assert none.empty
    assert none.dtypes.equals(rulemine.check(RULE, shop).violations().dtypes)


def test_each_rule_has_as_many_rows_as_new_facts(sample_run):
    for rule in sample_run.rules.head(5).itertuples():
        assert len(sample_run.violations(rule=rule.rank)) == rule.new_facts
    with pytest.raises(OptionError, match="There is no rule 99999"):
        sample_run.violations(rule=99_999)


def test_a_rule_no_better_than_guessing_accuses_nobody():
    def run_on(other):
        home, work = (["x"] * 50 + [other] * 50 for _ in range(2))
        frame = pd.DataFrame({"id": range(100), "home": home, "work": ["z", *work[1:]]})
        return rulemine.mine(frame, model="none", no_metrics=True, significance=1)

    assert {*run_on("y").violations()["key"]} == {"0"}
    guessed = run_on("x")
    assert len(guessed.rules)
    assert guessed.violations().empty


def test_northwind_blames_the_orders_and_keeps_the_zeros_of_postcodes(shared):
    run = rulemine.mine(shared / "tables/northwind.sqlite", model="none", no_metrics=True)
    found = run.violations().query("status == 'contradicted'")
    assert found.query("column == 'ShipCity' and expected == 'London'")["key"].nunique() == 13
    assert found.query("table == 'Customers' and column in ('City', 'PostalCode')").empty


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
def test_the_list_is_written_under_the_guard(shop, tmp_path, suffix):
    checked, out = rulemine.check(RULE, shop), tmp_path / f"list{suffix}"
    checked.violations(out=out)
    if suffix == ".parquet":
        table = pd.read_parquet(out)
    else:
        table = pd.read_csv(out, sep="," if suffix == ".csv" else "\t")
    assert table["recorded"][0] == ("'=Pisa" if suffix == ".csv" else "=Pisa")
    with pytest.raises(OutputError, match="holds the facts that were read"):
        checked.violations(out=shop / "orders.csv")


def test_past_the_limit_nothing_is_listed_and_no_earlier_list_stays(shop, tmp_path, monkeypatch):
    rulemine.check(RULE, shop, out=tmp_path / "check")
    assert len(pd.read_csv(tmp_path / "check/violations.csv")) == 2
    monkeypatch.setattr(module, "MAX_ROWS", 1)
    checked = rulemine.check(RULE, shop, out=tmp_path / "check")
    assert not (tmp_path / "check/violations.csv").exists()
    assert "violations.csv" not in json.loads((tmp_path / "check/check.json").read_bytes())["files"]
    with pytest.raises(OptionError, match="more violations than the limit of 1 rows"):
        checked.violations()


def test_the_terminal_names_the_records(shop, tmp_path):
    (rules := tmp_path / "rules.txt").write_text(RULE)
    out = str(tmp_path / "check")
    for arguments in (["check", str(rules), str(shop), "--out", out], ["violations", out]):
        printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
        assert "2 violations of 1 rule: 1 contradicted, 1 missing." in printed
        assert "Rule 1: orders 13 has shipped_to =Pisa, not Rome" in printed
        assert "Rule 1: orders 11 lacks shipped_to Oslo" in printed


def test_runs_and_checks_of_format_1(shared, tmp_path):
    shutil.unpack_archive(shared / "released/format-1.tar.gz", tmp_path)
    for name in ("sample", "shop", "rules-only"):
        run = rulemine.load(tmp_path / name)
        assert len(run.violations(rule=2)) == run.rules["new_facts"][1]
        assert run.violations().attrs["rules"] > 0
    assert rulemine.load(tmp_path / "model").violations().empty
    again = rulemine.check(tmp_path / "check", run.graph, out=tmp_path / "check")  # it has no facts
    assert len(pd.read_csv(tmp_path / "check/violations.csv")) == again.rules["new_facts"].sum()


def test_both_sides_of_a_threshold_are_checked():
    weights = [n % 100 for n in range(600)]
    parcels = pd.DataFrame({"id": range(600), "weight": weights, "depot": "north"})
    parcels["carrier"] = ["post" if weight <= 50 else "truck" for weight in weights]
    parcels.loc[[10, 90], "carrier"] = ["truck", "post"]
    found = rulemine.mine(parcels, model="none", no_metrics=True).violations()
    assert set(found[found["reason"].str.contains("⇒ carrier")]["key"]) == {"10", "90"}
