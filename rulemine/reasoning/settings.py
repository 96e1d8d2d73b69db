"""The options of chaining rules, of explaining a fact, and of asking a question of several hops."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from rulemine.errors import OptionError
from rulemine.options import Settings, flag, option


@dataclass(frozen=True, kw_only=True)
class ChainSettings(Settings):
    depth: Any = option(
        None, "Chain the rules for N rounds, or with `all` until nothing changes.", metavar="N"
    )
    min_confidence: float = option(
        0.8, "Chain only rules that hold at least this often.", low=0, high=1
    )
    max_facts: int = option(10**6, "Stop chaining at this many new facts.", low=1, high=10**8)

    def __post_init__(self) -> None:
        super().__post_init__()
        is_number = str(self.depth).isdecimal() and int(self.depth) > 0
        if not is_number and self.depth not in (None, "all"):
            raise OptionError(f"--depth must be a number from 1, or all, not {self.depth!r}.")

    @classmethod
    def pick(cls, options: Mapping[str, Any]) -> Self:
        settings = super().pick(options)
        for name in ("min_confidence", "max_facts"):
            if settings.depth is None and name in options:
                raise OptionError(f"{flag(name)} is for chaining rules: add --depth.")
        return settings

    @property
    def rounds(self) -> float:
        return float("inf") if self.depth == "all" else int(self.depth or 0)


@dataclass(frozen=True, kw_only=True)
class ExplainSettings(ChainSettings):
    top: int = option(50, "The most supporting rules to show.", low=1)
    paths: int = option(3, "The most paths to show for each rule.", low=1)
    depth: Any = option("all", "Look for a proof of up to N rounds of rules.", metavar="N")


@dataclass(frozen=True, kw_only=True)
class QuerySettings(Settings):
    top: int = option(20, "How many answers to give.", low=1, high=10**7)


@dataclass(frozen=True, kw_only=True)
class ViolationSettings(Settings):
    rule: int | None = option(
        None, "Only this rule, and not all that nearly always hold.", low=1, metavar="RANK"
    )
