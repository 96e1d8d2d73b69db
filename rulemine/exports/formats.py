"""The table of export formats, and what they are written from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rulemine.embedding.vectors.folder import Vectors, write_vectors
from rulemine.errors import OptionError
from rulemine.exports import amie, anyburl, cypher, datalog, sparql, sql
from rulemine.exports.rulebase import RuleBase, selected
from rulemine.exports.settings import ExportSettings, Selection
from rulemine.exports.xlsx import workbook
from rulemine.options import flag
from rulemine.storage.guard import Guard


@dataclass(frozen=True, eq=False)
class Material:
    """The report and the vectors are made only if a format asks for them."""

    tables: Mapping[str, pd.DataFrame]
    variables: str
    report: Callable[[], str]
    vectors: Callable[[], Vectors] | None


class Exported(NamedTuple):
    rules: int | None
    """How many were written; None for a format that doesn't choose among them."""
    notices: list[str]


Writer = Callable[[Material, ExportSettings, Path, Guard], None]


class Format(NamedTuple):
    write: Writer
    selects: bool = True
    """Whether --top and the thresholds apply."""
    option: str = ""
    """The setting that only this format takes."""
    variables: str = ""
    """How the system that reads the format counts, unless the file tells it."""
    marks_estimates: bool = True


def _language(lines: Callable[[RuleBase], Iterator[str]]) -> Writer:
    def write(material: Material, settings: ExportSettings, path: Path, guard: Guard) -> None:
        rules = RuleBase(material.tables["rules"], material.variables == "distinct", settings)
        with guard.replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(f"{line}\n" for line in lines(rules))

    return write


def _xlsx(material: Material, _: ExportSettings, path: Path, guard: Guard) -> None:
    with guard.replacing(path) as draft:
        draft.write_bytes(workbook(material.tables))


def _html(material: Material, _: ExportSettings, path: Path, guard: Guard) -> None:
    with replace(guard, run_file="report.html").replacing(path) as draft:
        draft.write_text(material.report(), encoding="utf-8")


def _vectors(material: Material, _: ExportSettings, path: Path, guard: Guard) -> None:
    if material.vectors is None:
        raise OptionError("This run has no vectors: it was mined with --model none.")
    write_vectors(path, material.vectors(), guard)


FORMATS = {
    "sql": Format(_language(sql.lines)),
    "sparql": Format(_language(sparql.lines), option="base"),
    "cypher": Format(_language(cypher.lines), option="node_property"),
    "datalog": Format(_language(datalog.lines)),
    "amie": Format(_language(amie.lines), variables="free", marks_estimates=False),
    "anyburl": Format(_language(anyburl.lines), variables="distinct", marks_estimates=False),
    "xlsx": Format(_xlsx),
    "html": Format(_html, selects=False),
    "vectors": Format(_vectors, selects=False),
}


def write_export(
    material: Material, settings: ExportSettings, selection: Selection, guard: Guard
) -> Exported:
    chosen, mode = FORMATS[str(settings.format)], material.variables
    if not chosen.selects and selection != Selection():
        raise OptionError(f"--format {settings.format} takes neither --top nor a threshold.")
    given = {spec.name for spec in fields(settings) if getattr(settings, spec.name) != spec.default}
    for name, other in FORMATS.items():
        if other.option in given and other.option != chosen.option:
            raise OptionError(f"{flag(other.option)} is only for --format {name}. Leave it out.")

    rules = selected(material.tables["rules"], selection)
    material = replace(material, tables={**material.tables, "rules": rules})
    notices: list[str] = []
    chosen.write(material, settings, Path(str(settings.out)), replace(guard, say=notices.append))
    if chosen.variables not in ("", mode):
        notices.append(
            f"These numbers were counted with --variables {mode}, and {settings.format} counts as "
            f"{chosen.variables}. To compare with them, give `check` --variables {mode}."
        )
    if not chosen.marks_estimates and (estimated := int((~rules["exact"]).sum())):
        notices.append(
            f"The counts of {estimated:,} of these rules are estimated from a sample, which "
            f"{settings.format} has no way to mark. The column `exact` of rules.csv says which."
        )
    return Exported(len(rules) if chosen.selects else None, notices)
