"""What to search for."""

import re
from dataclasses import dataclass
from typing import Any

from rulemine.errors import OptionError
from rulemine.options import Settings, check_choice, check_number, option
from rulemine.rules.settings import ORDERS

MAX_LENGTH, MAX_CONDITIONS = 10, 5
KINDS = ("path", "refined", "value", "dependency")


@dataclass(frozen=True, kw_only=True)
class SearchSettings(Settings):
    variables: str = option(
        "distinct",
        "Whether a rule's variables stand for different entities, or may coincide.",
        choices=("distinct", "free"),
    )
    length: Any = option(
        "1-2", "Steps in a rule's body: exactly 2, or a range like 1-3.", metavar="N"
    )
    kinds: Any = option(
        None,
        f"Kinds of rule, with commas: {', '.join(KINDS)}, or all. Without it, all where the graph "
        "has values, else path.",
        metavar="KINDS",
    )
    conditions: int = option(2, "The most conditions in a rule.", low=0, high=MAX_CONDITIONS)
    significance: float = option(
        0.05,
        "The risk of listing any rule that chance explains; 1 lists all that pass the thresholds.",
        low=1e-100,
        high=1,
    )
    search: str = option(
        "auto",
        "Count every candidate, each head's nearest, or all where the budget allows; "
        "embedrule is the algorithm of Yang et al. 2015.",
        choices=("auto", "all", "nearest", "embedrule"),
    )
    nearest: int = option(100, "How many of each head's nearest paths to list.", low=1, high=10**5)
    max_distance: float | None = option(None, "Keep only rules this near to their head.", low=0)
    budget: float = option(
        60.0, "Effort for the search, in seconds of two cores.", low=0.01, metavar="SECONDS"
    )
    rank_by: str | None = option(
        None, "Order of the rules: score, or confidence with --search embedrule.", choices=ORDERS
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "length", _parse_length(self.length))
        if self.kinds is not None:
            object.__setattr__(self, "kinds", _parse_kinds(self.kinds))
        if self.kinds == ("value",) and self.conditions == 0:
            raise OptionError("A value rule needs a condition, so --conditions can't be 0.")
        if self.rank_by is None:
            usual = "confidence" if self.search == "embedrule" else "score"
            object.__setattr__(self, "rank_by", usual)

    @property
    def distinct(self) -> bool:
        return self.variables == "distinct"

    @property
    def lengths(self) -> range:
        return range(self.length[0], self.length[1] + 1)

    def use_of_distance(self) -> str | None:
        """The option, if any, that can't do without a model that composes relations."""
        if self.search in ("nearest", "embedrule"):
            return f"--search {self.search}"
        if self.max_distance is not None:
            return "--max-distance"
        return "--rank-by distance" if self.rank_by == "distance" else None


def _parse_kinds(kinds: Any) -> tuple[str, ...]:
    """ "value,path", ["value", "path"] or "all", in the order of KINDS."""
    given = kinds if isinstance(kinds, tuple | list | set) else [kinds]
    names = [name for part in given for name in re.findall(r"[^\s,]+", str(part).lower())]
    for name in names or [""]:
        check_choice("kinds", name, (*KINDS, "all"))
    return tuple(kind for kind in KINDS if kind in names or "all" in names)


def _parse_length(length: Any) -> tuple[int, int]:
    """2, "2", "1-3" or (1, 3) as the shortest and longest length."""
    if isinstance(length, str):
        match = re.fullmatch(r"\s*(\d+)\s*(?:[-–]\s*(\d+)\s*)?", length)
        bounds = [int(bound) for bound in match.groups() if bound] if match else []
    else:
        bounds = list(length) if isinstance(length, tuple | list) else [length]
    bounds = [check_number("length", bound, high=MAX_LENGTH) for bound in bounds]
    if len(bounds) not in (1, 2) or bounds[0] > bounds[-1]:
        raise OptionError(f"--length must be a number like 2 or a range like 1-3, not {length!r}.")
    return bounds[0], bounds[-1]
