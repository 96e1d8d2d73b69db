import numpy as np

from rulemine.report import selection
from tests.report.runs import rules_only


def test_a_crowded_page_keeps_its_first_findings_and_every_head(monkeypatch):
    findings = rules_only().findings
    leaders, heads = findings.leaders, findings.rules.heads
    room = selection.HEADLINES + len(set(heads[leaders]))
    assert room < len(leaders)
    monkeypatch.setattr(selection, "MAX_RULES", room)
    monkeypatch.setattr(selection, "FINDINGS_PER_HEAD", 1)
    rows = selection.listed_rows(findings, np.array([], int))
    assert len(set(rows)) == len(rows) == room
    assert set(leaders[: selection.HEADLINES]) <= set(rows)
    assert set(heads[rows]) == set(heads[leaders])
