"""Facts as files. The extension picks the format."""

import csv
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rulemine.errors import OutputError, RulemineError
from rulemine.exports.csv import write_csv
from rulemine.exports.files import check_writable, replacing
from rulemine.exports.iris import is_iri
from rulemine.graph.build import COLUMNS
from rulemine.progress import counted
from rulemine.readers.read import read_graph


def write_facts(frame: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write a frame whose first three columns are the subject, relation and object.

    A .csv file is a report. The other formats read back as the same facts, or are refused.
    """
    write = _writer(Path(path))
    frame = frame.set_axis([*COLUMNS, *frame.columns[3:]], axis=1)
    with replacing(path) as draft:
        try:
            write(frame, draft)
        except _Unfit as unfit:
            raise OutputError(f"Can't write {path}: {unfit}. Use .parquet instead.") from None


def check_facts_path(path: str | PathLike[str]) -> None:
    """Refuse, before long work, an extension or a place that `write_facts` would refuse."""
    _writer(Path(path))
    check_writable(path)


def check_nothing_lost(facts: pd.DataFrame, path: Path) -> None:
    """Refuse to write facts over a file that holds anything else."""
    file = path.expanduser()
    if file.is_file() and file.stat().st_size and (loss := _loss(facts, file)):
        raise OutputError(f"{path} exists and {loss}. Move it, or choose another --out.")


def _loss(facts: pd.DataFrame, file: Path) -> str:
    try:
        with TemporaryDirectory() as folder:  # a report's quotes would read back as other names
            _writer(file)(facts, again := Path(folder, file.name))
            if again.read_bytes() == file.read_bytes():
                return ""
        held, width = read_graph(file).to_frame(), _width(file)
    except (RulemineError, OSError, csv.Error, _Unfit):
        return "can't be compared with these facts"
    if lacking := len(held) - len(held.merge(facts, on=list(COLUMNS))):
        return f"holds {counted(lacking, 'fact')} that would be lost"
    return "has further columns that would be lost" if width > len(COLUMNS) else ""


def _width(file: Path) -> int:
    if file.suffix.lower() == ".parquet":
        return len(pq.read_schema(file))
    if file.suffix.lower() == ".nt":
        return len(COLUMNS)
    lines = file.read_text("utf-8", "replace").strip().split("\n")
    separator = "\t" if "\t" in lines[0] else max(",;|", key=lines[0].count)
    return max(map(len, csv.reader(lines, delimiter=separator)))


class _Unfit(Exception):
    """The format can't carry these names."""


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    pq.write_table(pa.Table.from_pandas(frame, preserve_index=False), path, compression="zstd")


def _write_tsv(frame: pd.DataFrame, path: Path) -> None:
    cells = [_text(column) for _, column in frame.items()]
    for names in cells[:3]:
        _refuse(names, pc.match_substring_regex(names, r"[\t\r\n\x00]"), "has a tab or a line end")
    lines = pc.binary_join_element_wise(*map(_tsv_cells, cells), "\t")
    _write_lines(path, ["\t".join(map(str, frame.columns)), *lines.to_pylist()])
    _read_back(frame, path)


def _tsv_cells(text: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.replace_substring_regex(text, r"[\t\r\n\x00]", " ")  # only later columns have them
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.starts_with(text, '"'), quoted, text)


def _write_ntriples(frame: pd.DataFrame, path: Path) -> None:
    terms = []
    for column, others in zip(COLUMNS, ("^_:", r"^\b\B", '^(_:|")'), strict=True):
        names = _text(frame[column])
        iris = pa.array(filter(is_iri, pc.unique(names).to_pylist()), pa.string())
        iri, other = pc.is_in(names, iris), pc.match_substring_regex(names, others)
        _refuse(names, pc.invert(pc.or_(iri, other)), f"is not an IRI, as an RDF {column} must be")
        terms.append(pc.if_else(iri, pc.binary_join_element_wise("<", names, ">", ""), names))
    _write_lines(path, pc.binary_join_element_wise(*terms, ".", " ").to_pylist())
    _read_back(frame, path)


def _read_back(frame: pd.DataFrame, path: Path) -> None:
    """The reader has the last word on what a file means, so ask it."""
    if frame.empty:
        return
    try:
        found = read_graph(path).to_frame()
    except RulemineError as error:
        cause = str(error).removeprefix(str(path)).strip(" ,:.")
        raise _Unfit(f"it would not read back ({cause})") from error
    for column in COLUMNS:
        names = _text(frame[column])
        lost = pc.invert(pc.is_in(names, pc.unique(_text(found[column]))))
        _refuse(names, lost, "would read back as another name")
    if len(found) != len(frame.iloc[:, :3].drop_duplicates()):
        raise _Unfit("a fact would read back as the header")


def _refuse(names: pa.ChunkedArray, unfit: pa.ChunkedArray, why: str) -> None:
    if len(found := names.filter(unfit)):
        raise _Unfit(f"the name {found[0].as_py()!r} {why}")


def _text(column: pd.Series) -> pa.ChunkedArray:
    return pa.chunked_array(pa.array(column, from_pandas=True)).cast(pa.string()).fill_null("")


def _write_lines(path: Path, lines: list[str]) -> None:
    path.write_text("\n".join([*lines, ""]), encoding="utf-8", newline="")


WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": write_csv,
    ".parquet": _write_parquet,
    ".tsv": _write_tsv,
    ".nt": _write_ntriples,
}


def _writer(path: Path) -> Callable[[pd.DataFrame, Path], None]:
    if path.suffix.lower() not in WRITERS:
        raise OutputError(f"Can't write facts to {path}: end its name with {', '.join(WRITERS)}.")
    return WRITERS[path.suffix.lower()]
