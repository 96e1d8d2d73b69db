"""Quick runs for the report's tests."""

import json
import re
from dataclasses import replace

import pandas as pd

import rulemine
from rulemine.reasoning.examples import find_examples
from rulemine.report.page import render_report
from rulemine.report.selection import listed_rows

EVERY_CANDIDATE = {"min_support": 0, "min_confidence": 0, "min_head_coverage": 0}


def rules_only(graph=None, **options):
    if isinstance(graph, list):
        graph = pd.DataFrame(graph, columns=["subject", "relation", "object"])
    return rulemine.mine(graph, model="none", no_metrics=True, **options)


def page_of(run, new_facts=None, **changes):
    """Without the search for new facts, and with any changes to the page's contents."""
    rows = listed_rows(run.findings)
    examples = zip(rows.tolist(), find_examples(run.matcher, run.rule_set[rows]), strict=False)
    return render_report(replace(run._contents(), **changes), rows, dict(examples), new_facts)


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def text_of(page):
    """What a reader sees without the scripts."""
    body = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", page)
    return " ".join(re.sub(r"<[^>]*>", "", body).split())
