"""Work lists in the terminal."""

from typing import TYPE_CHECKING, Any

from rulemine.cli.printing import say, show_rule
from rulemine.progress import counted

if TYPE_CHECKING:
    import pandas as pd


def show_violations(violations: "pd.DataFrame", rows: int) -> None:
    """How many there are, and the first of them."""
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
        show_rule(label := f"Rule {row['rule_rank']}:", _sentence(row))
        say(row["reason"], indent=len(label) + 1, style="dim")


def _sentence(row: dict[Any, Any]) -> str:
    subject, relation, expected, recorded = (
        row.get(f"{part}_name", row[part])
        for part in ("subject", "relation", "expected", "recorded")
    )
    if isinstance(row.get("table"), str):
        shown = f" ({subject})" if subject != row["subject"] else ""
        subject, relation = f"{row['table']} {row['key']}{shown}", row["column"]
    if row["status"] == "missing":
        return f"{subject} lacks {relation} {expected}"
    return f"{subject} has {relation} {recorded}, not {expected}"
