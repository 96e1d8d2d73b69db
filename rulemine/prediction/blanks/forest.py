"""A random forest (Breiman 2001) over a record's own cells, for a column of few values.

Mining lists a rule only if it can stand alone. The forest's branches are value rules too weak for
that, which together still help: on the Titanic, that small boys survived. A filled cell gets the
votes of the trees that didn't see it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.matching.grouping import BLANK, single_values
from rulemine.matching.matcher import Matcher
from rulemine.prediction.blanks.applicability import one_valued_columns
from rulemine.prediction.blanks.votes import (
    NO_RULE,
    ColumnCells,
    CountedRule,
    Frequencies,
    RuleVotes,
    kappa_odds,
)
from rulemine.rules.rule import Atom, Comparison, Constant, Literal, Rule, normalised

TREES, DEPTH, SEEN, COLUMN_SHARE = 40, 4, 0.7, 0.7
MAX_VALUES, COVERED, CUTS, MAX_COLUMNS = 8, 0.8, 16, 40
"""A column has few values if its MAX_VALUES commonest fill the share COVERED of its cells."""
RECORDS_PER_CONDITION = 3
"""Added to a branch's size in choosing the reason, so that a short one is preferred."""
SMOOTHING, MIN_GAIN, MIN_DEVIATIONS = 1, 0.2, 2
"""Records added to a branch from its parent; the squared error that each branch must save; and how
far above guessing it must be to be a reason. The first two were chosen on the Titanic."""


class Condition(NamedTuple):
    column: int
    operator: str
    constant: float
    """An entity for =, and a number for ≤ and >."""

    def holds(self, cells: Ints, numbers: Floats) -> Flags:
        if self.operator == "=":
            return np.asarray(cells == self.constant)
        found = np.where(cells >= 0, numbers[cells], np.nan)
        return found <= self.constant if self.operator == "≤" else found > self.constant


class Branch(NamedTuple):
    tree: int
    conditions: tuple[Condition, ...]
    shift: Floats
    """What it adds to its parent's share of each value."""
    counts: Ints
    """Of all fitted cells that it covers, those with each value, and then with another."""


@dataclass(frozen=True, eq=False)
class ForestVoter:
    matcher: Matcher
    relation: int
    frequencies: Frequencies
    values: Ints
    branches: list[Branch]
    """Depth first."""
    unseen: Flags
    """(trees, fitted cells)."""

    @classmethod
    def fit(
        cls, matcher: Matcher, relation: int, cells: ColumnCells, frequencies: Frequencies
    ) -> Self | None:
        values = _commonest(cells.recorded)
        splits = list(_splits(matcher, relation, cells.subjects))
        if not len(values) or not splits:
            return None
        conditions = [condition for split in splits for condition in split]
        test = _Tests(matcher, cells.subjects)
        every = np.arange(len(cells.subjects))
        holds = np.column_stack([test(condition, every) for condition in conditions])
        labels = cells.recorded[:, None] == values
        labels = np.column_stack([labels, ~labels.any(axis=1)]).astype(np.float32)
        split_of = np.repeat(np.arange(len(splits)), [len(split) for split in splits])
        column_of = np.unique([split[0].column for split in splits], return_inverse=True)[1]
        random = np.random.default_rng(0)
        unseen = random.random((TREES, len(every))) > SEEN

        def grow(
            tree: int, rows: Ints, path: tuple[Condition, ...], shares: Floats
        ) -> Iterator[Branch]:
            seen = rows[~unseen[tree, rows]]
            counts = holds[seen].T.astype(np.float32) @ labels[seen]
            sizes = counts.sum(axis=1, keepdims=True)
            shifts = (counts - sizes * shares) / (sizes + SMOOTHING)
            gains = (shifts**2 * (sizes + SMOOTHING)).sum(axis=1) - MIN_GAIN * (sizes[:, 0] > 0)
            is_useful = np.bincount(split_of, sizes[:, 0] == len(seen)) == 0
            is_useful &= (random.random(column_of.max() + 1) < COLUMN_SHARE)[column_of]
            gains = np.bincount(split_of, gains) * is_useful
            for n in np.flatnonzero((split_of == gains.argmax()) & (gains.max() > 0)):
                covered, longer = rows[holds[rows, n]], (*path, conditions[n])
                yield Branch(tree, longer, shifts[n, :-1], labels[covered].sum(axis=0).astype(int))
                if len(longer) < DEPTH:
                    yield from grow(tree, covered, longer, shares + shifts[n])

        branches = [b for tree in range(TREES) for b in grow(tree, every, (), labels.mean(axis=0))]
        return cls(matcher, relation, frequencies, values, branches, unseen)

    def votes(self, cells: ColumnCells) -> RuleVotes:
        """For the fitted cells, or for blanks."""
        size, test = len(cells.subjects), _Tests(self.matcher, cells.subjects)
        is_fitted = (cells.recorded != BLANK).any()
        unseen = self.unseen if is_fitted else np.ones((TREES, size), bool)
        guessed = self.frequencies.among_others(self.values)
        shifts, best = np.zeros((2, len(self.values), size))
        rules, covered = np.full(best.shape, NO_RULE), list[Ints]()
        for number, (tree, conditions, shift, counts) in enumerate(self.branches):
            del covered[len(conditions) - 1 :]
            rows = covered[-1] if covered else np.flatnonzero(unseen[tree])
            covered.append(rows := rows[test(conditions[-1], rows)])
            shifts[:, rows] += shift[:, None]
            expected = counts.sum() * guessed
            stands_out = counts[:-1] - expected > MIN_DEVIATIONS * np.sqrt(expected * (1 - guessed))
            for value in np.flatnonzero(stands_out):
                score = counts[value] / (counts.sum() + RECORDS_PER_CONDITION * len(conditions))
                better = rows[score > best[value, rows]]
                best[value, better], rules[value, better] = score, number * len(guessed) + value
        chances = guessed[:, None] + shifts / unseen.sum(axis=0).clip(1)
        places, rows = np.nonzero(shifts > 0)
        strengths = kappa_odds(chances[places, rows].clip(max=0.999), guessed[places])
        return RuleVotes(rows, self.values[places], strengths, rules[places, rows])

    def rule(self, number: int) -> CountedRule:
        branch, value = self.branches[number // len(self.values)], number % len(self.values)
        body: list[Literal[int]] = []
        for column, operator, constant in {c[:2]: c for c in branch.conditions}.values():
            if operator == "=":
                body.append(Atom("a", column, Constant(int(constant))))
            else:
                bound = Constant(np.format_float_positional(constant, trim="-"))
                body += [Atom("a", column, f"v{column}"), Comparison(f"v{column}", operator, bound)]
        head = Atom("a", self.relation, Constant(int(self.values[value])))
        rule = normalised(Rule(head, tuple(body)))
        return CountedRule(rule, int(branch.counts[value]), int(branch.counts.sum()))


class _Tests:
    """Conditions on some subjects, each of whose columns is looked up once."""

    def __init__(self, matcher: Matcher, subjects: Ints) -> None:
        self._matcher, self._subjects, self._cells = matcher, subjects, dict[int, Ints]()

    def __call__(self, condition: Condition, rows: Ints) -> Flags:
        if (column := condition.column) not in self._cells:
            self._cells[column] = single_values(self._matcher.adjacency, self._subjects, column)
        return condition.holds(self._cells[column][rows], self._matcher.values[:, 0])


def _commonest(cells: Ints) -> Ints:
    """The values of a column that has few; else none."""
    values, counts = np.unique(cells, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:MAX_VALUES]
    return values[order if counts[order].sum() >= COVERED * len(cells) else order[:0]]


def _splits(matcher: Matcher, relation: int, subjects: Ints) -> Iterator[list[Condition]]:
    """The ways to divide records: at a number, or by a column's few values."""
    columns = one_valued_columns(matcher.index, subjects)
    for column in columns[columns != relation][:MAX_COLUMNS].tolist():
        cells = single_values(matcher.adjacency, subjects, column)
        cells = cells[cells >= 0]
        numbers = np.sort(matcher.values[cells, 0])
        if len(cells) and not np.isnan(numbers).any():
            for cut in np.unique(numbers[np.arange(1, CUTS) * len(numbers) // CUTS]).tolist():
                yield [Condition(column, "≤", cut), Condition(column, ">", cut)]
        elif len(values := _commonest(cells)):
            yield [Condition(column, "=", value) for value in values.tolist()]
