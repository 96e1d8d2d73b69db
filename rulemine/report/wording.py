"""Numbers and settings as the report words them."""

import re
from pathlib import PureWindowsPath
from typing import Any

from rulemine.graph.graph import Graph
from rulemine.options import flag
from rulemine.readers.settings import ReadSettings

PATH_SETTINGS = ("names", "init_vectors", "vectors")


def nouns(graph: Graph) -> dict[str, str]:
    """What the page calls an entity, a relation, and the two ends of a path."""
    words = ("record", "column", "case") if graph.schema.tables else ("entity", "relation", "pair")
    return dict(zip(("entity", "relation", "pair"), words, strict=True))


def lengths_searched(about: dict[str, Any]) -> str:
    lengths = [searched["length"] for searched in about["search"]["lengths"]]
    return "-".join(map(str, sorted({*lengths[:1], *lengths[-1:]})))


def public_settings(about: dict[str, Any]) -> dict[str, str]:
    """The options that have a value. A report gets forwarded, so no folder is named."""
    training = about["training"] or {}
    shown = {}
    for name, given in about["settings"].items():
        value = training.get(name) if given is None else given
        is_unset = value is None or value == [] or (value is False and name not in training)
        # Only a networkx graph has edge attributes, so the default says nothing.
        if not is_unset and (name, value) != ("edge_attribute", ReadSettings.edge_attribute):
            value = _file_name(value) if name in PATH_SETTINGS else value
            parts = value if isinstance(value, list) else [value]
            shown[flag(name)] = ", ".join(map(_spelled, parts))
    return shown | {"--length": lengths_searched(about) or "none"}


def public_notices(about: dict[str, Any]) -> list[str]:
    """The run's notices, without the folders in front of the files that they name."""
    files = [*about["input"]["hashes"], *map(about["settings"].get, PATH_SETTINGS)]
    names = "|".join(re.escape(_file_name(file)) for file in files if file)
    folders = re.compile(rf"\S*[/\\](?:[^\n]*?[/\\])??(?={names})")
    return [folders.sub("", notice) if names else notice for notice in about["notices"]]


def _spelled(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _file_name(path: object) -> str:
    return PureWindowsPath(str(path)).name  # which splits at either kind of slash
