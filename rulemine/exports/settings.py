"""What to export, and how the facts are named at the other end."""

from dataclasses import dataclass

from rulemine.errors import OptionError
from rulemine.options import Settings, option

FORMAT_NAMES = (
    *("checks", "sql", "sparql", "cypher", "datalog", "amie", "anyburl"),
    *("xlsx", "html", "vectors"),
)
"""Those of `formats.FORMATS`, which `--help` must not wait to import."""


@dataclass(frozen=True, kw_only=True)
class Selection(Settings):
    """Unless they are given, every rule is exported; as checks, those that nearly always hold."""

    top: int | None = option(None, "Export only the first N rules that pass.", low=1)
    min_support: int = option(0, "Export rules that hold for at least this many pairs.", low=0)
    min_confidence: float = option(0.0, "Export rules that hold this often.", low=0, high=1)
    min_head_coverage: float = option(0.0, "Export rules with this head coverage.", low=0, high=1)
    min_pca_confidence: float = option(0.0, "Export rules with this PCA confidence.", low=0, high=1)


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Settings):
    format: str | None = option(None, "What to write.", choices=FORMAT_NAMES)
    out: str | None = option(None, "The file to write; for vectors, a folder.", metavar="FILE")
    base: str = option(
        "http://example.org/", "For sparql: the IRI that plain names are put after.", metavar="IRI"
    )
    node_property: str = option(
        "name", "For cypher: the property that holds a node's name.", metavar="NAME"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.format is None or self.out is None:
            raise OptionError(f"Give --out FILE and a --format: {', '.join(FORMAT_NAMES)}.")
