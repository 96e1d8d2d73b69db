"""Narrows the rules of one path, by conditions on its variables and by a second link."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints, run_starts, spans
from rulemine.graph.steps import forwards, inverse, is_backwards, relation_of
from rulemine.matching.matcher import Matcher
from rulemine.matching.workers import InPlace
from rulemine.mining.chance.significance import log_binomial_tail
from rulemine.mining.conditions.bounds import move_bounds
from rulemine.mining.conditions.items import (
    CONDITION,
    SECOND_LINK,
    Conditions,
    Items,
    columns_of,
    new_conditions,
)
from rulemine.mining.conditions.itemsets import Found, Heads, ItemsetSearch
from rulemine.mining.conditions.pairs import PairIndex, Pairs, pairs_of
from rulemine.rules.measures import RuleFilter, best_per_head

WORK_PER_PATH, WORK_PER_PAIR, WORK_PER_RULE = 2e6, 30, 2e4
ITEMS_PER_PAIR = 5
"""On average, where a path has as many groundings as are searched; more where it has fewer."""
MIN_Z = 1.5
"""Where not all conditions are tried, the least that one must tell alone. Not tuned."""
KEPT_OF_SAMPLE = 5
"""Refinements of a rule that are counted on the whole graph, where its search wasn't complete."""


@dataclass(frozen=True, eq=False)
class Refiner:
    """What the refinement of every path shares."""

    matcher: Matcher
    items: Items
    by_entity: Any
    """The items' matrix, compressed by row."""
    pair_index: PairIndex
    rule_filter: RuleFilter
    conditions: int
    paths: int
    max_groundings: int
    seed: int


class Parents(NamedTuple):
    """Rules with one body."""

    body: Ints
    head_steps: Ints
    """From the side that PCA confidence goes by."""
    body_size: int
    links_only: bool


class Refinements(NamedTuple):
    found: Found
    """`head` is a row of the parents."""
    guess_rate: Floats
    is_exact: Flags
    is_complete: bool
    tried: int
    work: float


def refine(refiner: Refiner, parents: Parents, halt: Flags) -> Refinements:
    index, rule_filter = refiner.matcher.index, refiner.rule_filter
    most = parents.body_size if parents.links_only else refiner.max_groundings
    pairs = pairs_of(refiner.matcher, parents.body, most, refiner.seed)
    links = refiner.pair_index.links(pairs.ends)
    least = rule_filter.least_support(index.relation_sizes[relation_of(parents.head_steps)])
    if not pairs.is_complete:
        least = np.maximum(least * len(pairs.ends) / parents.body_size, 2)
    heads = _heads(refiner.matcher, parents.head_steps, pairs, links, least)

    parts, screened = [_second_links(refiner, parents.body, links, least.min())], 1.0
    if conditions := 0 if parents.links_only else refiner.conditions:
        chosen, screened = _promising(refiner, pairs, heads)
        parts += [
            _on_pairs(refiner, pairs, *choice) for choice in enumerate(chosen) if len(choice[1])
        ]

    def is_trivial(condition: Conditions, head: Ints) -> Flags:
        """The head itself, or anything else about the head's relation at the same end."""
        step = forwards(relation_of(parents.head_steps[head // 2]))
        at_subject = (condition["variable"] == 0) & (condition["step"] == step)
        at_object = (condition["variable"] == len(parents.body)) & (
            condition["step"] == inverse(step)
        )
        return np.asarray(at_subject | at_object)

    # Of a pair with several groundings, two conditions may be met by different ones.
    is_unique = len(pairs.ends) == len(pairs.bindings)
    min_confidence = rule_filter.thresholds.min_confidence * (is_unique or not pairs.is_complete)
    limits = conditions, min_confidence, rule_filter.significance
    search = ItemsetSearch(Items.joined(parts), heads, *limits, is_trivial, refiner.paths, screened)
    found = search.run(InPlace(), WORK_PER_PAIR * 100 * most)
    is_inner = (found["body"]["variable"] > 0) & (found["body"]["variable"] < len(parents.body))
    is_exact = pairs.is_complete & (is_unique | (is_inner.sum(axis=1) < 2))
    is_complete = pairs.is_complete and screened == 1 and search.complete_to == search.layers
    kept = np.flatnonzero(
        ~is_exact | (found["support"] / found["size"] >= rule_filter.thresholds.min_confidence)
    )
    if not is_complete:
        kept = kept[_strongest(found[kept])]
    found, is_exact = found[kept], is_exact[kept]
    distinct, unmoved = move_bounds(search, found, WORK_PER_PAIR * 1000 * most)
    found, is_exact = found[distinct], is_exact[distinct]
    guess_rate = _test_against_guessing(refiner.matcher, search, found, parents.head_steps, pairs)
    found["head"] //= 2
    work = WORK_PER_PATH + pairs.work + search.work + WORK_PER_RULE * len(found)
    work += WORK_PER_PAIR * len(pairs.bindings) * len(least) + 2 * search.items.matrix.nnz
    return Refinements(found, guess_rate, is_exact, is_complete and not unmoved, search.tried, work)


def _strongest(found: Found) -> Ints:
    return best_per_head(
        found["head"], found["evidence"] / (found["items"] >= 0).sum(axis=1), KEPT_OF_SAMPLE
    )


def _heads(matcher: Matcher, steps: Ints, pairs: Pairs, links: Any, least: Floats) -> Heads:
    """For each head, the pairs that are its facts, and then the other known ones."""
    columns, weights = [], []
    for step in steps.tolist():
        owners = pairs.ends[:, int(is_backwards(step))]
        is_known, is_hit = (
            matcher.adjacency.neighbour_counts(owners, step) > 0,
            np.zeros(len(owners), bool),
        )
        ahead = forwards(relation_of(step))
        is_hit[links.indices[slice(*links.indptr[ahead : ahead + 2])]] = True
        columns += [np.flatnonzero(is_hit), np.flatnonzero(is_known & ~is_hit)]
        # Pairs that share an entity are no independent observations.
        weights.append(np.count_nonzero(np.bincount(owners[is_known])) / max(1, is_known.sum()))
    rows = np.concatenate(columns).astype(np.int32)
    matrix = columns_of(np.array([len(column) for column in columns]), rows, len(pairs.ends))
    min_support = np.column_stack([least, np.full(len(least), np.inf)]).ravel()
    groups = np.arange(len(columns)) // 2
    return Heads(
        matrix,
        groups,
        np.ones(len(groups), bool),
        min_support,
        np.array(weights).clip(1e-9)[groups],
    )


def _second_links(refiner: Refiner, body: Ints, links: Any, min_size: float) -> Items:
    """Two links between the same ends make one rule, whichever is taken as the path."""
    steps = np.flatnonzero(np.diff(links.indptr) >= min_size)
    steps = steps[steps > body[0]] if len(body) == 1 else steps
    return Items(new_conditions(SECOND_LINK, steps), links[:, steps], refiner.items.values)


def _promising(refiner: Refiner, pairs: Pairs, heads: Heads) -> tuple[list[Ints], float]:
    """For each variable, the items to try on it, and how many there were for each that is taken.

    They are those that enough hits meet. Where these are too many, they are the ones that best
    tell hits from errors.
    """
    labels = heads.matrix.astype(np.float32).toarray()[pairs.owners]
    scored = [_scored_runs(refiner, entities, labels, heads) for entities in pairs.bindings.T]
    variables = np.repeat(np.arange(len(scored)), [part.shape[1] for part in scored])
    firsts, sizes, z = np.concatenate(scored, axis=1)
    taken, room = np.argsort(-z, kind="stable"), ITEMS_PER_PAIR * refiner.max_groundings
    if sizes.sum() > room:
        is_telling = (z[taken] > MIN_Z) | (refiner.rule_filter.significance == 1)
        taken = taken[is_telling & (np.cumsum(sizes[taken]) <= room)]
    chosen = [np.sort(firsts[taken[variables[taken] == v]]).astype(int) for v in range(len(scored))]
    items = [spans(first, refiner.items.runs[1][first])[1] for first in chosen]
    return items, max(1, len(z) / (len(taken) or 0.5))


def _scored_runs(refiner: Refiner, entities: Ints, labels: Floats, heads: Heads) -> Floats:
    """Three rows, with a column for each run of items that enough hits meet: its first item, the
    known groundings that meet it, and its highest z-score for hits."""
    codes, distinct = pd.factorize(entities)
    by_entity = columns_of(np.ones(len(codes), int), codes, len(distinct)) @ labels
    by_item, starts = refiner.by_entity[distinct].T, refiner.items.runs[0]
    all_hits = np.bincount(starts, by_item @ by_entity[:, ::2].sum(axis=1))
    met = np.flatnonzero(all_hits[starts] >= heads.min_support.min())
    counts = (by_item[met] @ by_entity).cumsum(axis=0, dtype=float)
    counts -= np.pad(counts, [(1, 0), (0, 0)])[np.searchsorted(met, starts[met])]
    hits, known, totals = counts[:, ::2], counts[:, ::2] + counts[:, 1::2], labels.sum(axis=0)
    rate = totals[::2] / (totals[::2] + totals[1::2]).clip(1)
    independent = heads.weight[::2] * heads.totals[::2, 1] / (totals[::2] + totals[1::2]).clip(1)
    z = (hits - rate * known) / np.sqrt(1 + rate * (1 - rate) * known) * np.sqrt(independent)
    z, firsts = np.where(hits >= heads.min_support[::2], z, -np.inf), run_starts(starts[met])
    sizes, z = (np.maximum.reduceat(part.max(axis=1), firsts) for part in (known, z))
    return np.array([met[firsts], sizes, z])[:, z > -np.inf]


def _on_pairs(refiner: Refiner, pairs: Pairs, variable: int, chosen: Ints) -> Items:
    entities = pairs.bindings[:, variable]
    return refiner.items[chosen].through(pairs.owners, entities, len(pairs.ends), variable=variable)


def _test_against_guessing(
    matcher: Matcher, search: ItemsetSearch, found: Found, steps: Ints, pairs: Pairs
) -> Floats:
    """Shuffle the head's values among each rule's own subjects. This raises `log_p` where the
    conditions tell the value without the path. Gives the share of known pairs that is then right.
    """
    rates = np.zeros(len(found))

    @lru_cache(256)
    def meeting(item: int, condition: bytes) -> Flags:
        return search.items.meeting(item, np.frombuffer(condition, CONDITION)[0])

    for head in np.unique(found["head"]).tolist():
        step, known = steps[head // 2], np.flatnonzero(search.heads.labels(head)[:, 1])
        owners, guesses = pairs.ends[known].T[:: -1 if is_backwards(step) else 1]
        owners, subjects = pd.factorize(owners)
        holders, values = matcher.adjacency.expand(subjects, step)
        codes, distinct = pd.factorize(np.append(guesses, values))
        guesses, values = np.split(codes, [len(guesses)])
        for row in np.flatnonzero(found["head"] == head):
            body = zip(found["items"][row].tolist(), found["body"][row], strict=True)
            masks = [meeting(item, condition.tobytes()) for item, condition in body if item >= 0]
            members, is_own = np.logical_and.reduce(masks)[known], np.zeros(len(subjects), bool)
            is_own[owners[members]] = True
            uses = np.bincount(values[is_own[holders]], minlength=len(distinct))
            rates[row] = uses[guesses[members]].mean() / np.count_nonzero(is_own)
    log_p = log_binomial_tail(
        found["support"], found["known"], rates, search.heads.weight[found["head"]]
    )
    found["log_p"] = np.maximum(found["log_p"], log_p)
    return rates
