"""The report of an applied run."""

import rulemine
from tests.api.test_applying import RULES_ONLY, sales

MARKUP = "<img src=x onerror=alert(1)>"


def test_it_leads_with_what_changed_and_opens_a_weakened_rule(show, tmp_path):
    later = sales(60, 401, seed=7).assign(carrier="post")
    old, new = (table.rename(columns={"carrier": MARKUP}) for table in (sales(400), later))
    applied = rulemine.mine(old, **RULES_ONLY).apply(new, out=tmp_path / "run")
    page = show((tmp_path / "run/report.html").read_text("utf-8"))
    first = page.locator("main > section").first
    assert "weakened by more than chance" in first.inner_text()
    assert f"has {MARKUP} post, not truck" in first.inner_text()
    first.locator(".card a").first.click()
    assert page.locator(f"#rule-{applied.weakened['rank'][0]}").is_visible()
