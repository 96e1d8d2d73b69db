"""The conditions that a graph's entities meet: constants, having any value, and bounds."""

from collections.abc import Iterator

import numpy as np

from rulemine.graph.arrays import Flags, Floats, Ints, run_starts, spans
from rulemine.graph.graph import Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import backwards, forwards, inverse
from rulemine.mining.conditions.cuts import roundest
from rulemine.mining.conditions.items import (
    AT_LEAST,
    AT_MOST,
    HAS,
    IS,
    Items,
    columns_of,
    new_conditions,
)

BINS = 16
"""An attribute with more values is first searched at its quantiles. Not tuned."""
MOSTLY_ORDERED = 0.9
"""The share of an RDF property's values that must be numbers, or dates, for it to get bounds."""


def entity_items(graph: Graph, index: GraphIndex, min_size: float) -> Items:
    """Those that at least `min_size` entities meet."""
    steps = describing_steps(graph, index)
    has_any = np.flatnonzero(steps & ~_is_never_blank(graph, index.step_count))
    parts = [constants(graph, index, np.where(steps, min_size, np.inf))]
    parts.append(any_values(graph, index, has_any[index.source_counts[has_any] >= min_size]))
    for relation, is_date in _ordered_relations(graph, index):
        if steps[forwards(relation)]:
            parts += _bounds(graph, index, relation, is_date)
    return Items.joined(parts)


def describing_steps(graph: Graph, index: GraphIndex) -> Flags:
    """A condition is never on a value, and never about a label."""
    steps = np.ones(max(index.step_count, 2 * len(graph.relations)), bool)
    steps[forwards(graph.label_relations)] = steps[backwards(graph.label_relations)] = False
    from_values = np.repeat(
        graph.literals[: index.entity_count], np.diff(index.adjacency.first_fan)
    )
    steps[index.adjacency.step[from_values]] = False
    return steps[: index.step_count] & (index.source_counts > 0)


def constants(graph: Graph, index: GraphIndex, min_sizes: Floats) -> Items:
    """The entities that have a constant by some step are its fan by the inverse step."""
    adjacency = index.adjacency
    fans = np.flatnonzero(adjacency.fan_sizes() >= min_sizes[inverse(adjacency.step)])
    fans = fans[np.argsort(inverse(adjacency.step[fans]), kind="stable")]
    owners = np.searchsorted(adjacency.first_fan, fans, side="right") - 1
    every = columns_of(adjacency.fan_sizes(), adjacency.neighbour, index.entity_count)
    conditions = new_conditions(IS, inverse(adjacency.step[fans]), constant=owners)
    return Items(conditions, every[:, fans], graph.values)


def any_values(graph: Graph, index: GraphIndex, steps: Ints) -> Items:
    rows = np.concatenate([np.empty(0, np.int32), *(index.sources[step] for step in steps)])
    matrix = columns_of(index.source_counts[steps], rows, index.entity_count)
    return Items(new_conditions(HAS, steps), matrix, graph.values)


def _is_never_blank(graph: Graph, step_count: int) -> Flags:
    """To have a value in such a column is only to be in its table."""
    tables = [table for table in graph.schema.tables if not (table.is_relation or table.extends)]
    full = [column.relation for table in tables for column in table.columns if not column.blanks]
    flags = graph.relations.index.isin(full).repeat(2)[:step_count]
    flags[1::2] = False
    return flags


def _ordered_relations(graph: Graph, index: GraphIndex) -> Iterator[tuple[int, bool]]:
    """Each relation of numbers or dates, and which of the two."""
    kinds = graph.schema.column_kinds()
    adjacency, is_ordered = index.adjacency, ~np.isnan(graph.values[: index.entity_count])
    ordered = np.flatnonzero(is_ordered.any(axis=1))
    owners, fans = spans(adjacency.first_fan[ordered], adjacency.first_fan[ordered + 1])
    steps, sizes = adjacency.step[fans], adjacency.fan_sizes()[fans]
    is_subject = np.bincount(owners, steps % 2 == 0)[owners] > 0
    for axis, kind in enumerate(["number", "date"]):
        counted = sizes * (is_ordered[ordered[owners], axis] & ~is_subject)
        shares = np.bincount(steps, counted, index.step_count)[1::2] / index.relation_sizes.clip(1)
        for relation in np.flatnonzero(shares).tolist():
            are_values = graph.literals[index.sources[backwards(relation)]].all()
            by_share = kind if shares[relation] >= (MOSTLY_ORDERED if are_values else 1) else None
            if kinds.get(graph.relations.ids[relation], by_share) == kind:
                yield relation, kind == "date"


def _bounds(graph: Graph, index: GraphIndex, relation: int, is_date: bool) -> Iterator[Items]:
    """A run of bins in each direction."""
    numbers, objects = graph.values[:, int(is_date)], index.sources[backwards(relation)]
    objects = objects[np.argsort(numbers[objects])][: np.count_nonzero(~np.isnan(numbers[objects]))]
    places, subjects = index.adjacency.expand(objects, backwards(relation))
    is_single = index.relation_sizes[relation] == index.source_counts[forwards(relation)]
    for test, sign in ((AT_LEAST, -1), (AT_MOST, 1)):
        rows, values = subjects[::sign], objects[places][::sign]
        if not is_single:  # a subject meets a bound if its furthest value does
            firsts = np.sort(np.unique(rows, return_index=True)[1])
            rows, values = rows[firsts], values[firsts]
        signed = sign * numbers[values]
        cuts = every_cut = run_starts(signed)[1:]
        if is_coarse := len(cuts) >= BINS:
            quantiles = np.arange(1, BINS) * len(rows) / BINS
            cuts = np.unique(cuts[np.searchsorted(cuts, quantiles).clip(max=len(cuts) - 1)])
        if len(cuts):
            steps = np.full(len(cuts) + 1, forwards(relation))
            bins = new_conditions(
                test, steps, is_date=is_date, is_single=is_single, is_coarse=is_coarse
            )
            for place, cut in enumerate(cuts):
                limit = roundest(signed[cut - 1], signed[cut], is_date)
                bins["bound"][place] = sign * limit
                bins["is_strict"][place] = (
                    limit > signed[cut - 1] if sign > 0 else limit == signed[cut]
                )
            bins["is_skipped"][[0, -1]] = cuts[0] == every_cut[0] and not is_coarse, True
            bins["constant"] = -1 if is_coarse else values[np.append(0, cuts)]
            sizes = np.diff(cuts, prepend=0, append=len(rows))
            yield Items(bins, columns_of(sizes, rows, index.entity_count, values), graph.values)
