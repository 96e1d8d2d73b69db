"""Which of a graph's many possible queries to ask, when the aim is to find its missing facts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.matching.workers import Workers
from rulemine.prediction.candidates import PredictionContext
from rulemine.prediction.firing import best_news
from rulemine.prediction.surroundings import all_affinities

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
    context: PredictionContext,
    steps: Ints,
    count: int,
    workers: Workers,
    *,
    seed: int | None = None,
    is_open: Callable[[int], Flags] | None = None,
) -> Queries:
    """The most promising queries, or with a seed a sample that favours them in proportion."""

    def draw(_: None, step: int, halt: Flags) -> Floats:
        entities, promises = _promises(context, step, max(LEAST_WORK, WORK_A_QUERY * count))
        if is_open is not None:
            kept = is_open(step)[entities]
            entities, promises = entities[kept], promises[kept]
        priorities = promises
        if seed is not None:
            priorities = priorities / (
                1 - np.random.default_rng([seed, step]).random(len(entities))
            )
        rows = np.column_stack([np.full(len(entities), step), entities, promises, priorities])
        return _highest(rows, count + 1)

    parts: list[Floats] = [np.empty((0, 4))]
    size, least = 0, 0.0
    for rows in workers.map(draw, None, steps.tolist()):
        parts.append(rows[rows[:, 3] > least])
        if (size := size + len(parts[-1])) > 8 * count:
            parts = [_highest(np.concatenate(parts), count + 1)]
            size, least = len(parts[0]), parts[0][:, 3].min()
    drawn = _highest(np.concatenate(parts), count + 1)
    # In priority sampling, the first priority left out sets everyone's chance.
    bar = drawn[:, 3].min() if len(drawn) > count else 1e-30
    step, entity, promise, _ = _highest(drawn, count).T
    return Queries(step.astype(np.int32), entity.astype(np.int32), np.minimum(1, promise / bar))


def _promises(context: PredictionContext, step: int, work: float) -> tuple[Ints, Floats]:
    """The entities that may lack a fact of this step, sorted, and how likely that seems."""
    adjacency, page, relations = (
        context.adjacency,
        context.rules.for_step(step),
        context.matcher.index,
    )
    likely, sources = (
        all_affinities(relations, context.overlap(step), step),
        relations.sources[step],
    )
    likely[sources] = 1
    entities = np.flatnonzero(likely > 0)
    starts = np.concatenate([sources, entities[likely[entities] < 1]], dtype=np.int32)
    likely[entities] *= PLAUSIBLE
    strong = (page.score >= STRONG) & (np.cumsum(page.cost) - page.cost <= work)
    if strong.any():
        best, scratch = np.zeros(len(starts)), np.zeros(adjacency.entity_count, np.uint64)
        bodies, scores = page.bodies[strong], page.score[strong]
        best_news(context.new_walk(), adjacency, bodies, scores, step, starts, scratch, best)
        likely[starts] += best
    entities = entities if step & 1 else entities[~context.is_literal[entities]]
    return entities, likely[entities]


def _highest(rows: Floats, count: int) -> Floats:
    """The rows of the highest priority, in the order given."""
    if len(rows) <= count:
        return rows
    return rows[np.sort(np.argsort(-rows[:, 3], kind="stable")[:count])]
