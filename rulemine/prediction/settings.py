"""The options of the commands that ask a run about facts."""

from dataclasses import dataclass

from rulemine.errors import OptionError
from rulemine.options import Settings, option

DEFAULT_TOP = 1000
"""The most facts that `infer` gives unasked, beside blanks."""


@dataclass(frozen=True, kw_only=True)
class PredictSettings(Settings):
    subject: str | None = option(None, "The fact's subject.")
    relation: str | None = option(None, "The fact's relation.")
    object: str | None = option(None, "The fact's object.")
    top: int = option(10, "How many answers to give.", low=1, high=10**5)

    def __post_init__(self) -> None:
        super().__post_init__()
        if [self.subject, self.relation, self.object].count(None) != 1:
            raise OptionError("Give exactly two of --subject, --relation and --object.")


@dataclass(frozen=True, kw_only=True)
class InferSettings(Settings):
    relation: tuple[str, ...] = option((), "Infer only facts of this relation.", metavar="RELATION")
    top: int | None = option(
        None, "How many facts to give. Without it, those that are worth reading.", low=1, high=10**7
    )
    min_probability: float | None = option(
        None, "Give the facts that are at least this probable.", low=0, high=1
    )
