"""The options of `check`."""

from dataclasses import dataclass

from rulemine.options import Settings, option
from rulemine.readers.settings import ReadSettings
from rulemine.rules.settings import ORDERS


@dataclass(frozen=True, kw_only=True)
class CheckSettings(Settings):
    variables: str | None = option(
        None,
        "Whether variables may coincide; without it, as in the run, free for AMIE's rules, "
        "else distinct.",
        choices=("distinct", "free"),
    )
    rank_by: str = option(
        "score", "Order of the rules.", choices=[order for order in ORDERS if order != "distance"]
    )
    rules_encoding: str = option(
        "utf-8", "The encoding of RULES; --encoding is that of GRAPH.", metavar="ENCODING"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        ReadSettings(encoding=self.rules_encoding)  # refuses an unknown one
