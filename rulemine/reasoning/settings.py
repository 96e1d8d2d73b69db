"""The options of chaining rules and of asking a question of several hops."""

from dataclasses import dataclass, fields
from typing import Any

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
        if self.depth is None:
            for spec in fields(self):
                if getattr(self, spec.name) not in (None, spec.default):
                    raise OptionError(f"{flag(spec.name)} is for chaining rules: add --depth.")
        elif self.depth != "all" and not (str(self.depth).isdecimal() and int(self.depth) > 0):
            raise OptionError(f"--depth must be a number from 1, or all, not {self.depth!r}.")

    @property
    def rounds(self) -> float:
        return float("inf") if self.depth == "all" else int(self.depth or 0)


@dataclass(frozen=True, kw_only=True)
class ProofSettings(ChainSettings):
    depth: Any = option("all", "Look for a proof of up to N rounds of rules.", metavar="N")


@dataclass(frozen=True, kw_only=True)
class QuerySettings(Settings):
    top: int = option(20, "How many answers to give.", low=1, high=10**7)
