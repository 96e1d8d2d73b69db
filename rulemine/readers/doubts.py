"""A header is never read as a fact, nor a fact as a header: in doubt, stop and ask."""

import numpy as np

from rulemine.errors import InputError
from rulemine.readers.grid import Grid, shown
from rulemine.readers.header import Table
from rulemine.readers.vocabulary import RELATIONS, Columns, known_ends, plain

_ENOUGH_ROWS = 10  # for relations that never repeat to be a sign of something else


def check_first_row(grid: Grid, table: Table, columns: Columns) -> None:
    """A fact's names tend to occur again, and a header's don't."""
    rest = table.body if table.header else table.body[1:]
    if not len(rest):
        return
    first = grid[grid.lines < rest.lines[0]][-1:] if table.header else grid[:1]
    subject, relation, object_ = (first.column(position)[0] for position in columns)
    subjects, relations, objects = map(rest.column, columns)
    link_recurs = relation in relations
    end_recurs = any(end in side for end in (subject, object_) for side in (subjects, objects))
    word = plain(grid.texts[relation].as_py())

    if table.header:  # "type" may head the column and be a relation in it; "r" hardly does
        doubt = link_recurs and (end_recurs or len(word) == 1)
    else:
        telling = len(rest) >= _ENOUGH_ROWS or np.bincount(relations).max() > 1
        sounds_like_one = (word in RELATIONS and len(word) > 3) or known_ends(first.row(0))
        odd = (telling and not end_recurs) or bool(sounds_like_one)
        doubt = grid.header is None and not link_recurs and odd

    if doubt and grid.header:
        raise InputError(
            f"{grid.origin}: the names of the columns, {shown(table.header)}, look like a fact. "
            "If they are one, load the table again without a header; if not, pass --header."
        )
    if doubt:
        raise InputError(
            f"{first.place(0)}: {shown(first.row(0))} may be a header or a fact. Say which with "
            "--header or --no-header. If each row is a record, name its --key instead."
        )
