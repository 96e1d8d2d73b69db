"""How a long stage tells its caller where it is. The library itself prints nothing."""

from collections.abc import Callable

Progress = Callable[[str, float, str], None]
"""Called with the stage's title, the share of it that is done (0 to 1) and a short note."""


def silent(stage: str, done: float, note: str) -> None:
    """The progress of a caller who asked for none."""
