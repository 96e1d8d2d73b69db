"""A reader's result: facts as names, before they are numbered."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pyarrow as pa

from rulemine.errors import InputError
from rulemine.graph.build import COLUMNS
from rulemine.graph.typed.schema import Schema

_NAMES = pa.dictionary(pa.int32(), pa.large_string())


@dataclass(frozen=True, eq=False)
class NamedFacts:
    origin: str
    facts: pa.Table
    description: str
    """For the summary: the format, or the columns used."""
    notices: tuple[str, ...] = ()
    literals: pa.Array | None = None
    """The names that are values: RDF literals, or what plain columns hold."""
    types: pa.Table | None = None
    """Two columns of text: names, and the type of each."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Display names that came with the facts."""
    schema: Schema | None = None
    """How the tables were understood, if these were records."""

    def __post_init__(self) -> None:
        if not len(self.facts):
            raise no_facts(self.origin)


def no_facts(origin: str) -> InputError:
    return InputError(f"{origin} has no facts.")


def fact_table(*columns: pa.Array) -> pa.Table:
    return pa.table([column.dictionary_encode().cast(_NAMES) for column in columns], COLUMNS)
