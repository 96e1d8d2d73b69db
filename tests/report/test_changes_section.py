"""The report of an applied run."""

import rulemine
from tests.api.test_applying import RULES_ONLY, sales, with_wrong_country

MARKUP = "<img src=x onerror=alert(1)>"


def test_it_leads_with_what_changed_and_opens_a_weakened_rule(show, tmp_path):
    later = with_wrong_country(sales(60, 401, seed=7).assign(carrier="post"), [3])
    old, new = (table.rename(columns={"country": MARKUP}) for table in (sales(400), later))
    applied = rulemine.mine(old, **RULES_ONLY).apply(new, out=tmp_path / "run")
    page = show((tmp_path / "run/report.html").read_text("utf-8"))
    first = page.locator("main > section").first
    assert "weakened by more than chance" in first.inner_text()
    assert f"404 has {MARKUP} Land" in first.inner_text()
    first.locator(".card a").first.click()
    assert page.locator(f"#rule-{applied.weakened['rank'][0]}").is_visible()
