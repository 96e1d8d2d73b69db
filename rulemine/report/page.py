"""The report as one HTML page, and its summary for a notebook."""

from rulemine.report.contents import Contents


def render_report(contents: Contents) -> str:
    return f"<!doctype html><meta charset=utf-8>{render_summary(contents)}"


def render_summary(contents: Contents) -> str:
    return contents.rules.head(10).to_html(columns=["rule", "confidence"], index=False)
