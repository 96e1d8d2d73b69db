"""`check`: rules from anywhere, counted on a graph."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from rulemine.api.checked import Checked, check_destination
from rulemine.api.describing import give_account
from rulemine.api.knowledge import KnowledgeBase, matcher_on
from rulemine.api.run import Run
from rulemine.api.settings import CheckSettings, WorkSettings
from rulemine.errors import InputError
from rulemine.graph.graph import Graph
from rulemine.matching.counting import MAX_WORK, count_rules
from rulemine.options import refuse_unknown
from rulemine.progress import Log
from rulemine.readers.read import read_graph
from rulemine.readers.settings import ReadSettings
from rulemine.rules.files import (
    Entry,
    frame_entries,
    given_numbers,
    parse_entries,
    read_entries,
    set_entries,
    text_entries,
)
from rulemine.rules.measures import measured
from rulemine.rules.notation import ARROW, is_amie
from rulemine.rules.numbering import number_rules
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.table import ranked
from rulemine.storage.guard import Guard, OutputSettings
from rulemine.storage.manifests import check_manifest
from rulemine.version import __version__

TOO_COSTLY = f"counting it would try more than the limit of {MAX_WORK:,.0f} edges"


def check(
    rules: Any, graph: Any = None, *, out: str | PathLike[str] | None = None, **options: Any
) -> Checked:
    """Count rules on whatever `read_graph` takes, and write the folder `out` if given.

    `rules` is a run, an earlier check or the folder of either; a table with a column `rule`; rules
    as text, in a string, a list or a Series; or a file: such a table, typed rules, or the output
    of AMIE or AnyBURL.
    """
    refuse_unknown(options, CheckSettings, ReadSettings, OutputSettings, WorkSettings)
    settings, reading = CheckSettings.pick(options), ReadSettings.pick(options)
    work, force = WorkSettings.pick(options), OutputSettings.pick(options).force
    log = Log(work.quiet)
    if out is not None:
        check_destination(Path(out), Guard(force=force))
    with log.stage("read", "Reading"):
        entries, own_variables = _entries(rules, settings.rules_encoding)
        graph = read_graph(graph, **asdict(reading))
        parsed, skipped = parse_entries(entries, graph)
    give_account(graph, log)
    rule_set, graph, absences = number_rules([rule for _, rule in parsed], graph)
    log.notice(absences)

    variables = settings.variables or own_variables or _assumed_variables(entries, log)
    with log.stage("count", "Counting rules"):
        rule_set, too_costly = _counted(
            rule_set, [e for e, _ in parsed], graph, variables, work, log
        )
    skipped += [(entry.place, entry.text, TOO_COSTLY) for entry in too_costly]
    checked = Checked(
        graph=graph,
        rule_set=ranked(rule_set, graph, settings.rank_by),
        variables=variables,
        skipped=pd.DataFrame(skipped, columns=["place", "rule", "reason"], dtype="str"),
        about={
            "rulemine": __version__,
            "input": {"name": graph.source.name, "hashes": graph.source.hashes},
            "variables": variables,
            "counted_on": "train" if graph.parts else "all facts",
            "notices": log.notices,
        },
        folder=None if out is None else Path(out),
    )
    if out is not None:
        checked.save(out, force=force, quiet=work.quiet)
    return checked


def _counted(
    rules: RuleSet,
    entries: Sequence[Entry],
    graph: Graph,
    variables: str,
    work: WorkSettings,
    log: Log,
) -> tuple[RuleSet, list[Entry]]:
    """The rules with their measures and their own numbers, and the entries that took too long."""
    matcher = matcher_on(graph, graph.given.train, variables, work.thread_count)
    index = matcher.index
    counts = count_rules(matcher, rules, lambda done: log.progress("Counting rules", done, ""))
    is_counted = counts["share"].to_numpy() == 1
    rules = measured(rules, counts.assign(share=1.0), index).assign(**given_numbers(entries))
    return rules[is_counted], [e for e, done in zip(entries, is_counted, strict=True) if not done]


def _entries(rules: Any, encoding: str) -> tuple[list[Entry], str | None]:
    """The rules, and the `variables` in which their own numbers were counted, if they tell."""
    if isinstance(rules, KnowledgeBase):
        return set_entries(rules.rule_set, rules.graph), rules.variables
    if isinstance(rules, pd.DataFrame):
        return frame_entries("The table of rules", rules), None
    if isinstance(rules, list | tuple | pd.Series):
        return [Entry(f"Rule {n}", str(rule).strip(), {}) for n, rule in enumerate(rules, 1)], None
    if not isinstance(rules, str | PathLike):
        raise InputError(f"Can't read rules from a {type(rules).__name__}. Give a run or a path.")
    if isinstance(rules, str) and ARROW.search(rules) and not _is_a_path(rules):
        return text_entries("The text", rules), None
    if earlier := check_manifest(path := Path(rules).expanduser()):  # its rules.csv may be edited
        return read_entries(path / "rules.csv", "utf-8"), earlier.get("variables")
    if path.is_dir():
        return _entries(Run.load(path), encoding)
    if not (entries := read_entries(path, encoding)):
        raise InputError(f"{path} has no rules.")
    return entries, None


def _is_a_path(text: str) -> bool:
    with suppress(OSError, RuntimeError):  # a rule may be too long for a file's name
        return Path(text).expanduser().exists()
    return False


def _assumed_variables(entries: list[Entry], log: Log) -> str:
    is_amies = any(is_amie(entry.text) for entry in entries[:100])
    assumed, other = ("free", "distinct") if is_amies else ("distinct", "free")
    notice = f"Assumed --variables {assumed}{', as AMIE counts' if is_amies else ''}."
    if any(entry.numbers for entry in entries):
        notice += f" If the rules' own numbers were counted as {other}, add --variables {other}."
    log.notice([notice])
    return assumed
