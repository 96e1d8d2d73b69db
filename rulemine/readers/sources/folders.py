"""Which files of a folder or an archive hold the graph, and which part of a split each one is."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from rulemine.errors import InputError
from rulemine.graph.build import PARTS
from rulemine.progress import counted
from rulemine.readers.files import File, name_parts
from rulemine.readers.formats import SIDE_FORMATS, is_readable, read_file
from rulemine.readers.layouts.networks import check_shared_ids
from rulemine.readers.layouts.numbered import read_numbered
from rulemine.readers.rdf import with_own_blank_nodes
from rulemine.readers.records.table import RecordTable
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import Grid, quote_list
from rulemine.readers.tables.interpret import Parsed

_SHARD = r"[-_. ]?(?:part|shard)?[-_. ]?\d+(?:-of-\d+(?:-[0-9a-f]+)?)?"
_PART = re.compile(
    r"(?P<before>.*[-_. ])??(?:(?P<train>train(?:ing)?)|(?P<valid>valid(?:ation)?|val|dev)"
    rf"|(?P<test>test(?:ing)?))(?:{_SHARD})?(?P<after>[-_. ].+?)??(?:(?=[-_. ]){_SHARD})?",
    re.IGNORECASE,
)
_NEGATIVES = re.compile(
    r"(?i)(^|[-_. ])(neg|negs|negatives?|false)"
    r"([-_. ]?(\d+|train|valid|val|dev|test|(triple|fact|edge|link|pair|example|sample)s?))*$"
)
"""test_negatives or negative_samples, but not gram_negative_bacteria."""
_GUESSES = ["subject", "relation", "object", "probability", "reason"]
"""How `infer` heads its table, by which a copy of it is known."""
_METADATA = re.compile(r"(?i)(.*[-_.])?(meta(data)?|manifest|croissant|context)")
_DOCUMENT = re.compile(r"(?i)(.*/)?(readme|licen[cs]e)(\.(txt|md|rst))?")


def read_folder(
    origin: str, paths: Sequence[str], load: Callable[[str], File], settings: ReadSettings
) -> list[tuple[str, Parsed]]:
    """Its tables, each with its name. The first has a notice of the files that were skipped."""
    data = [path for path in paths if not _DOCUMENT.fullmatch(path)]
    main = _without_side_files(data)
    tables: list[tuple[str, Parsed]]
    if numbered := read_numbered(origin, data, load, settings):
        tables, used = [*numbered[0]], numbered[1]
    elif split := _split_files(origin, main):
        used = split
        tables = [(_stem(p), found) for p in used for _, found in read_file(load(p), settings)]
    else:
        used = _joined_files(origin, main, settings)
        tables = [table for path in used for table in read_file(load(path), settings)]
        if len(used) > 1:
            tables = [(name, _with_hint(found)) for name, found in tables]
    guesses = [found.origin for _, found in tables if _holds_guesses(found)]
    tables = [(name, found) for name, found in tables if not _holds_guesses(found)]
    if not tables:
        raise InputError(
            f"{origin} holds only facts that rulemine inferred. Name a file to read it."
        )
    negatives = [path for path in data if path not in used and _NEGATIVES.search(_stem(path))]
    others = [path for path in data if path not in used and path not in negatives]
    skipped = {counted(len(others), "file"): others, "negative examples": negatives}
    return with_skipped(tables, origin, skipped | {"rulemine's own output": guesses})


def with_skipped(
    tables: list[tuple[str, Parsed]], origin: str, skipped: Mapping[str, Sequence[str]]
) -> list[tuple[str, Parsed]]:
    """The tables, of which the first has a notice for each kind of file that was skipped."""
    name, first = tables[0]
    for kind, paths in skipped.items():
        if paths:
            first = _with_notice(first, f"{origin}: skipped {kind}: {quote_list(paths)}.")
    return [(name, first), *tables[1:]]


def into_parts(
    tables: Sequence[tuple[str, Parsed]], settings: ReadSettings
) -> dict[str, list[Parsed]]:
    """Tables that are named for the parts of a split are those parts. Others join train."""
    names = ["" if isinstance(found, RecordTable) else name for name, found in tables]
    check_shared_ids([found for _, found in tables])
    split = find_split(names)
    parts: dict[str, list[Parsed]] = {part: [] for part in PARTS}
    seen: Counter[str] = Counter()
    scopes = []  # blank nodes are shared within a split; a name that comes again starts another
    for number, name in enumerate(names):
        seen[name] += 1
        scopes.append(-seen[name] if name in split else number)
    scoped = with_own_blank_nodes([found for _, found in tables], scopes)
    for name, found in zip(names, scoped, strict=True):
        part = split.get(name, "train")
        if isinstance(found, Grid) and not found.name:
            found = replace(found, name=name or "row")
        title = found.name if isinstance(found, Grid) else name
        if len(tables) > 1 and not settings.key and _NEGATIVES.search(title):
            raise InputError(
                f"{found.origin} is named like a list of false facts. Leave it out (--sheet picks "
                "sheets), or rename it if its rows are true."
            )
        if split and name not in split and _PART.fullmatch(name):
            raise InputError(
                f"It is unclear which part of the split {found.origin} is. Leave it out, or name "
                "it as a further file of a part, such as train2."
            )
        if split and (name not in split or parts[part]):
            found = _with_notice(found, f"{found.origin} is read into the {part} part.")
        parts[part].append(found)
    return {part: found for part, found in parts.items() if found}


def _with_notice(found: Parsed, notice: str) -> Parsed:
    return replace(found, notices=(*found.notices, notice))


def find_split(names: Sequence[str]) -> dict[str, str]:
    """Each name's part, where there is train and a held-out part with the same words around.

    >>> find_split(["wn-train", "wn-train2", "wn-dev", "test_scores"])
    {'wn-train': 'train', 'wn-train2': 'train', 'wn-dev': 'valid'}
    >>> find_split(["train_routes", "stations"])
    {}
    """
    groups: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in names:
        if match := _PART.fullmatch(name):
            around = (match["before"] or "").lower(), (match["after"] or "").lower()
            groups[around][name] = next(part for part in PARTS if match[part])
    splits = [groups[around] for around in sorted(groups) if {"train"} < {*groups[around].values()}]
    if not splits:
        return {}
    counts = Counter(splits[0].values())
    shards = any(re.search(r"(?i)part|shard|-of-", name) for name in splits[0])
    if 1 < counts["train"] == max(counts["valid"], counts["test"]) and not shards:
        raise InputError(
            f"{quote_list([*splits[0]])} may be several splits, or one split in several files. "
            "Name the files of one split, or name each like train-part1."
        )
    return splits[0]


def _without_side_files(paths: Sequence[str]) -> list[str]:
    """Beside other tables, JSON and graph files count only as a part that those lack."""
    side = [path for path in paths if name_parts(path)[1] in SIDE_FORMATS]
    tables = {
        _stem(p) for p in paths if p not in side and (is_readable(p) or _names_part(p, "train"))
    }

    def is_data(stem: str) -> bool:
        if not tables:
            return len(side) == 1 or not _METADATA.fullmatch(stem)
        part = _PART.fullmatch(stem)
        return bool(part and not (part["before"] or part["after"]) and stem not in tables)

    return [path for path in paths if path not in side or is_data(_stem(path))]


def _split_files(origin: str, paths: Sequence[str]) -> list[str]:
    tables = [path for path in paths if is_readable(path) or not name_parts(path)[1]]
    tables = [path for path in tables if not _NEGATIVES.search(_stem(path))]
    split = find_split([*map(_stem, tables)])
    for name, part in split.items():
        _refuse_copies(origin, part, [path for path in tables if _stem(path) == name])
    used = [path for path in tables if _stem(path) in split]
    if used and (
        more := [path for path in tables if path not in used and _names_part(path, "train")]
    ):
        raise InputError(
            f"{origin}: it is unclear whether {quote_list(more)} belongs with the split "
            f"{quote_list(used)}. Name the files to read. "
            "A further file of train is named like train2."
        )
    return used


def _joined_files(origin: str, paths: Sequence[str], settings: ReadSettings) -> list[str]:
    """Without a split, every table is part of one graph."""
    tables = [
        p for p in paths if is_readable(p) or (_names_part(p, "train") and not name_parts(p)[1])
    ]
    if len(tables) > 1 and not settings.key:
        tables = [path for path in tables if not _NEGATIVES.search(_stem(path))]
        _refuse_copies(origin, "train", [path for path in tables if _stem(path).lower() == "train"])
        if held_out := [p for p in tables if re.fullmatch("(?i)valid|val|dev|test", _stem(p))]:
            raise InputError(
                f"{origin} has no train file, but {held_out[0]!r} is named like a held-out part of "
                f"a split. It holds {quote_list(paths, limit=10)}. If that is an ordinary table, "
                "rename it or name the files to read."
            )
        if len({PurePosixPath(path).parent for path in tables}) > 1:
            tables = []
    if not tables:
        holds = (
            f"It holds {quote_list(paths, limit=10)}."
            if paths
            else "It holds no files, and its subfolders aren't read."
        )
        raise InputError(
            f"{origin} has no train file (such as train.txt), nor numbered facts with both "
            f"their dictionaries. {holds} Name the files to read, or join tables "
            "of records with --key."
        )
    return tables


def _holds_guesses(found: Parsed) -> bool:
    return isinstance(found, Grid) and len(found) > 0 and found.row(0)[:5] == _GUESSES


def _with_hint(found: Parsed) -> Parsed:
    if isinstance(found, Grid) and not found.hint:
        return replace(found, hint=" To leave this file out, name the others.")
    return found


def _stem(path: str) -> str:
    return name_parts(path)[0]


def _names_part(path: str, part: str) -> bool:
    match = _PART.fullmatch(_stem(path))
    return bool(match and match[part])


def _refuse_copies(origin: str, part: str, paths: Sequence[str]) -> None:
    if len(paths) > 1:
        raise InputError(
            f"{origin} has {len(paths)} {part} files: {quote_list(paths)}. Keep one there."
        )
