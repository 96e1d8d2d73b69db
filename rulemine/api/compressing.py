"""`compress` and `expand`: a graph stored as rules and what they leave over."""

from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rulemine.api.describing import give_account
from rulemine.api.settings import WorkSettings
from rulemine.errors import InputError, RulemineError
from rulemine.exports.facts import check_facts_path, write_facts
from rulemine.graph.arrays import Facts
from rulemine.graph.build import no_types
from rulemine.graph.graph import Graph
from rulemine.graph.names import Names
from rulemine.options import refuse_unknown
from rulemine.progress import Log
from rulemine.readers.read import read_graph
from rulemine.readers.settings import ReadSettings
from rulemine.reasoning import compressed_file
from rulemine.reasoning.compression import Compression, compress_facts
from rulemine.rules.rule import Rule
from rulemine.storage.guard import COMPRESSED, FACTS, Guard, OutputSettings


@dataclass(frozen=True, eq=False, repr=False)
class Compressed:
    data: bytes
    """The file."""
    plain_bytes: int
    """The size of the same format with no rules."""
    fact_count: int
    kept_facts: int
    exceptions: int
    rules: list[Rule[str]]
    rows: int
    """Kept facts, exceptions, and one for each atom of each rule."""

    @property
    def kept_share(self) -> float:
        return self.rows / self.fact_count

    def __repr__(self) -> str:
        verdict = (
            "" if len(self.data) < self.plain_bytes else "\nThe rules make the file no smaller."
        )
        return (
            f"{self.fact_count:,} facts are kept as {self.rows:,} rows, "
            f"a share of {self.kept_share:.3f}:\n  {self.kept_facts:,} facts, "
            f"{self.exceptions:,} exceptions and {len(self.rules):,} rules.\n"
            f"They take {len(self.data):,} bytes, against {self.plain_bytes:,} with no rules."
        ) + verdict

    def expand(self) -> pd.DataFrame:
        """The facts, as the columns subject, relation and object."""
        return _expanded(self.data, "The compressed graph").to_frame()

    def save(self, path: str | PathLike[str], *, force: bool = False, quiet: bool = True) -> None:
        with Guard(kind=COMPRESSED, force=force, say=Log(quiet).say).replacing(Path(path)) as draft:
            draft.write_bytes(self.data)


def compress(
    graph: Any = None, *, out: str | PathLike[str] | None = None, **options: Any
) -> Compressed:
    """Compress whatever `read_graph` takes, check the round trip, and write to `out` if given."""
    refuse_unknown(options, ReadSettings, OutputSettings, WorkSettings)
    work, reading = WorkSettings.pick(options), ReadSettings.pick(options)
    log, force = Log(work.quiet), OutputSettings.pick(options).force
    if out is not None:
        Guard(kind=COMPRESSED, force=force).check(Path(out))
    with log.stage("read", "Reading"):
        graph = read_graph(graph, **asdict(reading))
    give_account(graph, log)
    with log.stage("compress", "Compressing"):
        compression = compress_facts(graph.facts, work.thread_count, log.progress)
        data = _stored(graph, compression)
        log.progress("Checking the round trip", 0, "")
        if not all(map(np.array_equal, _content(_expanded(data, "The result")), _content(graph))):
            raise RulemineError("The round trip changed a name, so nothing was written.")
    compressed = Compressed(
        data,
        plain_bytes=len(_stored(graph, Compression.plain(graph.facts))),
        fact_count=len(graph),
        kept_facts=len(compression.kept),
        exceptions=len(compression.exceptions),
        rules=compression.rules.named(graph),
        rows=compression.rows,
    )
    if out is not None:
        compressed.save(out, force=force, quiet=work.quiet)
    return compressed


def expand(
    file: Compressed | str | PathLike[str],
    *,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    quiet: bool = True,
) -> pd.DataFrame:
    """The facts of what `compress` gave or wrote, written to `out` if given."""
    guard = Guard(kind=FACTS, force=force, say=Log(quiet).say)
    if out is not None:
        check_facts_path(Path(out), guard)
    facts = file.expand() if isinstance(file, Compressed) else _read(file).to_frame()
    if out is not None:
        write_facts(facts, Path(out), guard)
    return facts


def _read(file: object) -> Graph:
    if not isinstance(file, str | PathLike):
        raise InputError(f"Can't expand a {type(file).__name__}. Give what `compress` made.")
    try:
        data = Path(file).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {file}: {error.strerror}.") from None
    return _expanded(data, str(file))


def _stored(graph: Graph, compression: Compression) -> bytes:
    names = graph.entities.ids, graph.relations.ids
    stored = compressed_file.StoredGraph(
        *names, compression, len(graph), compressed_file.digest(graph.facts)
    )
    return compressed_file.to_bytes(stored)


def _expanded(data: bytes, origin: str) -> Graph:
    entities, relations, compression, count, digest = compressed_file.from_bytes(data, origin)
    facts = compression.expand(count)
    if compressed_file.digest(facts) != digest:
        raise InputError(f"{origin} doesn't expand to the facts that it was made from.")
    return Graph(
        Names("entity", entities, entities, len(entities)),
        Names("relation", relations, relations, len(relations)),
        facts,
        literals=np.zeros(len(entities), bool),
        types=no_types(len(entities)),
    )


def _content(graph: Graph) -> tuple[np.ndarray, np.ndarray, Facts]:
    return graph.entities.ids, graph.relations.ids, graph.facts
