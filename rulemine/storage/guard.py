"""The guard on users' files. Each output has its hash in a hidden record beside it.

An unchanged earlier output is replaced, an edited one is kept beside the new one, and any other
file that isn't empty needs --force.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rulemine.errors import OutputError
from rulemine.options import Settings, option
from rulemine.storage.atomic import as_output_error, check_writable, replacing
from rulemine.storage.manifests import (
    CHECK_MANIFEST,
    CHECK_TABLES,
    COMPRESSED_SIGNATURE,
    check_manifest,
    read_json,
    run_hashes,
    sha256,
)

REPORT, FACTS, COMPRESSED = "report", "graph", "compressed graph"
"""The kinds of output. Inferred facts are a report. The other two may be the only copy of a user's
facts, so only their own kind replaces them."""
RECORD_SUFFIX = ".rulemine"


@dataclass(frozen=True, kw_only=True)
class OutputSettings(Settings):
    force: bool = option(False, "Let --out replace a file that is not an earlier output.")


class Record(NamedTuple):
    kind: str
    hashes: list[str]
    """A file with none of these has been edited."""


@dataclass(frozen=True, kw_only=True)
class Guard:
    say: Callable[[str], object] = lambda notice: None
    force: bool = False
    kind: str = REPORT
    input_hashes: Collection[str] = ()
    run_file: str = ""
    """The one file of a run that may be written again."""

    def __post_init__(self) -> None:
        OutputSettings(force=self.force)  # force="no" must not count as true

    def check(self, path: Path) -> None:
        """Refuse, before long work, what `replacing` would refuse."""
        check_writable(path)
        target = path.expanduser().resolve()
        with as_output_error(path):
            if target.name != self.run_file and target.name in run_hashes(target.parent):
                raise OutputError(f"{path} is one of that run's own files. Choose another --out.")
            if not self.force and _has_content(target) and (reason := self._objection(target)):
                raise OutputError(
                    f"{path} {reason}. Choose another --out, or add --force to replace it."
                )

    @contextmanager
    def replacing(self, path: Path) -> Iterator[Path]:
        """A new file to write, which is recorded and takes `path`'s place if all goes well."""
        self.check(path)
        target = path.expanduser().resolve()
        with replacing(path) as draft:
            yield draft
            hashes = [sha256(draft)]
            if record_of(target):
                if notice := keep_if_edited(target, hashes[0]):
                    self.say(notice)
                if target.exists():  # so that a kill before the rename leaves it unedited
                    hashes.append(sha256(target))
            _write_record(target, Record(self.kind, hashes))

    @contextmanager
    def replacing_all(self, folder: Path, names: Collection[str]) -> Iterator[dict[str, Path]]:
        """A draft for each name. Once all are written, they take their places in that order."""
        with ExitStack() as drafts:
            yield {n: drafts.enter_context(self.replacing(folder / n)) for n in reversed([*names])}

    def remove(self, path: Path) -> None:
        """Take away an earlier output. An edited one is kept, under another name."""
        self.check(path)
        target = path.expanduser()
        with as_output_error(path):
            if notice := keep_if_edited(target):
                self.say(notice)
            target.unlink(missing_ok=True)
            _record_path(target).unlink(missing_ok=True)

    def _objection(self, target: Path) -> str:
        if self.input_hashes and sha256(target) in self.input_hashes:
            return "holds the facts that were read"
        if (record := record_of(target)) is None:
            return "exists, and rulemine has no record of writing it"
        return (
            ""
            if record.kind in (REPORT, self.kind)
            else f"holds a {record.kind}, not a {self.kind}"
        )


def is_own_output(path: Path) -> bool:
    """Whether the file is rulemine's, edited or not. What `expand` wrote is the user's facts."""
    path = path.resolve()
    if path.name.startswith(".") and path.suffix == RECORD_SUFFIX:
        return True
    original = path.with_name(re.sub(r"-edited-\d+(?=(\.[^.]*)?$)", "", path.name))
    record = record_of(path) or record_of(original)
    return record is not None and record.kind != FACTS


def record_of(path: Path) -> Record | None:
    """What rulemine wrote at `path`, by its hidden record or by the manifest of its folder."""
    of_run = run_hashes(path.parent).get(path.name, [])
    match read_json(_record_path(path)):
        case {"kind": str(kind), "sha256": list(hashes)}:
            return Record(kind, hashes + of_run)
    if of_run:
        return Record(REPORT, of_run)
    if _has_content(path) and _is_compressed_graph(path):  # which nobody edits
        return Record(COMPRESSED, [sha256(path)])
    if check := check_manifest(path.parent):
        if path.name == CHECK_MANIFEST:
            return Record(REPORT, [sha256(path)])
        if digest := check.get("files", {}).get(path.name):
            return Record(REPORT, [digest])
        if path.name in (f"{table}.csv" for table in CHECK_TABLES):  # version 1 has no hashes
            return Record(REPORT, [])
    return None


def keep_if_edited(path: Path, *harmless: str) -> str:
    """Rename a file whose hash is neither recorded nor `harmless`. Returns a notice if it did."""
    kind, hashes = record_of(path) or Record(REPORT, [])
    if not _has_content(path) or sha256(path) in (*hashes, *harmless):
        return ""
    names = (path.with_stem(f"{path.stem}-edited-{n}") for n in count(1))
    copy = next(name for name in names if not name.exists())
    _write_record(copy, Record(kind, []))
    path.replace(copy)
    return f"{path.name} {'was' if hashes else 'may have been'} edited, so it is kept as {copy}"


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _is_compressed_graph(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(len(COMPRESSED_SIGNATURE)) == COMPRESSED_SIGNATURE
    return False


def _record_path(path: Path) -> Path:
    return path.with_name(f".{path.name}{RECORD_SUFFIX}")


def _write_record(path: Path, record: Record) -> None:
    with replacing(_record_path(path)) as draft:
        draft.write_text(json.dumps({"kind": record.kind, "sha256": record.hashes}) + "\n")
