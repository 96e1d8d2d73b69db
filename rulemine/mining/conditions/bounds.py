"""Moves the bounds of rules that were found at quantiles to their best cuts."""

from functools import lru_cache

import numpy as np

from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.mining.chance.fisher import log_fishers
from rulemine.mining.conditions.cuts import best_cut
from rulemine.mining.conditions.items import AT_MOST, same_attribute, signs
from rulemine.mining.conditions.itemsets import Found, ItemsetSearch, p_values_of

WORK_PER_BOUND, WORK_PER_ROW = 100_000, 6


def move_bounds(search: ItemsetSearch, rules: Found, work: float) -> tuple[Ints, int]:
    """In place, the strongest rules first, while the work lasts.

    A rule has earned its place at the quantiles, and is moved only if it passes there too. Gives
    the rows to keep, without those whose bounds now admit one value, as a constant does; and how
    many rules weren't moved.
    """

    @lru_cache(maxsize=32)
    def sorted_run(start: int) -> tuple[Ints, Floats]:
        rows, values = search.items.run_of(start)
        return rows[order := np.argsort(values)], values[order]

    coarse = rules["body"]["is_coarse"].sum(axis=1)
    waiting = np.flatnonzero(coarse)
    waiting = waiting[np.argsort(-rules["evidence"][waiting], kind="stable")]
    costs = coarse[waiting] * (WORK_PER_BOUND + WORK_PER_ROW * search.items.matrix.shape[0])
    is_afforded = np.cumsum(costs) <= work
    search.work += costs[is_afforded].sum()
    is_constant = np.zeros(len(rules), bool)
    for row in waiting[is_afforded]:
        rule = rules[row].copy()
        labels, items = search.heads.labels(rule["head"]), rule["items"][rule["items"] >= 0]
        masks = [search.items.meeting(*pair) for pair in zip(items, rule["body"], strict=False)]
        for place in np.flatnonzero(rule["body"]["is_coarse"]).tolist():
            run = sorted_run(search.items.runs[0][items[place]])
            _move(search, rule, place, run, _all_but(masks, place), labels)
            masks[place] = search.items.meeting(items[place], rule["body"][place])
            alike = np.flatnonzero(same_attribute(rule["body"][: len(items)], rule["body"][place]))
            admitted = run[1][np.logical_and.reduce([masks[other] for other in alike])[run[0]]]
            is_constant[row] = admitted[0] == admitted[-1] or is_constant[row]
        if _passes_again(search, rule, masks, labels):
            rules[row] = rule
    return np.flatnonzero(~is_constant), int((~is_afforded).sum())


def _move(
    search: ItemsetSearch,
    rule: Found,
    place: int,
    run: tuple[Ints, Floats],
    others: Flags,
    labels: Flags,
) -> None:
    rows, values = run[0][others[run[0]]], run[1][others[run[0]]]
    sums, bound = np.cumsum(labels[rows], axis=0, dtype=int), rule["body"][place]
    is_allowed = sums[:, 0] >= search.heads.min_support[rule["head"]]
    is_allowed &= sums[:, 0] / np.arange(1, len(rows) + 1) >= search.min_confidence
    if cut := best_cut(
        values,
        sums,
        _counts(labels, others),
        is_allowed,
        bound["is_date"],
        bound["test"] == AT_MOST,
    ):
        bound["bound"], bound["is_strict"] = signs(bound) * cut[0], cut[1]


def _passes_again(search: ItemsetSearch, rule: Found, masks: list[Flags], labels: Flags) -> bool:
    """Count the rule again, and test it."""
    members, head = np.logical_and.reduce(masks), rule["head"]
    (support, known), size = _counts(labels, members).tolist(), np.count_nonzero(members)
    parents = [_counts(labels, _all_but(masks, place)) for place in range(len(masks))]
    simpler = np.array([search.heads.totals[head], *parents])
    own = np.broadcast_to([support, known], simpler.shape)
    log_p = search.heads.weight[head] * log_fishers(simpler, own).max()
    rule["support"], rule["known"], rule["size"], rule["log_p"] = support, known, size, log_p
    is_enough = support >= search.heads.min_support[head]
    is_confident = is_enough and support / size >= search.min_confidence
    return bool(is_confident and p_values_of(rule) <= search.significance)


def _all_but(masks: list[Flags], place: int) -> Flags:
    return np.logical_and.reduce([np.ones_like(masks[0]), *masks[:place], *masks[place + 1 :]])


def _counts(labels: Flags, members: Flags) -> Ints:
    return np.array([np.count_nonzero(column & members) for column in labels.T])
