"""New tables under the names of the stored ones, with the columns that those have."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from rulemine.errors import InputError
from rulemine.graph.typed.schema import Location, TableSchema
from rulemine.progress import counted
from rulemine.readers.records.exclusion import names_column
from rulemine.readers.records.table import RecordTable
from rulemine.readers.settings import ReadSettings
from rulemine.readers.stored.likeness import likeness
from rulemine.readers.tables.grid import quote_list
from rulemine.readers.tables.records import stacked
from rulemine.readers.tables.vocabulary import name_key

NAMES_SHOWN = 8


def as_stored(sources: Sequence[RecordTable], settings: ReadSettings) -> list[RecordTable]:
    """Notices tell of what is missing, and of what is new and so left out."""
    stored, offers = settings.stored_schema.tables, defaultdict(list)
    for source in sources:
        if (fits := likeness(source.cells.column_names, source.name, stored)).any():
            offers[fits.argmax()].append((fits.max(), source))
    if 2 * len(offers) < min(len(sources), len(stored)):
        raise _another_schema(sources, stored)

    tables, taken = [], []
    for place, found in sorted(offers.items()):
        best = max(found, key=lambda offer: offer[0])[1]
        parts = [source for _, source in found if _column_keys(source) == _column_keys(best)]
        whole = stacked(parts) if parts[1:] else best
        tables.append(_with_keys(_renamed(whole, stored[place], settings), stored[place], settings))
        taken += parts
    if others := [source.name for source in sources if source not in taken]:
        notice = f"Left out, since the run has no such table: {quote_list(others, NAMES_SHOWN)}."
        tables[0] = replace(tables[0], notices=(*tables[0].notices, notice))
    return tables


def _column_keys(source: RecordTable) -> list[str]:
    return sorted(map(name_key, source.cells.column_names))


def _renamed(source: RecordTable, stored: TableSchema, settings: ReadSettings) -> RecordTable:
    """Names are matched in any case and spacing, an exact match first."""
    own, wanted = source.cells.column_names, [column.name for column in stored.stored]
    alike = {name_key(name): name for name in own if name not in wanted}
    found = {name: name if name in own else alike.pop(name_key(name), None) for name in wanted}
    found = {name: ours for name, ours in found.items() if ours is not None}
    used = {*stored.key, *(part for column in stored.columns for part in column.parts)}
    missing = [name for name in wanted if name in used and name not in found]
    new = [
        name
        for name in own
        if name not in found.values()
        and not any(names_column(typed, stored.name, name) for typed in settings.exclude)
    ]
    notices = [
        f"{source.origin} {what}: {quote_list(names, NAMES_SHOWN)}."
        for names, what in [
            (
                missing,
                f"lacks {counted(len(missing), 'column')} of the run's, whose rules lie idle",
            ),
            (new, f"has {counted(len(new), 'new column')}, left out since no rule knows of any"),
        ]
        if names
    ]
    places = [own.index(ours) for ours in found.values()]
    locations = source.locations or (Location(source.name, tuple(own)),)
    return replace(
        source,
        name=stored.name,
        cells=source.cells.select(places).rename_columns([*found]),
        kinds={name: source.kinds[ours] for name, ours in found.items() if ours in source.kinds},
        sql_types={n: source.sql_types[o] for n, o in found.items() if o in source.sql_types},
        notices=(*source.notices, *notices),
        locations=tuple(
            replace(place, columns=tuple(place.columns[p] for p in places)) for place in locations
        ),
    )


def _with_keys(source: RecordTable, stored: TableSchema, settings: ReadSettings) -> RecordTable:
    """Without the rows whose key is blank."""
    kept, blanks = source.cells, pa.array([*settings.missing, None], pa.large_string())
    for name in {*stored.key} & {*kept.column_names}:
        kept = kept.filter(pc.invert(pc.is_in(kept[name].cast(pa.large_string()), blanks)))
    if not (lost := len(source.cells) - len(kept)):
        return source
    notice = f"{source.origin}: left out {counted(lost, 'row')} with no {'+'.join(stored.key)}."
    return replace(source, cells=kept, notices=(*source.notices, notice), locate=None)


def _another_schema(sources: Sequence[RecordTable], stored: Sequence[TableSchema]) -> InputError:
    def listed(tables: Sequence[str], columns: Sequence[str]) -> str:
        noun, names = ("tables", tables) if tables[1:] else ("columns", columns)
        return f"the {noun} {quote_list(names, NAMES_SHOWN)}"

    ours = listed([source.name for source in sources], sources[0].cells.column_names)
    theirs = listed([table.name for table in stored], [c.name for c in stored[0].stored])
    return InputError(
        f"The new data has another schema than the run: it has {ours}, and the run has {theirs}. "
        "Give it the run's names, or mine it on its own."
    )
