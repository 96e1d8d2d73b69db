"""Tables of records: the key column names the subject, and every other column is a relation."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.readers.grid import EMPTY, shown
from rulemine.readers.header import Table, position_of
from rulemine.readers.reading import Reading, check_widths, fact_table, no_facts
from rulemine.readers.vocabulary import plain


def key_column(table: Table, keys: Sequence[str]) -> int | None:
    """The first of `keys` that the table has."""
    found = (position_of(key, table.header, table.body.origin) for key in keys)
    return next((position for position in found if position is not None), None)


def read_records(table: Table, key: int) -> Reading:
    header, body = table.header, table.body
    check_widths(body, table.width)
    subjects = body.column(key)
    if EMPTY in subjects:
        row = int(subjects.argmin())
        raise InputError(
            f"{body.place(row)}: the key {header[key]!r} is empty ({shown(body.row(row))}). "
            f"Fill it in or remove the {body.unit}."
        )
    fields = [position for position in table.used_columns() if position != key]
    if not fields:
        raise no_facts(body.origin)
    if unnamed := [position + 1 for position in fields if not header[position]]:
        raise InputError(f"{body.origin}: column {unnamed[0]} has values but no name. Give it one.")

    values = np.stack([body.column(position) for position in fields])
    field, row_numbers = np.nonzero(values != EMPTY)
    relations = pa.array([header[position] for position in fields]).dictionary_encode().take(field)
    facts = fact_table(
        body.named(subjects[row_numbers]), relations, body.named(values[field, row_numbers])
    )
    return Reading(body.origin, facts, f"records by {header[key]!r}", table.notices)


def shared_keys(records: Sequence[tuple[str, Reading]]) -> list[str]:
    """Order 17 and customer 17 become one entity, which the user should know."""
    ids = [(key, pc.unique(r.facts["subject"]).dictionary_decode(), r) for key, r in records]
    return [
        f"{first.origin} ({key!r}) and {second.origin} ({other!r}) have {len(both):,} keys in "
        f"common, such as {both[0].as_py()!r}. Each is one entity; if they are different things, "
        "give one table's ids a prefix wherever they occur."
        for (key, ours, first), (other, theirs, second) in combinations(ids, 2)
        # Two tables keyed by "Customer" mean the same customers; two keyed by "id" may not.
        if (plain(key) != plain(other) or plain(key) == "id")
        and len(both := ours.filter(pc.is_in(ours, theirs)))
    ]
