"""Which of a graph's many possible queries to ask, when the aim is to find its missing facts."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Flags, Floats, Ints, runs
from rulemine.graph.steps import relation_of
from rulemine.matching.reach import BATCH, Walk, reach, start_walk
from rulemine.matching.workers import Threads
from rulemine.prediction.candidates import PredictionContext
from rulemine.prediction.scoring.graph_statistics import all_affinities
from rulemine.prediction.scoring.votes import toggle_answers
from rulemine.primitives import NONE, ONE, Masks, lowest_bit

MIN_SCORE, WORK_PER_QUERY, MIN_WORK = 0.05, 3, 3000
"""The rules that weigh a query. The more queries are drawn, the more they may cost together."""
WEIGHT_WITHOUT_RULE = 0.03
"""Of a query whose entity has the step already. Others get this times their affinity."""
FIRST_TRIED, STEPS_PER_ROUND, QUERIES_PER_TURN = 4, 4, 64
"""Chosen on FB15k-237's train facts, to find what asking every query finds."""
STEP, ENTITY, WEIGHT, PRIORITY = range(4)


class Queries(NamedTuple):
    """Sorted by step, then by entity."""

    steps: Ints
    entities: Ints
    inclusion: Floats
    """The probability of being drawn."""
    weights: Floats


def draw_queries(
    context: PredictionContext,
    steps: Ints,
    count: int,
    threads: int,
    *,
    seed: int | None = None,
    shares: Floats | None = None,
    is_eligible: Callable[[int, Ints], Flags] | None = None,
) -> Queries:
    """The queries most likely to have a missing answer.

    With a seed, a sample in proportion to that: priority sampling (Duffield, Lund and Thorup 2007).
    With `shares`, each step's weights are scaled to add up to its share.
    None starts from a value, or asks for a label.
    """
    steps = steps[~context.is_identifying[relation_of(steps)]]
    steps = steps[[not context.is_literal[context.index.sources[step]].all() for step in steps]]

    def draw(_: None, step: int, halt: Flags) -> Floats:
        entities, weights = query_weights(context, step, max(MIN_WORK, WORK_PER_QUERY * count))
        if shares is not None and len(weights):
            weights = weights * (shares[step] / weights.sum())
        rows = np.column_stack([np.full(len(entities), step), entities, weights, weights])
        if is_eligible is not None:
            rows = rows[is_eligible(step, entities)]
        if seed is not None:
            rows[:, PRIORITY] /= 1 - np.random.default_rng([seed, step]).random(len(rows))
        return _highest(rows, count + 1)

    parts: list[Floats] = [np.empty((0, 4))]
    size, least = 0, 0.0
    for rows in Threads(threads).map(draw, None, steps.tolist()):
        parts.append(rows[rows[:, PRIORITY] > least])
        if (size := size + len(parts[-1])) > 8 * count:
            parts = [_highest(np.concatenate(parts), count + 1)]
            size, least = len(parts[0]), parts[0][:, PRIORITY].min()
    drawn = _highest(np.concatenate(parts), count + 1)
    threshold = drawn[:, PRIORITY].min() if len(drawn) > count else 1e-30
    drawn = _highest(drawn, count)
    inclusion = np.minimum(1, drawn[:, WEIGHT] / threshold)
    steps, entities = drawn[:, [STEP, ENTITY]].T.astype(np.int32, order="C")
    return Queries(steps, entities, inclusion, drawn[:, WEIGHT])


def in_rounds(queries: Queries, best: Floats, count: int) -> Iterator[Ints]:
    """The rows of about `count` queries, for the steps whose last ones had the best answers.

    After each round, the caller puts into `best` the probability of those rows' best answers.
    """
    if len(queries.steps) <= count:
        yield np.arange(len(queries.steps))
        return
    waiting = [
        r.start + np.argsort(-queries.weights[r], kind="stable") for r in runs(queries.steps)
    ]
    waiting.sort(key=lambda rows: -queries.weights[rows[0]])
    last_best = np.zeros(len(waiting))
    chosen, size = np.arange(len(waiting))[: count // 2 // FIRST_TRIED + 1], FIRST_TRIED
    while count > 0:
        taken = [waiting[step][:size] for step in chosen]
        yield np.sort(np.concatenate(taken))
        for step, rows in zip(chosen, taken, strict=True):
            waiting[step], count = waiting[step][size:], count - len(rows)
            last_best[step] = best[rows].max() if len(waiting[step]) else -1
        chosen, size = np.argsort(-last_best, kind="stable")[:STEPS_PER_ROUND], QUERIES_PER_TURN
        chosen = chosen[last_best[chosen] >= 0]


def query_weights(context: PredictionContext, step: int, work: float) -> tuple[Ints, Floats]:
    """The entities that may lack a fact of this step, sorted, and an estimate that they do."""
    index, rules = context.index, context.rules.for_step(step)
    weights, sources = all_affinities(index, context.overlap(step), step), index.sources[step]
    weights[sources] = 1
    entities = np.flatnonzero(weights > 0)
    starts = np.concatenate([sources, entities[weights[entities] < 1]], dtype=np.int32)
    weights[entities] *= WEIGHT_WITHOUT_RULE
    if (strong := (rules.score >= MIN_SCORE) & rules.within(work)).any():
        asked = rules.bodies[strong], rules.score[strong], step, starts
        with context.workspace() as space:
            _add_best_score(space.walk, index.adjacency, *asked, space.votes.known, weights)
    entities = entities[~context.is_literal[entities]]
    entities = entities[context.signatures.has_answers(entities, step)]
    return entities, weights[entities]


@kernel
def _add_best_score(
    walk: Walk,
    adjacency: Adjacency,
    bodies: Ints,
    scores: Floats,
    step: int,
    starts: Ints,
    known: Masks,
    weights: Floats,
) -> None:
    """Add to each start's weight the score of the first rule that gives it a new answer."""
    for first in range(0, len(starts), BATCH):
        batch, done = starts[first : first + BATCH], NONE
        start_walk(walk, batch)
        toggle_answers(adjacency, step, batch, known)
        for rule in range(len(bodies)):
            level, answered = reach(walk, adjacency, bodies[rule]), NONE
            for end in walk.ends[level, : walk.size[level]]:
                answered |= walk.mask[level, end] & ~known[end] & ~done
            done |= answered
            while answered:
                weights[batch[lowest_bit(answered)]] += scores[rule]
                answered &= answered - ONE
        toggle_answers(adjacency, step, batch, known)


def _highest(rows: Floats, count: int) -> Floats:
    """The rows of the highest priority, in the order given."""
    if len(rows) <= count:
        return rows
    priorities = rows[:, PRIORITY]
    least = np.partition(priorities, -count)[-count]
    kept = priorities > least
    kept[np.flatnonzero(priorities == least)[: count - kept.sum()]] = True
    return rows[kept]
