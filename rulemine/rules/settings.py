"""Which rules to keep, and in what order."""

from dataclasses import dataclass

from rulemine.options import Settings, option

ORDERS = ("score", "distance", "confidence", "pca_confidence", "support", "head_coverage")


@dataclass(frozen=True, kw_only=True)
class Thresholds(Settings):
    """Each is the least value that a rule may have in the column of its name."""

    min_support: int = option(2, "Keep rules that hold for at least this many pairs.", low=0)
    min_confidence: float = option(0.1, "Keep rules that hold at least this often.", low=0, high=1)
    min_head_coverage: float = option(
        0.01, "Keep rules that explain at least this share of the head's facts.", low=0, high=1
    )
    min_pca_confidence: float = option(
        0.0, "Keep rules with at least this PCA confidence.", low=0, high=1
    )
