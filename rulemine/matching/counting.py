"""Counts given rules on a graph, exactly or from a sample of start entities."""

from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np
import pandas as pd

from rulemine.graph.adjacency import Adjacency, adjacency
from rulemine.graph.arrays import Flags, Ints, row_keys, runs
from rulemine.matching import tally
from rulemine.matching.tally import Ground, Job
from rulemine.matching.workers import Threads, Workers
from rulemine.mining.relation_graph import RelationGraph
from rulemine.rules.rule import NO_STEP, Rules, reversed_bodies

STARTS_A_JOB = 8192
RULES_A_JOB = 1024
SAMPLE = 128
"""Start entities from which an estimate is made."""

Report = Callable[[float], None]
"""Told the share of a count that is done."""


def unreported(done: float) -> None:
    pass


class Counter:
    """A graph made ready for counting."""

    def __init__(self, ground: Ground, relation_count: int, workers: Workers) -> None:
        self.ground, self.workers = ground, workers
        self.relations = RelationGraph(ground.graph, relation_count)
        edges = np.bincount(ground.graph.step, ground.graph.fan_sizes(), 2 * relation_count)
        self.head_sizes = edges[::2].astype(np.int64)
        """For each relation, how many facts it has."""
        dearness = np.argsort(np.argsort(self.relations.holder_counts, kind="stable"))
        self._dearness = np.append(dearness, NO_STEP).astype(np.int32)

    @classmethod
    def of(cls, facts: Ints, *, distinct: bool = True, workers: Workers | None = None) -> Self:
        """A counter for the entities and relations up to the last that `facts` name."""
        edges = adjacency(facts, int(facts[:, ::2].max()) + 1)
        relation_count = int(facts[:, 1].max()) + 1
        return cls(Ground(edges, edges, distinct), relation_count, workers or Threads())

    def against(self, truth: Adjacency) -> Self:
        """The same walks, with support taken from other facts."""
        other = copy(self)
        other.ground = self.ground._replace(truth=truth)
        return other

    def is_cheaper_backwards(self, bodies: Ints) -> Flags:
        """A body joins the same pairs from either end, so walk from the end with fewer starts."""
        dearness = self._dearness
        forwards, backwards = row_keys(dearness[bodies], dearness[reversed_bodies(bodies)])
        return backwards < forwards

    def oriented(self, rules: Rules) -> tuple[Ints, Ints, Flags]:
        """Each rule's body and head as steps from its cheaper end, and whether that is the last."""
        backwards = self.is_cheaper_backwards(rules.bodies)
        bodies = np.where(backwards[:, None], reversed_bodies(rules.bodies), rules.bodies)
        return bodies.astype(np.int32), (2 * rules.heads + backwards).astype(np.int32), backwards

    def count(self, rules: Rules, report: Report = unreported) -> pd.DataFrame:
        """For each rule: `support`, `body_size`, the pairs whose subject or object has some fact
        of the head (`subject_pairs`, `object_pairs`), `share` (of the starts: 1) and `work`.
        """
        return self._count(rules, self.relations.holders.__getitem__, report)

    def sample(self, rules: Rules, seed: int) -> pd.DataFrame:
        """The same columns, from only a `share` of each rule's start entities."""

        def some_holders(step: int) -> Ints:
            holders = self.relations.holders[step]
            if len(holders) <= SAMPLE:
                return holders
            random = np.random.default_rng([seed, step])
            return holders[np.sort(random.choice(len(holders), SAMPLE, False))]

        return self._count(rules, some_holders, unreported)

    def _count(
        self, rules: Rules, starts_of: Callable[[int], Ints], report: Report
    ) -> pd.DataFrame:
        bodies, heads, backwards = self.oriented(rules)
        order = np.argsort(row_keys(bodies)[0], kind="stable")
        share, jobs, job_rows = np.ones(len(rules)), [], []
        for run in runs(bodies[order, 0]):
            step = int(bodies[order[run.start], 0])
            starts = starts_of(step)
            share[order[run]] = max(1, len(starts)) / max(1, self.relations.holder_counts[step])
            for rows in pieces(order[run], RULES_A_JOB):
                for some in pieces(starts, STARTS_A_JOB):
                    jobs.append(Job(some, bodies[rows], heads[rows]))
                    job_rows.append(rows)

        counts = np.zeros((len(rules), 5), np.int64)
        for done, result in enumerate(self.workers.map(tally.tally_rules, self.ground, jobs)):
            counts[job_rows[done]] += result
            report((done + 1) / len(jobs))
        from_known, to_known = counts[:, tally.FROM_KNOWN], counts[:, tally.TO_KNOWN]
        return pd.DataFrame(
            {
                "support": counts[:, tally.SUPPORT],
                "body_size": counts[:, tally.BODY_SIZE],
                "subject_pairs": np.where(backwards, to_known, from_known),
                "object_pairs": np.where(backwards, from_known, to_known),
                "share": share,
                "work": counts[:, tally.WORK],
            }
        )


def pieces(rows: Ints, size: int) -> list[Ints]:
    return [rows[first : first + size] for first in range(0, len(rows), size)]
