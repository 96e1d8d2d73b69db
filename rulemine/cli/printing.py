"""Results for a terminal 80 columns wide. Names are never markup, and never cut short."""

from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from rulemine.progress import printable

if TYPE_CHECKING:
    import pandas as pd

    from rulemine.run import Run


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(line: str = "", *, indent: int = 0, style: str = "", stderr: bool = False) -> None:
    """Print a line. One too long for a terminal is wrapped, and in a pipe it stays whole."""
    out, text = console(stderr), Text(printable(line), style)
    if indent and indent + text.cell_len > out.width:
        out.print(Padding(text, (0, 0, 0, indent), expand=False))
    else:
        out.print(Text(" " * indent) + text, soft_wrap=not out.is_terminal)


def show_run(run: "Run", rows: int) -> None:
    if searched := run.about["search"]["lengths"]:
        shortest, longest = searched[0]["length"], searched[-1]["length"]
        lengths = f"{shortest}" if shortest == longest else f"{shortest}-{longest}"
        say()
        say(f"{len(run.rules):,} rules of length {lengths}.", style="bold")
        say(f"For longer ones, add --length {shortest}-{longest + 1}.", style="dim")
        show_rules(run.rules, rows)
    if len(run.conflicts):
        say(f"\n{len(run.conflicts):,} recorded values conflict with the rules: see conflicts.csv.")
    show_metrics(run.metrics)
    if run.folder:
        say(f"\nThe tables and report.html are in {run.folder}")


def show_rules(rules: "pd.DataFrame", rows: int) -> None:
    for row in rules.head(rows).to_dict("records"):
        say()
        show_rule(f"{row['rank']:>3}.", row.get("rule_name", row["rule"]))
        pairs = f"{'' if row['exact'] else 'about '}{row['support']:,} of {row['body_size']:,}"
        numbers = [f"confidence {row['confidence']:.2f} ({pairs})"]
        if row["distance"] == row["distance"]:
            numbers.append(f"distance {row['distance']:.3g}")
        say(", ".join(numbers), indent=5, style="dim")


def show_rule(label: str, rule: str) -> None:
    """On one line if it fits, else an atom a line."""
    if cell_len(f"{label} {printable(rule)}") > console().width:
        rule = rule.replace(" ∧ ", "\n∧ ").replace(" ⇒ ", "\n⇒ ")
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(Text(label), Text(printable(rule)))
    console().print(grid)


def show_metrics(metrics: "pd.DataFrame") -> None:
    rows = metrics[(metrics["task"] == "both") & (metrics["setting"] == "filtered")]
    if len(rows):
        say(
            f"\nLink prediction on {rows['queries'].iloc[0] // 2:,} test facts (filtered)",
            style="bold",
        )
        say(
            f"{'':12}{'MRR':>7}{'Hits@1':>8}{'Hits@3':>8}{'Hits@10':>9}{'mean rank':>11}",
            style="dim",
        )
    for row in rows.itertuples():
        hits = f"{row.hits_at_1:8.3f}{row.hits_at_3:8.3f}{row.hits_at_10:9.3f}"
        say(f"  {row.predictor:10}{row.mrr:7.3f}{hits}{row.mr:11,.1f}")


def show_facts(facts: "pd.DataFrame") -> None:
    for row in facts.to_dict("records"):
        s, r, o = (row.get(f"{part}_name", row[part]) for part in ("subject", "relation", "object"))
        show_rule(f"{row['probability']:.3f}", f"{r}({s}, {o})")
        say(row["reason"], indent=6, style="dim")
