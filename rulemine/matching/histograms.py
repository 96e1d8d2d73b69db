"""Counts many value rules at once. Those with one body share a histogram of the head's values.

A body is taken in two parts. Its *plain* atoms, `R(a, "x")` and `R(a, _)` in either direction, are
tested here. The rest is one condition on `a`, which the caller matches once for a whole batch.
"""

from dataclasses import replace

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.adjacency import NO_EDGE, Adjacency, edge_range, find_edge
from rulemine.graph.arrays import Flags, Ints, chunks, row_keys, runs
from rulemine.graph.steps import NO_STEP, forwards, inverse
from rulemine.matching.matcher import MatchContext
from rulemine.rules.rule import Atom, Rule
from rulemine.rules.ruleset import ANY_TERM, PADDING, RuleSet

RULES_PER_BATCH = 4096


def value_batches(rules: RuleSet) -> list[Ints]:
    """The rows of the rules that can be counted here, in batches that share their condition."""
    (subjects, _, objects), rest = rules.literals[:, 0].T, _without_plain_atoms(rules.literals)
    has_constant = (np.maximum(subjects, objects) == 0) & (np.minimum(subjects, objects) < ANY_TERM)
    binds_head = ((rest[..., 1] >= 0) & (rest[..., ::2] == 0).any(axis=2)).any(axis=1)
    rows = np.flatnonzero(has_constant & (binds_head | (rest == PADDING).all(axis=(1, 2))))
    if not len(rows):
        return []
    (conditions,) = row_keys(rest[rows].reshape(len(rows), -1))
    (bodies,) = row_keys(rules.literals[rows, 1:].reshape(len(rows), -1))
    order = np.lexsort([_oriented(rules.literals[rows, 0])[:, 0], bodies, conditions])
    rows = rows[order]
    return [
        batch for run in runs(conditions[order]) for batch in chunks(rows[run], RULES_PER_BATCH)
    ]


def shared_condition(batch: RuleSet) -> Rule[int]:
    """As a rule whose head's subject ranges over the entities that meet it. It may have no body."""
    first = batch.literals[:1]
    literals = np.concatenate([first[:, :1], _without_plain_atoms(first)], axis=1)
    rule = replace(batch, literals=literals).rule(0)
    return Rule(Atom("a", rule.head.relation, "a"), rule.body)


def count_value_rules(context: MatchContext, batch: RuleSet, allowed: Flags, halt: Flags) -> Ints:
    """COUNTS for each rule, given the entities that meet the shared condition."""
    heads, atoms = _oriented(batch.literals[:, 0]), _oriented(batch.literals[:, 1:])
    atoms[~_is_plain(batch.literals)] = NO_STEP
    (bodies,) = row_keys(atoms.reshape(len(batch), -1))
    counts, votes = np.zeros((len(batch), 5), np.int64), np.zeros(context.truth.entity_count, int)
    needs_seeds = (atoms[..., 1] < 0).all(axis=1).any()
    seeds = np.flatnonzero(allowed if needs_seeds else ()).astype(np.int32)
    members = np.empty(len(allowed), np.int32)
    _count(context, heads, atoms, bodies, allowed, seeds, members, votes, counts, halt)
    counts[:, 3] = counts[:, 1] * (
        context.truth.neighbour_counts(heads[:, 1], inverse(heads[:, 0])) > 0
    )
    turned = batch.literals[:, 0, 0] != 0
    counts[turned, 2:4] = counts[turned, 3:1:-1]
    return counts


def _is_plain(literals: Ints) -> Flags:
    """None is, in a body without a constant to start from."""
    subjects, relations, objects = np.moveaxis(literals[:, 1:], 2, 0)
    other = np.minimum(subjects, objects)
    is_plain = (relations >= 0) & (np.maximum(subjects, objects) == 0) & (other < 0)
    return np.asarray(is_plain & (is_plain & (other < ANY_TERM)).any(axis=1, keepdims=True))


def _without_plain_atoms(literals: Ints) -> Ints:
    return np.where(_is_plain(literals)[..., None], PADDING, literals[:, 1:])


def _oriented(atoms: Ints) -> Ints:
    """Each atom as its step from the head's variable, and its constant; -1 for `_`."""
    subjects, relations, objects = np.moveaxis(atoms, -1, 0)
    steps, constants = forwards(relations) + (subjects != 0), -2 - np.minimum(subjects, objects)
    return np.stack([steps, constants], axis=-1, dtype=np.int32)


@kernel
def _count(
    context: MatchContext,
    heads: Ints,
    atoms: Ints,
    bodies: Ints,
    allowed: Flags,
    seeds: Ints,
    members: Ints,
    votes: Ints,
    counts: Ints,
    halt: Flags,
) -> None:
    """`votes` is the histogram of the latest body and head step, and all zeros between those."""
    size = having = 0
    for row in range(len(heads)):
        step, is_new = heads[row, 0], row == 0 or bodies[row] != bodies[row - 1]
        if is_new or step != heads[row - 1, 0]:
            if halt[0]:
                return
            if row:
                _vote(context.truth, members[:size], heads[row - 1, 0], votes, -1)
            if is_new:
                size = _find_members(context.adjacency, atoms[row], allowed, seeds, members)
            having = _vote(context.truth, members[:size], step, votes, 1)
            counts[row, 4] = size
        counts[row, 0], counts[row, 1], counts[row, 2] = votes[heads[row, 1]], size, having


@kernel
def _find_members(
    adjacency: Adjacency, atoms: Ints, allowed: Flags, seeds: Ints, found: Ints
) -> int:
    """Start from the rarest constant, or else from the seeds, and test the other atoms."""
    start = -1
    for n in range(len(atoms)):
        if atoms[n, 1] >= 0:
            first, stop = edge_range(adjacency, atoms[n, 1], inverse(atoms[n, 0]))
            if start < 0 or stop - first < len(seeds):
                start, seeds = n, adjacency.neighbour[first:stop]
    size = 0
    for entity in seeds:
        fits = allowed[entity]
        for n in range(len(atoms)):
            step, constant = atoms[n, 0], atoms[n, 1]
            if fits and n != start and constant >= 0:
                fits = find_edge(adjacency, entity, step, constant) != NO_EDGE
            elif fits and n != start and step != NO_STEP:
                fits = edge_range(adjacency, entity, step)[1] > 0
        found[size] = entity
        size += fits
    return size


@kernel
def _vote(truth: Adjacency, members: Ints, step: int, votes: Ints, vote: int) -> int:
    """Add `vote` for each value of each member. How many members have any."""
    having = 0
    for entity in members:
        first, stop = edge_range(truth, entity, step)
        having += stop > first
        for value in truth.neighbour[first:stop]:
            votes[value] += vote
    return having
