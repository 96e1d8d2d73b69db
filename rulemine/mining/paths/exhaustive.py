"""The complete search of one length: every body against every head, and what that will cost."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from rulemine.graph.arrays import Floats, Ints, as_set, chunks, runs
from rulemine.graph.steps import is_backwards, relation_of
from rulemine.matching.counting import shares_of
from rulemine.matching.matcher import Matcher
from rulemine.matching.reach import BATCH
from rulemine.matching.tally import Job, tally_bodies
from rulemine.mining.paths.triangles import Viable
from rulemine.mining.relation_graph import RelationGraph
from rulemine.progress import Report
from rulemine.rules.measures import RuleFilter, best_per_head, ratio, utility
from rulemine.rules.paths import Paths, reversed_bodies

CELLS_PER_JOB = 2**20
MANY_HEADS = 300
"""With more, nearly every path closes one of them, and checking would cost more than it saves."""
TRIALS, BODIES_PER_TRIAL = 200, 128
PENDING_RULES = 2**20
"""Where each head keeps only its best rules, the rest are dropped when this many have come in."""


class Cost(NamedTuple):
    work: float
    rules: float


class FirstPass(NamedTuple):
    """The rules that pass a filter on all but its PCA threshold, which needs a second pass."""

    paths: Paths
    removed: Counter[str]
    work: float


class Exhaustive:
    """Of a body and its reverse only one is walked, against the heads in both directions.

    Where the `viable` rules of a filter are known, only their bodies are walked.
    """

    def __init__(
        self,
        matcher: Matcher,
        relation_graph: RelationGraph,
        heads: Ints,
        length: int,
        viable: Viable | None = None,
    ) -> None:
        self.matcher, self.relation_graph = matcher, relation_graph
        self.heads, self.length, self.viable = heads, length, viable
        self.blocks = [
            Job(matcher.index.sources[bodies[0, 0]], some, head_steps)
            for bodies, head_steps in (self._of(viable.paths) if viable else self._candidates())
            for some in chunks(bodies, max(1, CELLS_PER_JOB // len(head_steps)))
        ]
        """Bodies with one first step, all its sources, and the heads that those have."""

    def _candidates(self) -> Iterator[tuple[Ints, Ints]]:
        graph = self.relation_graph
        is_wanted = np.isin(relation_of(np.arange(graph.step_count)), self.heads)
        for step, neighbours in enumerate(graph.neighbours):
            if len(head_steps := neighbours[is_wanted[neighbours]]):
                bodies = graph.paths(np.array([step]), self.length)
                if len(head_steps) <= MANY_HEADS:
                    bodies = bodies[graph.can_close(head_steps)[bodies[:, -1]]]
                yield bodies[~self.matcher.is_cheaper_backwards(bodies)], head_steps

    def _of(self, paths: Paths) -> Iterator[tuple[Ints, Ints]]:
        bodies, head_steps, _ = self.matcher.oriented(paths)
        order = np.argsort(bodies[:, 0])
        for run in runs(bodies[order, 0]):
            yield as_set(bodies[order[run]]), np.unique(head_steps[order[run]])

    def run(self, filters: list[RuleFilter], report: Report) -> list[FirstPass]:
        """One walk over the graph serves all the filters."""
        shares = [shares_of(block.starts, self.matcher) for block in self.blocks]
        jobs = [
            block._replace(starts=starts)
            for block, share in zip(self.blocks, shares, strict=True)
            for starts in share
        ]
        results = self.matcher.workers.map(tally_bodies, self.matcher.context, jobs)
        kept, work = [_Kept(rule_filter) for rule_filter in filters], self._work_on_starts
        kept[0].removed.update(self.viable.removed if self.viable else {})
        for done, (block, share) in enumerate(zip(self.blocks, shares, strict=True), start=1):
            cells, support, sizes, works = zip(*(next(results) for _ in share), strict=True)
            distinct, owners = np.unique(np.concatenate(cells), return_inverse=True)
            total = np.bincount(owners, np.concatenate(support))
            rows, heads, measures = self._measures(block, distinct, total, np.sum(sizes, axis=0))
            for rules in kept:
                rules.add(block.bodies, rows, heads, measures)
            work += sum(works)
            report(done / len(self.blocks))
        return [FirstPass(self._paths(rules), rules.removed, work) for rules in kept]

    def cost(self, rule_filter: RuleFilter, limit: Cost) -> Cost:
        """From degrees alone where their bound is within `limit`; else from short trials."""
        if not self.blocks:  # as for two steps in one table, whatever its hubs
            return Cost(0, 0)
        bound = self._bound()
        fits = bound.work <= limit.work and bound.rules <= limit.rules
        if fits or rule_filter.passes_everything:
            return bound
        random = np.random.default_rng(0)
        sizes = np.array([(-(-len(b.starts) // BATCH), len(b.bodies)) for b in self.blocks])
        units, total, trials = sizes.prod(axis=1, dtype=float), np.zeros(2), 0
        trial = cache(partial(self._trial, rule_filter))  # a small search has few to draw from
        for chosen in random.choice(len(units), TRIALS, p=units / units.sum()):
            batch, body = map(random.integers, sizes[chosen])
            total += units.sum() * trial(chosen, batch, body // BODIES_PER_TRIAL)
            trials += 1
            if (total / TRIALS > limit).any():  # too costly, whatever the other trials would show
                break
        work, rules = total / trials
        return Cost(work + self._work_on_starts, rules)

    def _paths(self, kept: "_Kept") -> Paths:
        if kept.rule_filter.passes_everything:  # also the candidates that no walk met
            return Paths.concat(self.relation_graph.candidates(self.heads, self.length))
        return kept.best()

    def _trial(self, rule_filter: RuleFilter, number: int, batch: int, group: int) -> Floats:
        """The work and the rules for one body and one batch, from a few of each."""
        block = self.blocks[number]
        batches, groups = chunks(block.starts, BATCH), chunks(block.bodies, BODIES_PER_TRIAL)
        starts, bodies = batches[batch], groups[group]
        job = Job(starts, bodies, block.heads)
        cells, support, sizes, work = tally_bodies(self.matcher.context, job, np.zeros(1, bool))
        scale = len(block.starts) / len(starts)
        *_, measures = self._measures(job, cells, support * scale, sizes * scale)
        return np.array([work, rule_filter.passes(measures).sum() / len(batches)]) / len(bodies)

    def _bound(self) -> Cost:
        """No walk is taken twice, and no fact of a start is looked at twice for one body."""
        cells = sum(len(block.bodies) * len(block.heads) for block in self.blocks)
        if self.viable:  # the walks below are those of all bodies
            return Cost(np.inf if self.blocks else 0, cells)
        adjacency = self.matcher.adjacency
        degrees = adjacency.degrees()
        walks: np.ndarray = degrees.astype(float)
        for _ in range(self.length - 1):
            firsts = adjacency.first_edge[adjacency.first_fan[:-1][degrees > 0]]
            walks[degrees > 0] = np.add.reduceat(walks[adjacency.neighbour], firsts)
        checks = sum(len(b.bodies) * float(degrees[b.starts].sum()) for b in self.blocks)
        return Cost(4 * walks.sum() + 2 * checks + self._work_on_starts, cells)

    @cached_property
    def _work_on_starts(self) -> float:
        """Of listing their facts of the heads, which are nearly all unless few rules are viable."""
        degrees, sizes = self.matcher.adjacency.degrees(), self.matcher.index.relation_sizes
        if self.viable:
            return sum(
                4.0 * (len(b.starts) + sizes[relation_of(b.heads)].sum()) for b in self.blocks
            )
        return sum(4.0 * degrees[block.starts].sum() for block in self.blocks)

    def _measures(
        self, job: Job, cells: Ints, support: np.ndarray, sizes: np.ndarray
    ) -> tuple[Ints, Ints, dict[str, np.ndarray]]:
        """For the cells of bodies × heads that are rules: their rows, heads and measures."""
        rows, columns = np.divmod(cells, len(job.heads))
        heads = job.heads[columns]
        is_trivial = (self.length == 1) & (job.bodies[rows, 0] == heads)
        # A body that is its own reverse meets each head in both directions: keep one.
        is_own_reverse = (job.bodies == reversed_bodies(job.bodies)).all(axis=1)
        is_rule = ~(is_trivial | is_own_reverse[rows] & is_backwards(heads))
        rows, heads, support = rows[is_rule], heads[is_rule], support[is_rule]
        measures = {
            "support": support,
            "body_size": sizes[rows],
            "confidence": ratio(support, sizes[rows]),
            "head_coverage": ratio(support, self.matcher.index.relation_sizes[relation_of(heads)]),
        }
        return rows, heads, measures


class _Kept:
    """The rules that have passed one filter so far."""

    def __init__(self, rule_filter: RuleFilter) -> None:
        self.rule_filter, self.removed = rule_filter, Counter[str]()
        self._paths: list[Paths] = []
        self._utilities: list[Floats] = [np.empty(0)]
        self._pending = 0

    def add(self, bodies: Ints, rows: Ints, heads: Ints, measures: dict[str, np.ndarray]) -> None:
        passing, removed = self.rule_filter.apply(measures)
        self.removed.update(removed)
        self._paths.append(Paths.closed_by(bodies[rows[passing]], heads[passing]))
        self._utilities.append(
            utility(measures["support"][passing], measures["body_size"][passing])
        )
        self._pending += len(self._paths[-1])
        if self._pending > PENDING_RULES and self.rule_filter.rules_per_head < np.inf:
            self.best()

    def best(self) -> Paths:
        paths, utilities = Paths.concat(self._paths), np.concatenate(self._utilities)
        rows = np.sort(best_per_head(paths.heads, utilities, self.rule_filter.rules_per_head))
        self._paths, self._utilities, self._pending = [paths[rows]], [utilities[rows]], 0
        return self._paths[0]
