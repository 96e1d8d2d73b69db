"""The relation graph, whose paths are the candidate bodies."""

from collections.abc import Iterator
from itertools import accumulate, repeat

import networkx as nx
import numpy as np

from rulemine.compiled import kernel
from rulemine.errors import LimitError
from rulemine.graph.arrays import Flags, Floats, Ints, spans
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import forwards, inverse
from rulemine.rules.paths import Paths

MAX_EDGES, MORE_EDGES_PER_FACT = 5_000_000, 10
"""Of the relation graph. networkx takes up to 110 bytes for each."""


class Network(nx.Graph):
    """Its edges share one empty dict of attributes: a thousand relations can have millions."""

    edge_attr_dict_factory = staticmethod(repeat(dict[str, object]()).__next__)


class RelationGraph:
    """Its nodes are steps. Two are joined if some entity is a source of both, so t can follow s
    where t is joined to the inverse of s. A path can close a head if it starts where the head's
    subjects are and ends where its objects are.
    """

    def __init__(self, index: GraphIndex) -> None:
        _check_size(index)
        self.step_count, self._has_facts = index.step_count, index.source_counts > 0
        self.neighbours = [
            np.sort(np.fromiter(joined, np.int32)) for _, joined in _network(index).adjacency()
        ]
        """For each step, sorted."""
        successors = [self.neighbours[inverse(step)] for step in range(self.step_count)]
        self._first_successor = np.cumsum([0, *map(len, successors)])
        self._successors = np.concatenate(successors)

    def next_steps(self, last_steps: Ints) -> tuple[Ints, Ints]:
        """Every step that can follow each of `last_steps`, as (index into them, step), sorted."""
        first = self._first_successor
        rows, places = spans(first[last_steps], first[last_steps + 1])
        return rows, self._successors[places]

    def can_close(self, head_steps: Ints) -> Flags:
        """For every step, whether it can end where one of `head_steps` ends."""
        can_close = np.zeros(self.step_count, bool)
        _mark_inverses(
            self._first_successor, self._successors, head_steps.astype(np.int32), can_close
        )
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
        counts, firsts = self._has_facts.astype(float), self._first_successor[:-1][self._has_facts]
        for _ in range(length - 1):  # a step with facts can be followed, if only by its inverse
            counts[self._has_facts] = np.add.reduceat(counts[self._successors], firsts)
        return counts

    def candidate_count(self, heads: Ints, length: int) -> float:
        """How many `candidates` there are, or for a path of three steps or more at most are."""
        if length > 2:
            return float(
                self.path_counts(length)[
                    np.concatenate([self.neighbours[forwards(h)] for h in heads])
                ].sum()
            )
        return sum(map(len, self.candidates(heads, length)))

    def candidates(self, heads: Ints, length: int) -> Iterator[Paths]:
        """Head by head, every rule whose body can close it."""
        for head in heads:
            bodies = self.paths(self.neighbours[forwards(head)], length)
            bodies = bodies[self.can_close(np.array([forwards(head)]))[bodies[:, -1]]]
            paths = Paths(bodies, np.full(len(bodies), head, np.int32))
            yield paths[~paths.is_trivial()]


def _check_size(index: GraphIndex) -> None:
    """Refuse a network that memory can't hold, by counting its edges up to the limit."""
    limit = MAX_EDGES + MORE_EDGES_PER_FACT * int(index.relation_sizes.sum())
    widths = np.diff(index.adjacency.first_fan).astype(float)
    if min(index.step_count**2, widths @ widths) <= limit:
        return
    edges = accumulate(np.count_nonzero(index.overlap(s)[s:]) for s in range(index.step_count))
    if any(count > limit for count in edges):
        raise LimitError(
            "Too many pairs of relations share an entity: the limit for this graph is "
            f"{limit:,}, and one entity alone has {widths.max():,.0f} relations. Check that "
            "the right column is read as the relation, or leave out rare relations or the "
            "entities that have the most."
        )


def _network(index: GraphIndex) -> Network:
    steps, network = list(range(index.step_count)), Network()
    network.add_nodes_from(steps)
    for step in steps:
        later = step + np.flatnonzero(index.overlap(step)[step:] > 0)
        network.add_edges_from(zip(repeat(step), map(steps.__getitem__, later.tolist())))
    return network


@kernel
def _mark_inverses(first: Ints, successors: Ints, steps: Ints, marks: Flags) -> None:
    for step in steps:
        for successor in successors[first[step] : first[step + 1]]:
            marks[np.uint32(inverse(successor))] = True
