"""The complete search of one length: every body against every head, and what that will cost."""

from typing import NamedTuple

import numpy as np

from rulemine.graph.arrays import Floats, Ints
from rulemine.matching.counting import STARTS_A_JOB, Counter, Report, pieces
from rulemine.matching.reach import BATCH
from rulemine.matching.tally import Job, tally_bodies
from rulemine.rules.measures import Sieve, ratio, worth
from rulemine.rules.rule import Rules, reversed_bodies

CELLS_A_JOB = 2**20
MANY_HEADS = 300
"""With more, nearly every path closes one of them, and checking would cost more than it saves."""
TRIALS, BODIES_A_TRIAL = 200, 128


class Cost(NamedTuple):
    work: float
    rules: float


class Exhaustive:
    """Of a body and its reverse only one is walked, against the heads in both directions."""

    def __init__(self, counter: Counter, heads: Ints, length: int) -> None:
        self.counter, self.heads, self.length = counter, heads, length
        self.blocks: list[Job] = []
        """Bodies with one first step, all its starts, and the heads that those starts have."""
        relations = counter.relations
        is_wanted = np.isin(np.arange(relations.step_count) >> 1, heads)
        for step, beside in enumerate(relations.beside):
            head_steps = beside[is_wanted[beside]]
            if len(head_steps):
                bodies = relations.paths(np.array([step]), length)
                if len(head_steps) <= MANY_HEADS:
                    bodies = bodies[relations.closers(head_steps)[bodies[:, -1]]]
                bodies = bodies[~counter.is_cheaper_backwards(bodies)]
                for some in pieces(bodies, max(1, CELLS_A_JOB // len(head_steps))):
                    self.blocks.append(Job(relations.holders[step], some, head_steps))

    def run(self, sieve: Sieve, report: Report) -> tuple[Rules, float]:
        """The rules that pass the sieve (but for its PCA threshold), and the work done."""
        if sieve.passes_everything:
            return Rules.join(self.counter.relations.candidates(self.heads, self.length)), 0
        shares = [pieces(block.starts, STARTS_A_JOB) for block in self.blocks]
        jobs = [
            block._replace(starts=starts)
            for block, share in zip(self.blocks, shares, strict=True)
            for starts in share
        ]
        results = self.counter.workers.map(tally_bodies, self.counter.ground, jobs)
        found, work = [], self._work_on_starts()
        for done, (block, share) in enumerate(zip(self.blocks, shares, strict=True), start=1):
            cells, support, sizes, works = zip(*(next(results) for _ in share), strict=True)
            distinct, owners = np.unique(np.concatenate(cells), return_inverse=True)
            total = np.bincount(owners, np.concatenate(support))
            found.append(self._passing(block, distinct, total, np.sum(sizes, axis=0), sieve))
            work += sum(works)
            report(done / len(self.blocks))
        rules = Rules.join(rules for rules, _ in found)
        worths = np.concatenate([[], *(worths for _, worths in found)])
        return rules[sieve.worthiest(rules.heads, worths)], work

    def cost(self, sieve: Sieve, limit: Cost) -> Cost:
        """From degrees alone where their bound is within `limit`; else from short trials."""
        bound = self._bound()
        fits = bound.work <= limit.work and bound.rules <= limit.rules
        if fits or sieve.passes_everything or not self.blocks:
            return bound
        random = np.random.default_rng(0)
        units = np.array([len(b.bodies) * -(-len(b.starts) // BATCH) for b in self.blocks], float)
        total, trials = np.zeros(2), 0
        for chosen in random.choice(len(units), TRIALS, p=units / units.sum()):
            total += units.sum() * self._trial(self.blocks[chosen], sieve, random)
            trials += 1
            if (total / TRIALS > limit).any():  # too dear, whatever the other trials would show
                break
        work, rules = total / trials
        return Cost(work + self._work_on_starts(), rules)

    def _trial(self, block: Job, sieve: Sieve, random: np.random.Generator) -> np.ndarray:
        """The work and the rules for one body and one batch, from a few of each."""
        batches, chunks = pieces(block.starts, BATCH), pieces(block.bodies, BODIES_A_TRIAL)
        starts = batches[random.integers(len(batches))]
        bodies = chunks[random.integers(len(block.bodies)) // BODIES_A_TRIAL]
        job = Job(starts, bodies, block.heads)
        cells, support, sizes, work = tally_bodies(self.counter.ground, job, np.zeros(1, bool))
        scale = len(block.starts) / len(starts)
        trial_sieve = Sieve(sieve.thresholds)
        rules, _ = self._passing(job, cells, support * scale, sizes * scale, trial_sieve)
        return np.array([work, len(rules) / len(batches)]) / len(bodies)

    def _bound(self) -> Cost:
        """No walk is taken twice, and no fact of a start is looked at twice for one body."""
        graph = self.counter.ground.graph
        degrees = graph.degrees()
        owners = np.repeat(np.arange(len(degrees)), degrees)
        walks: np.ndarray = np.ones(len(degrees))
        for _ in range(self.length):
            walks = np.bincount(owners, walks[graph.neighbour], len(degrees))
        checks = sum(
            len(block.bodies) * float(degrees[block.starts].sum()) for block in self.blocks
        )
        cells = sum(len(block.bodies) * len(block.heads) for block in self.blocks)
        return Cost(4 * walks.sum() + 2 * checks + self._work_on_starts(), cells)

    def _work_on_starts(self) -> float:
        degrees = self.counter.ground.graph.degrees()
        return sum(4.0 * degrees[block.starts].sum() for block in self.blocks)

    def _passing(
        self, job: Job, cells: Ints, support: np.ndarray, sizes: np.ndarray, sieve: Sieve
    ) -> tuple[Rules, Floats]:
        rows, columns = np.divmod(cells, len(job.heads))
        heads = job.heads[columns]
        trivial = (self.length == 1) & (job.bodies[rows, 0] == heads)
        # A body that is its own reverse meets each head in both directions: keep one.
        is_own_reverse = (job.bodies == reversed_bodies(job.bodies)).all(axis=1)
        real = ~(trivial | is_own_reverse[rows] & (heads & 1 == 1))
        rows, heads, support = rows[real], heads[real], support[real]
        passing = sieve.passes(
            {
                "support": support,
                "confidence": ratio(support, sizes[rows]),
                "head_coverage": ratio(support, self.counter.head_sizes[heads >> 1]),
            }
        )
        rows, heads, support = rows[passing], heads[passing], support[passing]
        return Rules.closing(job.bodies[rows], heads), worth(support, sizes[rows])
