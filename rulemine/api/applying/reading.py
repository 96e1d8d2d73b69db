"""Reading new data as a run's was read, and refusing what has another schema."""

import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rulemine.api.migration import with_names_of_version_1
from rulemine.api.run import Run
from rulemine.errors import InputError, OptionError
from rulemine.graph.graph import Graph
from rulemine.graph.typed.schema import Schema
from rulemine.options import flag
from rulemine.progress import counted
from rulemine.readers.read import read_with
from rulemine.readers.settings import ReadSettings, RereadSettings
from rulemine.readers.tables.grid import normalize_cells, quote_list

NAMES_SHOWN = 5
OF_THE_FILE = ("sheet", "input_format", "encoding", "columns", "where", "header")
"""The options that may not fit a file that was saved another way."""


def reading_settings(run: Run, options: Mapping[str, Any]) -> RereadSettings:
    """The run's own, but for those that are given. The schema is always that which was mined."""
    stored, applied = dict(run.about["settings"]), run.about.get("applied", {})
    if not Path(stored.get("names") or "").is_file():  # known names keep their labels anyway
        stored["names"] = None
    typed = {
        f.name: options[f.name] for f in fields(ReadSettings) if options.get(f.name) is not None
    }
    schema = Schema.from_json(json.dumps(applied["schema"])) if applied else run.graph.schema
    anew = sorted({*typed, *applied.get("options", ())})
    names = pa.array(run.graph.entities.ids, pa.large_string())
    as_read = {"schema": schema, "typed": anew, "is_trimmed": normalize_cells(names).equals(names)}
    return RereadSettings.pick(stored | typed | as_read)


def read_again(source: Any, settings: RereadSettings) -> Graph:
    if source is None:
        raise OptionError("apply needs a GRAPH: the facts to take the run's rules to.")
    had_keys_only = bool(settings.key and not settings.stored_schema.tables)
    try:
        graph = read_with(source, settings)
    except (InputError, OptionError) as error:
        plain = vars(ReadSettings())
        inherited = [
            n for n in OF_THE_FILE + ("key",) * had_keys_only if getattr(settings, n) != plain[n]
        ]
        if not (flags := [flag(name) for name in inherited if name not in settings.typed]):
            raise
        hint = f"It is read with the run's own {' and '.join(flags)}, unless you give another."
        raise type(error)(f"{error} {hint}") from error
    return with_names_of_version_1(graph) if had_keys_only else graph


def relation_notices(old: Graph, new: Graph) -> list[str]:
    """Of the relations that one has and the other lacks. Readers tell of tables and columns."""
    ours, theirs = (g.relations.index[np.unique(g.facts[:, 1])] for g in (old, new))
    if old.schema.tables and new.schema.tables and len(theirs.intersection(old.relations.index)):
        columns = [column.relation for table in new.schema.tables for column in table.columns]
        blank = [*ours.intersection(columns).difference(theirs)]
        words = f"The new data has no value in {counted(len(blank), 'column')}"
        return [f"{words}: {quote_list(blank, NAMES_SHOWN)}."] if blank else []
    added, lost = theirs.difference(old.relations.index), ours.difference(theirs)
    if 2 * (len(theirs) - len(added)) < min(len(ours), len(theirs)):
        raise InputError(
            f"The new data has another schema than the run: it has the relations "
            f"{quote_list([*added], NAMES_SHOWN)}, and the run has "
            f"{quote_list([*lost], NAMES_SHOWN)}. Give it the run's names, or mine it on its own."
        )
    return [
        f"{words}: {quote_list([*names], NAMES_SHOWN)}."
        for names, words in [
            (lost, f"The new facts lack {counted(len(lost), 'relation')} of the run's"),
            (added, f"No rule knows of {counted(len(added), 'new relation')}"),
        ]
        if len(names)
    ]
