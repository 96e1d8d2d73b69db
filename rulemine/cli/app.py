"""The `rulemine` command."""

import atexit
import gc
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from rulemine.cli import applying, asking, mining, sharing
from rulemine.cli.parameters import Command
from rulemine.cli.printing import say, use_ascii_fallback
from rulemine.errors import RulemineError, without_passwords
from rulemine.version import __version__

COMMANDS = [
    *(mining.describe, mining.mine, mining.train, applying.apply),
    *(asking.predict, asking.infer, asking.explain, asking.query, asking.violations),
    *(sharing.export, sharing.check, sharing.compress, sharing.expand),
]
MISTAKE, INTERRUPTED = 2, 130


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """A usage error quotes the argument that it refuses, which may be a database's URL."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            if isinstance(message := getattr(error, "message", None), str):
                vars(error)["message"] = without_passwords(message)
            raise


def _show_version(asked: bool) -> None:
    if asked:
        say(f"rulemine {__version__}")
        raise typer.Exit


def about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, metavar=" ", help="Show the version."),
    ] = False,
) -> None:
    """Find the rules in a knowledge graph, then use them to infer, explain and compress."""


def _app_of(commands: list[Command]) -> typer.Typer:
    made = typer.Typer(
        cls=Commands,
        callback=about,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    for command in commands:
        made.command()(command)
    return made


app = _app_of(COMMANDS)


def main() -> None:
    """The whole of a process, so it may change how Python collects garbage and exits."""
    # What the imports make lives until the end. Scanning it again, and taking it apart at the
    # end, would slow every short command.
    gc.set_threshold(1_000_000)
    has_succeeded = False

    @atexit.register
    def leave() -> None:
        """After the libraries' own exit handlers, which are registered later."""
        gc.freeze()
        if has_succeeded:
            print(end="", flush=True)
            os._exit(0)

    try:
        run_command()
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            say("Stopped.", stderr=True)
            os._exit(INTERRUPTED)  # a thread that is compiling a kernel can't be asked to stop
        has_succeeded = not stop.code
        raise


def run_command() -> None:
    use_ascii_fallback()
    # typer prepares the options of every command that it is given.
    named = [command for command in COMMANDS if [command.__name__] == sys.argv[1:2]]
    try:
        _app_of(named or COMMANDS)(prog_name="rulemine")
    except RulemineError as error:
        say(f"Error: {error}", stderr=True)
        sys.exit(MISTAKE)
