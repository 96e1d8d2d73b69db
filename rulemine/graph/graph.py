"""A knowledge graph: a set of facts, their names, and the parts that the user split them into."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rulemine.graph.arrays import NO_FACTS, Facts, Flags, Floats, Ints, as_set
from rulemine.graph.names import LABEL_PROPERTIES, Names
from rulemine.graph.twins import twinned_relations
from rulemine.graph.typed.schema import Schema
from rulemine.graph.typed.values import values_of

Fact = tuple[int, int, int]
NamedFact = tuple[str, str, str]


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """Sorted sets of facts. In a Graph, an empty part is one that the user didn't supply."""

    train: Facts
    valid: Facts
    test: Facts


@dataclass(frozen=True)
class Source:
    """Where a graph came from."""

    name: str = "graph"
    """Short and safe as a folder's name."""
    summary: str = ""
    """A line or two on what was read."""
    hashes: dict[str, str] = field(default_factory=dict)
    """SHA-256 by file name."""
    notices: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Numbers go to the names in train first, sorted; then to those that valid adds; then test.

    So the order of the input's lines changes nothing, and neither a model nor a rule depends on
    what the held-out parts contain.
    """

    entities: Names
    relations: Names
    facts: Facts
    """All parts together, as a sorted set."""
    literals: Flags
    """For each entity, whether it is a value: an RDF literal, or what a plain column holds.

    A value is never a subject.
    """
    types: pd.Categorical
    """For each entity, its table or what a type column says, if anything. `rdf:type` is a fact."""
    parts: Split | None = None
    source: Source = field(default_factory=Source)
    record_columns: frozenset[int] = frozenset()
    """The relations that are columns of a table of records."""
    schema: Schema = field(default_factory=Schema)

    def __len__(self) -> int:
        return len(self.facts)

    def __repr__(self) -> str:
        sizes = f"{len(self):,} facts, {len(self.entities):,} entities"
        return f"<Graph {self.source.name}: {sizes}, {len(self.relations):,} relations>"

    @property
    def given(self) -> Split:
        """The user's parts; without any, all the facts as train."""
        return self.parts or Split(self.facts, NO_FACTS, NO_FACTS)

    @cached_property
    def twinned(self) -> Ints:
        """The relations that are held out with their twins and mirrors; none in a user's split."""
        return twinned_relations(NO_FACTS if self.parts else self.facts, self.record_columns)

    @cached_property
    def label_relations(self) -> Ints:
        """The relations that only name their subject, such as rdfs:label, the preferred first."""
        numbers = self.relations.numbers(pd.Series(LABEL_PROPERTIES))
        return numbers[numbers >= 0]

    @cached_property
    def values(self) -> Floats:
        """For each entity, the number and the date that its name stands for, or NaN."""
        return values_of(self.entities.ids)

    @cached_property
    def has_values(self) -> bool:
        """Whether it holds records or literals. Labels alone don't count."""
        if self.schema.tables or not self.literals.any():
            return bool(self.schema.tables)
        relations = self.facts[self.literals[self.facts[:, 2]], 1]
        return not np.isin(relations, self.label_relations).all()

    def with_facts(self, more: Facts) -> "Graph":
        """With further facts among the same names, and so no longer in parts."""
        if not len(more):
            return self
        return replace(self, facts=as_set(np.concatenate([self.facts, more])), parts=None)

    def all_seen(self, facts: Ints) -> Flags:
        """Which facts have only names that occur in train."""
        seen = [self.entities.seen, self.relations.seen, self.entities.seen]
        return np.asarray((facts < seen).all(axis=1))

    def to_frame(self) -> pd.DataFrame:
        """The facts, as the columns subject, relation and object."""
        return self.name(self.facts)

    def name(self, facts: Ints) -> pd.DataFrame:
        """Any rows of numbers as a table of ids."""
        columns = {
            "subject": self.entities.ids[facts[:, 0]],
            "relation": self.relations.ids[facts[:, 1]],
            "object": self.entities.ids[facts[:, 2]],
        }
        return pd.DataFrame(columns, dtype="str")

    def ids_of(self, fact: Iterable[int]) -> NamedFact:
        subject, relation, object_ = fact
        return self.entities.ids[subject], self.relations.ids[relation], self.entities.ids[object_]

    def with_labels(self, table: pd.DataFrame, **columns: str) -> pd.DataFrame:
        """Add `<column>_name` for each column of ids (`subject="entity"`) with display names."""
        for column, kind in columns.items():
            names = self.entities if kind == "entity" else self.relations
            if names.has_labels:
                labels = names.labels[names.numbers(table[column])]
                table = table.assign(**{f"{column}_name": pd.Series(labels, table.index, "str")})
        return table

    def spell(self, *facts: Iterable[int]) -> str:
        """Facts as people read them: BornInCity(Ada, Paris) ∧ CityOfCountry(Paris, France)."""
        entities, relations = self.entities.labels, self.relations.labels
        return " ∧ ".join(f"{relations[r]}({entities[s]}, {entities[o]})" for s, r, o in facts)
