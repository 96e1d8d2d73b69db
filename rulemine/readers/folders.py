"""Which files of a folder or an archive hold the graph, and which part each one is."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from rulemine.errors import InputError
from rulemine.graph.build import PARTS
from rulemine.readers import openke
from rulemine.readers.files import File, name_parts
from rulemine.readers.formats import is_readable, read_file
from rulemine.readers.grid import shown
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables import Found

_SPELLINGS = {"train": "train(ing)?", "valid": "valid(ation)?|val|dev", "test": "test(ing)?"}


def read_folder(
    origin: str, paths: Sequence[str], load: Callable[[str], File], settings: ReadSettings
) -> list[tuple[str, Found]]:
    """Its tables, each with its name."""
    by_name = {PurePosixPath(path).name: path for path in paths}
    if all(name in by_name for name in openke.NEEDED):
        _only(origin, "train", [path for path in paths if path.endswith(openke.NEEDED[0])])
        readings = openke.read_openke(by_name, lambda name: load(by_name[name]), settings.encoding)
        return list(readings.items())

    readable = [path for path in paths if is_readable(path) or not name_parts(path)[1]]
    if files := _part_files(origin, readable):
        return [
            (part, found)
            for part, path in files.items()
            for _, found in read_file(load(path), settings)
        ]
    tables = [
        path
        for path in filter(is_readable, paths)
        if not name_parts(path)[0].lower().startswith(("readme", "license"))
    ]
    if len(tables) == 1 or (tables and settings.key):
        return [found for path in tables for found in read_file(load(path), settings)]
    holds = f"It holds {shown(paths, most=10)}." if paths else "It holds no files."
    raise InputError(
        f"{origin} has no train file (such as train.txt), nor OpenKE's {', '.join(openke.NEEDED)}. "
        f"{holds} Name the files to read, or join tables of records with --key."
    )


def into_parts(tables: Sequence[tuple[str, Found]]) -> dict[str, list[Found]]:
    """Tables that are named for parts, train among them, are those parts. Others are one graph."""
    parts = [_part(name) for name, _ in tables]
    if None in parts or "train" not in parts:
        return {"train": [found for _, found in tables]}
    return {
        part: [found for name, found in tables if _part(name) == part]
        for part in PARTS
        if part in parts
    }


def _part(name: str) -> str | None:
    matches = (p for p, words in _SPELLINGS.items() if re.fullmatch(f"(?i){words}", name))
    return next(matches, None)


def _part_files(origin: str, paths: Sequence[str]) -> dict[str, str]:
    """train.txt, or failing that wordnet-train.txt or train_triples.txt, and its like."""
    for pattern in (r"()(\w+)()", r"(.+[-_. ])([a-z]+)()", r"()([a-z]+)([-_. ].+)"):
        stems = {path: re.fullmatch(pattern, name_parts(path)[0].lower()) for path in paths}
        found = {path: (_part(m[2]), m[1], m[3]) for path, m in stems.items() if m}
        if trains := [path for path in found if found[path][0] == "train"]:
            around = found[_only(origin, "train", trains)][1:]
            files = {part: [p for p in found if found[p] == (part, *around)] for part in PARTS}
            return {part: _only(origin, part, files[part]) for part in PARTS if files[part]}
    return {}


def _only(origin: str, part: str, paths: Sequence[str]) -> str:
    if len(paths) > 1:
        raise InputError(f"{origin} has {len(paths)} {part} files: {shown(paths)}. Keep one there.")
    return paths[0]
