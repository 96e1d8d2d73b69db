"""Work lists in the terminal."""

from typing import TYPE_CHECKING

from rulemine.cli.printing import say, show_rule
from rulemine.progress import counted

if TYPE_CHECKING:
    import pandas as pd


def show_violations(violations: "pd.DataFrame", rows: int) -> None:
    """How many there are, and the first of them."""
    from rulemine.report.changes import conflict_sentence  # `--help` must not wait for pandas

    rules, contradicted = violations.attrs["rules"], (violations["status"] == "contradicted").sum()
    if violations.empty:
        say(f"No violation of {counted(rules, 'rule')}.", style="bold")
        return
    say(
        f"{counted(len(violations), 'violation')} of {counted(rules, 'rule')}: "
        f"{contradicted:,} contradicted, {len(violations) - contradicted:,} missing.",
        style="bold",
    )
    for row in violations.head(rows).to_dict("records"):
        say()
        show_rule(label := f"Rule {row['rule_rank']}:", conflict_sentence(row))
        say(row["reason"], indent=len(label) + 1, style="dim")
