"""The relation graph, whose paths are the candidate bodies."""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, repeat

import networkx as nx
import numpy as np

from rulemine.compiled import kernel
from rulemine.errors import LimitError
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Flags, Floats, Ints, spans
from rulemine.rules.rule import Rules

MOST_EDGES, MORE_EDGES_PER_FACT = 5_000_000, 10
"""Of the relation graph. networkx takes up to 110 bytes for each."""


class Network(nx.Graph):
    """Its edges share one empty dict of attributes: a thousand relations can have millions."""

    edge_attr_dict_factory = staticmethod(repeat(dict[str, object]()).__next__)


class RelationGraph:
    """Its nodes are steps. Two are joined if some entity has both, so t can follow s where t is
    joined to s turned round. A path can close a head if it starts where the head's subjects are
    and ends where its objects are.
    """

    def __init__(self, graph: Adjacency, relation_count: int) -> None:
        self.graph, self.step_count = graph, 2 * relation_count
        # Starts that share their busiest neighbour stand together, so a batch visits it once.
        busyness = np.argsort(np.argsort(graph.degrees(), kind="stable")).astype(np.int32)
        busiest = np.maximum.reduceat(busyness[graph.neighbour], graph.first_edge[:-1])
        fans = np.argsort(graph.step.astype(np.int64) << 32 | busiest, kind="stable")
        self.holder_counts = np.bincount(graph.step, minlength=self.step_count)
        self.first_holder = np.append(0, np.cumsum(self.holder_counts))
        self.all_holders = graph.fan_owners()[fans]
        self.holders = np.split(self.all_holders, self.first_holder[1:-1])
        """For each step, the entities that have it."""

    def overlap(self, step: int) -> Ints:
        """For every step, how many entities have both it and `step`."""
        return self.step_counts(self.holders[step])

    def step_counts(self, entities: Ints) -> Ints:
        """For every step, how many of the entities have it."""
        counts = np.zeros(self.step_count, np.int32)
        _count_steps(self.graph, np.asarray(entities, np.int32), counts)
        return counts

    def check_size(self) -> None:
        """Refuse a network that memory can't hold, by counting its edges up to the limit."""
        limit = MOST_EDGES + MORE_EDGES_PER_FACT * len(self.graph.neighbour) // 2
        widths = np.diff(self.graph.first_fan).astype(float)
        if min(self.step_count**2, widths @ widths) <= limit:
            return
        edges = accumulate(np.count_nonzero(self.overlap(s)[s:]) for s in range(self.step_count))
        if any(count > limit for count in edges):
            raise LimitError(
                "Too many pairs of relations share an entity: the limit for this graph is "
                f"{limit:,}, and one entity alone has {widths.max():,.0f} relations. Check that "
                "the right column is read as the relation, or leave out rare relations or the "
                "entities that have the most."
            )

    def network(self) -> Network:
        steps = list(range(self.step_count))
        network = Network()
        network.add_nodes_from(steps)
        for step in steps:
            later = step + np.flatnonzero(self.overlap(step)[step:] > 0)
            network.add_edges_from(zip(repeat(step), map(steps.__getitem__, later.tolist())))
        return network

    @cached_property
    def beside(self) -> list[Ints]:
        """For each step, its neighbours in the network, sorted."""
        return [np.sort(np.fromiter(joined, np.int32)) for _, joined in self.network().adjacency()]

    @cached_property
    def _successors(self) -> tuple[Ints, Ints]:
        lists = [self.beside[step ^ 1] for step in range(self.step_count)]
        return np.cumsum([0, *map(len, lists)]), np.concatenate(lists)

    def next_steps(self, last_steps: Ints) -> tuple[Ints, Ints]:
        """Every step that can follow each of `last_steps`, as (index into them, step), sorted."""
        first, successors = self._successors
        rows, places = spans(first[last_steps], first[last_steps + 1])
        return rows, successors[places]

    def closers(self, head_steps: Ints) -> Flags:
        """For every step, whether it can end where one of `head_steps` ends."""
        can_close = np.zeros(self.step_count, bool)
        _mark_closers(*self._successors, head_steps, can_close)
        return can_close

    def paths(self, first_steps: Ints, length: int) -> Ints:
        """All paths of `length` steps that begin with one of `first_steps`, sorted."""
        paths = first_steps[:, None].astype(np.int32)
        for _ in range(length - 1):
            rows, steps = self.next_steps(paths[:, -1])
            paths = np.column_stack([paths[rows], steps])
        return paths

    def path_counts(self, length: int) -> Floats:
        """How many paths of `length` steps begin with each step, without listing them."""
        counts = (self.holder_counts > 0).astype(float)
        for _ in range(length - 1):
            counts = np.array([counts[self.beside[s ^ 1]].sum() for s in range(self.step_count)])
        return counts

    def candidates(self, heads: Ints, length: int) -> Iterator[Rules]:
        """Head by head, every rule whose body can close it."""
        for head in heads:
            bodies = self.paths(self.beside[2 * head], length)
            bodies = bodies[self.closers(np.array([2 * head]))[bodies[:, -1]]]
            rules = Rules(bodies, np.full(len(bodies), head, np.int32))
            yield rules[~rules.is_trivial()]


@kernel
def _count_steps(graph: Adjacency, entities: Ints, counts: Ints) -> None:
    for entity in entities:
        for step in graph.step[graph.first_fan[entity] : graph.first_fan[entity + 1]]:
            counts[np.uint32(step)] += 1


@kernel
def _mark_closers(first: Ints, successors: Ints, head_steps: Ints, can_close: Flags) -> None:
    for head in head_steps:
        for step in successors[first[head] : first[head + 1]]:
            can_close[np.uint32(step ^ 1)] = True
