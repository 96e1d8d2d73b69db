"""The table of export formats, and what they are written from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.embedding.vectors.folder import Vectors, write_vectors
from rulemine.errors import OptionError
from rulemine.exports import amie, anyburl, cypher, datalog, sparql, sql
from rulemine.exports.checks import queries
from rulemine.exports.rulebase import RuleBase
from rulemine.exports.settings import ExportSettings, Selection
from rulemine.exports.xlsx import workbook
from rulemine.graph.graph import Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import forwards
from rulemine.options import flag
from rulemine.progress import counted
from rulemine.rules.measures import RuleFilter
from rulemine.rules.rule import Rule
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.settings import Thresholds
from rulemine.rules.table import rule_table
from rulemine.storage.guard import Guard

RANKS_SHOWN = 10


@dataclass(frozen=True, eq=False)
class Exportable:
    """What is given as a function is made only if a format asks for it."""

    rules: RuleSet
    graph: Graph
    variables: str
    index: Callable[[], GraphIndex]
    to_check: Callable[[], RuleSet]
    """The rules that `checks` chooses from."""
    other_tables: Callable[[], Mapping[str, pd.DataFrame]]
    report: Callable[[], str] | None = None
    vectors: Callable[[], Vectors] | None = None


class Exported(NamedTuple):
    rules: int | None
    """How many were written; None for a format that doesn't choose among them."""
    notices: list[str]


Writer = Callable[[Exportable, ExportSettings, Path, Guard], None]


class Format(NamedTuple):
    write: Writer
    can_express: Callable[[Rule[str]], bool] | None = None
    limits: str = ""
    """What it can express, in words."""
    selects: bool = True
    """Whether --top and the thresholds apply."""
    option: str = ""
    """The setting that only this format takes."""
    variables: str = ""
    """How the system that reads the format counts, where the file can't tell it. Such a file has no
    place to mark an estimate either."""


def _language(lines: Callable[[RuleBase], Iterator[str]]) -> Writer:
    def write(source: Exportable, settings: ExportSettings, path: Path, guard: Guard) -> None:
        rules = RuleBase(source.rules, source.graph, source.variables == "distinct", settings)
        with guard.replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(f"{line}\n" for line in lines(rules))

    return write


def _checks(source: Exportable, settings: ExportSettings, path: Path, guard: Guard) -> None:
    relations = source.graph.relations
    one_valued = {*relations.ids[source.index().is_functional[forwards(np.arange(len(relations)))]]}
    _language(partial(queries.lines, one_valued=one_valued))(source, settings, path, guard)
    for notice in queries.notices(source.graph.schema, source.rules.named(source.graph)):
        guard.say(notice)


def _xlsx(source: Exportable, _: ExportSettings, path: Path, guard: Guard) -> None:
    tables = {"rules": rule_table(source.rules, source.graph), **source.other_tables()}
    with guard.replacing(path) as draft:
        draft.write_bytes(workbook(tables))


def _html(source: Exportable, _: ExportSettings, path: Path, guard: Guard) -> None:
    if source.report is None:
        raise OptionError("A check has no report. --format xlsx gives its tables.")
    with replace(guard, run_file="report.html").replacing(path) as draft:
        draft.write_text(source.report(), encoding="utf-8")


def _vectors(source: Exportable, _: ExportSettings, path: Path, guard: Guard) -> None:
    if source.vectors is None:
        raise OptionError("There are no vectors: this is a check, or was mined with --model none.")
    write_vectors(path, source.vectors(), guard)


FORMATS = {
    "checks": Format(_checks, limits=queries.CAN_EXPRESS),
    "sql": Format(_language(sql.lines)),
    "sparql": Format(
        _language(sparql.lines), sparql.can_express, sparql.CAN_EXPRESS, option="base"
    ),
    "cypher": Format(
        _language(cypher.lines), cypher.can_express, cypher.CAN_EXPRESS, option="node_property"
    ),
    "datalog": Format(_language(datalog.lines), datalog.can_express, datalog.CAN_EXPRESS),
    "amie": Format(_language(amie.lines), amie.can_express, amie.CAN_EXPRESS, variables="free"),
    "anyburl": Format(
        _language(anyburl.lines), anyburl.can_express, anyburl.CAN_EXPRESS, variables="distinct"
    ),
    "xlsx": Format(_xlsx),
    "html": Format(_html, selects=False),
    "vectors": Format(_vectors, selects=False),
}


def write_export(
    source: Exportable, settings: ExportSettings, selection: Selection, guard: Guard
) -> Exported:
    """The rules keep their ranks."""
    chosen, mode = FORMATS[str(settings.format)], source.variables
    _refuse_idle_options(chosen, settings, selection)
    if chosen.write is _checks:
        queries.refuse_without_tables(source.graph)
        source = replace(source, rules=source.to_check())
        chosen = chosen._replace(can_express=partial(queries.can_express, source.graph.schema))
    passing = RuleFilter(Thresholds.pick(asdict(selection))).passes(source.rules.measures)
    selected = source.rules[passing][: selection.top]
    rules, notices = _expressible(selected, source.graph, chosen, settings)
    guard = replace(guard, say=notices.append)
    chosen.write(replace(source, rules=rules), settings, Path(str(settings.out)), guard)
    if chosen.variables not in ("", mode):
        advice = f" To compare with them, give `check` --variables {mode}."
        notices.append(
            f"These numbers were counted with --variables {mode}, and {settings.format} counts as "
            f"{chosen.variables}.{advice if rules.is_path.all() else ''}"  # `_` gets a name there
        )
    if chosen.variables and (estimated := int((~rules.column("exact")).sum())):
        notices.append(
            f"The counts of {estimated:,} of these rules are estimated from a sample, which "
            f"{settings.format} has no way to mark. The column `exact` of rules.csv says which."
        )
    return Exported(len(rules) if chosen.selects else None, notices)


def _refuse_idle_options(chosen: Format, settings: ExportSettings, selection: Selection) -> None:
    if not chosen.selects and selection != Selection():
        raise OptionError(f"--format {settings.format} takes neither --top nor a threshold.")
    given = {spec.name for spec in fields(settings) if getattr(settings, spec.name) != spec.default}
    for name, other in FORMATS.items():
        if other.option in given and other.option != chosen.option:
            raise OptionError(f"{flag(other.option)} is only for --format {name}. Leave it out.")


def _expressible(
    rules: RuleSet, graph: Graph, chosen: Format, settings: ExportSettings
) -> tuple[RuleSet, list[str]]:
    """The rules that the format can express, and a notice of the others."""
    if chosen.can_express is None:
        return rules, []
    kept = np.array([chosen.can_express(rule) for rule in rules.named(graph)], bool)
    ranks = rules.column("rank")[~kept]
    shown = ", ".join(map(str, ranks[:RANKS_SHOWN])) + ", …" * (len(ranks) > RANKS_SHOWN)
    notice = (
        f"Left out {counted(len(ranks), 'rule')} (by rank: {shown}). "
        f"--format {settings.format} takes only rules with {chosen.limits}."
    )
    return rules[kept], [notice] if len(ranks) else []
