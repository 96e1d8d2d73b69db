"""Which of a graph's many possible queries to ask, when the aim is to find its missing facts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.prediction.firing import best_news
from rulemine.prediction.shortlist import Sources
from rulemine.rules.workers import Workers

STRONG = 0.05
WORK_A_QUERY, LEAST_WORK = 3, 3000
"""A query's promise goes by the best rules of at least that score. The more queries are drawn,
the higher the price a batch that those rules may have together."""
PLAUSIBLE = 0.03
"""The promise of a query that no strong rule answers, if its entity surely has such facts."""


class Queries(NamedTuple):
    """Sorted by step, then by entity."""

    steps: Ints
    entities: Ints
    chance: Floats
    """Of having been drawn."""


def draw_queries(
    sources: Sources,
    steps: Ints,
    count: int,
    workers: Workers,
    *,
    seed: int | None = None,
    is_open: Callable[[int], Flags] | None = None,
) -> Queries:
    """The most promising queries, or with a seed a sample that favours them in proportion."""

    def draw(_: None, step: int, halt: Flags) -> Floats:
        promises = _promises(sources, step, max(LEAST_WORK, WORK_A_QUERY * count))
        if is_open is not None:
            promises *= is_open(step)
        entities = np.flatnonzero(promises)
        priorities = promises[entities]
        if seed is not None:
            priorities = priorities / (
                1 - np.random.default_rng([seed, step]).random(len(entities))
            )
        rows = np.column_stack(
            [np.full(len(entities), step), entities, promises[entities], priorities]
        )
        return _highest(rows, count + 1)

    drawn: Floats = np.empty((0, 4))
    for rows in workers.map(draw, None, steps.tolist()):
        drawn = np.concatenate([drawn, rows])
        if len(drawn) > 8 * count:
            drawn = _highest(drawn, count + 1)
    drawn = _highest(drawn, count + 1)
    # In priority sampling, the first priority left out sets everyone's chance.
    bar = drawn[:, 3].min() if len(drawn) > count else 1e-30
    step, entity, promise, _ = _highest(drawn, count).T
    return Queries(step.astype(np.int32), entity.astype(np.int32), np.minimum(1, promise / bar))


def _promises(sources: Sources, step: int, work: float) -> Floats:
    """For every entity: how likely it seems that it lacks a fact of this step."""
    edges, page = sources.edges, sources.book.page(step)
    everyone = np.arange(edges.entity_count, dtype=np.int32)
    likely = sources.affinity(everyone, step)
    holders = sources.counter.relations.holders[step]
    likely[holders] = 1
    starts = np.concatenate([holders, np.setdiff1d(everyone[likely > 0], holders, True)])
    strong = (page.score >= STRONG) & (np.cumsum(page.price) - page.price <= work)
    best, scratch = np.zeros(len(starts)), np.zeros(len(everyone), np.uint64)
    bodies, scores = page.bodies[strong], page.score[strong]
    best_news(sources.new_walk(), edges, bodies, scores, step, starts, scratch, best)
    promises = PLAUSIBLE * likely
    promises[starts] += best
    return promises if step & 1 else promises * ~sources.is_literal


def _highest(rows: Floats, count: int) -> Floats:
    """The rows of the highest priority, in the order given."""
    if len(rows) <= count:
        return rows
    return rows[np.sort(np.argsort(-rows[:, 3], kind="stable")[:count])]
