"""Every error that rulemine raises on purpose. Messages name the cause and the fix."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class RulemineError(Exception):
    """The root of them all. A URL may be typed in any argument's place, and then be quoted."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class InputError(RulemineError):
    """A file, table or stored run that can't be read as it is."""


class OptionError(RulemineError):
    """An option that is unknown, out of range or at odds with another."""


class UnknownNameError(RulemineError):
    """An entity or relation that the graph doesn't have."""


class LimitError(RulemineError):
    """A job past one of the stated limits."""


class TrainingError(RulemineError):
    """Training diverged."""


class OutputError(RulemineError):
    """A result that can't be written where, or in the format that, it was asked for."""


def without_passwords(text: str) -> str:
    """Also from a URL that was taken for a path, and so has lost a slash.

    >>> without_passwords("No run in postgresql:/ada:p@ss@host/shop?password=x")
    'No run in postgresql:/ada:***@host/shop?password=***'
    """
    text = re.sub(r"(?i)(\b(?:ssl)?password=|\bpwd=)\S+", r"\1***", text)
    return re.sub(r"(\w\w:[/\\]{1,2}[^:/\s]*:)(?!\d+(?:/[^@\s]*)?\s).*@", r"\1***@", text)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to end a message with, naming the nearest known words; empty if none is near."""
    wanted = word.casefold()
    spelling = {name.casefold(): name for name in known}
    containing = sorted((name for name in spelling if wanted in name), key=len)[:2]
    # difflib is slow on a million names, so it sees those that share the most letter pairs.
    pairs = {wanted[i : i + 2] for i in range(len(wanted) - 1)}
    likely = sorted(spelling, key=lambda name: -sum(pair in name for pair in pairs))[:2000]
    nearest = list(dict.fromkeys(get_close_matches(wanted, likely) + containing))[:3]
    if not nearest:
        return ""
    return f" Did you mean {' or '.join(repr(spelling[name]) for name in nearest)}?"
