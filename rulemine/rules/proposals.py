"""Candidates in order of promise, for a search that can't afford them all."""

import numpy as np

from rulemine.graph.arrays import Flags, Ints, places, row_keys, runs
from rulemine.rules.counting import Counter, pieces
from rulemine.rules.distance import SHORTLIST, Ranking
from rulemine.rules.paths import RelationGraph
from rulemine.rules.rule import NO_STEP, Rules
from rulemine.rules.walk import Masks
from rulemine.rules.wandering import close_facts, probe
from rulemine.rules.workers import Threads

WORK_A_FACT, MOST_WORK, MOST_HITS = 50_000, 5e7, 10**6
"""Of the walks for one head in one direction: more would find the same bodies again."""
RULES_A_JOB = 2**14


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


def by_walks(
    counter: Counter, heads: Ints, length: int, work: float, seed: int, threads: Threads
) -> Rules:
    """The bodies that random walks from one end of a fact find to its other end.

    A walk rarely finds its way through a hub, so the bodies found most often are the telling ones.
    """
    graph, _, distinct = counter.ground
    each = work / max(1, len(heads)) / 2

    def wander(shared: None, head: int, halt: Flags) -> Rules:
        found = []
        for step in (2 * head, 2 * head + 1):
            effort = int(min(each, MOST_WORK, WORK_A_FACT * counter.head_sizes[head])) + 1
            bodies = np.empty((min(effort, MOST_HITS), length), np.int32)
            scratch = np.full(graph.entity_count, NO_STEP, np.int32), np.empty(length, np.int64)
            holders, random = counter.relations.holders[step], _random(seed, step)
            size = close_facts(graph, distinct, step, holders, effort, random, *scratch, bodies)
            found.append(Rules.closing(bodies[:size], np.full(size, step)))
        rules = Rules.join(found)
        (keys,) = row_keys(rules.bodies)
        _, first, hits = np.unique(keys, return_index=True, return_counts=True)
        rules = rules[first[np.argsort(-hits, kind="stable")]]
        return rules[~rules.is_trivial()]

    return Rules.join(threads.map(wander, None, heads.tolist()))


def by_probing(counter: Counter, rules: Rules, seed: int, threads: Threads) -> Rules:
    """Rules of one length again, in order of how often walks along their bodies hit a fact.

    The best of all take turns with each head's best, so that no head goes without.
    """
    graph, _, distinct = counter.ground
    bodies, heads, _ = counter.oriented(rules)
    starts = np.concatenate(counter.relations.holders)
    first_start = np.cumsum([0, *counter.relations.holder_counts])

    def walk_along(_: None, rows: Ints, halt: Flags) -> Ints:
        counts, trail = np.zeros((len(rows), 2), np.int64), np.empty(bodies.shape[1] + 1, np.int64)
        asked = bodies[rows], heads[rows], starts, first_start
        probe(graph, distinct, *asked, _random(seed, rows[0]), trail, counts)
        return counts

    counts = threads.map(walk_along, None, pieces(np.arange(len(rules)), RULES_A_JOB))
    through, hits = np.concatenate([np.empty((0, 2)), *counts]).T
    rules = rules[np.argsort(-(hits + 0.1) / (through + 0.5), kind="stable")]
    in_turns = rules.find(take_turns(rules[np.argsort(rules.heads, kind="stable")]))
    turns = np.minimum(np.arange(len(rules)), 2 * np.argsort(in_turns))
    return rules[np.argsort(turns, kind="stable")]


def _random(seed: int, stream: int) -> Masks:
    return np.random.SeedSequence([seed, stream]).generate_state(2).view(np.uint64)
