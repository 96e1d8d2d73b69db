"""Settings are frozen dataclasses whose fields carry their own help and range.

The Python keywords, the command line and run.json are all made from those fields, so each
default is written once.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self, get_args, get_origin

from rulemine.errors import OptionError, did_you_mean


def option(
    default: Any,
    help: str,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    choices: Collection[Any] = (),
    metavar: str | None = None,
) -> Any:
    """A field of a Settings class. A field typed `tuple[str, ...]` is a repeatable option."""
    about = {"help": help, "low": low, "high": high, "choices": choices, "metavar": metavar}
    return field(default=default, metadata=about)


def flag(name: str) -> str:
    """`min_support` as it is typed on the command line."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks its fields once, when it is made."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            if value is not None or spec.default is not None:
                value = _checked(spec.name, value, spec.type, spec.metadata)
                object.__setattr__(self, spec.name, value)

    @classmethod
    def pick(cls, options: Mapping[str, Any]) -> Self:
        """The settings among `options` that belong to this class."""
        return cls(**{f.name: options[f.name] for f in fields(cls) if f.name in options})


def refuse_unknown(options: Mapping[str, Any], *groups: type[Settings]) -> None:
    known = [spec.name for group in groups for spec in fields(group)]
    for name in options:
        if name not in known:
            raise OptionError(f"There is no option {name!r}.{did_you_mean(name, known)}")


def check_number(
    name: str, value: Any, kind: type = int, low: float = 1, high: float = math.inf
) -> Any:
    """`value` as a plain int or float, if it is one within the bounds."""
    wanted, noun = (Integral, "a whole number") if kind is int else (Real, "a number")
    is_number = isinstance(value, wanted) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and low <= value <= high):
        bounds = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        raise OptionError(f"{flag(name)} must be {noun} {bounds}, not {value!r}.")
    return kind(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        listed = ", ".join(map(str, choices))
        raise OptionError(f"{flag(name)} must be one of {listed}, not {value!r}.")


def _checked(name: str, value: Any, annotation: Any, about: Mapping[str, Any]) -> Any:
    if get_origin(annotation) is tuple:
        if isinstance(value, str) or not isinstance(value, Collection):
            return () if value is None else (value,)
        return tuple(value)
    kind = (get_args(annotation) or (annotation,))[0]
    if about["choices"]:
        check_choice(name, value, about["choices"])
    elif kind in (int, float):
        return check_number(name, value, kind, about["low"], about["high"])
    elif kind is bool and not isinstance(value, bool):
        raise OptionError(f"{name} must be True or False, not {value!r}.")
    return value
