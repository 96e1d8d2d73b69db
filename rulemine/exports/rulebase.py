"""What every export of rules starts from."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from rulemine.errors import OutputError
from rulemine.exports.settings import ExportSettings, Selection
from rulemine.rules.measures import Sieve
from rulemine.rules.rule import VARIABLES, Rule, rules_of
from rulemine.rules.settings import Thresholds


def selected(table: pd.DataFrame, selection: Selection) -> pd.DataFrame:
    """The rules keep their ranks."""
    return table[Sieve(Thresholds.pick(asdict(selection))).passes(table)][: selection.top]


@dataclass(frozen=True, eq=False)
class RuleBase:
    table: pd.DataFrame
    distinct: bool
    settings: ExportSettings

    def __iter__(self) -> Iterator[tuple[Rule, Any]]:
        """Each rule with its row."""
        return zip(rules_of(self.table), self.table.itertuples(), strict=True)

    def unequal(self, rule: Rule) -> list[tuple[str, str]]:
        """The pairs of variables that must stand for different entities."""
        return list(combinations(VARIABLES[: len(rule.body) + 1], 2)) if self.distinct else []


def caption(row: Any) -> str:
    """For a comment. It has no names, since each language has its own ways out of a comment."""
    about, why = ("", "") if row.exact else ("about ", ", estimated from a sample")
    return f"Rule {row.rank} holds for {about}{row.support:,} of {row.body_size:,} pairs{why}."


def carried(name: str, unfit: str, language: str) -> str:
    """The name, unless it has a match of the pattern `unfit`."""
    if found := re.search(unfit, name):
        raise OutputError(
            f"{language} can't carry the {found[0]!r} in the name {name!r}. "
            "Rename it in the facts, or choose another --format."
        )
    return name
