"""The order of findings: a lazy greedy cover (Minoux 1978) of a sample of each head's facts."""

from functools import cache

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints, row_keys
from rulemine.graph.steps import backwards, forwards
from rulemine.matching.groundings import Work
from rulemine.matching.grouping import single_values
from rulemine.matching.matcher import Matcher
from rulemine.matching.predictions import predict
from rulemine.reasoning.findings.columns import Columns
from rulemine.reasoning.findings.rates import SMALL_GAIN, Rates
from rulemine.reasoning.findings.restatements import WORK_PER_RULE, sampled
from rulemine.rules.measures import ratio
from rulemine.rules.ruleset import RuleSet

MAX_CANDIDATES, MAX_CHOSEN, MAX_MATCHED, FACTS_PER_HEAD = 5000, 200, 600, 2000
MAX_WITH_FOLDED, MAX_CLAIMS = 30, 8
"""The first findings explain facts by some of their folded rules too."""
MIN_NOVELTY, MIN_NOVELTY_OF_SETTLING = 0.005, 0.5
"""What is left of a finding's merit when earlier ones explain all its facts as well as it does;
and of one column that settles another, which may be the better explanation."""
PER_HEAD, PER_FIRST_RELATION, PER_TABLE, PER_SHAPE = 1, 0.5, 0.25, 10
"""Merit is divided by 1 + this for each earlier finding with the same head, the same first
relation in its body, the same table, and the same relations throughout."""
NARROWING_SHARE, MAX_NARROWING = 0.1, 2
"""Up to two refinements follow a finding, if what they add is this share of its merit."""
WEAK_KAPPA, WEAK_SHARE = 1 / 3, 0.02
"""A finding is weak under this kappa, or if it adds under this share of its errors saved."""


class Explained:
    """For some facts of each head, the highest hit rate of a chosen rule that predicts them."""

    def __init__(self, matcher: Matcher, rules: RuleSet, rates: Rates) -> None:
        self._matcher, self._rules, self._rates = matcher, rules, rates
        self._sample, self._hits = cache(self._draw), dict[int, Ints]()
        settles = rules.is_single_dependency & rates.settles
        self._least = np.where(settles, MIN_NOVELTY_OF_SETTLING, MIN_NOVELTY)

    def add(self, row: int) -> None:
        best, hits = self._sample(self._rules.heads[row])[1], self._hits_of(row)
        best[hits] = np.maximum(best[hits], self._rates.hit_rate[row])

    def novelty(self, row: int) -> float:
        """The share of the rule's gain over guessing that no chosen rule nearly gives already."""
        best = self._sample(self._rules.heads[row])[1]
        if not best.any():
            return 1
        if (row in self._hits or len(self._hits) < MAX_MATCHED) and len(hits := self._hits_of(row)):
            best = best[hits]
        rate, guess = self._rates.hit_rate[row], self._rates.guess_rate[row]
        gain = (rate - np.maximum(best + SMALL_GAIN * (best > 0), guess)).clip(0).mean()
        return float(max(self._least[row], gain / max(rate - guess, 1e-9)))

    def _draw(self, head: int) -> tuple[Ints, Floats]:
        subjects = sampled(self._matcher.index.sources[forwards(head)], FACTS_PER_HEAD)
        places, objects = self._matcher.adjacency.expand(subjects, forwards(head))
        pairs = sampled(np.column_stack([subjects[places], objects]), FACTS_PER_HEAD)
        return pairs, np.zeros(len(pairs))

    def _hits_of(self, row: int) -> Ints:
        if row not in self._hits:
            self._hits[row] = self._match(row)
        return self._hits[row]

    def _match(self, row: int) -> Ints:
        rule, adjacency = self._rules.rule(row), self._matcher.adjacency
        pairs = self._sample(rule.head.relation)[0]
        if rule.is_dependency:
            # Grouping would read every record. Take those that share each of their left values.
            places = np.arange(len(pairs))
            for atom in rule.atoms:
                values = single_values(adjacency, pairs[places, 0], atom.relation)
                places, values = places[values >= 0], values[values >= 0]
                places = places[adjacency.neighbour_counts(values, backwards(atom.relation)) > 1]
            return places
        constants = self._rules.head_constants[row]
        places = np.flatnonzero(((pairs == constants) | (constants < 0)).all(axis=1))
        return places[predict(self._matcher, rule, pairs[places], work=Work(WORK_PER_RULE)).seeds]


def in_order(
    matcher: Matcher,
    rules: RuleSet,
    rates: Rates,
    columns: Columns,
    leader: Ints,
    parent: Ints,
    merit: Floats,
) -> tuple[Ints, Flags]:
    """The leaders, with the weak ones last, and for each rule whether it is weak.

    Each of the first adds most to those before it; the rest go by merit.
    """
    leaders = np.flatnonzero(leader == np.arange(len(leader)))
    leaders = leaders[np.argsort(-merit[leaders], kind="stable")]
    rows, explained = leaders[:MAX_CANDIDATES], Explained(matcher, rules, rates)
    above = np.where(parent[rows] >= 0, leader[parent[rows]], -1)
    heads, tables = rules.heads[rows], columns.table[forwards(rules.heads[rows])]
    shapes = row_keys(np.sort(np.column_stack([rules.heads, rules.body_relations])))[0]
    shapes = pd.factorize(shapes)[0]
    topics = [
        (heads, PER_HEAD),
        (rules.body_relations[rows, 0], PER_FIRST_RELATION),
        (tables, PER_TABLE),
        (shapes[rows], PER_SHAPE),
    ]
    repeats, is_stale = np.ones((len(topics), len(rows))), np.zeros(len(rows), bool)
    gain, priority, chosen = merit[rows], merit[rows], list[int]()
    added = merit.copy()

    def best_of(places: Ints | slice) -> int:
        """Gains only fall, so the first that is highest when up to date is the best."""
        numbers = np.arange(len(rows))[places]
        while is_stale[place := numbers[priority[places].argmax()]]:
            gain[place], is_stale[place] = (
                merit[rows[place]] * explained.novelty(rows[place]),
                False,
            )
            priority[place] = gain[place] / repeats[:, place].prod()
            added[rows[place]] = gain[place]
        return int(place)

    def choose(place: int) -> None:
        chosen.append(place)
        is_early = len(chosen) <= MAX_WITH_FOLDED
        told = [
            rows[place],
            *(_other_claims(rules, leader, merit, rows[place]) if is_early else []),
        ]
        for row in told:
            explained.add(row)
        for counts, (topic, weight) in zip(repeats, topics, strict=True):
            counts[(topic == topic[place]) & (topic >= 0)] += weight
        gain[place] = -1
        is_stale[:] = (is_stale | np.isin(heads, rules.heads[told])) & (gain >= 0)
        priority[:] = gain / repeats.prod(axis=0)

    while len(chosen) < min(MAX_CHOSEN, len(rows)):
        first = best_of(slice(None))
        least = NARROWING_SHARE * gain[first]
        choose(first)
        for broader in np.flatnonzero((rows == above[first]) & (gain >= 0)).tolist():
            if merit[rows[broader]] >= least:
                choose(broader)
        for _ in range(MAX_NARROWING):
            narrower = np.flatnonzero((above == rows[first]) & (gain >= 0))
            narrower = narrower[rates.improves(rows[narrower], parent[rows[narrower]])]
            if len(narrower) and gain[place := best_of(narrower)] >= least:
                choose(place)
    rest = np.flatnonzero(gain >= 0)
    rest = rest[np.argsort(-priority[rest], kind="stable")]
    leaders = np.concatenate([rows[chosen], rows[rest], leaders[len(rows) :]])
    is_weak = (rates.kappa < WEAK_KAPPA) | (ratio(added, rates.errors_saved) < WEAK_SHARE)
    # That a column copies another is worth knowing, even where others tell its value too.
    has_one_end = np.append(matcher.index.is_functional, True)[rules.paths.bodies].all(axis=1)
    is_weak &= ~(rules.is_path & has_one_end & rates.settles & rates.is_functional)
    # One more small group, of columns that an earlier finding has related.
    is_weak[leaders] |= rates.is_rare[leaders] & pd.Index(shapes[leaders]).duplicated()
    return leaders[np.argsort(is_weak[leaders], kind="stable")], is_weak


def _other_claims(rules: RuleSet, leader: Ints, merit: Floats, row: int) -> Ints:
    """The best rules folded under a row, one for each other head atom."""
    rows = np.flatnonzero((leader == row) & (rules.heads != rules.heads[row]))
    rows = rows[np.argsort(-merit[rows], kind="stable")]
    first = np.unique(row_keys(rules.literals[rows, 0])[0], return_index=True)[1]
    return rows[np.sort(first)[:MAX_CLAIMS]]
