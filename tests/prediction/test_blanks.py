"""A blank gets one value, with the chance that it is right."""

import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.matching.grouping import BLANK
from rulemine.prediction.blanks.votes import ColumnCells, DependencyVoter, Frequencies
from rulemine.rules.rule import dependency

SIZE = 1200


def mine(**tables):
    return rulemine.mine(tables, model="none", no_metrics=True)


def parcels(seed=0):
    random = np.random.default_rng(seed)
    zips, is_heavy = random.integers(80, size=SIZE), random.random(SIZE) < 0.4
    return pd.DataFrame(
        {
            "id": [f"p{n}" for n in range(SIZE)],
            "zip": [f"z{n}" for n in zips],
            "city": [f"city{n // 2}" for n in zips],
            "weight": np.where(is_heavy, "heavy", "light"),
            "late": np.where(random.random(SIZE) < np.where(is_heavy, 0.8, 0.25), "yes", "no"),
            "colour": random.choice(["red", "blue", "green"], SIZE, p=[0.7, 0.2, 0.1]),
            "buyer": random.choice(["firm", "private"], SIZE),
        }
    ).set_index("id", drop=False)


def blanked(table, share, *columns):
    random = np.random.default_rng(1)
    cells = {name: table[name].mask(random.random(len(table)) < share) for name in columns}
    return table.assign(**cells).reset_index(drop=True)


def right(facts, truth):
    return np.array([truth.at[s, r] == o for s, r, o in facts.iloc[:, :3].to_numpy()])


@pytest.fixture(scope="module")
def run():
    return mine(parcel=blanked(parcels(), 0.5, "city", "late", "colour"))


@pytest.mark.parametrize("share", [0.2, 0.7])
def test_the_probability_is_the_share_that_is_right_however_many_are_blank(share):
    table = blanked(truth := parcels(), share, "city", "late")
    inferred = mine(parcel=table).infer()
    for column, accuracy in ("city", 1), ("late", 0.77):
        facts = inferred[inferred["relation"] == column]
        assert facts["subject"].is_unique and len(facts) > 0.95 * table[column].isna().sum()
        assert right(facts, truth).mean() == pytest.approx(accuracy, abs=0.06)
        assert facts["probability"].mean() == pytest.approx(right(facts, truth).mean(), abs=0.06)
    assert inferred["reason"].str.contains(", by the rule ").all()


def test_a_column_that_is_nearly_all_blank_is_filled_where_a_like_record_is():
    table = blanked(truth := parcels(), 0.92, "city", "colour")
    facts = mine(parcel=table).infer()
    has_witness = table["zip"].isin(table.dropna(subset="city")["zip"])
    assert right(facts, truth).sum() == len(facts) == (has_witness & table["city"].isna()).sum()


def test_every_blank_that_is_filled_well_is_listed(run):
    assert len(run.infer()) > 1100
    assert len(run.infer(top=7)) == 7
    assert set(run.infer(min_probability=0.95)["relation"]) == {"city"}


def test_the_commonest_value_is_no_news_but_may_be_asked_for(run):
    assert run.infer(relation="colour", top=100).empty
    parcel = blanked(parcels(), 0.5, "city", "late", "colour").query("colour.isna()")["id"].iloc[0]
    answers = run.predict(parcel, "colour")
    assert answers["object"].tolist() == ["red", "blue", "green"]
    assert answers["probability"].tolist() == pytest.approx([0.7, 0.2, 0.1], abs=0.05)


def test_a_blank_has_one_probability_however_it_is_asked(run):
    for s, r, o, probability in run.infer().iloc[::400, :4].to_numpy():
        asked = [
            run.predict(s, r)["probability"][0],
            run.predict(None, r, o, top=SIZE).set_index("subject")["probability"][s],
            run.predict(s, None, o).set_index("relation")["probability"][r],
            run.explain(s, r, o).probability,
            run.query(s, r)["probability"][0],
        ]
        assert asked == pytest.approx([probability] * 5)
        assert run.predict(s, r, top=100)["probability"].sum() <= 1


def test_a_blank_that_no_record_like_it_has_filled_is_left_alone():
    table = blanked(parcels(), 0.1, "city")
    is_private, is_blank = table["buyer"] == "private", table["city"].isna()
    run = mine(parcel=table.assign(city=table["city"].mask(is_private)))
    assert set(run.infer()["subject"]) == set(table["id"][is_blank & ~is_private])
    parcel = table[is_private & ~is_blank].iloc[0]
    assert run.predict(parcel["id"], "city").empty
    explanation = run.explain(parcel["id"], "city", parcel["city"])
    assert explanation.probability == 0
    assert "next to no record with buyer private has one" in str(explanation)


def test_a_region_gets_no_parent_from_the_few_that_have_one_or_from_its_own_children():
    rows = [("lone", None, "odd")] + [
        (f"odd{n}", "lone" if n < 6 else None, "odd") for n in range(60)
    ]
    for land in range(30):
        tops = [f"top{land}x{n}" for n in range(1 + land % 2)]
        rows += [(top, None, f"land{land}") for top in tops]
        rows += [(f"low{land}x{n}", tops[n % len(tops)], f"land{land}") for n in range(20)]
    table = pd.DataFrame(rows, columns=["id", "parent", "country"])
    table.loc[table["id"] == "low0x0", "parent"] = None
    run = rulemine.mine(
        {"region": table}, link="region.parent=region", model="none", no_metrics=True
    )
    assert run.infer()[["subject", "object"]].values.tolist() == [["low0x0", "top0x0"]]
    assert "record that is another's parent" in str(run.explain("top1x0", "parent", "top1x1"))


def test_records_that_are_blank_together_by_accident_are_filled():
    truth = parcels().assign(day=[f"2024-01-{n % 12 + 10}" for n in range(SIZE)])
    table = truth.assign(city=truth["city"].mask(truth["day"] == "2024-01-21"))
    facts = mine(parcel=table.reset_index(drop=True)).infer()
    assert right(facts, truth).sum() == len(facts) == SIZE // 12


def test_a_branch_too_weak_to_be_listed_is_a_reason_with_true_counts(run):
    column = run._blanks.column(run.graph.relations.number("late"))
    forest, table = column.model.voters[-1], blanked(parcels(), 0.5, "city", "late", "colour")
    entities, relations = run.graph.entities.ids, run.graph.relations.ids
    for number in range(0, len(forest.branches), 37):
        (head, body), hits, tried = forest.rule(number)
        covered = table.dropna(subset="late")
        for atom in body:
            covered = covered[covered[relations[atom.relation]] == entities[atom.object.name]]
        assert (hits, tried) == (
            (covered["late"] == entities[head.object.name]).sum(),
            len(covered),
        )


def test_no_cell_votes_for_itself():
    table = pd.DataFrame({"id": list("abcde"), "zip": list("xxyzz"), "city": list("PPQPQ")})
    run = mine(parcel=table)
    numbers, relation = run.graph.entities.numbers, run.graph.relations.number
    cells = ColumnCells(numbers(table["id"]), numbers(table["city"]))
    assert BLANK not in cells.recorded
    frequencies = Frequencies.of(cells.recorded, len(run.graph.entities))
    rule = dependency([relation("zip")], relation("city"))
    votes = DependencyVoter.fit(run.matcher, rule, cells, frequencies).votes(cells)
    cast = votes.strengths > 0
    found = table["id"][votes.rows[cast]] + run.graph.entities.ids[votes.values[cast]]
    assert set(found) == {"aP", "bP", "dQ", "eP"}
