"""Quick runs for the report's tests."""

import json
import re

import pandas as pd

import rulemine
from rulemine.report.contents import Contents
from rulemine.report.page import render_report

EVERY_CANDIDATE = {"min_support": 0, "min_confidence": 0, "min_head_coverage": 0}


def rules_only(graph=None, **options):
    if isinstance(graph, list):
        graph = pd.DataFrame(graph, columns=["subject", "relation", "object"])
    return rulemine.mine(graph, model="none", no_metrics=True, **options)


def contents_of(run):
    tables = run.rules, run.candidates, run.conflicts, run.metrics, run.metrics_by_relation
    return Contents(run.graph, run.about, *tables, run.model and run.model.history, None)


def page_of(run):
    return render_report(contents_of(run))


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def text_of(page):
    """What a reader sees without the scripts."""
    body = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", page)
    return " ".join(re.sub(r"<[^>]*>", "", body).split())
