"""The commands that ask a run about facts."""

from typing import Annotated, Any

import typer

import rulemine
from rulemine.api.settings import WorkSettings
from rulemine.cli.mining import Show
from rulemine.cli.parameters import RunArgument, with_options
from rulemine.cli.printing import say, show_answers, show_facts
from rulemine.cli.worklists import show_violations
from rulemine.prediction.settings import InferSettings, PredictSettings
from rulemine.progress import counted
from rulemine.reasoning.settings import (
    ChainSettings,
    ExplainSettings,
    QuerySettings,
    ViolationSettings,
)
from rulemine.storage.guard import OutputSettings

FactsFile = Annotated[
    str | None, typer.Option(metavar="FILE", help="Write the facts: .csv, .tsv, .parquet or .nt.")
]
Steps = Annotated[
    list[str], typer.Argument(metavar="STEP...", help="Relations; ^R walks R backwards.")
]


@with_options(question=PredictSettings, work=WorkSettings)
def predict(run: RunArgument, **options: Any) -> None:
    """Give the best new answers. Name two of subject, relation and object."""
    answers = rulemine.load(run).predict(**options)
    show_facts(answers)
    if answers.empty:
        say("There is no new answer.")


@with_options(facts=InferSettings, chaining=ChainSettings, output=OutputSettings, work=WorkSettings)
def infer(run: RunArgument, out: FactsFile = None, show: Show = 10, **options: Any) -> None:
    """List the most probable facts that the graph lacks."""
    facts = rulemine.load(run).infer(out=out, **options)
    show_facts(facts.head(show))
    where = f" in {out}" if out else ". --out FILE writes them."
    if facts.empty:
        say(_why_no_facts(options))
    if out or len(facts):
        say(f"\n{counted(len(facts), 'new fact')}{where}")
    if not facts.attrs.get("complete", True):
        say("Chaining stopped at a limit, so these are not all that follow.")


def _why_no_facts(options: dict[str, Any]) -> str:
    if options["depth"]:
        return "The rules of at least --min-confidence give no fact that the graph lacks."
    if options["min_probability"]:
        return "No new fact reaches --min-probability."
    if options["top"] or options["min_probability"] == 0:
        return "There is no fact to propose. For a single blank, `predict` may still have a guess."
    return "No new fact is probable enough. --top N lists weaker guesses, if there are any."


@with_options(explanation=ExplainSettings, work=WorkSettings)
def explain(run: RunArgument, subject: str, relation: str, object: str, **options: Any) -> None:
    """Say why a fact should hold, or where the rules for it break off."""
    say(str(rulemine.load(run).explain(subject, relation, object, **options)))


@with_options(answers=QuerySettings, work=WorkSettings)
def query(run: RunArgument, entity: str, steps: Steps, **options: Any) -> None:
    """Follow several relations from an entity, crossing missing facts with predicted ones."""
    show_answers(rulemine.load(run).query(entity, *steps, **options))


@with_options(rules=ViolationSettings, output=OutputSettings, work=WorkSettings)
def violations(run: RunArgument, out: FactsFile = None, show: Show = 10, **options: Any) -> None:
    """List the records that break a rule: contradictions first, then blanks."""
    found = rulemine.load(run).violations(out=out, **options)
    if found.attrs["rules"]:
        show_violations(found, show)
    else:
        say("No rule nearly always holds, so nothing was checked. --rule RANK takes any rule.")
    if out or len(found):
        say(f"\nThe list is in {out}" if out else "\n--out FILE writes them all.")
