"""The report as one HTML page, and its summary for a notebook."""

import base64
import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from rulemine.progress import counted, percent
from rulemine.reasoning.examples import Examples
from rulemine.report import changes, names, sections, wording
from rulemine.report.contents import Contents
from rulemine.report.data import facts_data, page_data
from rulemine.report.selection import HEADLINES, MAX_FACTS, cited_ranks, listed_rows
from rulemine.report.tables import layers
from rulemine.rules.ruleset import RuleSet

STYLES = ("page.css", "rules.css", "drawing.css", "tables.css", "charts.css")
SCRIPTS = (
    *("elements.js", "data.js", "address.js", "csv.js", "lists.js", "drawing.js", "detail.js"),
    *("rules.js", "facts.js", "charts.js", "tables.js", "main.js"),
)
"""In this order they make one script, so each sees what those before it define."""
SUMMARY_ROWS = 5


def render_report(
    contents: Contents,
    new_facts: pd.DataFrame | None,
    find_examples: Callable[[RuleSet], Iterable[Examples]],
) -> str:
    """A page that needs no other file, and whose policy forbids it to load any."""
    graph, about, findings = contents.graph, contents.about, contents.findings
    short = names.short_names(graph.relations.labels.tolist())
    lists = {"newFacts": new_facts, "conflicts": contents.conflicts}
    shown = {name: table.head(MAX_FACTS) for name, table in lists.items() if table is not None}
    cited = {name: cited_ranks(graph, findings.rules, table) for name, table in shown.items()}
    weakened = [] if contents.weakened is None else [contents.weakened["rank"].head(MAX_FACTS)]
    rows = listed_rows(findings, np.concatenate([*cited.values(), *weakened]))
    examples = dict(zip(rows.tolist(), find_examples(findings.rules[rows]), strict=False))
    data = page_data(contents, rows, examples, short)
    data |= {name: facts_data(table, cited[name]) for name, table in shown.items()}
    style, script = _joined(STYLES), _joined(SCRIPTS)
    return _template("page.html").render(
        contents=contents,
        about=about,
        data=data,
        listed=len(rows),
        headlines=sections.first_findings(findings, HEADLINES, short),
        examples=examples,
        metrics=sections.headline_metrics(contents.metrics),
        relations=sections.by_relation(contents, short),
        new_facts=new_facts,
        unchecked=[short[graph.relations.number(name)] for name in about.get("unchecked", [])],
        layers=layers(graph.schema),
        style=style,
        script=script,
        policy=f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src {_hash(style)}; script-src {_hash(script)}",
    )


def render_summary(contents: Contents) -> str:
    """A few lines without script or style sheet, which take on the look of the notebook."""
    short = names.short_names(contents.graph.relations.labels.tolist())
    return _template("summary.html").render(
        contents=contents,
        about=contents.about,
        findings=sections.first_findings(contents.findings, SUMMARY_ROWS, short),
        metrics=sections.headline_metrics(contents.metrics),
    )


@cache
def _template(name: str) -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rulemine.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "number": "{:,}".format,
        "counted": counted,
        "percent": percent,
        "segments": names.segments,
        "lengths": wording.lengths_searched,
        "settings": wording.public_settings,
        "notices": wording.public_notices,
        "weakened_summary": changes.weakened_summary,
        "weakening": changes.weakening,
        "conflicts_summary": changes.conflicts_summary,
        "conflict_sentence": changes.conflict_sentence,
    }
    return environment.get_template(name)


def _joined(parts: tuple[str, ...]) -> str:
    static = files("rulemine.report") / "static"
    return "\n".join((static / name).read_text("utf-8") for name in parts)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
