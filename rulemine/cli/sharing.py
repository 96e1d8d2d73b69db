"""The commands that take rules and facts to other systems, or from them."""

from typing import Annotated, Any

import typer

import rulemine
from rulemine.api.settings import CheckSettings, WorkSettings
from rulemine.cli.asking import FactsFile
from rulemine.cli.mining import Show
from rulemine.cli.parameters import GraphArgument, RunArgument, source_of, with_options
from rulemine.cli.printing import say, show_rules
from rulemine.cli.worklists import show_violations
from rulemine.exports.settings import ExportSettings, Selection
from rulemine.progress import counted
from rulemine.readers.settings import ReadSettings
from rulemine.storage.guard import OutputSettings

RULES_HELP = "A run, a rules.csv, typed rules, or the output of AMIE or AnyBURL."
RulesArgument = Annotated[str, typer.Argument(metavar="RULES", help=RULES_HELP)]
PackedArgument = Annotated[str, typer.Argument(metavar="FILE", help="What `compress` wrote.")]
Folder = Annotated[str | None, typer.Option(metavar="DIR", help="Write the tables to this folder.")]
PackedFile = Annotated[str | None, typer.Option(metavar="FILE", help="Write the compressed graph.")]


@with_options(export=ExportSettings, rules=Selection, output=OutputSettings)
def export(run: RunArgument, **options: Any) -> None:
    """Write a run's or a check's rules for another system, or its tables, report or vectors."""
    loaded = rulemine.load(run)
    rules, notices = loaded.export(**options)
    for notice in notices:
        say(notice, stderr=True)
    if rules is not None:
        say(f"Exported {rules:,} of {counted(len(loaded.rule_set), 'rule')}.")
    say(f"The export is in {options['out']}")


@with_options(
    counting=CheckSettings, reading=ReadSettings, output=OutputSettings, work=WorkSettings
)
def check(
    rules: RulesArgument,
    graph: GraphArgument = None,
    out: Folder = None,
    show: Show = 10,
    **options: Any,
) -> None:
    """Count given rules on a graph. Without GRAPH, on the bundled sample."""
    checked = rulemine.check(rules, source_of(graph), out=out, **options)
    how = f"on {checked.about['counted_on']}, with --variables {checked.about['variables']}"
    say(f"{counted(len(checked.rules), 'rule')} counted {how}.", style="bold")
    show_rules(checked.rules, show)
    say()
    if checked.listed_violations is None:
        say("The violations are too many to list. `rulemine violations DIR --rule RANK` takes one.")
    else:
        show_violations(checked.listed_violations, show)
    if len(checked.skipped):
        first = checked.skipped.iloc[0]
        say(
            f"\n{len(checked.skipped):,} skipped. The first is {first['place']}: {first['reason']}."
        )
    say(
        f"\nThe tables, with a copy of the facts, are in {out}"
        if out
        else "\n--out DIR writes the tables."
    )


@with_options(reading=ReadSettings, output=OutputSettings, work=WorkSettings)
def compress(graph: GraphArgument = None, out: PackedFile = None, **options: Any) -> None:
    """Store a graph as rules, the facts that they can't derive, and their exceptions."""
    say(str(rulemine.compress(source_of(graph), out=out, **options)))
    where = f"The file is {out}" if out else "--out FILE writes the file."
    say(f"The round trip gives back every fact. {where}")


@with_options(output=OutputSettings)
def expand(file: PackedArgument, out: FactsFile, **options: Any) -> None:
    """Give back the facts of a compressed graph."""
    facts = rulemine.expand(file, out=out, quiet=False, **options)
    say(f"{len(facts):,} facts are in {out}")
