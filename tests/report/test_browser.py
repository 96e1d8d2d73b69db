"""The report as a reader uses it, opened from disk in Chromium."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import rulemine
from rulemine.exports.csv import write_csv
from tests.report.runs import EVERY_CANDIDATE, downloaded, page_of, ranks, rules_only, shown_facts


@pytest.fixture(scope="module")
def run():
    return rulemine.mine(epochs=3, dim=8, no_metrics=True)


def test_a_reader_filters_sorts_and_downloads(show, run):
    page, rules = show(page_of(run)), run.rules
    page.get_by_label("Fold similar rules").uncheck()
    page.select_option("[name=order]", "rank")
    assert ranks(page) == list(range(1, 21))
    page.click("#rules .more")
    assert ranks(page) == list(range(1, 41))

    page.select_option("[name=head]", label="Nationality")
    page.select_option("[name=length]", "2")
    page.fill("[name=confidence]", "45")
    page.fill("[name=support]", "100")
    page.get_by_role("button", name="Support").click()
    kept = rules.query("head == 'Nationality' & length == 2 & confidence >= 0.45 & support >= 100")
    kept = kept.sort_values("support", ascending=False, kind="stable")
    assert ranks(page) == kept["rank"].tolist() != sorted(kept["rank"])

    page.locator("#rules").get_by_label("Search").fill("cityof")
    kept = kept[kept["rule"].str.contains("CityOf")]
    assert ranks(page) == kept["rank"].tolist() and len(kept) == 2
    expect(page.locator("#rules .download")).to_have_text(f"Download CSV ({len(kept)} rows)")
    assert pd.read_csv(downloaded(page))["rule"].tolist() == kept["rule"].tolist()
    page.get_by_role("button", name="Support").click()
    assert ranks(page) == kept["rank"].tolist()[::-1]


def test_a_keyboard_unfolds_variants_and_opens_a_rule(show, run):
    page, variant = show(page_of(run)), run.rules.dropna(subset="variant_of").iloc[0]
    page.select_option("[name=order]", "rank")
    assert variant["rank"] not in ranks(page)
    page.focus(f"#rule-{variant['variant_of']}")
    for key in ("Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".drawing")).to_have_attribute("aria-label", variant["rule"])


def test_a_headline_leads_to_its_rule(show, run):
    page = show(page_of(run))
    link = page.locator("#findings a").last
    rank = int(link.text_content().split()[-1])
    link.click()
    expect(page.locator(".drawing")).to_have_attribute("aria-label", run.rules["rule"][rank - 1])


def test_examples_are_whole_facts_that_are_true_of_the_graph(show, run):
    page, facts = show(page_of(run), "#rule-1"), {*run.graph.to_frame().itertuples(False, None)}
    assert [fact in facts for fact in shown_facts(page, ".holds .predicted")] == [True] * 3
    assert [fact in facts for fact in shown_facts(page, ".contradicted .predicted")] == [False] * 3
    assert [fact in facts for fact in shown_facts(page, ".contradicted .recorded")] == [True] * 3
    with_value = {fact[:2] for fact in facts}
    assert [fact[:2] in with_value for fact in shown_facts(page, ".new .predicted")] == [False] * 3


def test_where_several_values_are_normal_a_suggestion_is_no_contradiction(show, run):
    rank = run.rules.query("head == 'HasChild' & new_facts > 20")["rank"].iloc[0]
    page, facts = (
        show(page_of(run), f"#rule-{rank}"),
        {*run.graph.to_frame().itertuples(False, None)},
    )
    assert page.locator(".contradicted").count() == 0
    beside = shown_facts(page, ".new .recorded")
    assert beside and facts >= {*beside} and facts.isdisjoint(shown_facts(page, ".new .predicted"))


def test_a_half_can_be_typed_in_any_way(show, run):
    page, kept = show(page_of(run)), sum(run.rules["confidence"] >= 0.5)
    for half in ("0.5", "50", "50%", " 50 %", "0,5", ".5"):
        page.fill("[name=confidence]", half)
        tally = page.locator("#rules .tally").text_content()
        assert tally.endswith(f"from {kept} rules. The confidence is at least 50%.")


def test_the_download_has_the_folded_rules_that_match(show, run):
    page, kept = show(page_of(run)), run.rules.query("head == 'Sibling'")
    page.select_option("[name=head]", label="Sibling")
    assert len(ranks(page)) < len(kept)
    assert sorted(pd.read_csv(downloaded(page))["rank"]) == kept["rank"].tolist()


def test_back_and_reloading_keep_what_was_chosen(show, run):
    page = show(page_of(run))
    everything = ranks(page)
    page.locator("[name=text]").press_sequentially("sibling")
    found = ranks(page)
    page.click(f"#rule-{found[1]}")
    page.reload()
    assert ranks(page) == found != everything
    expect(page.locator(".detail")).to_have_count(1)
    page.go_back()
    expect(page.locator(".detail")).to_have_count(0)
    expect(page.locator("[name=text]")).to_have_value("sibling")
    page.go_back()
    expect(page.locator("[name=text]")).to_have_value("")
    assert ranks(page) == everything


def test_every_rule_has_an_address(show, run):
    page = show(page_of(run), "#rules?text=nothing")
    for rank, rule in run.rules.set_index("rank")["rule"].iloc[::-6].items():
        page.evaluate(f"location.hash = 'rule-{rank}?text=nothing'")
        expect(page.locator(".drawing")).to_have_attribute("aria-label", rule)
        expect(page.locator(f"#rule-{rank}")).to_be_in_viewport()


def test_search_matches_only_what_is_shown(show):
    facts = [(f"a{n}", f"/hidden/{r}", f"b{n}") for n in range(9) for r in ("knows", "likes")]
    run = rules_only(facts, length=1)
    new_facts = run.graph.to_frame().assign(probability=0.5, reason="/hidden/knows(x, y)")
    page = show(page_of(run, new_facts))
    for section in (page.locator("#rules"), page.locator("#new-facts")):
        section.get_by_label("Search").fill("KNOWS")
        assert section.locator(".items > *").count() > 0
        section.get_by_label("Search").fill("hidden")
        assert section.locator(".items > *").count() == 0


@pytest.mark.parametrize(
    ("section", "measure"), [("new-facts", "probability"), ("conflicts", "score")]
)
def test_facts_are_filtered_and_downloaded_and_lead_to_their_rules(
    show, sample_run, section, measure
):
    table = getattr(sample_run, section.replace("-", "_"))
    page = show((sample_run.folder / "report.html").read_text("utf-8"))
    whole = pd.read_csv(sample_run.folder / f"{section.replace('-', '_')}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(downloaded(page, section)), whole)

    table = table[table["relation"] == (relation := table["relation"].mode()[0])]
    least = int(1000 * table[measure].median()) / 1000
    page.select_option(f"#{section} select", label=relation)
    page.fill(f"#{section} [data-share]", str(least))
    subjects = table["subject"][table[measure] >= least].tolist()
    assert pd.read_csv(downloaded(page, section))["subject"].tolist() == subjects
    page.fill(f"#{section} [type=search]", subjects[0])
    expect(item := page.locator(f"#{section} li")).to_have_count(1)
    item.locator("a").click()
    assert page.locator(".drawing").get_attribute("aria-label") in item.text_content()


def test_charts_are_drawn_and_a_phone_need_not_scroll_sideways(show, run):
    page = show(page_of(run))
    page.set_viewport_size({"width": 320, "height": 700})
    page.click("#rule-1")
    expect(page.locator(".candidate")).to_have_count(len(run.candidates))
    page.select_option("#nearness select", label="Sibling")
    expect(page.locator(".candidate")).to_have_count(sum(run.candidates["head"] == "Sibling"))
    page.locator("#nearness svg").hover()
    expect(page.locator(".readout .head")).to_contain_text("Sibling")
    expect(page.locator("#training polyline")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.evaluate("document.querySelector('nav').scrollWidth") == 320
    page.click("nav [href='#rules']")
    nav, heading = page.locator("nav").bounding_box(), page.locator("#rules h2").bounding_box()
    assert nav["y"] + nav["height"] <= heading["y"] < 100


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
    page.select_option("[name=order]", "rank")
    page.evaluate("for (const b of document.querySelectorAll('.more')) while (!b.hidden) b.click()")
    page.evaluate("for (const {id} of document.querySelectorAll('.opener')) window[id].click()")
    for section in ("#rules", "#new-facts"):
        text = page.locator(section).text_content()
        assert [name for name in facts.to_numpy().ravel() if name not in text] == []
    assert page.locator("i").count() == 0 and page.locator("script").count() == 2

    write_csv(run.rules, tmp_path / "rules.csv")
    assert "'+likes" in (tmp_path / "rules.csv").read_text("utf-8")
    assert downloaded(page).read_bytes() == (tmp_path / "rules.csv").read_bytes()
    write_csv(new_facts, tmp_path / "new_facts.csv")
    assert downloaded(page, "new-facts").read_bytes() == (tmp_path / "new_facts.csv").read_bytes()


def test_a_page_without_rules_runs_without_error(show):
    expect(show(page_of(rules_only(min_support=10**6))).locator(".lead")).to_contain_text("no rule")
