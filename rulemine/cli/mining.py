"""The commands that read a graph and make a run."""

from typing import Annotated, Any

import typer

import rulemine
from rulemine.api.settings import MineSettings, RunSettings
from rulemine.cli.parameters import GraphArgument, source_of, with_options
from rulemine.cli.printing import say, show_run
from rulemine.embedding.settings import TrainSettings
from rulemine.mining.settings import SearchSettings
from rulemine.readers.settings import ReadSettings
from rulemine.rules.settings import Thresholds

Show = Annotated[int, typer.Option(min=0, metavar="N", help="Rows to show in the terminal.")]


@with_options(reading=ReadSettings)
def describe(graph: GraphArgument = None, **options: Any) -> None:
    """Show how a graph is read: its tables, keys, links and relations."""
    for line in str(rulemine.describe(source_of(graph), **options)).split("\n"):
        say(line)


@with_options(
    run=RunSettings,
    search=SearchSettings,
    thresholds=Thresholds,
    earlier_run_and_cluster=MineSettings,
    reading=ReadSettings,
    training=TrainSettings,
)
def mine(graph: GraphArgument = None, show: Show = 10, **options: Any) -> None:
    """Find the rules of a graph. Without GRAPH, of the bundled sample."""
    show_run(rulemine.mine(source_of(graph), **options | {"out": options["out"] or True}), show)


@with_options(run=RunSettings, reading=ReadSettings, training=TrainSettings)
def train(graph: GraphArgument = None, **options: Any) -> None:
    """Train and measure an embedding, for `mine --reuse` to take."""
    show_run(rulemine.train(source_of(graph), **options | {"out": options["out"] or True}), 0)
