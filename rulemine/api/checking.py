"""`check`: rules from anywhere, counted on a graph."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from rulemine.api.run import Run
from rulemine.api.settings import WorkSettings
from rulemine.errors import InputError, OutputError
from rulemine.exports.csv import write_csv
from rulemine.graph.adjacency import adjacency
from rulemine.matching.counting import Counter
from rulemine.matching.tally import Ground
from rulemine.matching.workers import Threads
from rulemine.options import refuse_unknown
from rulemine.progress import Log
from rulemine.readers.read import read_graph
from rulemine.readers.settings import ReadSettings
from rulemine.rules.check_settings import CheckSettings
from rulemine.rules.files import Entry, frame_entries, read_entries, text_entries
from rulemine.rules.notation import ARROW, is_amie
from rulemine.rules.numbering import absence_notices, numbered, recounted, sift
from rulemine.rules.table import ranked
from rulemine.storage import folder as folders
from rulemine.storage.guard import Guard, OutputSettings
from rulemine.storage.manifests import (
    CHECK_FORMAT,
    CHECK_MANIFEST,
    CHECK_TABLES,
    CHECK_VERSION,
    check_manifest,
)
from rulemine.version import __version__

FILES = (*(f"{table}.csv" for table in CHECK_TABLES), CHECK_MANIFEST)


@dataclass(frozen=True, eq=False, repr=False)
class Checked:
    rules: pd.DataFrame
    """The usual columns, then `given_support` and so on where the input had its own numbers."""
    skipped: pd.DataFrame
    """place, rule and reason, for each rule that wasn't counted."""
    about: dict[str, Any]
    """What check.json holds: the input, `variables`, `counted_on` and notices."""

    def __repr__(self) -> str:
        return f"<Check of {len(self.rules):,} rules; {len(self.skipped):,} skipped>"

    def save(self, folder: str | PathLike[str], *, force: bool = False, quiet: bool = True) -> None:
        """Write rules.csv, skipped.csv and check.json."""
        hashes = self.about["input"]["hashes"].values()
        guard = Guard(say=Log(quiet).say, force=force, input_hashes=hashes)
        manifest = {"format": CHECK_FORMAT, "format_version": CHECK_VERSION, **self.about}
        _check_destination(Path(folder), guard)
        with guard.replacing_all(Path(folder), FILES) as drafts:
            for table in CHECK_TABLES:
                write_csv(getattr(self, table), drafts[f"{table}.csv"])
            drafts[CHECK_MANIFEST].write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")


def check(
    rules: Any, graph: Any = None, *, out: str | PathLike[str] | None = None, **options: Any
) -> Checked:
    """Count rules on whatever `read_graph` takes, and write the folder `out` if given.

    `rules` is a run, an earlier check or the folder of either; a table with a column `rule`; rules
    as text, in a string, a list or a Series; or a file: such a table, typed rules, or the output
    of AMIE or AnyBURL.
    """
    refuse_unknown(options, CheckSettings, ReadSettings, OutputSettings, WorkSettings)
    settings, reading = CheckSettings.pick(options), ReadSettings.pick(options)
    work, force = WorkSettings.pick(options), OutputSettings.pick(options).force
    log = Log(work.quiet)
    if out is not None:
        _check_destination(Path(out), Guard(force=force))
    with log.stage("read", "Reading"):
        entries, own_variables = _entries(rules, settings.rules_encoding)
        paths, skipped = sift(entries)
        graph = read_graph(graph, **asdict(reading))
    log.say(graph.source.summary)
    numbers, relations = numbered(list(paths), graph.relations)
    log.notice([*graph.source.notices, *absence_notices(graph.relations, relations)])

    variables = settings.variables or own_variables or _assumed_variables(entries, log)
    edges = adjacency(graph.parts.train if graph.parts else graph.facts, len(graph.entities))
    ground = Ground(edges, edges, variables == "distinct")
    with log.stage("count", "Counting rules"):
        counter = Counter(ground, len(relations), Threads(work.thread_count))
        table = recounted(numbers, list(paths.values()), counter, relations, log.progress)
    about = {
        "rulemine": __version__,
        "input": {"name": graph.source.name, "hashes": graph.source.hashes},
        "variables": variables,
        "counted_on": "train" if graph.parts else "all facts",
        "notices": log.notices,
    }
    checked = Checked(ranked(table, settings.rank_by), skipped, about)
    if out is not None:
        checked.save(out, force=force, quiet=work.quiet)
    return checked


def _entries(rules: Any, encoding: str) -> tuple[list[Entry], str | None]:
    """The rules, and the `variables` in which their own numbers were counted, if they tell."""
    if isinstance(rules, Run):
        return frame_entries("The run", rules.rules), rules.about["settings"]["variables"]
    if isinstance(rules, Checked):
        return frame_entries("The check", rules.rules), rules.about["variables"]
    if isinstance(rules, pd.DataFrame):
        return frame_entries("The table of rules", rules), None
    if isinstance(rules, list | tuple | pd.Series):
        return [Entry(f"Rule {n}", str(rule).strip(), {}) for n, rule in enumerate(rules, 1)], None
    if not isinstance(rules, str | PathLike):
        raise InputError(f"Can't read rules from a {type(rules).__name__}. Give a run or a path.")
    if isinstance(rules, str) and ARROW.search(rules) and not _is_a_path(rules):
        return text_entries("The text", rules), None
    if earlier := check_manifest(path := Path(rules).expanduser()):
        return read_entries(path / "rules.csv", "utf-8"), earlier.get("variables")
    if path.is_dir():
        path, manifest = folders.open_folder(path)
        variables = manifest["settings"]["variables"]
        return read_entries(path / "rules.parquet", encoding), variables
    if not (entries := read_entries(path, encoding)):
        raise InputError(f"{path} has no rules.")
    return entries, None


def _is_a_path(text: str) -> bool:
    with suppress(OSError, RuntimeError):  # a rule may be too long for a file's name
        return Path(text).expanduser().exists()
    return False


def _assumed_variables(entries: list[Entry], log: Log) -> str:
    is_amies = bool(entries) and is_amie(entries[0].text)
    assumed, other = ("free", "distinct") if is_amies else ("distinct", "free")
    notice = f"Assumed --variables {assumed}{', as AMIE counts' if is_amies else ''}."
    if any(entry.numbers for entry in entries):
        notice += f" If the rules' own numbers were counted as {other}, add --variables {other}."
    log.notice([notice])
    return assumed


def _check_destination(folder: Path, guard: Guard) -> None:
    if (place := folder.expanduser()).is_file():
        raise OutputError(f"Can't write the tables to {folder}: it is a file. Name a folder.")
    for path in [folder / name for name in FILES] if place.is_dir() else [folder]:
        guard.check(path)
