"""Value rules of one constant, R(a, "x") ⇒ H(a, "y"), counted when a query is asked.

An edge is an *item* of the entity that it leaves, and its *sources* are all entities with the
same step to the same neighbour. A rule's body is an item, its body size the number of sources, and
its support those that also hold its head. A graph has millions of such rules, and a query needs
only those that mention its entity or its entity's items, so none is stored.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rulemine.compiled import kernel
from rulemine.graph.adjacency import Adjacency, edge_range
from rulemine.graph.arrays import Floats, Ints, both_ways
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import inverse, is_backwards, relation_of
from rulemine.prediction.scoring.aggregation import (
    CONSTANT,
    VARIABLE,
    Tally,
    add_rule,
    weight_power,
)
from rulemine.primitives import lower_bound
from rulemine.rules.measures import SMOOTHING, ratio, score
from rulemine.rules.ruleset import RuleSet

MIN_SUPPORT, MIN_SCORE = 2, 0.02
MAX_ITEMS, MAX_SOURCES, MAX_ANSWERS = 100, 128, 64
"""For a query's entity as the variable: even samples of its items and of each item's sources are
counted, without the sources that have more answers than this."""
MAX_EDGES = 30_000
"""For a query's entity as the constant: an even sample of its known answers is counted, with about
this many edges. All four limits were chosen on the valid facts of FB15k-237 and CoDEx-M."""
MEMO_SLOTS, MEMO_RULES = 2**14, 2**18


class Counts(NamedTuple):
    """Scratch space. Between uses, `support` is all zeros."""

    support: Ints
    """By answer, or by item."""
    counted: Ints
    """The answers or the items that have support."""
    fans: Ints
    """For each entity: 1 + the step last looked up, and its `edge_range` by that step."""
    items: Ints
    """For each edge, once it has been looked up: 1 + the fan of its sources."""
    memo: Ints
    """Rows (item, step, start, stop), at a hash of the item: its rules are rules[start:stop].

    The last row's stop says how much of `rules` is in use."""
    rules: Ints
    powers: Floats
    """Of each rule: its constant, and its `weight_power`."""

    @classmethod
    def of(cls, adjacency: Adjacency) -> Self:
        size = len(adjacency.step) + adjacency.entity_count + 1
        fans = np.zeros((adjacency.entity_count, 3), np.int32)
        items = np.zeros(len(adjacency.neighbour), np.uint32)
        memo = np.zeros((MEMO_SLOTS + 1, 4), np.int32)
        rules = np.empty(MEMO_RULES, np.uint32), np.empty(MEMO_RULES, np.float32)
        return cls(np.zeros(size, np.int32), np.empty(size, np.uint32), fans, items, memo, *rules)


def best_value_rules(index: GraphIndex, facts: Ints) -> RuleSet:
    """For each new fact, the best rule with its subject as constant, and the best with its object.

    One that is no better than guessing its constant is left out. Their counts are exact.
    """
    adjacency, heads = index.adjacency, both_ways(facts).astype(np.int32)
    heads = heads[np.lexsort(heads.T[::-1])]
    found = np.zeros((len(heads), 4), np.int32)
    _find_best_rules(adjacency, heads, Counts.of(adjacency), found)
    guessing = ratio(
        adjacency.neighbour_counts(*heads.T[:2]), index.source_counts[inverse(heads[:, 1])]
    )
    rows = np.unique(np.hstack([heads[:, :2], found])[ratio(*found.T[2:]) > guessing], axis=0)
    constants, backs, steps, neighbours, support, body_size = rows.T
    literals = np.stack([_atoms(inverse(backs), constants), _atoms(steps, neighbours)], axis=1)
    measures = {"support": support, "body_size": body_size, "score": score(support, body_size)}
    return RuleSet(literals, pd.DataFrame(measures).assign(exact=True, rank=np.nan))


def _atoms(steps: Ints, constants: Ints) -> Ints:
    """As a RuleSet has them: each step leads from the first variable to its constant."""
    atoms = np.column_stack([np.zeros_like(steps), relation_of(steps), -2 - constants])
    return np.where(is_backwards(steps)[:, None], atoms[:, ::-1], atoms)


@kernel
def add_value_rules(graph: Adjacency, entity: int, step: int, counts: Counts, tally: Tally) -> None:
    """Those in which a query's entity is the variable, then those with it as the constant."""
    first, stop = _look_up_items(graph, entity, counts)
    for item in counts.items[first : stop : _stride(stop - first, MAX_ITEMS)]:
        sources = graph.neighbour[graph.first_edge[item - 1] : graph.first_edge[item]]
        if len(sources) >= MIN_SUPPORT:
            memo, used = counts.memo[item % np.uint32(MEMO_SLOTS)], counts.memo[MEMO_SLOTS, 3:]
            if memo[0] != item or memo[1] != step:  # a step's queries have many items in common
                if used[0] + MAX_SOURCES * MAX_ANSWERS > MEMO_RULES:
                    counts.memo[:] = 0
                memo[0], memo[1], memo[2] = item, step, used[0]
                memo[3] = used[0] = _list_constants(graph, sources, step, counts, used[0])
            for rule in range(np.uint32(memo[2]), np.uint32(memo[3])):
                add_rule(tally, VARIABLE, counts.rules[rule], counts.powers[rule])
    _weigh_holders(graph, entity, step, counts, tally)


@kernel
def _list_constants(graph: Adjacency, sources: Ints, step: int, counts: Counts, stop: int) -> int:
    """Put the rules with one body in `counts.rules` from `stop` on, and give where they stop.

    Each answer that its sources have is the constant of one.
    """
    size = distinct = 0
    for place in range(0, len(sources), _stride(len(sources), MAX_SOURCES)):
        fan = counts.fans[np.uint32(sources[place])]
        if fan[0] != step + 1:
            fan[0] = step + 1
            fan[1], fan[2] = edge_range(graph, sources[place], step)
        if fan[2] - fan[1] <= MAX_ANSWERS:
            size += 1
            for edge in range(fan[1], fan[2]):
                answer = np.uint32(graph.neighbour[np.uint32(edge)])
                counts.counted[np.uint32(distinct)] = answer
                distinct += counts.support[answer] == 0
                counts.support[answer] += 1
    least = max(MIN_SUPPORT, MIN_SCORE * (size + SMOOTHING))
    for answer in counts.counted[:distinct]:
        support, counts.support[answer] = counts.support[answer], 0
        if support >= least:
            counts.rules[stop] = answer
            counts.powers[stop] = weight_power(support / (size + SMOOTHING))
            stop += 1
    return stop


@kernel
def _weigh_holders(
    graph: Adjacency, constant: int, step: int, counts: Counts, tally: Tally
) -> None:
    """The rules with one head: each item that the known answers have is the body of one."""
    first, stop = edge_range(graph, constant, step)
    known, edges = graph.neighbour[first:stop], 0
    if len(known) < MIN_SUPPORT:
        return
    for answer in known:
        first, stop = _edges(graph, answer)
        edges += stop - first
    sample = known[:: _stride(edges, MAX_EDGES)]
    for item in counts.counted[: _count_items(graph, sample, counts)]:
        support, counts.support[item] = counts.support[item], 0
        if support >= MIN_SUPPORT:
            sources = graph.neighbour[graph.first_edge[item - 1] : graph.first_edge[item]]
            size = max(support, len(sources) * len(sample) / len(known)) + SMOOTHING
            if support >= MIN_SCORE * size:
                power = weight_power(support / size)
                for source in sources:
                    add_rule(tally, CONSTANT, source, power)


@kernel
def _count_items(graph: Adjacency, entities: Ints, counts: Counts) -> int:
    """Count each item's sources among the entities, and give how many items have any."""
    distinct = 0
    for entity in entities:
        first, stop = _look_up_items(graph, entity, counts)
        for item in counts.items[first:stop]:
            counts.counted[np.uint32(distinct)] = item
            distinct += counts.support[item] == 0
            counts.support[item] += 1
    return distinct


@kernel
def _find_best_rules(graph: Adjacency, heads: Ints, counts: Counts, found: Ints) -> None:
    """From sorted rows (constant, step, answer) to rows (step, neighbour, support, body size)."""
    distinct = 0
    for i, (constant, step, answer) in enumerate(heads):
        if i == 0 or constant != heads[i - 1, 0] or step != heads[i - 1, 1]:
            for item in counts.counted[:distinct]:
                counts.support[item] = 0
            first, stop = edge_range(graph, constant, step)
            distinct = _count_items(graph, graph.neighbour[first:stop], counts)
        best, (first, stop) = MIN_SCORE, _look_up_items(graph, answer, counts)
        for edge in range(first, stop):
            item = counts.items[edge]
            by, to = inverse(graph.step[item - 1]), graph.neighbour[edge]
            support, size = (
                counts.support[item],
                graph.first_edge[item] - graph.first_edge[item - 1],
            )
            is_head = by == inverse(step) and to == constant
            if support >= MIN_SUPPORT and support / (size + SMOOTHING) > best and not is_head:
                best = support / (size + SMOOTHING)
                found[i, 0], found[i, 1], found[i, 2], found[i, 3] = by, to, support, size


@kernel
def _look_up_items(graph: Adjacency, entity: int, counts: Counts) -> tuple[int, int]:
    """Give the range of its edges."""
    first, stop = _edges(graph, entity)
    if first < stop and counts.items[first] == 0:
        for fan in range(graph.first_fan[entity], graph.first_fan[entity + 1]):
            for edge in range(graph.first_edge[fan], graph.first_edge[fan + 1]):
                fans, back = graph.first_fan[graph.neighbour[edge] :], inverse(graph.step[fan])
                counts.items[edge] = 1 + lower_bound(graph.step, fans[0], fans[1], back)
    return first, stop


@kernel
def _edges(graph: Adjacency, entity: int) -> tuple[int, int]:
    return graph.first_edge[graph.first_fan[entity]], graph.first_edge[graph.first_fan[entity + 1]]


@kernel
def _stride(count: int, most: int) -> int:
    return max(1, (count + most - 1) // most)
