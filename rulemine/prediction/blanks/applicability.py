"""Which blanks mean "doesn't apply", and which rules may fill the others.

A blank doesn't apply if its record is in an *empty group*: one in which next to no record has a
value, where the column's ordinary gaps don't explain that. A group is the records that share a
value of another column, that are blank in it, or that lie in a range of its numbers or dates; or,
where a table links to itself, the records that are linked to.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import backwards, forwards
from rulemine.graph.typed.types import UNKNOWN, Signatures
from rulemine.matching.matcher import Matcher
from rulemine.rules.rule import constants_of
from rulemine.rules.ruleset import RuleSet

SIGNIFICANCE = 1e-4
"""Small, since every other column is tried. No constant here is tuned."""
STRAY_SHARE = 0.02
"""A group counts as empty with up to this share of the values that its size would lead to."""
MIN_GROUP = 5
"""Fewer records in a range, or blank in the same columns, may be a slip in entering them."""
BINS, NEARLY_CERTAIN = 8, 0.9


class Grouping(NamedTuple):
    """The entities that have a column, by its value."""

    members: Ints
    groups: Ints
    values: Ints
    """Of each group; in order, if they are numbers or dates."""
    is_ordered: bool
    has_dates: bool


class EmptyGroup(NamedTuple):
    column: int
    members: Ints
    bounds: tuple[int, ...]
    """A range's first and last value. Otherwise the members go by their own value, or its lack."""


class Applicability:
    def __init__(self, signatures: Signatures, matcher: Matcher) -> None:
        self.graph, self.matcher, self._signatures = signatures.graph, matcher, signatures
        self._grouping, self._empty_groups = cache(self._group_by), cache(self._find_empty_groups)
        self.applies, self.is_sample = cache(self._applies), cache(self._is_sample)

    def forbids(self, facts: Ints) -> Flags:
        """Which facts would fill a blank that doesn't apply."""
        found = np.zeros(len(facts), bool)
        for relation in np.unique(facts[:, 1]).tolist():
            if self.matcher.index.is_functional[forwards(relation)]:
                own = facts[:, 1] == relation
                found[own] = ~self.applies(relation)[facts[own, 0]]
        return found

    def objection(self, subject: int, relation: int) -> str:
        """For a blank that doesn't apply, a sentence that names its largest empty group."""
        groups = (group for group in self._empty_groups(relation) if subject in group.members)
        column, _, bounds = max(groups, key=lambda group: len(group.members))
        own, other = self.graph.relations.labels[[relation, column]]
        values = self.matcher.adjacency.expand(np.array([subject]), forwards(column))[1]
        names = " to ".join(self.graph.entities.labels[list(bounds or values[:1])])
        which = f"with {other} {names}" if names else f"without {other}"
        which = f"that is another's {own}" if column == relation else which
        return f"{own} doesn't seem to apply: next to no record {which} has one."

    def may_fill(self, rules: RuleSet) -> Flags:
        """Which rules say enough of filled cells to speak for their blanks.

        One that names values was picked from many, so it needs as many filled cells as it has
        blanks for each. Where the filled cells are no sample, a rule must cover more of them than
        blanks, or else name no value and nearly always hold.
        """
        counts = rules.measures.reindex(columns=["support", "body_size", "subject_pairs"])
        right, covered, filled = counts.to_numpy(float).T
        found, blank = np.ones(len(rules), bool), covered - filled
        is_one_valued = self.matcher.index.is_functional[forwards(rules.heads)]
        for row in np.flatnonzero(
            (blank > filled) & is_one_valued & self._signatures.restricts
        ).tolist():
            is_sample = self.is_sample(int(rules.heads[row]))
            if constants_of(rules.rule(row)):
                found[row] = is_sample and filled[row] ** 2 >= blank[row]
            else:
                found[row] = is_sample or right[row] >= NEARLY_CERTAIN * (filled[row] + 1)
        return found

    def _applies(self, relation: int) -> Flags:
        """For each entity."""
        found = np.ones(len(self.graph.entities), bool)
        for group in self._empty_groups(relation):
            found[group.members] = False
        return found

    def _is_sample(self, relation: int) -> bool:
        """Whether the filled cells can stand for the blanks that apply: they are the greater part,
        or no other column tells the two apart, by Pearson's chi-squared test."""
        from scipy.special import chdtrc

        is_record, has_value, columns = self._records(relation)
        is_record &= self.applies(relation)
        if 2 * (has_value & is_record).sum() >= is_record.sum():
            return True
        for members, groups, values, is_ordered, _ in map(self._grouping, columns):
            labels = np.full(len(is_record), BINS)
            if is_ordered:
                labels[members] = groups * BINS // len(values)
            else:  # the commonest values, and all others as one
                ranks = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))
                labels[members] = ranks[groups].clip(max=BINS - 1)
            labels, is_filled = pd.factorize(labels[is_record])[0], has_value[is_record]
            sizes, filled = np.bincount(labels), np.bincount(labels, is_filled)
            expected = sizes * (rate := max(is_filled.mean(), 1e-9))
            statistic = ((filled - expected) ** 2 / (expected + 1)).sum() / (1 - rate)
            if len(sizes) > 1 and chdtrc(len(sizes) - 1, statistic) < SIGNIFICANCE:
                return False
        return True

    def _records(self, relation: int) -> tuple[Flags, Flags, list[int]]:
        """The entities of the types that have a relation; those with a value; the other columns."""
        sources = self.matcher.index.sources[forwards(relation)]
        types = self._signatures.main_types
        has_value, own_types = (
            np.zeros(len(types), bool),
            np.flatnonzero(np.bincount(types[sources])),
        )
        has_value[sources] = True
        is_record, is_typed = np.isin(types, own_types), (own_types > UNKNOWN).all()
        holders = np.flatnonzero(is_record) if is_typed else sources
        columns = one_valued_columns(self.matcher.index, holders)
        return is_record, has_value, columns[columns != relation].tolist()

    def _find_empty_groups(self, relation: int) -> list[EmptyGroup]:
        """A small group counts only in the column that explains the most blanks."""
        is_record, has_value, columns = self._records(relation)
        is_typed = is_record & (self._signatures.main_types > UNKNOWN)
        found, probable, most = list[EmptyGroup](), list[EmptyGroup](), 0.0

        def add_if_empty(column: int, inside: Flags) -> None:
            counts = map(np.count_nonzero, [inside, has_value & inside, is_record, has_value])
            if _is_empty(*map(int, counts)):
                found.append(EmptyGroup(column, np.flatnonzero(inside), ()))

        is_value = np.zeros_like(is_record)
        is_value[self.matcher.index.sources[backwards(relation)]] = True
        add_if_empty(relation, is_typed & is_value)
        for column in columns:
            members, groups, values, is_ordered, has_dates = self._grouping(column)
            lacks = is_typed.copy()
            lacks[members] = False
            add_if_empty(column, lacks)

            if not (is_own := is_record[members]).all():
                present, groups = np.unique(groups[is_own], return_inverse=True)
                members, values = members[is_own], values[present]
            sizes = np.bincount(groups)
            filled = np.bincount(groups[has_value[members]], minlength=len(sizes))
            for first, last in _empty_ranges(sizes, filled) if is_ordered else ():
                inside = members[(groups >= first) & (groups <= last)]
                found.append(EmptyGroup(column, inside, tuple(values[[first, last]])))
            if has_dates or not filled.any():  # one day's records are blank together by accident
                continue
            is_certain, is_probable, explained = _empty_values(sizes, filled)
            found.append(EmptyGroup(column, members[is_certain[groups]], ()))
            if explained > most:
                most, probable = explained, [EmptyGroup(column, members[is_probable[groups]], ())]
        return found + probable

    def _group_by(self, column: int) -> Grouping:
        sources = np.sort(self.matcher.index.sources[forwards(column)])
        rows, cells = self.matcher.adjacency.expand(sources, forwards(column))
        groups, values = pd.factorize(cells)
        scales = self.graph.values[values]
        has_numbers, has_dates = np.isnan(scales).mean(axis=0) < 1 - NEARLY_CERTAIN
        if has_numbers or has_dates:
            order = np.argsort(scales[:, int(has_dates)], kind="stable")
            groups, values = np.argsort(order)[groups], values[order]
        return Grouping(sources[rows], groups, values, has_numbers or has_dates, has_dates)


def one_valued_columns(index: GraphIndex, records: Ints) -> Ints:
    """Those that some of the records have, the fullest first."""
    counts = (index.step_counts(records) * index.is_functional)[::2]
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]


def mostly_blank(groups: Ints, is_filled: Flags) -> Flags:
    """For each group, whether most of it is blank, and more than the column's gaps explain.

    Its few filled cells are then unlike the rest, as the districts of a country's one province are.
    """
    from scipy.special import bdtr

    sizes, filled = np.bincount(groups), np.bincount(groups, is_filled).astype(int)
    rate = filled.sum() / max(sizes[filled > 0].sum(), 1)
    return np.asarray((2 * filled < sizes) & (bdtr(filled, sizes, rate) < SIGNIFICANCE))


def _is_empty(size: int, filled: int, all_size: int, all_filled: int, tries: int = 1) -> bool:
    """Of one group, by a binomial test against the share that is filled outside it."""
    rate = (all_filled - filled) / (all_size - size + 1)
    if size < MIN_GROUP or filled > STRAY_SHARE * rate * size:
        return False
    from scipy.special import bdtr

    return bdtr(filled, size, rate) * tries < SIGNIFICANCE


def _empty_ranges(sizes: Ints, filled: Ints) -> Iterator[tuple[int, int]]:
    """The first and last of several groups in a row that are empty together.

    Each is a maximum subarray of the values allowed, less those found. A looser allowance comes
    first, so that a stray value near a range's end doesn't cut it short.
    """
    all_size, all_filled, is_taken = sizes.sum(), filled.sum(), np.zeros(len(sizes), bool)
    for allowance in 10 * STRAY_SHARE, STRAY_SHARE:
        while all_filled:
            scores = np.where(is_taken, -np.sum(sizes), allowance * all_filled / all_size * sizes)
            sums = np.append(0, (scores - filled).cumsum())
            stop = int((sums - np.minimum.accumulate(sums)).argmax())
            start = int(sums[: stop + 1].argmin())
            size, strays = sizes[start:stop].sum(), filled[start:stop].sum()
            if not _is_empty(size, strays, all_size, all_filled, len(sizes)):
                break
            if stop - start > 1:
                yield start, stop - 1
            is_taken[start:stop] = True
            all_size, all_filled = all_size - size, all_filled - strays


def _empty_values(sizes: Ints, filled: Ints) -> tuple[Flags, Flags, float]:
    """The groups that certainly, and that probably, never have a value; and the blanks that the
    column explains beyond chance.

    The model is a zero-inflated binomial: some groups never have a value, and the others lack it
    at one rate. So where countries have a state in all records or in none, one record speaks for
    its country.
    """
    rate_elsewhere = (filled.sum() - filled) / (sizes.sum() - sizes + 1)
    is_empty, is_shared = filled <= STRAY_SHARE * rate_elsewhere * sizes, sizes > 1
    # Among the records whose group has a value besides theirs, the rate is that of ordinary gaps.
    gaps, values = (sizes - filled)[~is_empty].sum(), filled[~is_empty & (filled > 1)].sum()
    chance = ((gaps + 1) / (gaps + values + 2)) ** sizes
    is_certain = is_empty & is_shared & (chance * len(sizes) < SIGNIFICANCE)

    observed, expected = int(is_empty[is_shared].sum()), max(chance[is_shared].sum(), 1e-100)
    if observed <= expected or (  # the Chernoff bound on a Poisson tail
        observed - expected - observed * math.log(observed / expected) > math.log(SIGNIFICANCE)
    ):
        return is_certain, is_certain, 0.0
    never = (observed - expected) / (is_shared.sum() - expected)
    explained = (sizes * (is_empty - chance))[is_shared].sum()
    return is_certain, is_empty & (never > (1 - never) * chance), float(explained)
