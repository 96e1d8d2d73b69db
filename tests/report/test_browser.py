"""The report as a reader uses it, opened from disk in Chromium."""

import os
import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import rulemine
from rulemine.exports.csv import write_csv
from tests.report.runs import EVERY_CANDIDATE, page_of, rules_only

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page. The test fails if it complains, or asks for anything but its own file."""
    page, file, trouble = browser.new_page(), tmp_path / "report.html", []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda sent: sent.url == file.as_uri() or trouble.append(sent.url))

    def opened(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield opened
    page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def run():
    return rulemine.mine(epochs=3, dim=8, no_metrics=True)


def ranks(page):
    return [int(rank) for rank in page.locator("td.rank").all_text_contents()]


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    return download.value.path()


def test_a_reader_filters_sorts_and_downloads(show, run):
    page, rules = show(page_of(run)), run.rules
    page.get_by_label("Fold similar rules").uncheck()
    assert ranks(page) == list(range(1, 21))
    page.click("#more")
    assert ranks(page) == list(range(1, 41))

    page.select_option("[name=head]", label="Nationality")
    page.select_option("[name=steps]", "2")
    page.fill("[name=confidence]", "45")
    page.fill("[name=support]", "100")
    page.get_by_role("button", name="Support").click()
    kept = rules.query("head == 'Nationality' & length == 2 & confidence >= 0.45 & support >= 100")
    kept = kept.sort_values("support", ascending=False, kind="stable")
    assert ranks(page) == kept["rank"].tolist() != sorted(kept["rank"])

    page.get_by_label("Search").fill("cityof")
    kept = kept[kept["rule"].str.contains("CityOf")]
    assert ranks(page) == kept["rank"].tolist() and len(kept) == 2
    expect(page.locator("#download")).to_have_text(f"Download CSV ({len(kept)} rows)")
    assert pd.read_csv(downloaded(page))["rule"].tolist() == kept["rule"].tolist()
    page.get_by_role("button", name="Support").click()
    assert ranks(page) == kept["rank"].tolist()[::-1]


def test_a_keyboard_unfolds_variants_and_opens_a_rule(show, run):
    page, variant = show(page_of(run)), run.rules.dropna(subset="variant_of").iloc[0]
    assert variant["rank"] not in ranks(page)
    page.focus(f"#rule-{variant['variant_of']}")
    for key in ("Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".drawing")).to_have_attribute("aria-label", variant["rule"])


def test_a_headline_leads_to_examples_that_are_true_of_the_graph(show, run):
    page = show(page_of(run))
    page.locator("a[data-rank='1']").click()
    facts = run.graph.to_frame().query("relation == 'Nationality'")
    recorded = dict(zip(facts["subject"], facts["object"], strict=True))

    def pairs(kind):
        shown = page.locator(f".{kind} li p:first-child").all_text_contents()
        return [text.split(" → ") for text in shown]

    assert [recorded[who] == where for who, where in pairs("holds")] == [True] * 3
    assert [recorded[who] == where for who, where in pairs("contradicted")] == [False] * 3
    assert [who in recorded for who, _ in pairs("new")] == [False] * 3


def test_charts_are_drawn_and_a_phone_need_not_scroll_sideways(show, run):
    page = show(page_of(run))
    page.set_viewport_size({"width": 360, "height": 700})
    page.click("#rule-1")
    expect(page.locator(".candidate")).to_have_count(len(run.candidates))
    page.select_option("#nearness select", label="Sibling")
    expect(page.locator(".candidate")).to_have_count(sum(run.candidates["head"] == "Sibling"))
    page.locator("#nearness svg").hover()
    expect(page.locator(".readout .head")).to_contain_text("Sibling")
    expect(page.locator("#training polyline")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("document.querySelector('nav').scrollWidth") == 360


def test_the_dot_of_a_training_curve_is_on_the_kept_epoch(show, run):
    about = run.about | {"training": run.about["training"] | {"best_epoch": 2}}
    loss = show(page_of(run, about=about)).locator("#training svg").first
    second = loss.locator("polyline").get_attribute("points").split()[1]
    assert loss.locator(".kept").get_attribute("cx") == second.split(",")[0]


def test_a_caption_mentions_the_trend_only_if_it_is_drawn(show, run):
    expect(show(page_of(run)).locator(".trend")).to_be_visible()
    page = show(page_of(run, candidates=run.candidate_set[:4]))
    expect(page.locator(".trend")).to_be_hidden()


def test_names_stay_text_on_the_page_and_in_the_download(show, shared, tmp_path):
    facts = pd.read_csv(shared / "inputs/text-stays-text.csv")
    run = rules_only(
        pd.concat([facts, facts.assign(relation="</script><i>")]), length=1, **EVERY_CANDIDATE
    )
    new_facts = facts.assign(probability=0.5, reason=facts["object"])
    page = show(page_of(run, new_facts=new_facts))
    page.get_by_label("Fold similar rules").uncheck()
    page.evaluate(
        "while (!document.querySelector('#more').hidden) document.querySelector('#more').click()"
    )
    page.evaluate("for (const {id} of document.querySelectorAll('.opener')) window[id].click()")
    for section in ("#rules", "#new-facts"):
        text = page.locator(section).text_content()
        assert [name for name in facts.to_numpy().ravel() if name not in text] == []
    assert page.locator("i").count() == 0 and page.locator("script").count() == 2

    write_csv(run.rules, tmp_path / "rules.csv")
    assert "'+likes" in (tmp_path / "rules.csv").read_text("utf-8")
    assert downloaded(page).read_bytes() == (tmp_path / "rules.csv").read_bytes()


def test_a_page_without_rules_runs_without_error(show):
    expect(show(page_of(rules_only(min_support=10**6))).locator(".lead")).to_contain_text("no rule")
