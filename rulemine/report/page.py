"""The report as one HTML page, and its summary for a notebook."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

import jinja2

from rulemine.progress import counted
from rulemine.reasoning.examples import find_examples
from rulemine.reasoning.findings import Findings
from rulemine.report import names, sections, wording
from rulemine.report.contents import Contents
from rulemine.report.data import page_data
from rulemine.report.selection import headlines, listed_rows

STYLES = ("page.css", "rules.css", "charts.css")
SCRIPTS = ("elements.js", "data.js", "csv.js", "detail.js", "rules.js", "charts.js", "main.js")
"""In this order they make one script, so each sees what those before it define."""
SUMMARY_ROWS = 5


def render_report(contents: Contents) -> str:
    """A page that needs no other file, and whose policy forbids it to load any."""
    graph, about = contents.graph, contents.about
    short = names.short_names(graph.relations.labels.tolist())
    findings = Findings.of(graph, contents.rules)
    rows, first = listed_rows(findings), headlines(findings)
    by_subject = (findings.table["pca_side"] == "subject").to_numpy()[rows]
    distinct = about["settings"]["variables"] == "distinct"
    found = find_examples(graph, findings.rules[rows], by_subject, distinct)
    examples = dict(zip(rows.tolist(), found, strict=False))
    data = page_data(contents, findings, examples, rows, short)
    style, script = _joined(STYLES), _joined(SCRIPTS)
    return _template("page.html").render(
        contents=contents,
        about=about,
        data=data,
        listed=len(rows),
        headlines=sections.named_rules(graph, findings.table.iloc[first], short),
        against=findings.against[first].tolist(),
        instances=[examples[row].holds if row in examples else [] for row in first.tolist()],
        predictors=sections.overall(contents.metrics).to_dict("records"),
        relations=sections.by_relation(contents, short),
        new_facts=sections.new_facts(contents, short),
        conflicts=sections.conflicts(contents, short),
        style=style,
        script=script,
        policy=f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src {_hash(style)}; script-src {_hash(script)}",
    )


def render_summary(contents: Contents) -> str:
    """A few lines without script or style sheet, which take on the look of the notebook."""
    graph = contents.graph
    first = Findings.of(graph, contents.rules).first(SUMMARY_ROWS)
    short = names.short_names(graph.relations.labels.tolist())
    return _template("summary.html").render(
        contents=contents,
        about=contents.about,
        findings=sections.named_rules(graph, first, short),
        predictors=sections.overall(contents.metrics).to_dict("records"),
    )


@cache
def _template(name: str) -> jinja2.Template:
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
        "percent": wording.percent,
        "segments": names.segments,
        "lengths": wording.lengths_searched,
        "settings": wording.public_settings,
        "notices": wording.public_notices,
    }
    return environment.get_template(name)


def _joined(parts: tuple[str, ...]) -> str:
    static = files("rulemine.report") / "static"
    return "\n".join((static / name).read_text("utf-8") for name in parts)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
