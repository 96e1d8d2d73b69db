"""The kernels that choose each query's candidates, and the scratch space of a thread that asks.

Rules give few of a graph's entities, so only the pass over the base scores visits them all.
"""

from typing import NamedTuple, Self

import numpy as np

from rulemine.compiled import kernel
from rulemine.evaluation.scores import Scores
from rulemine.graph.adjacency import Adjacency, edge_range
from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.prediction.scoring.aggregation import (
    GROUPS,
    PATH,
    AnswerCounts,
    Mix,
    Tally,
    add_rule,
    close_tally,
    noisy_or,
)
from rulemine.prediction.scoring.value_rules import Counts, add_value_rules
from rulemine.prediction.scoring.votes import BEST_RULES, Firings
from rulemine.primitives import lower_bound

LISTED, FROM_RULES = 100, 50
"""A list has the rules' best answers, and then the embedding's until it is full."""
EVIDENCE = (*GROUPS, *(f"rule_{n + 1}" for n in range(BEST_RULES)), "noisy_or", "uses", "room")
FIRST_RULE, NOISY_OR, USES, ROOM = map(EVIDENCE.index, ("rule_1", "noisy_or", "uses", "room"))


class Scope(NamedTuple):
    """Which entities may answer a batch of queries. Those of one step and type are a group."""

    entities: Ints
    """The columns of the tables below, and of the batch's scores."""
    column_of: Ints
    group_of: Ints
    allowed: Flags
    """(groups, columns): which are of the right type."""
    needed: Floats
    """(groups, columns): the score that a path rule needs to make each a candidate."""


class Lists(NamedTuple):
    """What the kernel fills in, for a batch."""

    candidates: Ints
    evidence: Floats
    by_rules: Scores


class ListBuffers(NamedTuple):
    firings: Firings
    counts: Counts
    tally: Tally
    best: Floats
    """(entities, BEST_RULES): the scores of the best path rules. Zeros between queries."""
    is_taken: Flags

    @classmethod
    def of(cls, adjacency: Adjacency, starts: int) -> Self:
        count = adjacency.entity_count
        own = np.zeros((count, BEST_RULES), np.float32), np.zeros(count, bool)
        return cls(Firings.of(count, starts), Counts.of(adjacency), Tally.of(count), *own)


class Step(NamedTuple):
    number: int
    has_loops: bool
    scores: Floats
    powers: Floats
    """Of its path rules."""
    counts: AnswerCounts
    mix: Mix
    """For `by_rules`. The lists go by the plain one."""


@kernel
def fill_lists(
    graph: Adjacency,
    step: Step,
    first_row: int,
    entities: Ints,
    scope: Scope,
    base: Scores,
    buffers: ListBuffers,
    top: Floats,
    lists: Lists,
) -> None:
    """For the rows from `first_row` on, whose path rules have left their `firings` in `buffers`.

    A candidate that a row already has in its last place stays, unless it is listed or barred.
    """
    firings, tally, best, is_taken = buffers.firings, buffers.tally, buffers.best, buffers.is_taken
    for i, entity in enumerate(entities):
        row, fired = first_row + i, firings.entries[i, : firings.sizes[i]]
        for f in range(len(fired)):
            answer, rule = fired[f, 0], fired[f, 1] // np.uint32(BEST_RULES)
            best[answer, fired[f, 1] % np.uint32(BEST_RULES)] = step.scores[rule]
            add_rule(tally, PATH, answer, step.powers[rule])
        add_value_rules(graph, entity, step.number, buffers.counts, tally)
        answers = tally.answers[: close_tally(tally)]

        first, stop = edge_range(graph, entity, step.number)
        is_taken[entity] = not step.has_loops
        _mark(is_taken, graph.neighbour[first:stop], True)
        candidates, scores = lists.candidates[row], base.table[base.rows[row]]
        wanted, candidates[-1] = candidates[-1], -1
        count = _list_by_rules(step, row, answers, scope, scores, buffers, top, lists)
        needed = scope.needed[scope.group_of[row]]
        _mark(is_taken, candidates[:count], True)
        rest = candidates[count : len(candidates) - (wanted >= 0)]
        _list_by_base(scope.entities, needed, scores, buffers, top, rest)
        _mark(is_taken, candidates[:count], False)
        if wanted >= 0 and scope.column_of[wanted] >= 0:
            is_allowed = best[wanted, 0] >= needed[scope.column_of[wanted]]
            candidates[-1] = wanted if is_allowed & (not _has(candidates, wanted)) else -1
        _describe(step, answers, buffers, candidates, lists.evidence[row])

        is_taken[entity] = False
        _mark(is_taken, graph.neighbour[first:stop], False)
        for f in range(len(fired)):
            best[fired[f, 0], fired[f, 1] % np.uint32(BEST_RULES)] = 0


@kernel
def _list_by_rules(
    step: Step,
    row: int,
    answers: Ints,
    scope: Scope,
    scores: Floats,
    buffers: ListBuffers,
    top: Floats,
    lists: Lists,
) -> int:
    """Begin a list with the rules' best answers, and give how many. All go into `by_rules`."""
    allowed, needed = scope.allowed[scope.group_of[row]], scope.needed[scope.group_of[row]]
    best, is_taken, out = buffers.best, buffers.is_taken, lists.by_rules
    size, chosen = out.first[row], lists.candidates[row, :FROM_RULES]
    top[:] = -np.inf
    for i in range(len(answers)):
        answer = np.uint32(answers[i])
        column = scope.column_of[answer]
        if column < 0 or not allowed[np.uint32(column)]:
            continue
        if len(out.values):
            out.columns[np.uint64(size)] = column
            out.values[np.uint64(size)] = noisy_or(buffers.tally, i, step.mix, step.counts.ties)
            size += 1
        score = noisy_or(buffers.tally, i, step.counts.plain, step.counts.ties)
        if score >= top[0] and not is_taken[answer] and best[answer, 0] >= needed[column]:
            score += 1e-15 * scores[column]  # breaks the ties that are left
            if score > top[0]:
                _sift(chosen, top, len(chosen), answer, score)
    out.first[row + 1] = size
    return _sort(chosen, top)


@kernel
def _list_by_base(
    entities: Ints, needed: Floats, scores: Floats, buffers: ListBuffers, top: Floats, chosen: Ints
) -> None:
    least, top[:] = np.float32(-np.inf), -np.inf
    for column in range(len(scores)):
        if scores[column] > least:
            answer = np.uint32(entities[column])
            if not buffers.is_taken[answer] and buffers.best[answer, 0] >= needed[column]:
                _sift(chosen, top, len(chosen), answer, scores[column])
                least = np.float32(top[0])
    _sort(chosen, top)


@kernel
def _has(entities: Ints, wanted: int) -> bool:
    is_found = False
    for entity in entities:
        is_found |= entity == wanted
    return is_found


@kernel
def _sift(heap: Ints, top: Floats, size: int, entity: int, score: float) -> None:
    """Replace the worst of heap[:size], whose scores are `top`. Of equals, the later is worse."""
    place = np.uint32(0)
    while 2 * place + 1 < size:
        child, right = np.uint32(2 * place + 1), np.uint32(2 * place + 1 + (2 * place + 2 < size))
        is_worse = _is_worse(heap[right], top[right], heap[child], top[child])
        child = np.uint32(child + is_worse)
        if not _is_worse(heap[child], top[child], entity, score):
            break
        heap[place], top[place], place = heap[child], top[child], child
    heap[place], top[place] = entity, score


@kernel
def _is_worse(entity: int, score: float, other: int, its_score: float) -> bool:
    return (score < its_score) | ((score == its_score) & (entity > other))


@kernel
def _sort(heap: Ints, top: Floats) -> int:
    """Best first. Gives how many places aren't empty."""
    for size in range(len(heap) - 1, 0, -1):
        worst = heap[0]
        _sift(heap, top, size, heap[size], top[size])
        heap[size] = worst
    count = 0
    for entity in heap:
        count += entity >= 0
    return count


@kernel
def _describe(
    step: Step, answers: Ints, buffers: ListBuffers, candidates: Ints, evidence: Floats
) -> None:
    for place, candidate in enumerate(candidates):
        own, i = evidence[place], lower_bound(answers, 0, len(answers), candidate)
        own[USES], own[ROOM] = step.counts.uses[candidate], step.counts.room[candidate]
        own[NOISY_OR] = step.counts.ties[candidate] if candidate >= 0 else -1
        if i < len(answers) and answers[i] == candidate:
            own[NOISY_OR] = noisy_or(buffers.tally, i, step.counts.plain, step.counts.ties)
            for group in range(len(GROUPS)):
                own[group] = buffers.tally.weights[group, i]
            for rule in range(BEST_RULES):
                own[FIRST_RULE + rule] = buffers.best[candidate, rule]


@kernel
def _mark(flags: Flags, entities: Ints, value: bool) -> None:
    for entity in entities:
        flags[np.uint32(entity)] = value
