"""What types and values change in inference and in the metrics."""

import numpy as np
import pandas as pd
import pytest

import rulemine
from rulemine.cli.printing import show_run

CITIES = np.array(["Oslo", "Rome", "Bern", "Riga"])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """O0 and O1 lack cells. O0's customer is the only one in Lima."""
    random, n = np.random.default_rng(0), np.arange(300)
    cities, buyers = np.append("Lima", CITIES[np.arange(20) % 4]), np.append(0, n[1:] % 20 + 1)
    customers = pd.DataFrame({"CustomerId": [f"C{i}" for i in range(21)], "City": cities})
    customers["Name"] = [f"Firm {i}" for i in range(21)]
    orders = pd.DataFrame(
        {
            "OrderId": [f"O{i}" for i in n],
            "CustomerId": [f"C{i}" for i in buyers],
            "ShipCity": cities[buyers],
            "Currency": random.choice(["EUR", "USD"], len(n), p=[0.8, 0.2]),
            "HandledBy": np.append(["Ann"] * 299, "Zed"),
            "Note": [f"Parcel {i}" for i in n],
        }
    )
    orders.loc[:1, ["ShipCity", "HandledBy", "Note"]] = None
    out = tmp_path_factory.mktemp("runs") / "shop"
    return rulemine.mine({"Customer": customers, "Order": orders}, epochs=1, out=out)


def test_only_blank_cells_are_inferred_and_only_with_values_of_their_kind(run):
    expected = {("O0", "ShipCity", "Lima"), ("O1", "ShipCity", "Rome")}
    expected |= {("O0", "HandledBy", "Ann"), ("O1", "HandledBy", "Ann")}
    for facts in run.infer(), run.infer(depth=3):
        found = set(facts[["subject", "relation", "object"]].itertuples(index=False, name=None))
        assert {fact for fact in expected if fact[1] == "ShipCity"} <= found <= expected


def test_answers_are_of_the_right_kind(run):
    assert run.predict("O1", "HandledBy")["object"].tolist() == ["Ann"]
    assert set(run.predict("O1", "ShipCity")["object"]) == set(CITIES)
    assert set(run.query("O1", "CustomerId", "City")["answer"]) - {"Lima"} == set(CITIES)
    assert run.predict("O1", None, "Rome")["relation"].tolist() == ["ShipCity"]
    assert run.predict("C1", "Currency").empty
    assert run.predict("O1", "Note").empty


def test_who_has_a_value_is_answered_by_asking_each_record_for_its_own(run):
    found = run.predict(None, "ShipCity", "Rome")
    assert found["subject"].tolist() == ["O1", "O0"]
    assert found["probability"][0] == pytest.approx(
        run.explain("O1", "ShipCity", "Rome").probability, rel=1e-3
    )


@pytest.mark.parametrize(
    ("fact", "why"),
    [
        (("O1", "HandledBy", "EUR"), "EUR is not a value that HandledBy takes"),
        (("O1", "CustomerId", "O2"), "joins these types: Order → Order"),
        (("O1", "HandledBy", "Zed"), "Zed occurs once"),
        (("O1", "Note", "Parcel 7"), "Note is never guessed"),
    ],
)
def test_explain_says_why_a_fact_is_never_inferred(run, fact, why):
    explanation = run.explain(*fact)
    assert explanation.probability == 0
    assert why in repr(explanation)


def test_chaining_keeps_to_the_types_unless_rules_define_the_relation(run):
    rules = ["Currency(a, b) => HandledBy(a, b)", "Currency(a, b) => PaidIn(a, b)"]
    found = rulemine.check(rules, run.graph).infer(min_confidence=0)
    assert found["relation"].value_counts().to_dict() == {"PaidIn": 300}


def test_a_value_is_asked_for_once_beside_the_commonest(run, capsys):
    graph, test = run.graph, run.graph.name(run.split.test)
    rows = run.metrics_by_relation.query("relation == 'Currency' and setting == 'filtered'")
    assert set(rows["task"]) == {"object", "both", "value", "relation"}
    values, truth = rows.query("task == 'value'"), test.query("relation == 'Currency'")["object"]
    assert set(values["queries"]) == {len(truth)}
    assert values["mr"].max() <= 2  # there are two currencies
    assert values.set_index("predictor")["hits_at_1"]["commonest"] == (truth == "EUR").mean()

    show_run(run, 0)
    shown, cells = capsys.readouterr().out, graph.literals[run.split.test[:, 2]].sum()
    assert f"Finding the value of {cells} test facts" in shown
    assert f"Link prediction on {len(test) - cells} test facts" in shown
    assert f"{cells} values were kept back" in (run.folder / "report.html").read_text("utf-8")


def test_copies_of_a_label_are_no_rules(tmp_path):
    properties = "rdfs:label", "skos:prefLabel", ":called"
    lines = [f':e{n} {label} "Thing {n}" .' for n in range(20) for label in properties]
    lines += [f":e{n} :next :e{n + 1} . :e{n + 1} :last :e{n} ." for n in range(20)]
    (path := tmp_path / "labels.ttl").write_text(
        "@prefix : <http://example.org/> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> ."
        "@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> ." + "\n".join(lines)
    )
    heads = rulemine.mine(path, model="none", no_metrics=True).rules["head"]
    assert {head.rpartition("/")[2] for head in heads} == {"next", "last"}


def test_numbers_that_are_equal_by_chance_are_no_conflict():
    """Refunds and complaints are both mostly 0. O0 was sold at another product's price."""
    random, n = np.random.default_rng(0), np.arange(400)
    products = pd.DataFrame({"ProductId": [f"P{i}" for i in range(10)], "ListPrice": range(20, 30)})
    orders = pd.DataFrame({"OrderId": [f"O{i}" for i in n], "ProductId": [f"P{i % 10}" for i in n]})
    orders["Price"] = np.append(25, n[1:] % 10 + 20)
    orders[["Refunds", "Complaints"]] = random.choice(3, (len(n), 2), p=[0.94, 0.04, 0.02])
    tables = {"Product": products, "Order": orders}
    run = rulemine.mine(tables, model="none", no_metrics=True, significance=1)
    assert {"Refunds", "ProductId"} <= set(run.rules["head"])
    assert run.conflicts.iloc[:, :4].to_numpy().tolist() == [["O0", "Price", "25", "20"]]
