import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.reasoning.findings import Findings
from tests.report.runs import rules_only


@pytest.fixture(scope="module")
def shop():
    return rules_only("data/shop")


@pytest.fixture(scope="module")
def parcels(tmp_path_factory):
    """A zip is a depot and settles a city. Heavy ones by air are late. Two counts are often 0."""
    random, size = np.random.default_rng(0), 600
    depot, weight = random.integers(12, size=size), random.integers(1, 100, size)
    by, is_small = random.choice(["air", "road"], size), random.random(size) < 0.5
    chance = np.where(by == "air", np.where(weight > 50, 0.97, 0.3), 0.05)
    table = {
        "id": [f"P{n}" for n in range(size)],
        "zip": 35000 + depot,
        "depot": [f"depot {n}" for n in depot],
        "city": [f"city {n // 3}" for n in depot],
        "by": by,
        "weight": weight,
        "late": np.where(random.random(size) < chance, "yes", "no"),
        "boxes": random.integers(4, size=size) * ~is_small,
        "stamps": random.integers(4, size=size) * ~is_small,
    }
    path = tmp_path_factory.mktemp("parcels") / "parcels.csv"
    pd.DataFrame(table).to_csv(path, index=False)
    return rules_only(path, key="id")


def mined(folder, **columns):
    pd.DataFrame(columns).to_csv(folder / "table.csv", index_label="id")
    return rules_only(folder / "table.csv", key="id")


@pytest.fixture(scope="module")
def birds(tmp_path_factory):
    """Two kinds keep to one island each, and the third lives on all three."""
    random, size = np.random.default_rng(0), 360
    kind = random.choice(3, size, p=[0.35, 0.2, 0.45])
    island = np.where(kind < 2, kind, random.integers(3, size=size))
    return mined(
        tmp_path_factory.mktemp("birds"),
        kind=np.array(["auk", "gull", "tern"])[kind],
        island=np.array(["north", "east", "south"])[island],
        wing=random.normal(190 + 25 * (kind == 0), 6).round(),
        bill=random.normal(18 - 4 * (kind == 0), 1).round(1),
    )


@pytest.fixture(scope="module")
def store():
    return rules_only("data/store.sqlite")


def row_of(run, rule):
    return run.rules["rule"].tolist().index(rule)


def leader_of(run, rule):
    return run.rules["rule"][run.findings.leader[row_of(run, rule)]]


def test_the_sample_leads_with_nationality_and_then_with_other_heads():
    first = rules_only().findings.to_frame().head(6)
    assert first["rule"][0] == "BornInCity(a, b) ∧ CityOfCountry(b, c) ⇒ Nationality(a, c)"
    assert first["head"].is_unique
    assert "HasChild(b, a) ∧ HasChild(b, c) ⇒ Sibling(a, c)" in first["rule"].tolist()


def test_a_rule_and_its_converse_are_one_finding():
    facts = [(f"x{i}", "employs", f"y{i}") for i in range(20)]
    facts += [(f"y{i}", "pays", f"x{i}") for i in range(10, 40)]
    findings = rules_only(facts, length=1).findings
    assert len(findings.rules) == 2 and findings.rules.measures["variant_of"].isna().all()
    assert findings.first(5).column("folded").tolist() == [1]


def test_a_path_its_rearrangements_and_its_inverse_head_are_one_finding():
    facts = []
    for i in range(20):
        facts += [(f"p{i}", "born", f"t{i}"), (f"t{i}", "in", f"c{i}")]
        facts += [(f"p{i}", "from", f"c{i}"), (f"c{i}", "has", f"p{i}")]
    run = rules_only(facts, length=2)
    leader = leader_of(run, "born(a, b) ∧ in(b, c) ⇒ from(a, c)")
    assert leader == leader_of(run, "in(b, a) ∧ born(c, b) ⇒ has(a, c)")
    assert leader == leader_of(run, "born(b, a) ∧ from(b, c) ⇒ in(a, c)")


def test_a_cycle_is_led_by_the_reading_that_gets_the_most_facts_right():
    facts = [(f"town{i}", "in", "big" if i < 8 else f"land{i}") for i in range(12)]
    for i in range(120):
        facts += [(f"p{i}", "born", facts[i % 12][0])]
        facts += [(f"p{i}", "from", facts[i % 12][2])] * (i < 100)
    rule = "born(b, a) ∧ from(b, c) ⇒ in(a, c)"
    assert leader_of(rules_only(facts), rule) == "born(a, b) ∧ in(b, c) ⇒ from(a, c)"


def test_unrelated_rules_stay_apart_even_if_guessing_does_nearly_as_well():
    facts = []
    for i in range(40):
        link, language = "director" if i < 20 else "writer", "English" if i % 10 else "French"
        facts += [(f"film{i}", link, f"person{i}"), (f"person{i}", "speaks", language)]
        facts += [(f"film{i}", "language", language)]
    run = rules_only(facts, length=2)
    for link in ("director", "writer"):
        rule = f"{link}(a, b) ∧ speaks(b, c) ⇒ language(a, c)"
        assert leader_of(run, rule) == rule


def test_a_path_sums_up_its_cases_its_dependency_and_its_rearrangement(shop):
    path = "Customer(a, b) ∧ Country(b, c) ⇒ ShippedTo(a, c)"
    assert shop.findings.to_frame()["rule"][0] == path
    for rule in (
        'Customer(a, b) ∧ Country(b, "Sweden") ⇒ ShippedTo(a, "Sweden")',
        "Customer → ShippedTo",
        "Customer(b, a) ∧ ShippedTo(b, c) ⇒ Country(a, c)",
    ):
        assert leader_of(shop, rule) == path


def test_columns_that_settle_each_other_count_as_one(parcels):
    assert leader_of(parcels, "zip → depot") == leader_of(parcels, "depot → zip")
    leader = leader_of(parcels, "zip → city")
    assert leader in ("zip → city", "depot → city")
    assert leader == leader_of(parcels, "depot → city")
    assert leader == leader_of(parcels, 'depot(a, "depot 4") ⇒ city(a, "city 1")')


def test_a_sure_group_is_not_hidden_under_a_loose_dependency(birds):
    for kind, island in (("auk", "north"), ("gull", "east")):
        rule = f'kind(a, "{kind}") ⇒ island(a, "{island}")'
        assert leader_of(birds, rule) == rule


@pytest.mark.parametrize("name", ["birds", "parcels", "shop", "store"])
def test_a_rule_is_folded_only_under_one_that_says_as_much(request, name):
    findings = request.getfixturevalue(name).findings
    rules, rates = findings.rules, findings.rates
    relations = np.column_stack([rules.heads, rules.body_relations])
    settling = relations[rules.is_dependency & rates.settles]
    assert findings.folded.any()
    for row, leader in enumerate(findings.leader):
        if rules.is_path[leader] or (rules.is_dependency[leader] and rates.settles[leader]):
            continue
        assert not rates.improves(row, leader)
        if rules.is_dependency[leader]:
            standing_in = settling[np.isin(settling[:, 0], relations[leader]), 1]
            assert {*relations[row]} <= {*relations[leader], *standing_in, -1}


def test_mirrored_refinements_are_one_finding(tmp_path):
    x, y = np.random.default_rng(0).integers(2, size=(2, 400))
    findings = mined(tmp_path, x=x, y=y, z=x ^ y).findings
    assert (findings.rules.kinds == "refined").sum() == 6
    assert findings.to_frame().query("kind == 'refined'")["folded"].tolist() == [1, 1, 1]


def test_a_threshold_stands_for_the_dependency_that_it_explains(tmp_path):
    size = np.random.default_rng(0).integers(100, size=400)
    run = mined(tmp_path, size=size, label=np.where(size >= 60, "big", "small"))
    assert leader_of(run, "size → label").startswith("size(a, b) ∧ b ")


def test_a_linked_record_stands_for_the_dependency_that_it_explains(store):
    rule = 'customer(a, b) ∧ segment(b, "wholesale") ⇒ payment(a, "invoice")'
    assert leader_of(store, "customer → payment") == rule


def test_a_common_value_of_a_measurement_is_a_finding_and_a_rare_one_is_weak(tmp_path):
    random, size = np.random.default_rng(0), 800
    rain = random.integers(1, 40, size) * (random.random(size) < 0.4)
    is_sunny = random.random(size) < np.where(rain, 0.1, 0.8)
    sky = np.where(is_sunny, "sun", random.choice(["fog", "cloud", "snow"], size))
    by = np.where(np.arange(size) < 30, "hand", random.choice(["post", "mast"], size))
    gauge = np.where(by == "hand", 7.5, random.integers(50, size=size))
    run = mined(tmp_path, rain=rain, sky=sky, by=by, gauge=gauge)
    table, leader = run.findings.to_frame(), leader_of(run, 'rain(a, "0") ⇒ sky(a, "sun")')
    assert leader == table["rule"][0] and 'rain(a, "0")' in leader
    assert run.findings.is_weak[row_of(run, 'by(a, "hand") ⇒ gauge(a, "7.5")')]


def test_shadows_and_rules_that_are_often_wrong_are_weak_and_come_last(store):
    table = store.findings.to_frame()
    assert table["weak"].is_monotonic_increasing and table["weak"].any()
    heads = ["carrier", "country", "currency", "payment", "ship_country", "unit_price"]
    assert sorted(table.query("not weak")["head"].str.split(".").str[-1]) == heads


def test_violations_still_check_each_head_of_a_finding(parcels):
    rules = parcels.rules.iloc[parcels.findings.leaders_by_head]
    assert {"zip", "depot", "city"} <= set(rules.query("kind == 'dependency'")["head"])


def test_the_planted_rules_come_before_coincidences_and_bounds_on_codes(parcels):
    first = parcels.findings.to_frame().head(5)["rule"]
    assert first.str.fullmatch(r'by\(a, "air"\) ∧ weight.* 50 ⇒ late\(a, "yes"\)').sum() == 1
    late = r"zip\(a, [bc]\)|(?:boxes|stamps)\(a, b\)$"
    assert parcels.rules["rule"].str.contains(late).any() and not first.str.contains(late).any()


def test_a_refinement_stands_by_its_parent(parcels):
    findings, rules = parcels.findings, parcels.rules["rule"]
    (row,) = np.flatnonzero(rules.str.fullmatch(r'by\(a, "air"\) ∧ weight.* 50 ⇒ late\(a, "yes"\)'))
    assert rules[findings.parent[row]] == 'by(a, "air") ⇒ late(a, "yes")'
    places = [
        findings.leaders.tolist().index(findings.leader[r]) for r in (row, findings.parent[row])
    ]
    assert abs(places[0] - places[1]) == 1


def test_a_parent_holds_wherever_its_refinement_does(parcels):
    findings, sizes = parcels.findings, parcels.rules["body_size"].to_numpy()
    rows = np.flatnonzero(findings.parent >= 0)
    assert len(rows) and (sizes[rows] <= sizes[findings.parent[rows]]).all()
    assert (findings.rules.heads[rows] == findings.rules.heads[findings.parent[rows]]).all()


def test_every_rule_has_one_leader_and_each_leader_is_listed_once(shop, parcels):
    for findings in (shop.findings, parcels.findings):
        assert sorted(findings.leaders) == sorted(set(findings.leader))
        assert (findings.leader[findings.leaders] == findings.leaders).all()
        assert (findings.to_frame()["folded"] + 1).sum() == len(findings.rules)


def test_no_rules_give_no_findings_and_the_same_columns(shop):
    findings = Findings.of(shop.graph, shop.matcher, shop.rule_set[:0])
    assert repr(findings) == "0 findings in 0 rules"
    assert list(findings.to_frame()) == list(shop.findings.to_frame())


def test_the_folder_holds_the_findings(shop, tmp_path):
    shop.save(tmp_path / "run")
    saved = pd.read_csv(tmp_path / "run/findings.csv")
    again = rulemine.Run.load(tmp_path / "run").findings
    assert saved["sentence"].tolist() == again.to_frame()["sentence"].tolist()
    assert saved["sentence"][0] in repr(again)


ORDERS = """id,customer,city,total,day,note,post
o1,c1,Oslo,5,2020-01-01,x,free
o2,c1,Oslo,50,2020-02-01,,free
o3,c2,Rome,60,2020-03-01,Call first.,free
o4,c2,Oslo,70,2020-04-01,,paid
o5,c2,Rome,80,2020-05-01,z,
"""


@pytest.mark.parametrize(
    ("rule", "sentence"),
    [
        (
            'city(a, "Oslo") ∧ total(a, b) ∧ b ≤ 50 ⇒ post(a, "free")',
            "In orders, of 2 with city Oslo and total at most 50, all have post free "
            "(100%, against 75% of all).",
        ),
        (
            'day(a, b) ∧ b ≥ 2020-02-01 ∧ b < 2020-05-01 ⇒ post(a, "paid")',
            "In orders, of 3 with day from 2020-02-01 but before 2020-05-01, 1 has post paid "
            "(33%, against 25% of all).",
        ),
        (
            'customer(a, b) ∧ home(b, "Rome") ∧ note(a, _) ⇒ post(a, "free")',
            "In orders, of 1 with note recorded and whose customer has home Rome, 1 has post free "
            "(100%, against 75% of all); 1 more has no post.",
        ),
        (
            'home(a, "Oslo") ⇒ customer("o1", a)',
            "In customers, of 1 with home Oslo, 1 is among the customer of o1 "
            "(100%, against 50% of all).",
        ),
        (
            "customer(a, b) ∧ home(b, c) ∧ total(a, d) ∧ d > 5 ⇒ city(a, c)",
            "In orders, a record's city is its customer's home, where its total is over 5: "
            "true in 3 of 4 cases (75%, against 52% by guessing).",
        ),
        (
            'customer(b, a) ∧ note(b, "Call first.") ⇒ home(a, "Rome")',
            'In customers, of 1 linked by customer to a record in orders with note "Call first.", '
            "1 has home Rome (100%, against 50% of all).",
        ),
        (
            "customer → city",
            "In orders, records with the same customer have the same city: "
            "true of 4 of 5 (80%, against 52% by guessing).",
        ),
    ],
)
def test_each_shape_of_rule_has_a_sentence_with_its_counts(tmp_path, rule, sentence):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/orders.csv").write_text(ORDERS)
    (tmp_path / "in/customers.csv").write_text("id,home\nc1,Oslo\nc2,Rome\n")
    (tmp_path / "rules.txt").write_text(rule, "utf-8")
    checked = rulemine.check(tmp_path / "rules.txt", tmp_path / "in")
    findings = Findings.of(checked.graph, checked.matcher, checked.rule_set)
    assert findings.sentences([0]) == [sentence]


def test_sex_and_class_lead_for_survival_on_the_titanic(shared):
    run = rules_only(shared / "tables/titanic.csv", head="survived")
    assert (
        "Of 170 with sex female and pclass at most 2, 161 have survived 1 "
        "(95%, against 38% of all)." in run.findings.sentences(run.findings.leaders[:3])
    )
