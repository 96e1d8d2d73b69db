"""Which columns of a table are the subject, the relation and the object."""

import numpy as np
import pyarrow.compute as pc

from rulemine.errors import InputError, OptionError, did_you_mean
from rulemine.readers.grid import Grid, shown
from rulemine.readers.header import Table, position_of
from rulemine.readers.reading import check_widths
from rulemine.readers.vocabulary import (
    PERHAPS_RELATIONS,
    Columns,
    known_columns,
    known_ends,
    known_relation,
    plain,
)


def chosen_columns(table: Table, chosen: list[str]) -> Columns:
    positions = []
    for name in chosen:
        number = int(name) - 1 if name.isdecimal() else -1
        by_number = 0 <= number < table.width
        position = number if by_number else position_of(name, table.header, table.body.origin)
        if position is None:
            raise OptionError(
                f"{table.body.origin} has no column {name!r} for --columns. Counting from 1, its "
                f"columns are {listed(table)}.{did_you_mean(name, table.header)}"
            )
        positions.append(position)
    if len(set(positions)) < 3:
        raise OptionError(f"--columns must name three different columns, not {shown(chosen)}.")
    return tuple(positions)


def evident_columns(table: Table) -> Columns:
    """By the header's words, or else by what three columns hold."""
    if columns := known_columns(table.header):
        return columns
    check_widths(table.body, table.width)
    used = table.used_columns()
    if len(used) == 3 and (columns := _by_some_words(table, used) or _by_values(table.body, used)):
        return columns
    raise _unclear(table)


def listed(table: Table) -> str:
    rows = table.body[table.body.reaches == table.width]
    return shown(table.header or rows.row(0))


def _by_some_words(table: Table, used: list[int]) -> Columns | None:
    if ends := known_ends(table.header):
        relation = next(position for position in used if position not in ends)
        values = table.body.texts.take(np.unique(table.body.column(relation)))
        if not pc.any(pc.match_substring_regex(values, r"\pL")).as_py():  # weights, or dates
            raise _unclear(table)
        return ends[0], relation, ends[1]
    link = known_relation(table.header)
    if link is None or link not in used:
        return None
    # A lone "type" or "label" in the first or last place is as likely a field of a record.
    if link != used[1] and plain(table.header[link]) in PERHAPS_RELATIONS:
        raise _unclear(table)
    subject, object_ = (position for position in used if position != link)
    return subject, link, object_


def _by_values(body: Grid, used: list[int]) -> Columns | None:
    """Relations are few, and are not the names of entities."""
    first, middle, last = (
        np.bincount(body.column(position), minlength=len(body.texts)) > 0 for position in used
    )
    if (first & last).any():
        # Entities and relations that are each numbered from 0 share names only by chance.
        numbered = pc.utf8_is_decimal(body.texts.filter(first | middle | last)).false_count == 0
        return None if numbered and 2 * last.sum() < middle.sum() else tuple(used)
    if last.sum() < min(first.sum(), middle.sum()):
        return None if (middle & last).any() else (used[0], used[2], used[1])
    tied_with_an_entity = middle.sum() == last.sum() and (first & middle).any()
    return tuple(used) if middle.sum() <= first.sum() and not tied_with_an_entity else None


def _unclear(table: Table) -> InputError:
    origin, columns = table.body.origin, listed(table)
    if table.width == 1:
        return InputError(
            f"{table.body.place(0)}: expected 3 cells, found 1 ({columns}). Separate the subject, "
            "relation and object by commas, semicolons, tabs, bars or spaces."
        )
    return InputError(
        f"{origin}: it is unclear which columns hold the facts. Its {table.width} columns start "
        f"with {columns}. Name three with --columns SUBJECT,RELATION,OBJECT (names, or positions "
        "from 1), or, if each row is a record, the one that names it with --key COLUMN."
    )
