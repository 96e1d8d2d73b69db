"""The rules that a file lists, with the numbers that it gives for them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rulemine.errors import InputError
from rulemine.graph.graph import Graph
from rulemine.readers.excel import WORKBOOKS, read_sheets
from rulemine.readers.files import File, load, refusing_damage
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.vocabulary import name_key
from rulemine.rules.notation import ARROW, NotARule, UnsupportedRule, is_amie, parse_rule
from rulemine.rules.rule import Rule, path_rule
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.table import RISKY, SHARES, WHOLE_NUMBERS

TITLES = {name_key(column): column for column in ("rule", *WHOLE_NUMBERS, *SHARES)} | {
    "standardconfidence": "confidence",
    "stdconfidence": "confidence",
    "positiveexamples": "support",
}
ANYBURL = ("body_size", "support", "confidence", "rule")
AMIE = ("rule", "head_coverage", "confidence", "pca_confidence", "support", "body_size")
_ANYBURL_LINE = re.compile(
    r'"?([\d.]+)[\s;,"]+([\d.]+)[\s;,"]+(\d(?:[.,]\d+)?(?:[eE]-\d+)?)[\s;,"]+(.+?)"?'
)
_GROUPED = re.compile(r"\d{1,3}([,.'’\s]\d{3})+")
_GUARD = re.compile(f"^'(?={RISKY})")
_COMMENT = re.compile(r"\s*(#|% |// )")
_AMIES_PROGRESS = re.compile(r"(?m)^Starting the mining phase\.\.\. (Using \d+ threads)?")
"""AMIE doesn't end this line, so what it prints next may stand on it."""
_AMIES_PREFIX = re.compile(r"(?m)^([\w.-]*):\s*<?(\w+:[^\s>]+)>?\s*$")
_AMIES_NUMBER = re.compile(r"(.*=>\s*(?:\S+\s+\S+\s+\S+|\S+\)))[\s;]+(\d[\d.,]*(?:[eE]-?\d+)?%?)")
_BULLET = re.compile(r"^(\d+[.)]|[-*•])\s+")


class Entry(NamedTuple):
    place: str
    text: str
    numbers: dict[str, float]
    rule: Rule[str] | None = None
    """Where it is known apart from its text, which an odd name can make ambiguous."""


def parse_entries(
    entries: Iterable[Entry], graph: Graph
) -> tuple[list[tuple[Entry, Rule[str]]], list[tuple[str, str, str]]]:
    """The entries with their rules; and the place, text and reason of those that are skipped."""
    parsed, skipped, relations = [], [], {*graph.relations.ids, *graph.relations.labels}
    for entry in entries:
        try:
            parsed.append((entry, entry.rule or parse_rule(entry.text, relations)))
        except UnsupportedRule as reason:
            skipped.append((entry.place, entry.text, str(reason)))
        except NotARule as error:
            raise InputError(
                f"{entry.place}: {error}. Write a rule as R(a, b) & S(b, c) => H(a, c), "
                "and start a comment with #."
            ) from None
    return parsed, skipped


def given_numbers(entries: Iterable[Entry]) -> pd.DataFrame:
    """`given_support` and so on, for the numbers that some entry has."""
    given = pd.DataFrame([entry.numbers for entry in entries], columns=[*WHOLE_NUMBERS, *SHARES])
    given = (
        given.astype(float).astype(dict.fromkeys(WHOLE_NUMBERS, "Int64")).dropna(axis=1, how="all")
    )
    return given.add_prefix("given_")


def set_entries(rules: RuleSet, graph: Graph) -> list[Entry]:
    rows = rules.measures[[*WHOLE_NUMBERS, *SHARES]].to_dict("records")
    return [
        Entry(f"Rule {numbers['rank']}", text, {str(k): v for k, v in numbers.items()}, rule)
        for rule, text, numbers in zip(rules.named(graph), rules.texts(graph), rows, strict=True)
    ]


def read_entries(path: Path, encoding: str) -> list[Entry]:
    if path.is_file() and path.stat().st_size == 0:
        return []
    file = load(path)
    if file.suffix == ".parquet":
        with refusing_damage(file.name, ValueError):
            return frame_entries(file.name, pd.read_parquet(io.BytesIO(file.content())))
    if file.suffix in WORKBOOKS:
        return _sheet_entries(file)
    try:
        text = file.text(encoding)
    except InputError as error:
        raise InputError(str(error).replace("--encoding", "--rules-encoding")) from None
    return text_entries(file.name, text)


def text_entries(origin: str, text: str) -> list[Entry]:
    """Of a table from its header on, if it has one; else of each line."""
    lines = _without_amies_prefixes(_AMIES_PROGRESS.sub("", text)).split("\n")
    for first, line in enumerate(lines):
        separator = max("\t,;|", key=line.count)
        cells = line.split(separator)
        if _is_header(cells) and not _is_comment(cells[0]) and not ARROW.search(line):
            rows = csv.reader((f"{line}\n" for line in lines[first:]), delimiter=separator)
            with refusing_damage(origin, csv.Error):
                return _table(
                    (f"{origin}, line {first + rows.line_num}", unguarded(row)) for row in rows
                )
    return [
        _line(f"{origin}, line {number}", line.strip())
        for number, line in enumerate(lines, start=1)
        if line.strip() and not _COMMENT.match(line)
    ]


def frame_entries(origin: str, frame: pd.DataFrame) -> list[Entry]:
    titles = list(map(str, frame.columns))
    if not _is_header(titles):
        raise InputError(f"{origin} has no column `rule`.")
    cells = frame.astype(object).where(frame.notna(), "").astype(str).to_numpy().tolist()
    return _table((f"{origin}, row {n}", row) for n, row in enumerate([titles, *cells]))


def _without_amies_prefixes(text: str) -> str:
    """After a line like `p1:http://ex.org/`, AMIE writes `p1:Born` for an IRI."""
    if not (prefixes := dict(_AMIES_PREFIX.findall(text))):
        return text
    abbreviated = rf"(?<![^\s(,])<?({'|'.join(map(re.escape, prefixes))}):([^\s(),>]*)>?"
    text = _AMIES_PREFIX.sub(lambda line: "\n" * line[0].count("\n"), text)
    return re.sub(abbreviated, lambda name: f"<{prefixes[name[1]]}{name[2]}>", text)


def _sheet_entries(file: File) -> list[Entry]:
    """Of the first sheet that has a column `rule`."""
    for grid in read_sheets(file, ReadSettings()).values():
        for first in range(len(grid)):
            if _is_header(grid.row(first)):
                return _table((grid.place(row), grid.row(row)) for row in range(first, len(grid)))
    raise InputError(f"{file.name} has no sheet with a column `rule`.")


def _is_header(cells: Sequence[str]) -> bool:
    return any(cell.strip('" \xa0').casefold() == "rule" for cell in cells)


def _is_comment(first_cell: str) -> bool:
    """A lone # is the title of a column of numbers."""
    return bool(_COMMENT.match(first_cell)) and first_cell.strip() != "#"


def _table(rows: Iterable[tuple[str, Sequence[str]]]) -> list[Entry]:
    rows = iter(rows)
    titles = [TITLES.get(name_key(title), name_key(title)) for title in next(rows)[1]]
    entries = []
    for place, cells in rows:
        filled = [cell for cell in cells if cell.strip()]
        is_aside = len(filled) == 1 < len(titles) or any(map(_is_comment, filled[:1]))
        is_note = is_aside and not any(map(ARROW.search, filled))  # AMIE's log too
        if filled and not is_note and not _is_header(cells):
            entries.append(_entry(place, dict(zip(titles, cells, strict=False))))
    return entries


def _line(place: str, line: str) -> Entry:
    if found := _ANYBURL_LINE.fullmatch(line):
        return _entry(place, dict(zip(ANYBURL, found.groups(), strict=True)))
    if is_amie(line) and (found := _AMIES_NUMBER.fullmatch(line)):
        is_count = found[2].isdecimal() and int(found[2]) > 1
        return _entry(place, {"rule": found[1], "support" if is_count else "confidence": found[2]})
    if is_amie(line) and (found := re.match(r"(.*=>\s*\S.*?)\t(-?\d[\d.,]*\t.*)", line)):
        return _entry(place, dict(zip(AMIE, [found[1], *found[2].split("\t")], strict=False)))
    return Entry(place, _BULLET.sub("", line), {})


def _entry(place: str, cells: dict[str, str]) -> Entry:
    given = [column for column in (*WHOLE_NUMBERS, *SHARES) if cells.get(column, "").strip()]
    numbers = {column: _number(place, column, cells[column].strip()) for column in given}
    steps: list[tuple[str, bool]] = []
    while name := cells.get(f"body{len(steps) + 1}"):
        steps.append((name, cells.get(f"inverse{len(steps) + 1}", "").casefold() == "true"))
    # The text decides: a spreadsheet leaves it alone, but makes a date of the name 1-2.
    text, rule = cells.get("rule", ""), path_rule(cells.get("head", ""), steps)
    return Entry(place, text.strip(), numbers, rule if steps and str(rule) == text else None)


def unguarded(cells: list[str]) -> list[str]:
    """Without the quote that a CSV report puts before text that looks like a formula."""
    return [_GUARD.sub("", cell) for cell in cells]


def _number(place: str, column: str, cell: str) -> float:
    """As any locale writes it: counts are whole and shares at most 1, so 1,234 is unambiguous."""
    text = re.sub(r"\D", "", cell) if column in WHOLE_NUMBERS and _GROUPED.fullmatch(cell) else cell
    with suppress(ValueError):
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
        if not value >= 0:  # how AMIE marks what it didn't compute
            return float("nan")
        if value.is_integer() and value < 2**62 if column in WHOLE_NUMBERS else value <= 1:
            return value
    kind = "a whole number" if column in WHOLE_NUMBERS else "a number from 0 to 1"
    raise InputError(f"{place}: {column} must be {kind}, not {cell!r}. Correct it or empty it.")
