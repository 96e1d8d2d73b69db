"""Results for a terminal 80 columns wide. Names are never markup, and never cut short."""

import codecs
import io
import math
import re
import sys
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from rulemine.mining.settings import KINDS, MAX_LENGTH
from rulemine.progress import counted, printable

if TYPE_CHECKING:
    import pandas as pd

    from rulemine.api.run import Run
    from rulemine.report.sections import Headline

ASCII_SYMBOLS = str.maketrans(
    {"∧": "&", "⇒": "=>", "≤": "<=", "≥": ">=", "≠": "!=", "→": "->", "…": "..."}
)


def use_ascii_fallback() -> None:
    """Where a console lacks a symbol, print it as `check` reads it; other characters as escapes."""
    codecs.register_error("rulemine.ascii", _in_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="rulemine.ascii")


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end].translate(ASCII_SYMBOLS)
    return lacking.encode("ascii", "backslashreplace").decode(), error.end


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
    # Not at the top: `--help` imports this module, and must not wait for numba.
    from rulemine.report.sections import headline_metrics

    if run.about["search"]["lengths"] or run.about["search"].get("kinds"):
        _show_search(run)
        _show_findings(run, rows)
    if len(run.conflicts):
        values = counted(len(run.conflicts), "recorded value")
        say(f"\n{values} in conflict with the rules: see conflicts.csv.")
    if len(run.rule_set) and (unchecked := run.about.get("unchecked")):
        what = counted(len(unchecked), "column" if run.graph.schema.tables else "relation")
        names = run.graph.relations.labels[[*map(run.graph.relations.number, unchecked[:3])]]
        more = ", … (see run.json)" if len(unchecked) > len(names) else "."
        say(f"No rule could check {what} for errors:", style="dim")
        say(", ".join(names) + more, indent=2, style="dim")
    for headline in headline_metrics(run.metrics):
        show_metrics(headline)
    if run.folder:
        say(f"\nThe tables and report.html are in {run.folder}")


def _show_search(run: "Run") -> None:
    """How many rules of each kind there are, and how to ask for more."""
    from rulemine.report.wording import lengths_searched

    kinds, lengths = run.about["settings"].get("kinds") or ["path"], run.about["search"]["lengths"]
    found = Counter(run.rule_set.kinds.tolist())
    nouns = {kind: kind if kind == "dependency" else f"{kind} rule" for kind in KINDS}
    names = {kind: counted(found[kind], noun) for kind, noun in nouns.items() if kind in kinds}
    if lengths:
        names["path"] += f" of length {lengths_searched(run.about)}"
    total = f"{counted(len(run.rule_set), 'rule')}: " if len(names) > 1 else ""
    say(f"\n{total}{', '.join(names.values())}.", style="bold")
    if run.graph.parts:
        say(
            f"They are counted on train's {counted(len(run.graph.parts.train), 'fact')}.",
            style="dim",
        )
    if lengths and (longest := lengths[-1]["length"]) < MAX_LENGTH:
        say(f"For longer paths, add --length {lengths[0]['length']}-{longest + 1}.", style="dim")
    if [*names] == ["path"] and not run.graph.has_values:
        say("For rules with values and conditions too, add --kinds all.", style="dim")


def _show_findings(run: "Run", count: int) -> None:
    from rulemine.report.names import short_names
    from rulemine.rules.table import rule_table

    if not count or not len(run.rule_set):
        return
    findings, first = run.findings, run.findings.first(count)
    names = short_names(run.graph.relations.labels.tolist())
    sentences = findings.sentences(findings.leaders[:count], names)
    width = max(3, len(str(len(first))))
    strong = (~findings.is_weak[findings.leaders]).sum()
    for place, row in enumerate(rule_table(first, run.graph).to_dict("records")):
        if place == strong:
            say("\nWeak findings, which are often wrong or add little:", style="bold")
        say()
        show_sentence(f"{place + 1:>{width}}.", sentences[place])
        show_rule(" " * (width + 1), row.get("rule_name", row["rule"]))
        numbers = [f"rule {row['rank']}", *_numbers(row)]
        if folded := first.column("folded")[place]:
            numbers.append(f"+{folded:,} similar")
        say(", ".join(numbers), indent=width + 2, style="dim")
    if more := len(findings) - len(first):
        where = "; findings.csv has them all" if run.folder else ""
        say(f"\n{counted(more, 'more finding')}{where}.", style="dim")


def show_rules(rules: "pd.DataFrame", rows: int) -> None:
    """The first rows of a rule table."""
    shown = rules.head(rows).to_dict("records")
    width = max([3, *(len(str(row["rank"])) for row in shown)])
    for row in shown:
        say()
        show_rule(f"{row['rank']:>{width}}.", row.get("rule_name", row["rule"]))
        say(", ".join(_numbers(row)), indent=width + 2, style="dim")


def _numbers(row: Mapping[Hashable, Any]) -> list[str]:
    pairs = f"{'' if row['exact'] else 'about '}{row['support']:,} of {row['body_size']:,}"
    confidence = f"confidence {row['confidence']:.2f} ({pairs})"
    numbers = [confidence if row["body_size"] else "the body never fires on this graph"]
    if not math.isnan(row.get("given_confidence", math.nan)):
        numbers.append(f"given {row['given_confidence']:.2f}")
    if not math.isnan(row["distance"]):
        numbers.append(f"distance {row['distance']:.3g}")
    return numbers


def show_sentence(label: str, sentence: str) -> None:
    out = console()
    text = Text(printable(sentence).replace("\n", "\\n"), "bold")
    lines = text.wrap(out, max(out.width - cell_len(label) - 1, 2))
    for line in lines:
        line.rstrip()
    _show_lines(label, [*lines])


def show_rule(label: str, rule: str) -> None:
    """On one line if it fits, else an atom a line. Of a name that is a path, the end stands out."""
    out, rule = console(), printable(rule).replace("\n", "\\n")
    room = out.width - cell_len(label) - 1
    atoms = re.split(" (?=[∧⇒] )", rule) if cell_len(rule) > room else [rule]
    _show_lines(label, [line for atom in atoms for line in _wrapped(atom, room)])


def _show_lines(label: str, lines: list[Text]) -> None:
    out = console()
    margins = [label, *[" " * cell_len(label)] * (len(lines) - 1)]
    for margin, line in zip(margins, lines, strict=True):
        out.print(Text(f"{margin} ") + line, soft_wrap=True)


def _wrapped(atom: str, room: int) -> list[Text]:
    """Broken between a name's segments or words, and within one only if it fills a line."""
    text, hanging = Text(atom), 4
    text.highlight_regex(r"(?:\w+:)?(?<!\w)/[^\s(]*?/(?=[^\s/(]*(?:\./|\(|$))", "dim")
    breaks: list[int] = []
    place = used = 0
    for word in re.split(r"(?=/)|(?<= )(?!.\))", atom):
        for piece in chop_cells(word, max(room - hanging, 2)):
            if used + cell_len(piece) > room:
                breaks, used = [*breaks, place], hanging
            place, used = place + len(piece), used + cell_len(piece)
    first, *rest = text.divide(breaks)
    return [first, *(Text(" " * hanging) + line for line in rest)]


def show_metrics(headline: "Headline") -> None:
    title = "Finding the value of" if headline.task == "value" else "Link prediction on"
    say(f"\n{title} {counted(headline.facts, 'test fact')} (filtered)", style="bold")
    say(f"{'':12}{'MRR':>7}{'Hits@1':>8}{'Hits@3':>8}{'Hits@10':>9}{'mean rank':>11}", style="dim")
    for row in headline.rows:
        hits = f"{row['hits_at_1']:8.3f}{row['hits_at_3']:8.3f}{row['hits_at_10']:9.3f}"
        say(f"  {row['predictor']:10}{row['mrr']:7.3f}{hits}{row['mr']:11,.1f}")


def chance(probability: float) -> str:
    """Five characters, which never say 0 of what is possible, nor 1 of what is uncertain."""
    if 0 < probability < 0.001:
        return f"{probability:.0e}"
    return ">.999" if 0.999 < probability < 1 else f"{probability:.3f}"


def show_answers(answers: "pd.DataFrame") -> None:
    """The table of `query`."""
    if answers.empty:
        say("There is no answer: known facts prove none, and none is probable.")
    elif not answers.attrs["proven"]:
        say("Known facts prove no answer. These rest on predicted ones.\n")
    for row in answers.to_dict("records"):
        label = "proven" if row["proven"] else f"{chance(row['probability']):>6}"
        show_rule(label, row.get("answer_name", row["answer"]))
        say(row["path"], indent=7, style="dim")
    if (more := answers.attrs["proven"] - len(answers)) > 0:
        say(f"\n{more:,} more are proven; --top shows them.")


def show_facts(facts: "pd.DataFrame") -> None:
    for row in facts.to_dict("records"):
        s, r, o = (row.get(f"{part}_name", row[part]) for part in ("subject", "relation", "object"))
        show_rule(chance(row["probability"]), f"{r}({s}, {o})")
        say(row["reason"], indent=6, style="dim")
