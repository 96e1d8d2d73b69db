"""`check`: rules from anywhere, counted on a graph."""

import json
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from rulemine import folder as folders
from rulemine.errors import InputError, OutputError
from rulemine.exports.csv import write_csv
from rulemine.exports.files import check_writable, replacing
from rulemine.graph.adjacency import adjacency
from rulemine.options import refuse_unknown
from rulemine.progress import Log
from rulemine.readers.read import read_graph
from rulemine.readers.settings import ReadSettings
from rulemine.rules.check_settings import CheckSettings
from rulemine.rules.counting import Counter
from rulemine.rules.listing import Entry, frame_entries, read_entries
from rulemine.rules.notation import is_amie
from rulemine.rules.recount import absence_notices, numbered, recounted, sift
from rulemine.rules.table import ranked
from rulemine.rules.tally import Ground
from rulemine.rules.workers import Threads
from rulemine.run import Run
from rulemine.settings import WorkSettings
from rulemine.version import __version__

FORMAT, FORMAT_VERSION = "rulemine check", 1
MANIFEST, TABLES = "check.json", ("rules", "skipped")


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

    def save(self, folder: str | PathLike[str]) -> None:
        """Write rules.csv, skipped.csv and check.json. They replace only an earlier check's."""
        folder = Path(folder).expanduser()
        _check_destination(folder)
        manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, **self.about}
        with ExitStack() as drafts:  # none takes its place until all are written
            for name in TABLES:
                draft = drafts.enter_context(replacing(folder / f"{name}.csv"))
                write_csv(getattr(self, name), draft)
            draft = drafts.enter_context(replacing(folder / MANIFEST))
            draft.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def check(
    rules: Any, graph: Any = None, *, out: str | PathLike[str] | None = None, **options: Any
) -> Checked:
    """Count rules on whatever `read_graph` takes, and write the folder `out` if given.

    `rules` is a run or its folder, a table with a column `rule`, a list of rules as text, or a
    file: such a table, typed rules, or the output of AMIE or AnyBURL.
    """
    refuse_unknown(options, CheckSettings, ReadSettings, WorkSettings)
    settings, reading = CheckSettings.pick(options), ReadSettings.pick(options)
    work = WorkSettings.pick(options)
    log = Log(work.quiet)
    if out is not None:
        _check_destination(Path(out).expanduser())
    with log.stage("read", "Reading"):
        entries, usual = _entries(rules, settings.rules_encoding)
        paths, skipped = sift(entries)
        graph = read_graph(graph, **asdict(reading))
    log.say(graph.source.summary)
    numbers, relations = numbered(list(paths), graph.relations)
    log.notice([*graph.source.notices, *absence_notices(graph.relations, relations)])

    variables = settings.variables or usual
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
        checked.save(out)
    return checked


def _entries(rules: Any, encoding: str) -> tuple[list[Entry], str]:
    """The rules, and the `variables` in which their own numbers were counted."""
    if isinstance(rules, Run):
        return frame_entries("The run", rules.rules), rules.about["settings"]["variables"]
    if isinstance(rules, pd.DataFrame):
        entries = frame_entries("The table of rules", rules)
    elif isinstance(rules, list | tuple):
        entries = [Entry(f"Rule {n}", str(rule).strip(), {}) for n, rule in enumerate(rules, 1)]
    elif not isinstance(rules, str | PathLike):
        raise InputError(f"Can't read rules from a {type(rules).__name__}. Give a run or a path.")
    elif (path := Path(rules).expanduser()).is_dir():
        variables = folders.read_manifest(path)["settings"]["variables"]
        return read_entries(path / "rules.parquet", encoding), variables
    elif not (entries := read_entries(path, encoding)):
        raise InputError(f"{path} has no rules.")
    return entries, "free" if entries and is_amie(entries[0].text) else "distinct"


def _check_destination(folder: Path) -> None:
    if not _holds_a_check(folder):
        for name in (MANIFEST, *(f"{table}.csv" for table in TABLES)):
            if (folder / name).exists():
                raise OutputError(
                    f"{folder / name} is not part of an earlier check, and would be overwritten. "
                    "Move it, or choose another --out."
                )
    if folder.is_file():
        raise OutputError(f"Can't write the tables to {folder}: it is a file. Name a folder.")
    check_writable(folder / MANIFEST if folder.is_dir() else folder)


def _holds_a_check(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        match json.loads((folder / MANIFEST).read_bytes()):
            case {"format": "rulemine check"}:
                return True
    return False
