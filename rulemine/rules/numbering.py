"""Counts rules from elsewhere on a graph, beside the numbers that they came with."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from rulemine.errors import InputError, UnknownNameError, did_you_mean
from rulemine.graph.names import Names
from rulemine.matching.counting import Counter
from rulemine.mining.search import Found
from rulemine.progress import Progress
from rulemine.rules.files import COUNTS, SHARES, Entry
from rulemine.rules.notation import NotAPath, Unreadable, parse_rule
from rulemine.rules.rule import NO_STEP, Rule, Rules, Step
from rulemine.rules.settings import MAX_LENGTH
from rulemine.rules.table import rule_table

HINTS = 3


def sift(entries: Sequence[Entry]) -> tuple[dict[Rule, Entry], pd.DataFrame]:
    """The path rules, each once, and a table of the other rules with why they are skipped."""
    paths: dict[Rule, Entry] = {}
    skipped = []
    for entry in entries:
        try:
            rule = entry.rule or parse_rule(entry.text)
        except Unreadable as error:
            raise InputError(
                f"{entry.place}: {error}. Write a rule as R(a, b) & S(b, c) => H(a, c), "
                "and start a comment with #."
            ) from None
        except NotAPath as shape:
            why = str(shape)
        else:
            why = _why_skipped(rule, paths)
        if why:
            skipped.append((entry.place, entry.text, why))
        else:
            paths[rule] = entry
    return paths, pd.DataFrame(skipped, columns=["place", "rule", "reason"], dtype="str")


def _why_skipped(rule: Rule, earlier: dict[Rule, Entry]) -> str:
    if len(rule.body) > MAX_LENGTH:
        return f"it is longer than the limit of {MAX_LENGTH} steps"
    if rule.body == (Step(rule.head),):
        return "its body is its head"
    return f"it repeats {earlier[rule].place}" if rule in earlier else ""


def numbered(rules: Sequence[Rule], relations: Names) -> tuple[Rules, Names]:
    """The rules by number, and the relations followed by those that only the rules have."""
    names = {name for rule in rules for name in (rule.head, *(step.relation for step in rule.body))}
    number = {name: _number(name, relations) for name in sorted(names)}
    absent = [name for name in number if number[name] < 0]
    number |= {name: len(relations) + place for place, name in enumerate(absent)}
    bodies = np.full((len(rules), max((len(rule.body) for rule in rules), default=1)), NO_STEP)
    for body, rule in zip(bodies, rules, strict=True):
        body[: len(rule.body)] = [2 * number[name] + inverse for name, inverse in rule.body]
    heads = np.array([number[rule.head] for rule in rules], np.int32)
    ids, labels = (np.array([*own, *absent], object) for own in (relations.ids, relations.labels))
    return Rules(bodies.astype(np.int32), heads), replace(relations, ids=ids, labels=labels)


def _number(name: str, relations: Names) -> int:
    """Or -1. AMIE keeps the angle brackets of an IRI."""
    for spelling in dict.fromkeys([name, name.removeprefix("<").removesuffix(">")]):
        with suppress(UnknownNameError):
            return relations.number(spelling)
    return -1


def absence_notices(known: Names, every: Names) -> list[str]:
    absent = every.ids[len(known) :]
    notices = [
        f"The graph has no relation {name!r}, so its rules have no support."
        + did_you_mean(name, [*known.ids, *known.labels])
        for name in absent[:HINTS]
    ]
    more = len(absent) - HINTS
    return notices + ([f"It lacks {more:,} more of the rules' relations."] if more > 0 else [])


def recounted(
    rules: Rules, entries: Sequence[Entry], counter: Counter, relations: Names, progress: Progress
) -> pd.DataFrame:
    """The usual table, then `given_support` and so on for the numbers that the entries have."""
    found = Found(rules, counter.count(rules, lambda done: progress("Counting rules", done, "")))
    table = rule_table(found, counter, relations, rules.bodies.shape[1])
    given = pd.DataFrame([entry.numbers for entry in entries], columns=[*COUNTS, *SHARES])
    given = given.astype(float).astype(dict.fromkeys(COUNTS, "Int64")).dropna(axis=1, how="all")
    return table.join(given.add_prefix("given_"))
