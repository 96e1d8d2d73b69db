"""The types of entities, and which types each relation joins.

A type is an entity's table, what a type column says, or an `rdf:type`.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Ints, as_set, both_ways, run_starts, runs
from rulemine.graph.graph import Fact, Graph
from rulemine.graph.steps import forwards, is_backwards, relation_of
from rulemine.graph.typed.domains import Domains

RDF_TYPE = ["http://www.w3.org/1999/02/22-rdf-syntax-ns#type", "rdf:type"]
SUBCLASS = ["http://www.w3.org/2000/01/rdf-schema#subClassOf", "rdfs:subClassOf"]
UNIVERSAL = r"(?:owl[#:](?:Thing|NamedIndividual)|(?:rdf-schema#|rdfs:)Resource|schema.org/Thing)$"
"""Classes that say nothing about their members."""
VALUE, CLASS, UNTYPED, UNKNOWN = range(4)
"""The types that need no name. An unknown entity is in no known fact, as a rule's new constant."""
MIN_MEMBERS = 3
"""A smaller class is too small to show which relations its members may have. Not tuned."""
CACHED_FLAGS = 2**27


def memberships(graph: Graph, facts: Ints) -> pd.DataFrame:
    """The columns `entity` and `type`, by the graph's own types and the `rdf:type` of `facts`."""
    typed = np.flatnonzero(graph.types.codes >= 0)
    is_type = graph.relations.index.isin(RDF_TYPE)
    members, _, classes = facts[is_type[facts[:, 1]]].T
    names = np.append(graph.types.categories.to_numpy(), graph.entities.labels[np.unique(classes)])
    numbers = len(graph.types.categories) + np.unique(classes, return_inverse=True)[1]
    types = pd.Categorical(names)[np.append(graph.types.codes[typed], numbers)]
    return pd.DataFrame({"entity": np.append(typed, members), "type": types})


class Signatures:
    """The pairs of types that each relation joins in some facts, a sorted set.

    An entity's *profile* is the set of its types, and its *main type* is the rarest of them. It may
    stand where another does if either has the other's main type, so a class that writers share
    with publishers doesn't make them alike. An untyped entity may stand for any but a value or a
    class. A value must be in the relation's domain, and a relation with no facts joins anything.
    """

    def __init__(self, graph: Graph, facts: Ints) -> None:
        self.graph, self.facts, self._domains = graph, facts, Domains(graph, facts)
        is_typed = graph.relations.index.isin(RDF_TYPE).any() or (graph.types.codes >= 0).any()
        self.restricts = bool(is_typed or graph.literals.any())
        """False for a plain graph, in which everything is allowed."""
        cached = lru_cache(CACHED_FLAGS // len(graph.entities) + 1)
        self._ends, self._domain = cached(self._find_ends), cached(self._domains.of)

    def answers(self, entities: Ints, steps: Ints) -> Flags:
        """(queries, all entities): which may answer each query."""
        allowed = np.ones((len(steps), len(self.graph.entities)), bool)
        for rows, ends in self.grouped(entities, steps):
            allowed[rows] = ends
        return allowed

    def has_answers(self, entities: Ints, step: int) -> Flags:
        """Which entities the step may leave."""
        found = np.ones(len(entities), bool)
        for rows, ends in self.grouped(entities, np.full(len(entities), step)):
            found[rows] = ends.any()
        return found

    def allows(self, facts: Ints) -> Flags:
        allowed = np.ones(len(facts), bool)
        for rows, ends in self.grouped(facts[:, 0], forwards(facts[:, 1])):
            allowed[rows] = ends[facts[rows, 2]]
        return allowed

    @cached_property
    def main_types(self) -> Ints:
        """For each entity; UNKNOWN throughout a plain graph."""
        if not self.restricts:
            return np.full(len(self.graph.entities), UNKNOWN)
        return self._profiles.main[self._profiles.of_entity]

    def objection(self, fact: Fact) -> str:
        """A sentence on why a fact isn't allowed; empty if it is."""
        if self.allows(np.array([fact]))[0]:
            return ""
        graph, relation = self.graph, self.graph.relations.labels[fact[1]]
        subject, object_ = graph.entities.labels[[fact[0], fact[2]]]
        if graph.literals[fact[0]]:
            return f"{subject} is a value, so it can't be a subject."
        if graph.literals[fact[2]] and not self._domain(fact[1])[fact[2]]:
            return f"{object_} is not a value that {relation} takes."
        left, right = self._profiles.names[self.main_types[[fact[0], fact[2]]]]
        return f"No known fact of {relation} joins these types: {left} → {right}."

    def grouped(self, entities: Ints, steps: Ints) -> Iterator[tuple[Ints, Flags]]:
        """The rows of queries that have the same possible answers, with those."""
        if not self.restricts:
            return
        profiles = self._profiles.of_entity[entities]
        for step in np.unique(steps[is_backwards(steps) & (profiles == VALUE)]).tolist():
            is_foreign = (profiles == VALUE) & ~self._domain(relation_of(step))[entities]
            profiles[(steps == step) & is_foreign & self._is_used[relation_of(step)]] = -1
        keys = steps.astype(np.int64) * (len(self._profiles.main) + 1) + profiles
        order = np.argsort(keys, kind="stable")
        for run in runs(keys[order]):
            first = order[run.start]
            yield order[run], self._ends(int(steps[first]), int(profiles[first]))

    def _find_ends(self, step: int, profile: int) -> Flags:
        """Where a step may lead from a profile; nowhere from -1."""
        profiles, is_value = self._profiles, self.graph.literals
        if profile == -1 or (profile == VALUE and not is_backwards(step)):
            return np.zeros(len(is_value), bool)
        if not self._is_used[relation_of(step)]:
            return ~(is_value & is_backwards(step))
        _, starts, ends = self._joined[
            slice(*np.searchsorted(self._joined[:, 0], [step, step + 1]))
        ].T
        found = profiles.standing_for(ends[profiles.stood_for_by(profile)[starts]])
        if self.graph.relations.ids[relation_of(step)] in RDF_TYPE:  # anything may join any class
            found |= profiles.is_class[profile] if is_backwards(step) else profiles.is_class
        allowed = found[profiles.of_entity]
        if found[VALUE]:
            allowed &= ~is_value | self._domain(relation_of(step))
        return allowed & ~(is_value & is_backwards(step))

    @cached_property
    def _profiles(self) -> "Profiles":
        return Profiles(self.graph, self.facts)

    @cached_property
    def _is_used(self) -> Flags:
        return np.bincount(self.facts[:, 1], minlength=len(self.graph.relations)) > 0

    @cached_property
    def _joined(self) -> Ints:
        """The distinct (step, profile, profile at its end)."""
        of_entity, (subjects, relations, objects) = self._profiles.of_entity, self.facts.T
        sizes = len(self._profiles.main), len(self.graph.relations), len(self._profiles.main)
        keys = np.ravel_multi_index((of_entity[subjects], relations, of_entity[objects]), sizes)
        pairs = np.column_stack(np.unravel_index(pd.unique(keys), sizes))
        return np.asfortranarray(as_set(both_ways(pairs)[:, [1, 0, 2]]))


class Profiles:
    """The distinct sets of types, numbered. The first four are the types that need no name."""

    def __init__(self, graph: Graph, facts: Ints) -> None:
        is_type, is_subclass = (
            graph.relations.index.isin(r)[facts[:, 1]] for r in (RDF_TYPE, SUBCLASS)
        )
        classes = np.union1d(facts[is_type, 2], facts[is_subclass, ::2])
        classes = classes[~graph.literals[classes]]
        universal = classes[
            pd.Series(graph.entities.ids[classes], dtype="str").str.contains(UNIVERSAL)
        ]
        members = memberships(graph, facts[is_type & ~np.isin(facts[:, 2], universal)])
        self.names = np.append(
            ["value", "class", "untyped", "untyped"], members["type"].cat.categories
        )
        entities = np.append(classes, members["entity"])
        types = np.append(
            np.full(len(classes), CLASS), members["type"].cat.codes.astype(int) + UNKNOWN + 1
        )

        # A set is known by the sum of a random number for each member (Zobrist hashing).
        numbers = np.random.default_rng(0).integers(2**63, size=len(self.names), dtype=np.uint64)
        sums = np.zeros(len(graph.entities), np.uint64)
        np.add.at(sums, entities, numbers[types])
        is_known = np.zeros(len(sums), bool)
        is_known[facts[:, 0]] = is_known[facts[:, 2]] = True
        sums = np.where(sums > 0, sums, numbers[np.where(is_known, UNTYPED, UNKNOWN)])
        sums[graph.literals] = numbers[VALUE]
        unnamed = np.arange(UNKNOWN + 1)
        codes = pd.factorize(np.append(numbers[unnamed], sums))[0]
        self.of_entity = codes[len(unnamed) :].astype(np.int32)

        pairs = np.column_stack([self.of_entity[entities], types])[~graph.literals[entities]]
        self._profile, self._type = as_set(np.vstack([np.tile(unnamed, (2, 1)).T, pairs])).T
        sizes = np.bincount(types, minlength=len(self.names))[self._type]
        rarest_first = np.lexsort([sizes, sizes < MIN_MEMBERS, self._profile])
        self.is_class = np.bincount(self._profile, self._type == CLASS) > 0
        self.main = self._type[rarest_first[run_starts(self._profile)]]

    def standing_for(self, profiles: Ints) -> Flags:
        """Which profiles may stand where one of these does."""
        found = self._alike(profiles)
        found[UNTYPED] = (profiles > CLASS).any()
        found[UNKNOWN] = len(profiles) > 0
        return found

    def stood_for_by(self, profile: int) -> Flags:
        """Where this profile may stand: the converse of `standing_for`."""
        if profile in (UNTYPED, UNKNOWN):
            return (np.arange(len(self.main)) > CLASS) | (profile == UNKNOWN)
        return self._alike(np.array([profile]))

    def _alike(self, profiles: Ints) -> Flags:
        found = np.isin(self.main, self._type[np.isin(self._profile, profiles)])
        found[self._profile[np.isin(self._type, self.main[profiles])]] = True
        return found
