"""Candidates in order of promise, for a search that can't afford them all."""

import numpy as np

from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Ints, places, row_keys, runs
from rulemine.rules.counting import Counter
from rulemine.rules.distance import SHORTLIST, Ranking
from rulemine.rules.paths import RelationGraph
from rulemine.rules.rule import Rules

WALKS_A_ROUND = 2**18


def take_turns(*sources: Rules) -> Rules:
    """Every head's first of each source, then every head's second, and so on.

    Each source lists its rules head by head, the most promising first.
    """
    rules = Rules.join(sources)
    turns = np.concatenate([places(source.heads) for source in sources])
    rules = rules[np.argsort(turns, kind="stable")]
    return rules[rules.first_of_each()]


def by_distance(ranking: Ranking, relations: RelationGraph) -> Rules:
    """The nearest candidates, moved back where their ends cover little of the head's domains."""
    rules = ranking.nearest(SHORTLIST)
    overlap = np.empty(len(rules))
    for run in runs(rules.heads):
        head, bodies = 2 * rules.heads[run.start], rules.bodies[run]
        subjects, objects = relations.overlap(head), relations.overlap(head + 1)
        overlap[run] = subjects[bodies[:, 0]] / subjects[head]
        overlap[run] *= objects[bodies[:, -1] ^ 1] / objects[head + 1]
    return rules[np.lexsort([(1 + places(rules.heads)) / overlap, rules.heads])]


def by_walks(counter: Counter, heads: Ints, length: int, walks: int, seed: int) -> Rules:
    """The bodies that random walks from one end of a fact find to its other end.

    A walk rarely finds its way through a hub, so the bodies found most often are the telling ones.
    """
    walker = _Walker(counter, np.random.default_rng([seed, length]))
    rounds = [min(WALKS_A_ROUND, walks - done) for done in range(0, walks, WALKS_A_ROUND)]
    rules = Rules.join(walker.close(heads, length, size) for size in rounds)
    _, first, hits = np.unique(row_keys(rules.rows())[0], return_index=True, return_counts=True)
    rules = rules[first[np.lexsort([-hits, rules.heads[first]])]]
    return rules[~rules.is_trivial()]


class _Walker:
    def __init__(self, counter: Counter, random: np.random.Generator) -> None:
        self.graph: Adjacency = counter.ground.graph
        self.distinct, self.random = counter.ground.distinct, random
        self.holders = np.concatenate(counter.relations.holders)
        self.first_holder = np.cumsum([0, *counter.relations.holder_counts])
        sizes = self.graph.fan_sizes()
        pairs = self._pair(np.repeat(self.graph.fan_owners(), sizes), self.graph.neighbour)
        order = np.argsort(pairs, kind="stable")
        self.pairs, self.pair_steps = pairs[order], np.repeat(self.graph.step, sizes)[order]

    def close(self, heads: Ints, length: int, walks: int) -> Rules:
        """Draw facts, walk all but one step from one end, and look for an edge to the other."""
        graph = self.graph
        head_steps = 2 * self.random.choice(heads, walks) + self.random.integers(2, size=walks)
        trail = [self.holders[self._pick(self.first_holder, head_steps)]]
        goal = graph.neighbour[self.random.integers(*graph.edge_ranges(trail[0], head_steps))]
        steps = []
        for _ in range(length - 1):
            fans = self._pick(graph.first_fan, trail[-1])
            steps.append(graph.step[fans])
            trail.append(graph.neighbour[self._pick(graph.first_edge, fans)])

        wanted = self._pair(trail[-1], goal)
        closed = np.argsort(wanted)  # searching in order is several times faster
        low, high = (np.searchsorted(self.pairs, wanted[closed] + past) for past in (0, 1))
        closed, low, high = closed[low < high], low[low < high], high[low < high]
        last = self.pair_steps[self.random.integers(low, high)]
        bodies = np.column_stack([*(step[closed] for step in steps), last])
        rules = Rules.closing(bodies, head_steps[closed])
        if not self.distinct:
            return rules
        met = np.sort(np.column_stack([entities[closed] for entities in (*trail, goal)]))
        return rules[(met[:, 1:] != met[:, :-1]).all(axis=1)]

    def _pick(self, firsts: Ints, owners: Ints) -> Ints:
        return self.random.integers(firsts[owners], firsts[owners + 1])

    def _pair(self, entities: Ints, others: Ints) -> Ints:
        return entities.astype(np.int64) * self.graph.entity_count + others
