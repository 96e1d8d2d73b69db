"""Candidates in order of estimated confidence, for a search that can't afford them all."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import NO_EDGE, Adjacency, find_edge
from rulemine.graph.arrays import Flags, Floats, Ints, chunks, places, row_keys, runs
from rulemine.graph.steps import backwards, forwards, inverse
from rulemine.matching.groundings import UNLIMITED, Cursor, new_cursor, next_grounding, start_search
from rulemine.matching.matcher import Matcher
from rulemine.matching.plan import Plan
from rulemine.matching.workers import Threads
from rulemine.mining.distance import SHORTLIST, Ranking
from rulemine.mining.paths.sampler import new_sampler, sample_bodies
from rulemine.primitives import Masks, random_below
from rulemine.progress import Report
from rulemine.rules.paths import Paths
from rulemine.rules.rule import path_rule

SAMPLING, PROBING = 0.3, 0.25
"""The shares of a guided search's work that go into finding candidates and into trying them."""
NEAREST_SHARE, NEAREST_ESTIMATE = 0.1, 0.2
"""The share of the candidates that distance may propose, and the confidence assumed of those.
All four were set by hand. docs/benchmarks.md has the recall that they give on FB15k-237."""
MAX_PROPOSALS = 2e6
WORK_PER_FACT, GROWTH_PER_STEP = 2000, 3
"""More work on one fact would find the same bodies again. It grows with their length."""
MIN_BODIES_PER_HEAD = 100
ALWAYS_KEPT = 0.1
"""An estimate counts pairs that distinct variables rule out, so no higher threshold applies."""
PROBES = 24
"""Random groundings that are tried of each candidate."""
WORK_PER_ATOM = 20
"""Of probing, for each atom of a candidate and each halving of an entity's fans."""
RULES_PER_JOB = 2**14


def interleave(*sources: Paths) -> Paths:
    """Every head's first of each source, then every head's second, and so on.

    Each source lists its rules head by head, the best first.
    """
    paths = Paths.concat(sources)
    turns = np.concatenate([places(source.heads) for source in sources])
    paths = paths[np.argsort(turns, kind="stable")]
    return paths[paths.unique_rows()]


class Sampled(NamedTuple):
    """The bodies found for one head with their estimated confidences, best first."""

    paths: Paths
    estimates: Floats
    work: int


@dataclass(frozen=True)
class GuidedSearch:
    """Proposes the rules of one length."""

    matcher: Matcher
    heads: Ints
    length: int
    min_confidence: float
    seed: int
    threads: Threads
    report: Report

    def propose(
        self, ranking: Ranking | None, work: float, viable: Paths | None = None
    ) -> tuple[Paths, float]:
        """Candidates, the best first, and how much of the work they took.

        Where the `viable` rules are known, no others are looked for.
        """
        fans = np.diff(self.matcher.adjacency.first_fan).astype(float)
        cost = WORK_PER_ATOM * (self.length + 1) * np.log2(2 + (fans**2).sum() / fans.sum())
        count, heads = int(min(MAX_PROPOSALS, PROBING * work / cost)), max(1, len(self.heads))
        if viable is not None:
            paths = interleave(viable)[: max(count, MIN_BODIES_PER_HEAD)]
            return self._by_probing(paths, np.full(len(paths), NEAREST_ESTIMATE)), cost * len(paths)
        capacity = max(MIN_BODIES_PER_HEAD, 2 * count // heads)
        sample = partial(self._by_sampling, int(SAMPLING * work / heads), capacity)
        samples = []
        for sampled in self.threads.map(sample, None, self.heads.tolist()):
            samples.append(sampled)
            self.report(len(samples) / heads / 2)
        walked = Paths.concat(sampled.paths for sampled in samples)
        near = [self._by_distance(ranking, NEAREST_SHARE * count / heads)] if ranking else []
        paths = interleave(walked, *near)[:count]
        # `find` gives -1, the last place, for the rules that only distance proposed.
        estimates = np.concatenate([*(s.estimates for s in samples), [NEAREST_ESTIMATE]])
        spent = sum(sampled.work for sampled in samples) + cost * len(paths)
        return self._by_probing(paths, estimates[walked.find(paths)]), spent

    def _by_sampling(self, work: int, capacity: int, _: None, head: int, halt: Flags) -> Sampled:
        """Bodies that join a head's facts. Support is the mean of both ends' estimates."""
        index, distinct = self.matcher.index, self.matcher.distinct
        enough = WORK_PER_FACT * GROWTH_PER_STEP**self.length * int(index.relation_sizes[head])
        least, effort = min(self.min_confidence, ALWAYS_KEPT), min(work // 2, enough) + 1
        found, halves, spent = [], [], 0
        for step in (forwards(head), backwards(head)):
            goals, random = index.sources[inverse(step)], self._random(step)
            state = new_sampler(
                index.adjacency, distinct, goals, least, random, self.length, capacity
            )
            sample_bodies(index.adjacency, state, step, index.sources[step], effort, halt)
            size, spent = state.size.item(), spent + state.work.item()
            found.append(Paths.closed_by(state.bodies[:size], np.full(size, step)))
            halves.append(state.estimates[:size] / 2)
        paths = Paths.concat(found)
        (keys,) = row_keys(paths.bodies)
        first, copy_of = np.unique(keys, return_index=True, return_inverse=True)[1:]
        paths, estimates = paths[first], np.bincount(copy_of, np.concatenate(halves)).clip(max=1)
        order = np.argsort(-estimates, kind="stable")
        order = order[~paths.is_trivial()[order]]
        return Sampled(paths[order], estimates[order], spent)

    def _by_distance(self, ranking: Ranking, per_head: float) -> Paths:
        """The nearest candidates, moved back where their ends cover little of the head's."""
        paths, index = ranking.nearest(SHORTLIST), self.matcher.index
        overlap = np.empty(len(paths))
        for run in runs(paths.heads):
            head, bodies = forwards(paths.heads[run.start]), paths.bodies[run]
            subjects, objects = index.overlap(head), index.overlap(inverse(head))
            overlap[run] = subjects[bodies[:, 0]] / subjects[head]
            overlap[run] *= objects[inverse(bodies[:, -1])] / objects[inverse(head)]
        paths = paths[np.lexsort([(1 + places(paths.heads)) / overlap, paths.heads])]
        return paths[places(paths.heads) < per_head]

    def _by_probing(self, paths: Paths, estimates: Floats) -> Paths:
        """The rules again, in order of how often random groundings of their bodies give a fact.

        The estimate counts as half a grounding. The best of all alternate with each head's best, so
        that no head goes without.
        """
        index, (bodies, heads, _) = self.matcher.index, self.matcher.oriented(paths)

        def probe(_: None, rows: Ints, halt: Flags) -> Ints:
            plan = self.matcher.plan(path_rule(0, [(0, False)] * self.length))
            cursor, counts = new_cursor(plan, self._random(rows[0])), np.zeros((len(rows), 2), int)
            slot, seed = np.array([[plan.subject], [0]], np.int32)
            asked = bodies[rows], heads[rows], index.all_sources, index.first_source
            _probe(index.adjacency, plan, cursor, slot, seed, *asked, counts)
            return counts

        jobs, counts = chunks(np.arange(len(paths)), RULES_PER_JOB), np.empty((len(paths), 2))
        for rows, some in zip(jobs, self.threads.map(probe, None, jobs), strict=True):
            counts[rows] = some
            self.report(0.5 + rows[-1] / len(paths) / 2)
        grounded, hits = counts.T
        paths = paths[np.argsort(-(hits + estimates / 2) / (grounded + 0.5), kind="stable")]
        by_head = paths[np.argsort(paths.heads, kind="stable")]
        place, place_in_turns = np.arange(len(paths)), interleave(by_head).find(paths)
        return paths[np.argsort(np.minimum(place, 2 * place_in_turns), kind="stable")]

    def _random(self, stream: int) -> Masks:
        return np.random.SeedSequence([self.seed, stream]).generate_state(2).view(np.uint64)


@kernel
def _probe(
    adjacency: Adjacency,
    plan: Plan,
    cursor: Cursor,
    slot: Ints,
    seed: Ints,
    bodies: Ints,
    heads: Ints,
    sources: Ints,
    first_source: Ints,
    counts: Ints,
) -> None:
    """For each rule, count the random groundings that were completed, and those that give a fact.

    The rules have one shape, so each only writes its steps into the plan.
    """
    for row in range(len(bodies)):
        for link, step in enumerate(bodies[row]):
            plan.links[link, 1] = step
        low, high = first_source[bodies[row, 0]], first_source[bodies[row, 0] + 1]
        for _ in range(PROBES):
            seed[0] = sources[low + random_below(cursor.random, high - low)]
            start_search(adjacency, plan, cursor, slot, seed)
            if next_grounding(adjacency, plan, cursor, UNLIMITED):
                end = cursor.bindings[plan.object]
                counts[row, 0] += 1
                counts[row, 1] += find_edge(adjacency, seed[0], heads[row], end) != NO_EDGE
            if counts[row, 0] == PROBES // 2 and counts[row, 1] == 0:
                break
