"""A run taken to other facts."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import rulemine
from rulemine.cli.app import app
from rulemine.errors import InputError, OptionError
from rulemine.report.changes import weakening

RULES_ONLY = {"model": "none", "no_metrics": True, "threads": 1}
COUNTS = ["support", "body_size", "confidence", "pca_confidence"]
FACT = ["subject", "relation", "object"]
CITIES = {f"City {letter}": f"Land {n % 4}" for n, letter in enumerate("ABCDEFGHIJKL")}


def sales(count, first=1, seed=0):
    """A city settles its country, and a big sale goes by truck."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"id": np.arange(first, first + count)})
    table["city"] = random.choice([*CITIES], count)
    table["country"] = table["city"].map(CITIES)
    table["weight"] = random.integers(1, 100, count)
    table["carrier"] = np.where(table["weight"] > 50, "truck", "post")
    return table.assign(clerk=random.choice([f"Clerk {n}" for n in range(30)], count))


def with_wrong_country(table, rows):
    table = table.copy()
    table.loc[rows, "country"] = [f"Land {(int(c[-1]) + 1) % 4}" for c in table["country"][rows]]
    return table


def new_conflicts(run):
    return sorted(run.conflicts.query("new")[["key", "column"]].itertuples(index=False, name=None))


def people(prefix, count=120):
    """Each is a citizen of the country of their city, and cities are `prefix`'s own too."""
    facts = [(f"{prefix}city{n}", "CityOf", f"{prefix}land{n % 5}") for n in range(20)]
    for n in range(count):
        facts += [(f"{prefix}{n}", "BornIn", f"{prefix}city{n % 20}")]
        facts += [(f"{prefix}{n}", "Citizen", f"{prefix}land{n % 5}")]
    return pd.DataFrame(facts, columns=FACT)


@pytest.fixture(scope="module")
def january():
    return with_wrong_country(sales(400), [7])


@pytest.fixture(scope="module")
def run(january):
    return rulemine.mine(january, **RULES_ONLY)


@pytest.fixture(scope="module")
def trained():
    return rulemine.mine(people("p"), length=2, epochs=3, threads=1)


def test_the_same_data_changes_nothing(run, january):
    applied = run.apply(january)
    assert set(applied.rules["kind"]) >= {"value", "dependency"}
    for column in ["rule", "rank", *COUNTS]:
        assert applied.rules[column].tolist() == run.rules[column].tolist()
    assert applied.conflicts[["key", "new"]].values.tolist() == [["8", False]]
    assert applied.weakened.empty


def test_counts_are_those_of_check_with_the_old_beside_them(run):
    later = sales(150, first=401, seed=1).query("city != 'City A' and carrier != 'post'")
    applied, checked = (
        r.rules.set_index("rule") for r in (run.apply(later), rulemine.check(run, later))
    )
    columns = [*COUNTS, *checked.filter(regex="^given_")]
    assert (applied["body_size"] == 0).any()
    pd.testing.assert_frame_equal(applied[columns], checked.loc[applied.index, columns])


def test_a_few_new_records_are_checked_and_filled_by_the_earlier_ones(run, tmp_path):
    later = sales(6, first=401, seed=2)
    dirty = with_wrong_country(later, [1])
    dirty.loc[4, "country"] = None
    run.apply(dirty, out=tmp_path / "run")
    applied = rulemine.load(tmp_path / "run")
    assert new_conflicts(applied) == [("402", "country")]
    assert len(applied.conflicts) == 1
    filled = applied.infer(relation="country")
    assert filled[["key", "object"]].values.tolist() == [["405", later["country"][4]]]
    assert len(applied.graph) == 6 * 5 - 1
    with pytest.raises(OptionError, match="in none of the facts"):
        applied.predict("row:8", "country")


def test_a_column_that_is_blank_in_all_new_records_is_filled(run):
    later = sales(30, first=401, seed=2)
    filled = run.apply(later.assign(country=None)).infer(relation="country").sort_values("key")
    assert filled["object"].tolist() == later["country"].tolist()


def test_what_is_excluded_is_not_taken_from_the_run(run):
    applied = run.apply(sales(6, first=401), exclude="clerk")
    assert len(applied.earlier) == 400 * 4


def test_a_conflict_is_new_only_in_its_first_month(run, january):
    february = pd.concat([january, with_wrong_country(sales(50, 401, seed=3), [5])])
    march = pd.concat([february, with_wrong_country(sales(50, 451, seed=4), [9])])
    first = run.apply(february)
    second = first.apply(march)
    assert new_conflicts(first) == [("406", "country")]
    assert new_conflicts(second) == [("460", "country")]
    assert sorted(second.conflicts["key"]) == ["406", "460", "8"]
    assert second.rules["given_support"].tolist() == first.rules["support"].tolist()


def test_a_deleted_record_is_forgotten(run, january):
    applied = run.apply(january.drop(index=[7]))
    assert applied.conflicts.empty
    assert not len(applied.earlier)


def test_numbered_rows_are_matched_by_their_content(january):
    rows = january.drop(columns="id")
    numbered = rulemine.mine(rows, **RULES_ONLY)
    added = with_wrong_country(sales(20, seed=5), [2]).drop(columns="id")
    applied = numbered.apply(pd.concat([added, rows[::-1]]))
    assert applied.conflicts[["key", "new"]].values.tolist() == [["3", True], ["413", False]]
    alone = numbered.apply(added)
    assert new_conflicts(alone) == [("3", "country")]
    again = alone.apply(with_wrong_country(sales(20, seed=6), [2]).drop(columns="id"))
    assert new_conflicts(again) == [("3", "country")]
    assert again.graph.entities.index.is_unique


def test_a_rule_that_the_new_records_break_has_weakened(run, january, tmp_path):
    later = sales(60, 401, seed=7).assign(carrier="post")
    applied = run.apply(pd.concat([january, later]), out=tmp_path / "run")
    weakened = applied.rules.query("weakened")["rule"]
    assert len(weakened) and weakened.str.contains("carrier").all()
    assert 0 < len(applied.weakened) <= len(weakened)
    page = (tmp_path / "run/report.html").read_text("utf-8")
    assert page.index("weakened by more than chance") < page.index("Strongest findings")
    listed = set(applied.violations().query("column == 'carrier'")["key"].map(int))
    assert set(later.query("weight > 50")["id"]) <= listed


@pytest.mark.parametrize("seed", range(3))
def test_more_of_the_same_weakens_nothing(seed):
    table = sales(600, seed=seed)
    table = with_wrong_country(table, table.sample(frac=0.1, random_state=seed).index)
    noisy = rulemine.mine(table[:400], **RULES_ONLY)
    assert noisy.apply(table).weakened.empty
    assert noisy.apply(table[400:]).weakened.empty


def planes(count, seed):
    """No key, many equal rows, and dependencies that are only tendencies."""
    random = np.random.default_rng(seed)
    model = random.zipf(1.3, count) % 40
    columns = {"model": model, "maker": model % 5, "seats": model % 11, "engine": model % 3}
    columns["year"] = model % 7 + random.integers(0, 4, count)
    return pd.DataFrame({name: [f"{name} {n}" for n in cells] for name, cells in columns.items()})


@pytest.mark.parametrize("seed", range(5))
def test_a_random_split_of_a_table_with_no_key_weakens_nothing(seed):
    table = planes(800, seed)
    mined = rulemine.mine(table[:500], **RULES_ONLY)
    assert mined.apply(table).weakened.empty
    alone = mined.apply(table[500:])
    assert alone.weakened.empty
    assert len(alone.earlier) == 500 * 5


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_dependencys_new_cases_are_judged_by_the_runs_groups(run, january, is_whole):
    later = sales(60, 401, seed=7)
    is_moved = later["city"] < "City E"
    later = with_wrong_country(later, later.index[is_moved])
    applied = run.apply(pd.concat([january, later]) if is_whole else later)
    for table in (applied.rules.query("weakened"), applied.weakened):
        row = table.set_index("rule").loc["city → country"]
        counts = row[["hits_before", "cases_before", "hits_since", "cases_since"]].tolist()
        assert counts == [399, 400, (~is_moved).sum(), 60]
    assert "same city have the same country" in row["sentence"]
    assert f"{counts[2]} of 60 new records agree with those" in weakening(row)


@pytest.mark.parametrize("count", [60, 900])
def test_an_error_that_repeats_does_not_excuse_itself(run, january, count):
    later = sales(count, 401, seed=7)
    rows = later.index[later["city"] < "City E"]
    later = with_wrong_country(later, rows).drop(columns=["weight", "carrier", "clerk"])
    wrong = sorted((str(key), "country") for key in later["id"][rows])
    for export in (later, pd.concat([january, later])):
        assert new_conflicts(applied := run.apply(export)) == wrong
    assert len(applied.apply(export).conflicts) == len(wrong) + 1


def test_unchanged_records_get_no_new_conflicts():
    old = pd.concat([sales(400), sales(1, 401).assign(city="City Z", country="Land 0")])
    later = sales(9, 402).assign(city="City Z", country="Land 1")
    applied = rulemine.mine(old, **RULES_ONLY).apply(pd.concat([old, later]))
    assert new_conflicts(applied) == []


def test_a_data_frame_is_trimmed_as_the_runs_file_was(run):
    later = sales(30, 401, seed=2)
    applied = run.apply(later.assign(country=later["country"] + "  "))
    assert applied.conflicts.empty and "Land 1" in applied.graph.to_frame()["object"].values


def test_the_result_never_replaces_the_run(run, january, tmp_path):
    run.save(tmp_path / "run")
    with pytest.raises(OptionError, match="another folder"):
        rulemine.load(tmp_path / "run").apply(january, out=tmp_path / "run/../run")


def test_a_relation_with_no_facts_is_answered_by_rules_alone(trained):
    applied = trained.apply(people("a").query("relation != 'Citizen'"))
    assert applied.predict("a19", "Citizen")["object"].tolist() == ["aland4"]


def test_lost_records_and_blank_columns_get_notices(run, january):
    notices = " ".join(run.apply(january[120:].assign(clerk=None)).notices)
    assert "lacks 120 rows" in notices and "no value in 1 column: 'clerk'" in notices


def test_missing_and_new_columns_get_notices(run, january):
    applied = run.apply(january.drop(columns="carrier").assign(colour="red"))
    notices = " ".join(applied.notices)
    assert "lacks 1 column" in notices and "'carrier'" in notices
    assert "1 new column" in notices and "'colour'" in notices
    assert applied.weakened.empty
    whole = applied.apply(january)
    assert whole.rules["support"].tolist() == run.rules["support"].tolist()


def test_another_schema_is_refused(run, trained, january):
    other = january.set_axis(["id", "city", *"abcd"], axis=1)
    for old, new in [(run, other), (run, people("p")), (trained, january)]:
        with pytest.raises(InputError, match="another schema"):
            old.apply(new)


def test_known_entities_keep_their_vectors_and_new_ones_get_answers(trained, tmp_path):
    facts = pd.concat([people("p")[30:], people("a", 20)[:-1]])
    trained.apply(facts, out=tmp_path / "run")
    applied = rulemine.load(tmp_path / "run")
    for name in ("p50", "pland3"):
        assert (applied.model.entity_vector(name) == trained.model.entity_vector(name)).all()
    assert applied.predict("a19", "Citizen")["object"][0] == "aland4"
    assert applied.predict("a19", None, "aland4")["relation"][0] == "Citizen"
    assert "BornIn(a19, acity19)" in str(applied.explain("a19", "Citizen", "aland4"))
    with pytest.raises(OptionError, match="--reuse"):
        rulemine.mine(reuse=applied)


def test_a_ranker_for_new_entities_is_fitted_in_the_month_that_brings_them(trained):
    same = trained.apply(people("p"))
    assert same.weights.ranker_without_model is None
    later = same.apply(pd.concat([people("p"), people("a", 20)[:-1]]))
    assert later.weights.ranker_without_model.steps.size
    assert later.predict("a19", "Citizen")["object"][0] == "aland4"


def test_a_test_part_about_other_entities_is_measured(trained, tmp_path):
    facts = people("a")
    test = facts.query("relation == 'Citizen'")[:10]
    for name, part in {"train": facts.drop(index=test.index), "test": test}.items():
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    applied = trained.apply(tmp_path)
    metrics = applied.metrics.query("task == 'object' and setting == 'filtered'")
    assert metrics.set_index("predictor")["mrr"].to_dict() == {"rules": 1, "combined": 1}
    assert applied.rules.query("head == 'Citizen'")["heldout_hits"].max() == 10
    assert trained.apply(tmp_path, no_metrics=True).metrics.empty


def test_northwinds_last_orders_show_their_errors_and_get_their_blanks(shared, tmp_path):
    old, new = (
        shutil.copyfile(shared / "tables/northwind.sqlite", tmp_path / f"{name}.sqlite")
        for name in ("old", "new")
    )
    with closing(sqlite3.connect(new)) as database, database:
        last = pd.read_sql("SELECT * FROM Orders ORDER BY OrderID", database)[-135:]
        truth = last.sample(15, random_state=0).set_index("OrderID")["ShipCountry"]
        wrong, blank = truth[:5].map(lambda c: "Spain" if c == "France" else "France"), truth[5:]
        changes = [(country, key) for key, country in wrong.items()] + [
            (None, k) for k in blank.index
        ]
        database.executemany("UPDATE Orders SET ShipCountry = ? WHERE OrderID = ?", changes)
        first = int(last["OrderID"].min())
        orders = pd.read_sql("SELECT * FROM Orders WHERE OrderID >= ?", database, params=[first])
    with closing(sqlite3.connect(old)) as database, database:
        for table in ("Order Details", "Orders"):
            database.execute(f'DELETE FROM "{table}" WHERE OrderID >= ?', [first])
    orders.to_csv(tmp_path / "may.csv", index=False)

    mined = rulemine.mine(old, **RULES_ONLY)
    for export in (new, tmp_path / "may.csv"):
        applied = mined.apply(export)
        found = applied.conflicts.query("new and column == 'ShipCountry'")
        assert dict(zip(found["key"].map(int), found["expected"], strict=True)) == dict(truth[:5])
        filled = applied.infer(relation="ShipCountry")
        assert dict(zip(filled["key"].map(int), filled["object"], strict=True)) == dict(blank)


def test_the_command_leads_with_what_changed(january, tmp_path):
    """The run's reading options hold for the new file too."""
    later = with_wrong_country(sales(60, 401, seed=7).assign(carrier="post"), [3])
    for name, table in {"january": january, "february": later}.items():
        table.replace("Clerk 1", "nobody").to_csv(
            tmp_path / f"{name}.csv", index=False, encoding="utf-16"
        )
    options = {"encoding": "utf-16", "missing": "nobody", "exclude": "weight"}
    rulemine.mine(tmp_path / "january.csv", out=tmp_path / "old", **options, **RULES_ONLY)
    paths = [str(tmp_path / name) for name in ("old", "february.csv", "new")]
    result = CliRunner().invoke(app, ["apply", *paths[:2], "--out", paths[2]])
    assert "weakened by more than chance" in result.stdout.strip().splitlines()[0]
    assert "1 new conflict.\n  january 404 has country Land" in result.stdout
    applied = rulemine.load(paths[2])
    assert "nobody" not in applied.graph.entities.index
    assert "weight" not in applied.graph.relations.index
    assert not any("new column" in notice for notice in applied.notices)
