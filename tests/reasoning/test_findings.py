import numpy as np

from rulemine.report import selection
from tests.report.runs import rules_only


def findings_of(facts=None, **options):
    return rules_only(facts, **options).findings


def leader_of(run, rule):
    return run.findings.leader[run.rules["rule"].tolist().index(rule)]


def test_the_samples_first_findings_differ():
    run = rules_only()
    first = run.findings.first(20)
    first = first.measures.assign(rule=first.texts(run.graph))
    assert first["rule"].iloc[0] == "BornInCity(a, b) ∧ CityOfCountry(b, c) ⇒ Nationality(a, c)"
    assert first["variant_of"].isna().all()
    assert first[first["rule"].str.count("Sibling") == 3]["folded"].tolist() == [3]


def test_a_rule_and_its_converse_are_one_finding():
    facts = [(f"x{i}", "employs", f"y{i}") for i in range(20)]
    facts += [(f"y{i}", "pays", f"x{i}") for i in range(10, 40)]
    findings = findings_of(facts, length=1)
    assert len(findings.rules) == 2 and findings.rules.measures["variant_of"].isna().all()
    assert findings.first(5).column("folded").tolist() == [1]


def test_a_rule_for_a_head_and_for_its_inverse_is_one_finding():
    facts = []
    for i in range(20):
        facts += [(f"p{i}", "born", f"t{i}"), (f"t{i}", "in", f"c{i}")]
        facts += [(f"p{i}", "from", f"c{i}"), (f"c{i}", "has", f"p{i}")]
    run = rules_only(facts, length=2)
    leader = leader_of(run, "born(a, b) ∧ in(b, c) ⇒ from(a, c)")
    assert leader == leader_of(run, "in(b, a) ∧ born(c, b) ⇒ has(a, c)")
    assert leader == leader_of(run, "born(b, a) ∧ from(b, c) ⇒ in(a, c)")


def test_unrelated_rules_are_one_finding_only_if_guessing_does_as_well():
    def leaders(language_of):
        facts = []
        for i in range(40):
            link = "director" if i < 20 else "writer"
            facts += [(f"film{i}", link, f"person{i}"), (f"person{i}", "speaks", language_of(i))]
            facts += [(f"film{i}", "language", language_of(i))]
        run = rules_only(facts, length=2)
        return {
            leader_of(run, f"{link}(a, b) ∧ speaks(b, c) ⇒ language(a, c)")
            for link in ("director", "writer")
        }

    assert len(leaders(lambda i: "English" if i % 10 else "French")) == 1
    assert len(leaders(lambda i: f"language{i % 10}")) == 2


def test_a_crowded_page_keeps_its_headlines_and_every_head(monkeypatch):
    findings = findings_of(length=(1, 3))
    monkeypatch.setattr(selection, "MAX_RULES", 50)
    rows, headlines = selection.listed_rows(findings), selection.headlines(findings)
    assert len(set(rows)) == len(rows) == 50
    assert np.isin(headlines, rows).all() and len(set(findings.rules.heads[headlines])) == 4
    assert set(findings.rules.heads[rows]) == set(findings.rules.heads)
