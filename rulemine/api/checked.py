"""The result of `check`, and its folder."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn, Self

import pandas as pd

from rulemine.api.knowledge import KnowledgeBase
from rulemine.errors import InputError, OptionError, OutputError
from rulemine.exports.csv import write_csv
from rulemine.exports.formats import Exportable
from rulemine.graph.graph import Source
from rulemine.graph.storage import load_graph, save_graph
from rulemine.progress import Log
from rulemine.reasoning.worklists.violations import TooManyViolations
from rulemine.rules.storage import load_rules, save_rules
from rulemine.storage.folder import check_hashes, check_version
from rulemine.storage.guard import Guard
from rulemine.storage.manifests import (
    CHECK_FORMAT,
    CHECK_MANIFEST,
    CHECK_VERSION,
    check_manifest,
    sha256,
)

STORED = RULES, SKIPPED, FACTS, NAMES = tuple(
    f"check-{part}.parquet" for part in ("rules", "skipped", "facts", "names")
)
VIOLATIONS = "violations.csv"
FILES = ("rules.csv", "skipped.csv", VIOLATIONS, *STORED, CHECK_MANIFEST)
ABOUT = ("rulemine", "input", "variables", "counted_on", "notices")
CHECK_AGAIN = "Run `rulemine check` again, with this folder as RULES."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Checked(KnowledgeBase):
    """`rules` has the usual columns, then `given_support` and so on for the input's own numbers."""

    skipped: pd.DataFrame
    """place, rule and reason, for each rule that wasn't counted."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        manifest = check_manifest(folder) or {}
        check_version(folder, manifest.get("format_version", 0), CHECK_VERSION)
        if "files" not in manifest:
            raise InputError(f"{folder} holds a check's tables, but not its facts. {CHECK_AGAIN}")
        check_hashes(folder, {name: manifest["files"].get(name) for name in STORED}, CHECK_AGAIN)
        source = Source(manifest["input"]["name"], hashes=manifest["input"]["hashes"])
        return cls(
            graph=replace(load_graph(folder / FACTS, folder / NAMES), source=source),
            rule_set=load_rules(folder / RULES),
            variables=manifest["variables"],
            about={key: manifest[key] for key in ABOUT},
            skipped=pd.read_parquet(folder / SKIPPED),
            folder=folder,
        )

    def __repr__(self) -> str:
        return f"<Check of {len(self.rule_set):,} rules; {len(self.skipped):,} skipped>"

    @cached_property
    def listed_violations(self) -> pd.DataFrame | None:
        """The table of violations.csv; None where they are too many to list."""
        try:
            return self.violations()
        except TooManyViolations:
            return None

    def predict(self, *question: object, **options: Any) -> NoReturn:
        raise OptionError(
            "A check has rules but no predictor. Use explain or infer, or mine a run."
        )

    query = predict

    def save(self, folder: str | PathLike[str], *, force: bool = False, quiet: bool = True) -> None:
        guard = replace(self._guard({"force": force}), say=Log(quiet).say)
        check_destination(Path(folder), guard)
        violations = self.listed_violations
        names = [name for name in FILES if name != VIOLATIONS or violations is not None]
        if violations is None:  # an earlier check's list must not pass for this one's
            guard.remove(Path(folder) / VIOLATIONS)
        with guard.replacing_all(Path(folder), names) as drafts:
            if violations is not None:
                write_csv(violations, drafts[VIOLATIONS])
            write_csv(self._rule_table, drafts["rules.csv"])
            write_csv(self.skipped, drafts["skipped.csv"])
            save_rules(self.rule_set, drafts[RULES])
            self.skipped.to_parquet(drafts[SKIPPED], index=False)
            save_graph(self.graph, drafts[FACTS], drafts[NAMES])
            manifest = {"format": CHECK_FORMAT, "format_version": CHECK_VERSION, **self.about}
            manifest["files"] = {name: sha256(drafts[name]) for name in names[:-1]}
            drafts[CHECK_MANIFEST].write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")

    def _exportable(self) -> Exportable:
        return replace(super()._exportable(), other_tables=lambda: {"skipped": self.skipped})


def check_destination(folder: Path, guard: Guard) -> None:
    if (place := folder.expanduser()).is_file():
        raise OutputError(f"Can't write the tables to {folder}: it is a file. Name a folder.")
    for path in [folder / name for name in FILES] if place.is_dir() else [folder]:
        guard.check(path)
