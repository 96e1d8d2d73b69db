"""Candidates in order of promise, for a search that can't afford them all."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rulemine.graph.arrays import Flags, Floats, Ints, places, row_keys, runs
from rulemine.matching.counting import Counter, Report, pieces
from rulemine.matching.reach import Masks
from rulemine.matching.workers import Threads
from rulemine.mining.distance import SHORTLIST, Ranking
from rulemine.mining.probing import probe
from rulemine.mining.sampler import find_bodies, new_quest
from rulemine.rules.rule import Rules

WANDERING, PROBING = 0.3, 0.25
"""The shares of a guided search's work that go into finding candidates and into trying them."""
MOST_PROPOSED = 2e6
WORK_A_FACT, GROWTH_A_STEP = 2000, 3
"""More work on one fact would find the same bodies again. It grows with their length."""
LEAST_ROOM = 100
ALWAYS_KEPT = 0.1
"""A promise counts pairs that distinct variables rule out, so it can't be held to a higher bar."""
NEAREST_SHARE, PROMISE_OF_NEARNESS = 0.1, 0.2
"""The share of the candidates that distance may propose, and their promise."""
WORK_A_PROBE = 20
"""For each atom of a candidate that random walks try out, and each halving of an entity's fans."""
RULES_A_JOB = 2**14


def take_turns(*sources: Rules) -> Rules:
    """Every head's first of each source, then every head's second, and so on.

    Each source lists its rules head by head, the most promising first.
    """
    rules = Rules.join(sources)
    turns = np.concatenate([places(source.heads) for source in sources])
    rules = rules[np.argsort(turns, kind="stable")]
    return rules[rules.first_of_each()]


class Finds(NamedTuple):
    """What the walks of one head found, the most promising first, and the work that it took."""

    rules: Rules
    promises: Floats
    work: int


@dataclass(frozen=True)
class Guide:
    """Proposes the rules of one length. A *promise* is a first guess at a rule's confidence."""

    counter: Counter
    heads: Ints
    length: int
    min_confidence: float
    seed: int
    threads: Threads
    report: Report

    def propose(self, ranking: Ranking | None, work: float) -> tuple[Rules, float]:
        """Candidates, the best first, and how much of the work they took."""
        fans = np.diff(self.counter.ground.graph.first_fan).astype(float)
        price = WORK_A_PROBE * (self.length + 1) * np.log2(2 + (fans**2).sum() / fans.sum())
        most = int(min(MOST_PROPOSED, PROBING * work / price))
        heads = max(1, len(self.heads))
        room = max(LEAST_ROOM, 2 * most // heads)
        wander = partial(self._by_walks, int(WANDERING * work / heads), room)
        finds = []
        for found in self.threads.map(wander, None, self.heads.tolist()):
            finds.append(found)
            self.report(len(finds) / heads / 2)
        walked = Rules.join(found.rules for found in finds)
        near = [self._by_distance(ranking, NEAREST_SHARE * most / heads)] if ranking else []
        rules = take_turns(walked, *near)[:most]
        # `find` gives -1, the last place, for the rules that only distance proposed.
        promises = np.concatenate([*(found.promises for found in finds), [PROMISE_OF_NEARNESS]])
        spent = sum(found.work for found in finds) + price * len(rules)
        return self._by_probing(rules, promises[walked.find(rules)]), spent

    def _by_walks(self, work: int, room: int, _: None, head: int, halt: Flags) -> Finds:
        """Bodies that join the ends of a head's facts. Each end gives half of the promise."""
        ground, holders = self.counter.ground, self.counter.relations.holders
        enough = WORK_A_FACT * GROWTH_A_STEP**self.length * int(self.counter.head_sizes[head])
        least, effort = min(self.min_confidence, ALWAYS_KEPT), min(work // 2, enough) + 1
        found, halves, spent = [], [], 0
        for step in (2 * head, 2 * head + 1):
            random = self._random(step)
            quest = new_quest(ground, holders[step ^ 1], least, random, self.length, room)
            find_bodies(ground.graph, quest, step, holders[step], effort, halt)
            size, spent = quest.size.item(), spent + quest.work.item()
            found.append(Rules.closing(quest.bodies[:size], np.full(size, step)))
            halves.append(quest.promises[:size] / 2)
        rules = Rules.join(found)
        (keys,) = row_keys(rules.bodies)
        first, copy_of = np.unique(keys, return_index=True, return_inverse=True)[1:]
        rules, promises = rules[first], np.bincount(copy_of, np.concatenate(halves)).clip(max=1)
        order = np.argsort(-promises, kind="stable")
        order = order[~rules.is_trivial()[order]]
        return Finds(rules[order], promises[order], spent)

    def _by_distance(self, ranking: Ranking, a_head: float) -> Rules:
        """The nearest candidates, moved back where their ends cover little of the head's."""
        rules, relations = ranking.nearest(SHORTLIST), self.counter.relations
        overlap = np.empty(len(rules))
        for run in runs(rules.heads):
            head, bodies = 2 * rules.heads[run.start], rules.bodies[run]
            subjects, objects = relations.overlap(head), relations.overlap(head + 1)
            overlap[run] = subjects[bodies[:, 0]] / subjects[head]
            overlap[run] *= objects[bodies[:, -1] ^ 1] / objects[head + 1]
        rules = rules[np.lexsort([(1 + places(rules.heads)) / overlap, rules.heads])]
        return rules[places(rules.heads) < a_head]

    def _by_probing(self, rules: Rules, promises: Floats) -> Rules:
        """The rules again, in order of how often walks along their bodies hit a fact.

        The promise counts as half a walk. The best of all take turns with each head's best, so
        that no head goes without.
        """
        counter, (graph, _, distinct) = self.counter, self.counter.ground
        bodies, heads, _ = counter.oriented(rules)
        starts, first_start = counter.relations.all_holders, counter.relations.first_holder

        def walk_along(_: None, rows: Ints, halt: Flags) -> Ints:
            counts, trail = np.zeros((len(rows), 2), np.int64), np.empty(self.length + 1, np.int64)
            asked = bodies[rows], heads[rows], starts, first_start
            probe(graph, distinct, *asked, self._random(rows[0]), trail, counts)
            return counts

        jobs, counts = pieces(np.arange(len(rules)), RULES_A_JOB), np.empty((len(rules), 2))
        for rows, some in zip(jobs, self.threads.map(walk_along, None, jobs), strict=True):
            counts[rows] = some
            self.report(0.5 + rows[-1] / len(rules) / 2)
        through, hits = counts.T
        rules = rules[np.argsort(-(hits + promises / 2) / (through + 0.5), kind="stable")]
        by_head = rules[np.argsort(rules.heads, kind="stable")]
        place, place_in_turns = np.arange(len(rules)), take_turns(by_head).find(rules)
        return rules[np.argsort(np.minimum(place, 2 * place_in_turns), kind="stable")]

    def _random(self, stream: int) -> Masks:
        return np.random.SeedSequence([self.seed, stream]).generate_state(2).view(np.uint64)
