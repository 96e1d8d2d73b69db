"""The `rulemine` command."""

import os
import sys
from typing import Annotated

import typer

from rulemine.cli import asking, mining, sharing
from rulemine.cli.printing import say, use_ascii_fallback
from rulemine.errors import RulemineError
from rulemine.version import __version__

COMMANDS = [
    *(mining.describe, mining.mine, mining.train),
    *(asking.predict, asking.infer, asking.explain, asking.query),
    *(sharing.export, sharing.check, sharing.compress, sharing.expand),
]
MISTAKE, INTERRUPTED = 2, 130

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in COMMANDS:
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"rulemine {__version__}")
        raise typer.Exit


@app.callback()
def about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, metavar=" ", help="Show the version."),
    ] = False,
) -> None:
    """Find the rules in a knowledge graph, then use them to infer, explain and compress."""


def main() -> None:
    use_ascii_fallback()
    try:
        app(prog_name="rulemine")
    except RulemineError as error:
        say(f"Error: {error}", stderr=True)
        sys.exit(MISTAKE)
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            say("Stopped.", stderr=True)
            os._exit(INTERRUPTED)  # a thread that is compiling a kernel can't be asked to stop
        raise
