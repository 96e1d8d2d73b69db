"""Rows of a table of facts that a further column marks as false."""

import shlex
from collections.abc import Sequence

import numpy as np

from rulemine.errors import InputError, OptionError, did_you_mean
from rulemine.graph.arrays import Flags
from rulemine.progress import counted
from rulemine.readers.tables.grid import EMPTY, Grid, quote_list
from rulemine.readers.tables.header import Table
from rulemine.readers.tables.vocabulary import FALSE, MINUS_ONE, TRUE, name_key

_NEGATIONS = {"negated", "isnegated", "negation", "not"}  # KGX has the first
_LABELS = {"label", "truth", "istrue", "gold"}
_UNRELATED = {"directed", "undirected", "exact"}
_NOT = r"not(\|.*)?"  # SSSOM's predicate_modifier; the qualifier of GO and HPO annotations
_UNDECIDED = r"n/?a|nan|null|none|unknown|unsure|unclear|maybe|\?"
_REJECTED = "neg(ative)?|incorrect|wrong|invalid"
_MODIFIERS = {"predicatemodifier", "modifier", "qualifier"}


def true_rows(
    table: Table, others: Sequence[int], where: Sequence[str], labelled: bool
) -> tuple[Table, list[int]]:
    """The table without its false rows, and those of the `others` columns that marked none.

    `labelled` says that a column of 1 and -1 is a label even without a name.
    """
    chosen, ignored = _conditions(table, where), list(others)
    for position in sorted({*others, *chosen}):
        body = table.body
        if position in chosen:
            false, why = ~_has_value(body, position, chosen[position]), "that --where excludes"
        else:
            false = _marked_false(table, position, labelled)
            why = f"that column {table.title(position)} marks as false"
        if false.all():
            raise InputError(f"{body.origin} has only rows {why}, and so no facts.")
        if false.any():
            notice = f"{body.origin}: left out {counted(false.sum(), 'row')} {why}."
            table = table.filtered(~false, notice)
            ignored = [other for other in ignored if other != position]
    return table, ignored


def _conditions(table: Table, where: Sequence[str]) -> dict[int, list[str]]:
    """The values to keep, by the column's position. A table of three columns may lack it."""
    chosen: dict[int, list[str]] = {}
    for name, _, value in (condition.partition("=") for condition in where):
        if (position := table.find(name)) is not None:
            chosen.setdefault(position, []).append(value.strip())
        elif table.width > 3:
            raise OptionError(
                f"{table.body.origin} has no column {name!r} for --where."
                f"{did_you_mean(name, table.header)}"
            )
    return chosen


def _has_value(body: Grid, position: int, values: Sequence[str]) -> Flags:
    codes, rows = np.unique(body.column(position), return_inverse=True)
    wanted = {value.casefold() for value in values}
    found = ["*" in wanted or text.casefold() in wanted for text in body.decoded(codes)]
    return np.array(found)[rows]


def _marked_false(table: Table, position: int, labelled: bool) -> Flags:
    body, cells = table.body, table.body.column(position)
    name = name_key(table.header[position].partition(":")[0]) if table.header else ""
    blank = cells == EMPTY
    true, false, minus, negated, undecided, rejected = (
        body.matches(position, f"(?i)^({words})$")
        for words in (TRUE, FALSE, MINUS_ONE, _NOT, _UNDECIDED, _REJECTED)
    )
    if negated.any() and (name in _MODIFIERS or (negated | blank).all()):
        return negated
    if name in _NEGATIONS and (true | negated | false | blank).all():
        return true | negated
    if (name in _LABELS or (labelled and not name)) and (true | minus).all():
        return minus
    two_valued = (true | false | blank | undecided).all() and (true | false).any()
    two_valued &= len(np.unique(cells)) > 1 and name not in _UNRELATED
    if name in _NEGATIONS or two_valued or (name in _LABELS and (false.all() or rejected.any())):
        raise _ambiguous(table, position)
    return np.zeros(len(body), bool)


def _ambiguous(table: Table, position: int) -> InputError:
    values = table.body.decoded(np.unique(table.body.column(position)))
    name = table.header[position] if table.header else ""
    column = name if name and "=" not in name else position + 1
    return InputError(
        f"{table.body.origin}: column {table.title(position)} holds only "
        f"{quote_list(values, limit=5)}, so it may say which rows are true. If it does, keep the "
        f"true rows with --where {shlex.quote(f'{column}=VALUE')}. If every row is a fact, "
        f"pass --where {shlex.quote(f'{column}=*')}."
    )
