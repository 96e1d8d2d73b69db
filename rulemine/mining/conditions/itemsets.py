"""The search for sets of conditions that make a head likelier, one size of set after another.

A rule is extended only while a further condition could still be significant, so what is left out
could never be listed (Webb 2007; Tarone 1990).
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from rulemine.graph.arrays import Flags, Floats, Ints, row_keys, run_starts, runs
from rulemine.matching.workers import Workers
from rulemine.mining.chance.fisher import log_fishers
from rulemine.mining.chance.significance import corrected, log_correction
from rulemine.mining.conditions import cooccurrence as co
from rulemine.mining.conditions.items import (
    AT_LEAST,
    AT_MOST,
    CONDITION,
    IS,
    SECOND_LINK,
    Conditions,
    Items,
    is_bound,
    pattern,
    same_attribute,
)
from rulemine.progress import Report, unreported
from rulemine.rules.measures import BY_CHANCE

OPERATIONS_PER_WORK, OPERATIONS_PER_JOB = 5, 2e7
WORK_PER_CONDITION, MAX_CONDITIONS_HELD = 100, 8_000_000
"""For the rules of one size, with those that are kept only to be improved."""
FIRST_JOBS = 4


def rule_type(width: int) -> np.dtype:
    counts = [(name, np.int32) for name in ("head", "support", "known", "size")]
    tests = [(name, np.float64) for name in ("log_p", "log_correction", "evidence")]
    return np.dtype([("items", np.int32, (width,)), ("body", CONDITION, (width,)), *counts, *tests])


Found = np.ndarray
"""Rules, of `rule_type`. Past its last condition, a body is ABSENT, and its items are -1."""


def widened(rules: Found, width: int) -> Found:
    wide = np.zeros(len(rules), rule_type(width))
    wide["items"] = -1
    for name in wide.dtype.names or ():
        wide[name][(..., *map(slice, rules[name].shape))] = rules[name]
    return wide


def p_values_of(rules: Found) -> Floats:
    return corrected(rules["log_p"], rules["log_correction"])


@dataclass(frozen=True, eq=False)
class Heads:
    """See `cooccurrence.HeadIndex`. A head that only marks rows as known needs infinite support."""

    matrix: Any
    group: Ints
    marks_known: Flags
    min_support: Floats
    weight: Floats

    @cached_property
    def totals(self) -> Ints:
        support = np.diff(self.matrix.indptr)
        known = np.bincount(self.group, support * self.marks_known)[self.group]
        return np.column_stack([support, known]).astype(np.int32)

    def labels(self, head: int) -> Flags:
        """(rows, 2): which have the head, and which have any value of its group."""
        found = np.zeros((self.matrix.shape[0], 2), bool)
        marking = np.flatnonzero((self.group == self.group[head]) & self.marks_known)
        for column, (first, last) in enumerate([(head, head), (marking[0], marking[-1])]):
            found[self.matrix.indices[slice(*self.matrix.indptr[[first, last + 1]])], column] = True
        return found


@dataclass(eq=False)
class ItemsetSearch:
    items: Items
    heads: Heads
    conditions: int
    """The most in a rule. It may have one second link besides."""
    min_confidence: float
    significance: float
    is_trivial: Callable[[Conditions, Ints], Flags]
    """Whether a condition gives a head away."""
    searches: float = 1
    """How many searches like this one share the risk."""
    screened: float = 1
    """How many conditions were looked at for each of the items."""

    tried: int = 0
    work: float = 0
    complete_to: int = 0
    """The size up to which every rule was tried."""
    removed: Counter[str] = field(default_factory=Counter)

    @property
    def layers(self) -> int:
        return self.conditions + int((self.items.conditions["test"][:1] == SECOND_LINK).sum())

    def run(self, workers: Workers, work: float = np.inf, report: Report = unreported) -> Found:
        """Of rules that differ only in where their bounds lie, the best."""
        found = [parents := np.empty(0, rule_type(max(self.layers, 1)))]
        for size in range(1, self.layers + 1):
            if (size > 1 and not len(parents)) or not len(self.items) or not len(self.heads.group):
                self.complete_to = self.layers
                break
            rules, is_parent = self._layer(parents, size, workers, work, report)
            parents = rules.compress(is_parent)
            self._test_against_any_value(rules, size)
            is_confident = rules["support"] / rules["size"] >= self.min_confidence
            by_chance = is_confident & (p_values_of(rules) > self.significance)
            self.removed[BY_CHANCE] += int(by_chance.sum())
            found.append(rules.take(self._best_bounds(rules, is_confident & ~by_chance)))
            if self.complete_to < size:
                break
        as_bytes = [part.view(f"V{part.itemsize}") for part in found]  # these are copied faster
        return np.concatenate(as_bytes).view(parents.dtype)

    @cached_property
    def _log_factorials(self) -> Floats:
        return np.asarray(gammaln(np.arange(self.items.matrix.shape[0] + 1) + 1))

    def _layer(
        self, parents: Found, size: int, workers: Workers, work: float, report: Report
    ) -> tuple[Found, Flags]:
        jobs, parts = self._jobs(parents, size), []
        results = workers.map(co.extend_bodies, self._context(parents, size), jobs)
        count = 0
        for job, (rows, tried, operations) in zip(jobs, results, strict=True):
            bodies = np.column_stack([job.bodies[rows[:, co.BODY].astype(int)], rows[:, co.ITEM]])
            parts.append((bodies.astype(np.int32), rows))
            self.tried, count = self.tried + tried, count + len(rows)
            self.work += (
                operations / OPERATIONS_PER_WORK + WORK_PER_CONDITION * len(rows) * self.layers
            )
            report(max((size - 1 + len(parts) / len(jobs)) / self.layers, self.work / work))
            if self.work > work or count * self.layers > MAX_CONDITIONS_HELD:
                break
        self.complete_to += len(parts) == len(jobs)
        rules = np.zeros(count, parents.dtype)
        if not count:
            return rules, np.zeros(0, bool)
        bodies, rows = map(np.concatenate, zip(*parts, strict=True))
        rules["items"] = -1
        rules["items"][:, :size] = bodies
        rules["body"][:, :size] = self.items.conditions.take(bodies)
        for column, name in enumerate(("head", "support", "known", "size", "log_p", "evidence")):
            rules[name] = rows[:, co.HEAD + column]
        rules["log_correction"] = self._log_correction(size)
        kept = ~self._is_pointless(rules["body"][:, :size], rules["head"])
        return rules.compress(kept), rows[kept, co.IS_PARENT] > 0

    def _test_against_any_value(self, rules: Found, size: int) -> None:
        """A rule with `R(a, _)` in place of a constant or a bound of R is a simpler one too."""
        if not len(rules):
            return
        (items, heads), bodies = self._indexes, rules["items"][:, :size]
        keys = pd.Index(items.key[bodies].sum(axis=1) + heads.key[rules["head"]])
        counts = np.column_stack([rules["support"], rules["known"]])
        for column in bodies.T:
            general = self.items.any_value[column]
            rows = np.flatnonzero((general >= 0) & (p_values_of(rules) < 1))
            simpler = keys.get_indexer(
                keys[rows] - items.key[column[rows]] + items.key[general[rows]]
            )
            rows, simpler = rows[simpler >= 0], simpler[simpler >= 0]
            log_p = log_fishers(counts[simpler], counts[rows])
            log_p *= heads.weight[rules["head"][rows]]
            rules["log_p"][rows] = np.maximum(rules["log_p"][rows], log_p)

    def _log_correction(self, size: int) -> float:
        tried = self.tried * self.searches * self.screened**size
        return float(log_correction(tried, self.layers))

    def _is_pointless(self, bodies: Conditions, heads: Ints) -> Flags:
        """Of one attribute, a body has constants, or two bounds with several values between.

        Only its last condition is in question, since the rule's parents have passed.
        """
        last, earlier = bodies[:, -1:], bodies[:, :-1]
        if not earlier.size:
            return self.is_trivial(last[:, 0], heads)
        fit = (earlier["test"] == IS) & (last["test"] == IS)
        is_point = (earlier["constant"] == last["constant"]) & (last["constant"] >= 0)
        fit |= (earlier["test"] == AT_LEAST) & (last["test"] == AT_MOST) & ~is_point
        fit |= earlier["test"] == SECOND_LINK
        return np.asarray((same_attribute(earlier, last) & ~fit).any(axis=1))

    def _best_bounds(self, rules: Found, wanted: Flags) -> Ints:
        has_bound = is_bound(rules["body"]).any(axis=1)
        bounded = rules.take(rows := np.flatnonzero(wanted & has_bound))
        shapes = np.append(self.items.runs[0], -1)[bounded["items"]]
        keys = row_keys(np.column_stack([bounded["head"], shapes]))[0]
        order = np.lexsort([-bounded["support"], -bounded["evidence"], keys])
        return np.append(np.flatnonzero(wanted & ~has_bound), rows[order[run_starts(keys[order])]])

    def _context(self, parents: Found, size: int) -> co.Layer:
        items, heads = self._indexes
        bodies = parents["items"][:, : size - 1]
        keys = items.key[bodies].sum(axis=1) + heads.key[parents["head"]]
        order, is_used = np.argsort(keys), np.full(len(self.items), size == 1)
        is_used[items.run_start[bodies]] = True
        # The rules tried so far are fewer than there will be, so this much correction is certain.
        least = self._log_correction(size)
        return co.Layer(
            items,
            heads,
            self._log_factorials,
            is_used[items.run_start],
            keys[order],
            np.column_stack([parents["support"], parents["known"]])[order],
            float(heads.min_support.min()),
            float(self.min_confidence),
            float(np.log(self.significance) - least if self.significance < 1 else 0),
            least,
            size == self.layers,
        )

    def _jobs(self, parents: Found, size: int) -> list[co.Job]:
        """The bodies whose rules have the most errors to shed, for their cost, come first."""
        (items, heads), tests = self._indexes, self.items.conditions["test"]
        if size == 1:
            count = FIRST_JOBS if self.items.matrix.nnz > 100_000 else 1
            shares = np.linspace(0, self.items.matrix.nnz, count, endpoint=False)
            starts = items.run_start[
                np.searchsorted(items.rows.first[:-1], shares).clip(max=len(tests) - 1)
            ]
            ranges = np.column_stack([starts, np.append(starts[1:], len(tests))]).astype(np.int32)
            return [co.Job(np.empty((1, 0), np.int32), part[None]) for part in ranges]
        has_link = parents["body"]["test"][:, 0] == SECOND_LINK
        parents = parents.compress(size - has_link <= self.conditions)
        bodies = parents["items"][:, : size - 1]
        _, first, owners = np.unique(row_keys(bodies)[0], return_index=True, return_inverse=True)
        errors = parents["support"] * (1 - parents["support"] / parents["known"].clip(1))
        bodies, promise = bodies[first], np.bincount(owners, errors)
        lows = np.maximum(self.items.runs[1][bodies[:, -1]], (tests == SECOND_LINK).sum())
        ranges = np.column_stack([lows, np.full(len(lows), len(tests))]).astype(np.int32)

        per_row = np.diff(items.of_row.first) * (np.diff(heads.of_row.first) / 2 + 6)
        up_to = np.append(0, np.cumsum(pattern(self.items.matrix).T @ per_row))
        costs = (up_to[bodies + 1] - up_to[items.run_start[bodies]]).min(axis=1) + len(tests) / 32
        order = np.argsort(-promise / costs, kind="stable")
        order = order[lows[order] < len(tests)]
        parts = runs((np.cumsum(costs[order]) // OPERATIONS_PER_JOB).astype(int))
        return [co.Job(bodies[order[part]], ranges[order[part]]) for part in parts]

    @cached_property
    def _indexes(self) -> tuple[co.ItemIndex, co.HeadIndex]:
        items, heads = self.items, self.heads
        keys = np.random.default_rng(0).integers(2**59, size=len(items) + len(heads.group))
        is_skipped = items.conditions["is_skipped"].copy()
        by_row, by_item = _by_row(items.matrix), _lists(items.matrix)
        return co.ItemIndex(
            by_row, by_item, items.runs[0], is_skipped, keys[: len(items)]
        ), co.HeadIndex(
            _by_row(heads.matrix),
            heads.group.astype(np.int32),
            heads.marks_known,
            heads.min_support.astype(float),
            heads.totals,
            heads.weight.astype(float),
            keys[len(items) :],
            np.bincount(heads.group, heads.min_support < np.inf).astype(np.int64),
        )


def _by_row(matrix: Any) -> co.Lists:
    return _lists(pattern(matrix).tocsr())


def _lists(matrix: Any) -> co.Lists:
    """Unsigned, so that kernels needn't look for negative indices."""
    first, entries = (part.astype(np.int32, copy=False) for part in (matrix.indptr, matrix.indices))
    return co.Lists(first, entries.view(np.uint32))
