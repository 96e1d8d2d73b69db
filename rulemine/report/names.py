"""Long names, as the report shortens and wraps them."""

import re
from collections import Counter
from collections.abc import Sequence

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


def segments(name: str) -> list[str]:
    """The parts between which a long name may wrap."""
    return re.split(r"(?<=[_./])|(?<=[a-z])(?=[A-Z])", name)


def clipped(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"
