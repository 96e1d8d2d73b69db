"""What changed when a run was applied, in words for the terminal and the page."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from rulemine.progress import counted, percent


def weakened_summary(weakened: pd.DataFrame, rules: int) -> str:
    if weakened.empty:
        return f"None of {counted(rules, 'rule')} weakened by more than chance."
    count = (weakened["similar"] + 1).sum()
    return (
        f"{counted(len(weakened), 'finding')} weakened by more than chance "
        f"({count:,} of {counted(rules, 'rule')})."
    )


def weakening(row: Mapping[Hashable, Any]) -> str:
    """Of a row of `Run.weakened`."""
    before, since = (
        f"{row[f'hits_{when}']:,} of {row[f'cases_{when}']:,}" for when in ("before", "since")
    )
    share = percent(row["hits_since"] / row["cases_since"])
    if row["is_dependency"]:
        return f"It held in {before} cases, and {since} new records agree with those ({share})."
    now = "new ones" if row["are_added_cases"] else "now"
    return f"It held in {before} cases, and holds in {since} {now} ({share})."


def conflicts_summary(conflicts: pd.DataFrame) -> str:
    new = int(conflicts["new"].sum())
    known = f", beside {len(conflicts) - new:,} that the run had" * (len(conflicts) > new)
    return f"{counted(new, 'new conflict') if new else 'No new conflict'}{known}."


def conflict_sentence(row: Mapping[Hashable, Any]) -> str:
    """Of a row of conflicts or of violations."""
    subject, relation, expected, recorded = (
        row.get(f"{part}_name", row[part])
        for part in ("subject", "relation", "expected", "recorded")
    )
    if isinstance(row.get("table"), str):
        shown = f" ({subject})" if subject != row["subject"] else ""
        subject, relation = f"{row['table']} {row['key']}{shown}", row["column"]
    if row.get("status") == "missing":
        return f"{subject} lacks {relation} {expected}"
    return f"{subject} has {relation} {recorded}, not {expected}"
