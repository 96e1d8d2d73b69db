"""Writes the export that the settings ask for."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

import pandas as pd

from rulemine.exports.files import replacing
from rulemine.exports.rulebase import RuleBase
from rulemine.exports.settings import ExportSettings
from rulemine.exports.xlsx import workbook


def write_tables(
    tables: Mapping[str, pd.DataFrame], distinct: bool, settings: ExportSettings, path: Path
) -> None:
    """All the tables as a workbook, or the table `rules` in the language of another system."""
    with replacing(path) as draft:
        if settings.format == "xlsx":
            draft.write_bytes(workbook(tables))
            return
        language = import_module(f"rulemine.exports.{settings.format}")
        lines = language.lines(RuleBase(tables["rules"], distinct, settings))
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(f"{line}\n" for line in lines)
