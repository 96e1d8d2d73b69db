"""The page of a run on records, with rules of every kind."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from rulemine.exports.csv import write_csv
from rulemine.graph.typed.schema import Column, Schema, TableSchema
from rulemine.report.tables import layers
from tests.report.runs import (
    KINDS,
    downloaded,
    page_of,
    ranks,
    shown_facts,
    text_of,
    with_every_kind,
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return with_every_kind(tmp_path_factory.mktemp("shop"))


@pytest.mark.parametrize("text", KINDS)
def test_each_literal_is_drawn_once_and_the_examples_are_true(show, run, text):
    row = run.rules["rule"].tolist().index(text)
    page, rule = show(page_of(run), f"#rule-{row + 1}"), run.rule_set.named(run.graph)[row]
    expect(page.locator(".drawing")).to_have_attribute("aria-label", text)
    drawn = page.locator(".drawing .relation").all_text_contents()
    assert sorted(drawn) == sorted(atom.relation for atom in (rule.head, *rule.atoms))
    boxes = page.locator(".drawing .value").all_text_contents()
    assert all(f"{c.operator}\xa0{c.bound}" in boxes for c in rule.comparisons)
    expect(page.locator(".chance")).to_contain_text("at most once in 2,500")

    facts = {*run.graph.to_frame().itertuples(False, None)}
    facts |= {(subject, relation, "something") for subject, relation, _ in facts}
    assert facts >= {*shown_facts(page, ".holds"), *shown_facts(page, ".examples .note")} != set()
    assert facts.isdisjoint(shown_facts(page, ":is(.contradicted, .new) .predicted"))


def test_rules_are_filtered_by_kind_and_downloaded_as_the_run_has_them(show, run, tmp_path):
    page = show(page_of(run), "#rules?fold=no&order=rank")
    write_csv(run.rules, tmp_path / "rules.csv")
    assert downloaded(page).read_bytes() == (tmp_path / "rules.csv").read_bytes()
    for kind in set(KINDS.values()):
        page.select_option("[name=kind]", kind)
        shown = {" ".join(text.split()) for text in page.locator(".opener").all_text_contents()}
        assert shown == {text for text in KINDS if KINDS[text] == kind}


def test_records_are_called_records_and_their_tables_are_drawn(show, run):
    text = text_of(html := page_of(run))
    assert "Read 68 records with 8 columns from 2 tables" in text
    assert "pairs" not in text and "entit" not in text
    page = show(html)
    expect(page.locator(".diagram h3")).to_have_text(["orders", "customers"])
    expect(page.locator(".diagram .tip")).to_have_count(1)


def test_columns_that_no_rule_could_check_are_named(run):
    page = page_of(run, about=run.about | {"unchecked": ["Total"]}, conflicts=run.conflicts[:0])
    assert "No rule could check 1 column, so errors there go unseen Total" in text_of(page)


def test_tables_that_link_in_a_circle_share_a_layer():
    links = {"staff": ["shop", "staff"], "shop": ["staff", "land"], "sale": ["shop"], "land": []}
    tables = [
        TableSchema(name, 1, (), None, tuple(Column(t, t, 0, target=t) for t in targets))
        for name, targets in links.items()
    ]
    found = [[table.name for table in layer] for layer in layers(Schema(tuple(tables)))]
    assert found == [["sale"], ["shop", "staff"], ["land"]]


def test_findings_come_in_their_order_and_a_refinement_leads_to_its_parent(show, run):
    page, findings = show(page_of(run)), run.findings.to_frame()
    assert ranks(page) == findings["rank"].tolist() != sorted(findings["rank"])
    assert page.locator(".rule .note").all_text_contents() == findings["sentence"].tolist()
    path, refined = list(KINDS)[:2]
    page.get_by_label("Fold similar rules").uncheck()
    page.click(f"tr:has(#rule-{run.rules['rule'].tolist().index(refined) + 1}) .parent a")
    expect(page.locator(".drawing")).to_have_attribute("aria-label", path)


def test_a_conflict_shows_its_evidence_and_leads_to_its_rule(show, run):
    conflict = {"subject": "O3", "relation": "ShippedTo", "recorded": "Oman", "expected": "Peru"}
    because = {"rule": run.rules["rule"][2], "rule_rank": 3, "evidence": "Customer(O3, <b>C3)"}
    conflicts = pd.DataFrame([conflict | because | {"score": 0.9}])
    item = show(page_of(run, conflicts=conflicts)).locator("#conflicts li")
    expect(item).to_contain_text("O3 ShippedTo Oman, where the rules expect Peru")
    expect(item).to_contain_text(because["evidence"])
    expect(item.locator("a")).to_have_attribute("href", "#rule-3")
