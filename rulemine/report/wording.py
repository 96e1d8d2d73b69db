"""Names, numbers and settings as the report words them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath
from typing import Any

from rulemine.options import flag

PATH_SETTINGS = ("names", "init_vectors", "vectors")
LONGEST_NAME = 120
SEGMENTS_KEPT = ((1, 1), (2, 1), (1, 2), (3, 1), (2, 2), (4, 2))
"""Of a name's first path and of its others, at each attempt to tell it from the rest."""
_PATH_LIKE = re.compile(r"(?:/|\w+://)\S+[^/#\s]")


def short_names(names: Sequence[str]) -> list[str]:
    """Names that are paths or IRIs, cut to the fewest last segments that tell them apart.

    A name that joins two paths with a dot keeps the end of each:
    /film/film/estimated_budget./measurement_unit/money/currency -> estimated_budget.currency
    """
    attempts = dict.fromkeys(names, 0)
    while True:
        short = {name: _last_segments(name, attempt) for name, attempt in attempts.items()}
        uses = Counter(short.values())
        clashing = [name for name in names if uses[short[name]] > 1 and short[name] != name]
        if not clashing:
            return [short[name] for name in names]
        for name in clashing:
            attempts[name] += 1


def _last_segments(name: str, attempt: int) -> str:
    if not _PATH_LIKE.fullmatch(name) or attempt >= len(SEGMENTS_KEPT):
        return name
    paths = enumerate(re.split("[/#]", path) for path in name.split("./"))
    return ".".join("/".join(path[-SEGMENTS_KEPT[attempt][place > 0] :]) for place, path in paths)


def with_short_names(texts: Iterable[str], short: dict[str, str]) -> list[str]:
    """Texts made of atoms, with each relation under its short name."""
    return [
        re.sub(r"(?<!\S)[^\s(]+(?=\()", lambda found: short.get(found[0], found[0]), text)
        for text in texts
    ]


def segments(name: str) -> list[str]:
    """The parts between which a long name may wrap."""
    return re.split(r"(?<=[_./])|(?<=[a-z])(?=[A-Z])", name)


def clipped(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float) -> str:
    """Never 100% for what sometimes fails, nor 0% for what sometimes holds."""
    nearest = int(100 * share + 0.5)  # a half goes up, as it does in the page's script
    return ">99%" if 0.99 < share < 1 else "<1%" if 0 < share < 0.01 else f"{nearest}%"


def lengths_searched(about: dict[str, Any]) -> str:
    lengths = [searched["length"] for searched in about["search"]["lengths"]]
    return "-".join(map(str, sorted({*lengths[:1], *lengths[-1:]})))


def public_settings(about: dict[str, Any]) -> dict[str, str]:
    """The options that have a value. A report gets forwarded, so no folder is named."""
    training = about["training"] or {}
    shown = {}
    for name, given in about["settings"].items():
        value = training.get(name) if given is None else given
        if value is not None and value != []:
            value = _file_name(value) if name in PATH_SETTINGS else value
            parts = value if isinstance(value, list) else [value]
            shown[flag(name)] = ", ".join(map(str, parts))
    return shown | {"--length": lengths_searched(about) or "none"}


def public_notices(about: dict[str, Any]) -> list[str]:
    """The run's notices, without the folders in front of the files that they name."""
    files = [*about["input"]["hashes"], *map(about["settings"].get, PATH_SETTINGS)]
    names = "|".join(re.escape(_file_name(file)) for file in files if file)
    folders = re.compile(rf"\S*[/\\](?:[^\n]*?[/\\])??(?={names})")
    return [folders.sub("", notice) if names else notice for notice in about["notices"]]


def _file_name(path: object) -> str:
    return PureWindowsPath(str(path)).name  # which splits at either kind of slash
