"""Which columns of a table are the subject, the relation and the object."""

import re
import shlex

import numpy as np
import pyarrow.compute as pc

from rulemine.errors import InputError, OptionError, did_you_mean
from rulemine.graph.arrays import Flags
from rulemine.readers.tables.dialects import gephi_directions
from rulemine.readers.tables.grid import Grid, check_widths, quote_list
from rulemine.readers.tables.header import Table
from rulemine.readers.tables.vocabulary import (
    AMBIGUOUS_RELATIONS,
    BOOLEAN,
    WEAK_RELATIONS,
    Columns,
    known_columns,
    known_endpoints,
    known_relation,
    name_key,
)

_PLACEHOLDER = re.compile(r"[a-z]|(col|column|field|var|unnamed|[a-z])?\d+")
_PHRASE = r"^\p{Ll}.*[ :]|\pL[_/]\pL|\p{Ll}\p{Lu}"  # lives in, LIVES_IN, LivesIn, an IRI


def chosen_columns(table: Table, chosen: list[str]) -> Columns:
    positions = []
    for name in chosen:
        if (position := table.find(name)) is None:
            raise OptionError(
                f"{table.body.origin} has no column {name!r} for --columns. Counting from 1, its "
                f"columns are {listed(table)}.{did_you_mean(name, table.header)}"
            )
        positions.append(position)
    if len(set(positions)) < 3:
        raise OptionError(f"--columns must name three different columns, not {quote_list(chosen)}.")
    return tuple(positions)


def infer_columns(table: Table) -> Columns:
    """From the header's names, or else from the values of a table of three columns."""
    header = table.header
    if directions := gephi_directions(table):
        kept = set(table.used_columns()) - set(directions)
        header = [cell if position in kept else "" for position, cell in enumerate(header)]
    if columns := known_columns(header):
        return columns
    check_widths(table.body, table.width)
    used = [position for position in table.used_columns() if position not in directions]
    if ends := known_endpoints(header):
        return _edge_list_columns(
            table, ends, [position for position in used if position not in ends]
        )
    if len(used) == 3:
        if columns := _by_relation_word(table, used):
            return columns
        if (columns := _by_values(table.body, used)) and _holds_facts(table, columns):
            return columns
    raise _unclear(table)


def listed(table: Table) -> str:
    rows = table.body[table.body.filled_widths == table.width]
    return quote_list(table.header or rows.row(0))


def _edge_list_columns(table: Table, ends: Columns, others: list[int]) -> Columns:
    """For an edge list, whose header names the source and target but not the relation."""
    body, lettered = table.body, table.body.matching(r"\pL")
    if any(lettered[body.column(position)].any() for position in others):  # not weights or dates
        if len(others) > 1:
            raise _unclear(table)
        return ends[0], others[0], ends[1]
    source, target = (table.header[position] for position in ends)
    numbered = f" If a column numbers them, pass --columns {ends[0] + 1},COLUMN,{ends[1] + 1}."
    raise InputError(
        f"{body.origin} has edges from {source!r} to {target!r}, but no column that names their "
        f"relations. Add one headed 'relation', or pass --key {shlex.quote(source)} to read each "
        f"other column as a relation.{numbered if others else ''}"
    )


def _by_relation_word(table: Table, used: list[int]) -> Columns | None:
    link = known_relation(table.header)
    if link is None or link not in used:
        return None
    # A lone "type" or "label" in the first or last place is as likely a field of a record.
    if link != used[1] and name_key(table.header[link]) in AMBIGUOUS_RELATIONS:
        raise _unclear(table)
    subject, object_ = (position for position in used if position != link)
    return subject, link, object_


def _by_values(body: Grid, used: list[int]) -> Columns | None:
    """Assumes that the relation column has few distinct values, and that none is an entity."""
    first, middle, last = (
        np.bincount(body.column(position), minlength=len(body.texts)) > 0 for position in used
    )
    if (first & last).any():
        # Entities and relations that are each numbered from 0 share names only by chance.
        numbered = pc.utf8_is_decimal(body.texts.filter(first | middle | last)).false_count == 0
        return None if numbered and 2 * last.sum() < middle.sum() else tuple(used)
    if last.sum() < min(first.sum(), middle.sum()):
        return None if (middle & last).any() else _by_last_column(body, used, first, middle)
    tied_with_an_entity = middle.sum() == last.sum() and (first & middle).any()
    return tuple(used) if middle.sum() <= first.sum() and not tied_with_an_entity else None


def _by_last_column(body: Grid, used: list[int], first: Flags, middle: Flags) -> Columns | None:
    """The last column may hold relations (`ivy max knows`) or values (`ivy smokes yes`)."""
    linked = (first & middle).any()
    if body.matches(used[2], BOOLEAN).all():
        return None if linked or not body.matches(used[1], r"\pL").all() else tuple(used)
    phrases = [body.matches(position, _PHRASE).mean() > 0.5 for position in used[1:]]
    return (used[0], used[2], used[1]) if linked or phrases == [False, True] else None


def _holds_facts(table: Table, columns: Columns) -> bool:
    """Whether the rows are facts rather than records, whose fields also have few values."""
    words, body = [name_key(cell) for cell in table.header], table.body
    if not words or words[columns[1]] in WEAK_RELATIONS:
        return True
    if all(_PLACEHOLDER.fullmatch(words[position]) for position in columns):
        return True
    subjects, relations, objects = (np.unique(body.column(position)) for position in columns)
    phrases, lower = (body.matching(pattern)[relations] for pattern in (_PHRASE, r"^\p{Ll}"))
    if phrases.mean() > 0.5:
        return True
    in_order = columns[1] < columns[2]
    if max(len(subjects), 0 if in_order else len(objects)) > 0.9 * len(body):  # as a key would
        return len(relations) == 1 and bool(lower.all())
    pairs = body.column(columns[1]).astype(np.int64) * len(body.texts) + body.column(columns[2])
    return bool(
        np.isin(subjects, objects).any()
        or (phrases | lower).all()
        or (in_order and len(np.unique(pairs)) == len(objects))  # each has objects of its own
    )


def _unclear(table: Table) -> InputError:
    origin, columns = table.body.origin, listed(table)
    if table.width == 1:
        return InputError(
            f"{table.body.place(0)}: expected 3 cells, found 1 ({columns}). Separate the subject, "
            "relation and object by commas, semicolons, tabs, bars or spaces."
        )
    if table.width == 2:
        return InputError(
            f"{origin} has 2 columns, which start with {columns}, and a fact needs 3. Add a column "
            "for the relation. Or, under a header, name the subjects' column with --key COLUMN: "
            "the other's name is then the relation."
        )
    return InputError(
        f"{origin}: it is unclear which columns hold the facts. Its {table.width} columns start "
        f"with {columns}. Name three with --columns SUBJECT,RELATION,OBJECT (names, or positions "
        "from 1), or, if each row is a record, the one that names it with --key COLUMN."
        + " If they are records under a header, pass --header."
        * (table.width > 3 and not table.header)
    )
