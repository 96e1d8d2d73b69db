"""Facts as files. The extension picks the format."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rulemine.errors import OutputError, RulemineError
from rulemine.exports.csv import TEXT, as_text, blocks, joined, quoted, write_csv, write_table
from rulemine.exports.iris import is_iri
from rulemine.graph.build import COLUMNS
from rulemine.storage.guard import REPORT, Guard

Writer = Callable[[pd.DataFrame, Path], None]
FORMULA = r"(?s)^[=\t\r]|^[+\-@].*[^\pL\pM\pN_ .,@-]"
"""After a sign or an `@`, words and numbers alone (`-5`, `@ada`) can't call a function."""
BREAK = r"[\t\r\n\x00]"


def write_facts(frame: pd.DataFrame, path: Path, guard: Guard) -> None:
    """Write a frame whose first three columns are the subject, relation and object.

    The file reads back as the same facts, or is refused. The exception is a report as .csv.
    """
    write = _writer(path, guard)
    frame = frame.set_axis([*COLUMNS, *frame.columns[3:]], axis=1)
    with guard.replacing(path) as draft:
        try:
            write(frame, draft)
        except _Unfit as unfit:
            raise OutputError(f"Can't write {path}: {unfit}. Use .parquet instead.") from None


def write_work_list(frame: pd.DataFrame, path: Path, guard: Guard) -> None:
    """Write a report whose facts have their object in `expected`. As RDF it is those facts."""
    write = _writer(path, guard)
    if write is _write_ntriples:
        facts = frame[["subject", "relation", "expected"]].drop_duplicates()
        return write_facts(facts, path, guard)
    with guard.replacing(path) as draft:
        (_write_tsv_table if write is _write_tsv else write)(frame, draft)


def check_facts_path(path: Path, guard: Guard) -> None:
    """Refuse, before long work, an extension or a place that `write_facts` would refuse."""
    _writer(path, guard)
    guard.check(path)


class _Unfit(Exception):
    """The format can't carry these names."""


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    pq.write_table(pa.Table.from_pandas(frame, preserve_index=False), path, compression="zstd")


def _write_exact_csv(frame: pd.DataFrame, path: Path) -> None:
    _refuse_matches(frame, FORMULA, "would be a formula in a spreadsheet")
    write_table(frame, path, lambda c: quoted(as_text(c)), separator=",", encoding="utf-8-sig")
    _read_back(frame, path)


def _write_tsv(frame: pd.DataFrame, path: Path) -> None:
    _refuse_matches(frame, BREAK, "has a tab or a line end")
    _write_tsv_table(frame, path)
    _read_back(frame, path)


def _write_tsv_table(frame: pd.DataFrame, path: Path) -> None:
    write_table(frame, path, _tsv_cells, separator="\t", encoding="utf-8")


def _tsv_cells(column: pd.Series) -> pa.Array:
    text = pc.replace_substring_regex(as_text(column), BREAK, " ")  # a fact's names have none
    return quoted(text, '^"')


def _write_ntriples(frame: pd.DataFrame, path: Path) -> None:
    for column, others in zip(COLUMNS, ("^_:", r"^\b\B", '^(_:|")'), strict=True):
        names = _names(frame[column])
        iris = pa.array(filter(is_iri, names.to_pylist()), TEXT)
        fits = pc.or_(pc.is_in(names, iris), pc.match_substring_regex(names, others))
        _refuse(names, pc.invert(fits), f"is not an IRI, as an RDF {column} must be")
    with path.open("w", encoding="utf-8", newline="") as file:
        for block in blocks(frame):
            terms = (_rdf_terms(as_text(block[column])) for column in COLUMNS)
            file.writelines(joined(*terms, ".\n", separator=" ").to_pylist())
    _read_back(frame, path)


def _rdf_terms(names: pa.Array) -> pa.Array:
    is_blank_or_literal = pc.match_substring_regex(names, '^(_:|")')
    return pc.if_else(is_blank_or_literal, names, joined("<", names, ">"))


def _read_back(frame: pd.DataFrame, path: Path) -> None:
    """The reader decides what a file means, so check the file with it."""
    from rulemine.readers.read import read_graph

    if frame.empty:
        return
    try:
        found = read_graph(path).to_frame()
    except RulemineError as error:
        cause = str(error).removeprefix(str(path)).strip(" ,:.")
        raise _Unfit(f"it would not read back ({cause})") from error
    for column in COLUMNS:
        names = _names(frame[column])
        lost = pc.invert(pc.is_in(names, _names(found[column])))
        _refuse(names, lost, "would read back as another name")
    if len(found) != len(frame.iloc[:, :3].drop_duplicates()):
        raise _Unfit("a fact would read back as the header")


def _refuse_matches(frame: pd.DataFrame, pattern: str, why: str) -> None:
    for column in COLUMNS:
        names = _names(frame[column])
        _refuse(names, pc.match_substring_regex(names, pattern), why)


def _refuse(names: pa.Array, unfit: pa.Array, why: str) -> None:
    if len(found := names.filter(unfit)):
        raise _Unfit(f"the name {found[0].as_py()!r} {why}")


def _names(column: pd.Series) -> pa.Array:
    return as_text(column.drop_duplicates())


WRITERS: dict[str, Writer] = {
    ".csv": _write_exact_csv,
    ".parquet": _write_parquet,
    ".tsv": _write_tsv,
    ".nt": _write_ntriples,
}


def _writer(path: Path, guard: Guard) -> Writer:
    suffix = path.suffix.lower()
    if suffix not in WRITERS:
        raise OutputError(f"Can't write facts to {path}: end its name with {', '.join(WRITERS)}.")
    return write_csv if (suffix, guard.kind) == (".csv", REPORT) else WRITERS[suffix]
