"""The command that takes a run to other facts, and says what changed."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import rulemine
from rulemine.api.settings import ApplySettings
from rulemine.cli.mining import Show
from rulemine.cli.parameters import GRAPH_HELP, source_of, with_options
from rulemine.cli.printing import say, show_metrics, show_rule, show_sentence
from rulemine.progress import counted
from rulemine.readers.settings import ReadSettings

if TYPE_CHECKING:
    from rulemine.api.run import Run

RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A folder that `mine` or `apply` wrote.")
]
GraphArgument = Annotated[list[str], typer.Argument(metavar="GRAPH", help=GRAPH_HELP)]


@with_options(run=ApplySettings, reading_otherwise_than_the_run=ReadSettings)
def apply(run: RunArgument, graph: GraphArgument, show: Show = 10, **options: Any) -> None:
    """Take a run's rules and predictors to new data, and show what changed."""
    # A flag that is left out must not override the run's own.
    typed = options | {"out": options["out"] or True, "lenient": options["lenient"] or None}
    _show_changes(rulemine.Run.load(run).apply(source_of(graph), **typed), show)


def _show_changes(run: "Run", rows: int) -> None:
    # Not at the top: `--help` imports this module, and must not wait for numba.
    from rulemine.report import changes
    from rulemine.report.sections import headline_metrics

    say(f"\n{changes.weakened_summary(run.weakened, len(run.rule_set))}", style="bold")
    for row in run.weakened.head(rows).to_dict("records"):
        say()
        show_sentence(label := f"Rule {row['rank']}:", row["sentence"])
        show_rule(" " * len(label), row["rule_name"])
        similar = f" +{row['similar']:,} similar" if row["similar"] else ""
        say(changes.weakening(row) + similar, indent=len(label) + 1, style="dim")
    if len(run.weakened) > rows:
        say("\nIn rules.csv, `weakened` marks them all.", style="dim")

    new = run.conflicts[run.conflicts["new"]]
    say(f"\n{changes.conflicts_summary(run.conflicts)}", style="bold")
    for row in new.head(rows).to_dict("records"):
        say(f"{changes.conflict_sentence(row)} (rule {row['rule_rank']})", indent=2)
    if (more := len(new) - rows) > 0:
        say(f"conflicts.csv has {more:,} more.", indent=2, style="dim")
    if run.weights and len(run.new_facts):
        say(f"\n{counted(len(run.new_facts), 'probable new fact')}: see new_facts.csv.")
    for headline in headline_metrics(run.metrics):
        show_metrics(headline)
    say(f"\nThe tables and report.html are in {run.folder}")
