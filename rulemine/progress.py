"""How a long job tells where it is. Unless it is asked to, the library prints nothing."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.table import Column

Progress = Callable[[str, float, str], None]
"""Called with the stage's title, the share of it that is done (0 to 1) and a short note."""
Report = Callable[[float], None]
"""Called with the share of one task that is done."""

SECONDS_BETWEEN_LINES = 10
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def silent(stage: str, done: float, note: str) -> None:
    """The progress of a caller who asked for none."""


def unreported(done: float) -> None:
    """The report of a task whose caller asked for none."""


def counted(count: int, noun: str) -> str:
    """1 fact; 2,000 facts; 3 entities."""
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def percent(share: float) -> str:
    """Never 100% for what sometimes fails, nor 0% for what sometimes holds."""
    nearest = int(100 * share + 0.5)  # a half goes up, as it does in the page's script
    return ">99%" if 0.99 < share < 1 else "<1%" if 0 < share < 0.01 else f"{nearest}%"


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that no name can steer a terminal."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


class Log:
    """Keeps a job's notices and the seconds of its stages, and shows them on standard error."""

    def __init__(self, quiet: bool) -> None:
        self.notices: list[str] = []
        self.seconds: dict[str, float] = {}
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False
        )
        self._bar = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(bar_width=20),
            bars.TextColumn("{task.fields[note]}", markup=False, table_column=Column(no_wrap=True)),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=quiet or not (self._console.is_terminal or self._console.is_jupyter),
        )
        self._task = self._bar.add_task("", total=1, note="")
        self._last_line = time.monotonic()

    @contextmanager
    def stage(self, name: str, title: str) -> Iterator[None]:
        began = time.perf_counter()
        self.progress(title, 0, "")
        if not self._bar.disable:
            self._bar.start()
        try:
            yield
        finally:
            if not self._bar.disable:
                self._bar.stop()
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - began, 3)

    def progress(self, stage: str, done: float, note: str) -> None:
        if not self._bar.disable:
            self._bar.update(self._task, description=stage, completed=done, note=note)
        elif time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self.say(f"{stage}: {done:.0%} {note}".strip())

    def say(self, line: str) -> None:
        self._console.print(printable(line), soft_wrap=not self._console.is_terminal)
        self._last_line = time.monotonic()

    def notice(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.notices.append(line)
            self.say(line)
