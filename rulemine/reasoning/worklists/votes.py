"""What a head's most useful rules say of each of its cells: a subject with one recorded value."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Flags, Floats, Ints, row_keys, run_starts
from rulemine.graph.graph import Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import backwards, forwards
from rulemine.matching.groundings import Work, first_groundings
from rulemine.matching.grouping import BLANK, commonest_values, group_records, single_values
from rulemine.matching.matcher import Matcher
from rulemine.matching.predictions import predict
from rulemine.rules.measures import best_per_head
from rulemine.rules.ruleset import RuleSet

RULES_PER_HEAD = {"path": 8, "refined": 2, "dependency": 4, "value": 16}
"""Dependencies of one column and of two have that many each."""
RULES_PER_CONSTANT = 2
MIN_CONFIDENCE, NEARLY_EXACT = 0.25, 0.95
FULL_EFFORT_CELLS = 3_000_000
"""With more cells, each head gets fewer rules in proportion, but one of each kind."""
GROUNDINGS_PER_CELL, MIN_GROUNDING_LIMIT, WORK_PER_GROUNDING = 10, 20_000, 20
"""A path above both limits is skipped: it says too little about any one cell."""
SOURCE_VOTES = 1.5
"""A linked record's own value outweighs one copy of it, and not two."""


class RecordedColumn(NamedTuple):
    """The subjects that have one value of a relation, in order."""

    adjacency: Adjacency
    relation: int
    subjects: Ints
    recorded: Ints

    @classmethod
    def of(cls, index: GraphIndex, relation: int) -> "RecordedColumn":
        subjects = np.sort(index.sources[forwards(relation)])
        recorded = single_values(index.adjacency, subjects, relation)
        return cls(index.adjacency, relation, subjects[recorded >= 0], recorded[recorded >= 0])

    def uses(self, values: Ints) -> Ints:
        """How many subjects have each of some values."""
        return self.adjacency.neighbour_counts(values, backwards(self.relation))

    def facts(self, places: Ints) -> Ints:
        relations = np.full(len(places), self.relation)
        return np.column_stack([self.subjects[places], relations, self.recorded[places]])


class RuleVotes(NamedTuple):
    """A row for each cell that a rule speaks of. A head's value rules are one decision list."""

    kind: str
    """`dependency`, `value`, `path`, or `referrers` for a path that fans out from the cell."""
    coverage: float
    """The share of the column that puts it to a test."""
    cells: Ints
    """Places in RecordedColumn."""
    rules: Ints
    """Rows of the rule set."""
    groups: Ints
    """Numbered from 0. The cells of a group are expected to have one value."""
    expected: Ints
    """BLANK where the group's commonest values tie."""
    lead: Floats | Ints
    """The votes for the expected value, less those for the recorded one."""
    is_evidence: Flags | None = None
    """The rows that show how often the rule errs, if not all."""

    @property
    def evidence(self) -> Flags:
        return np.ones(len(self.cells), bool) if self.is_evidence is None else self.is_evidence

    def error_rate(self, cells: RecordedColumn) -> float:
        is_wrong = (cells.recorded[self.cells] != self.expected)[self.evidence]
        return np.count_nonzero(is_wrong) / max(len(is_wrong), 1)

    @property
    def accused(self) -> Ints:
        """The rows in which another value is ahead."""
        return np.flatnonzero((self.lead > 0) & (self.expected != BLANK))


def chosen_rules(rules: RuleSet, index: GraphIndex) -> Ints:
    """The rows of the rules that vote, head by head."""
    confidence = np.maximum(rules.column("pca_confidence"), rules.column("confidence"))
    usable = index.is_functional[forwards(rules.heads)] & (rules.head_constants[:, 0] < 0)
    rows = np.flatnonzero(usable & (confidence >= MIN_CONFIDENCE))
    heads, kinds = rules.heads[rows], rules.kinds[rows]
    # A high power, since a rule's errors cost more here than its gaps.
    utility = rules.column("support")[rows] * confidence[rows] ** 4
    cells = index.source_counts[forwards(np.unique(heads))].sum()
    effort = min(1, FULL_EFFORT_CELLS / max(cells, 1))
    chosen = []
    for kind, count in RULES_PER_HEAD.items():
        own, keys = np.flatnonzero(kinds == kind), heads.astype(np.int64)
        if kind == "value":
            (constants,) = row_keys(rules.literals[rows[own], 0])
            own = own[best_per_head(constants, utility[own], RULES_PER_CONSTANT)]
        elif kind == "dependency":
            own = own[~_is_superseded(rules[rows[own]])]
            keys = 2 * keys + ~rules.is_single_dependency[rows]
        chosen.append(own[best_per_head(keys[own], utility[own], max(1, count * effort))])
    places = np.concatenate(chosen)
    return rows[places[np.lexsort([-utility[places], heads[places]])]]


def cast_votes(
    graph: Graph, matcher: Matcher, rules: RuleSet, rows: Ints, cells: RecordedColumn
) -> Iterator[RuleVotes]:
    """Those of some rules of one head, in their order; the value rules last."""
    kinds = rules[rows].kinds
    for row, kind in zip(rows.tolist(), kinds, strict=True):
        if kind == "dependency":
            yield _of_dependency(graph, matcher, rules, row, cells)
        elif kind != "value" and (votes := _of_path(matcher, rules, row, cells)):
            yield votes
    if (kinds == "value").any():
        yield _of_value_rules(matcher, rules, rows[kinds == "value"], cells)


def by_trusted_cells(votes: RuleVotes, cells: RecordedColumn, is_trusted: Flags) -> RuleVotes:
    """In a group whose trusted cells have a value, the others neither vote on it nor for their own.

    Any other group keeps its votes. So does a rule that is not nearly exact in the trusted cells,
    since its true exceptions repeat too.
    """
    groups, recorded, expected = votes.groups, cells.recorded[votes.cells], votes.expected
    is_trusted = is_trusted[votes.cells]
    trusted_sizes = np.bincount(groups, is_trusted)[groups]
    has_value, lead = trusted_sizes > 0, votes.lead
    if votes.kind == "dependency":
        trusted_values = np.where(is_trusted, recorded, BLANK)
        values = commonest_values(groups, trusted_values)[0][groups]
        has_value = values != BLANK
        expected = np.where(has_value, values, expected)
        lead = np.bincount(groups, recorded == expected)[groups] - copies(groups, recorded)
    is_judged = has_value & ~is_trusted
    if votes.kind != "referrers":
        alike = copies(groups, recorded, is_judged)
        silenced = np.where(is_judged, alike - 1, copies(groups, recorded) - alike)
        lead = lead + silenced * (recorded != expected)
    is_alone = (trusted_sizes == 1) & (votes.kind == "dependency")  # it agrees with itself
    judged = votes._replace(expected=expected, lead=lead, is_evidence=~is_judged & ~is_alone)
    errors = (recorded != expected)[is_trusted & ~is_alone]
    return judged if errors.sum() < (1 - NEARLY_EXACT) * len(errors) else votes


def copies(*columns: Ints | Flags) -> Ints:
    """For each row, how many rows are the same, itself included.

    >>> copies(np.array([0, 0, 0, 1]), np.array([7, 8, 7, 7])).tolist()
    [2, 1, 2, 1]
    """
    codes = pd.factorize(row_keys(np.column_stack(columns))[0])[0]
    return np.bincount(codes)[codes]


def _is_superseded(dependencies: RuleSet) -> Flags:
    """Whether a second column explains a dependency's exceptions, which then are no errors.

    A column that itself depends on the first explains nothing: it just errs in the same records.
    """
    left, support = dependencies.body_relations, dependencies.column("support")
    is_pair = ~dependencies.is_single_dependency
    holds = is_pair & (dependencies.column("pca_confidence") >= NEARLY_EXACT)
    singles = set(zip(dependencies.heads[~is_pair], left[~is_pair, 0], strict=True))
    best: dict[tuple[int, int], int] = {}
    for row in np.flatnonzero(holds)[np.argsort(support[holds])]:
        for first, second in permutations(left[row, :2]):
            if (second, first) not in singles:
                best[dependencies.heads[row], first] = support[row]
    pair_support = [best.get(key, 0) for key in zip(dependencies.heads, left[:, 0], strict=True)]
    return np.asarray(~is_pair & (pair_support >= NEARLY_EXACT * support))


def _of_dependency(
    graph: Graph, matcher: Matcher, rules: RuleSet, row: int, cells: RecordedColumn
) -> RuleVotes:
    found = group_records(matcher.index, rules.rule(row))
    kept = (found.recorded != BLANK) & found.is_counted
    groups, places = found.group[kept], np.searchsorted(cells.subjects, found.subjects[kept])
    lead = found.votes[kept] - copies(groups, found.recorded[kept])
    # A group's first record tests nothing, nor do records whose measurements happen to be equal.
    is_measured = (graph.values[found.left[graph.literals[found.left]], 0] % 1 > 0).any()
    tests = 0 if is_measured else len(places) - np.count_nonzero(np.bincount(groups))
    coverage, rows = tests / len(cells.subjects), np.full(len(places), row)
    return RuleVotes("dependency", coverage, places, rows, groups, found.expected[kept], lead)


def _of_value_rules(
    matcher: Matcher, rules: RuleSet, rows: Ints, cells: RecordedColumn
) -> RuleVotes:
    """Each cell gets the vote of the most confident rule that covers it."""
    rows = rows[np.argsort(-rules.column("score")[rows], kind="stable")]
    groups = np.full(len(cells.subjects), -1)
    for group, row in enumerate(rows.tolist()):
        waiting = np.flatnonzero(groups < 0)
        groups[waiting[predict(matcher, rules.rule(row), cells.subjects[waiting, None]).seeds]] = (
            group
        )
    places = np.flatnonzero(groups >= 0)
    groups, recorded = groups[places], cells.recorded[places]
    expected = rules[rows].head_constants[groups, 1]
    lead = np.bincount(groups, recorded == expected)[groups] - copies(groups, recorded)
    return RuleVotes(
        "value", len(places) / len(cells.subjects), places, rows[groups], groups, expected, lead
    )


def _of_path(matcher: Matcher, rules: RuleSet, row: int, cells: RecordedColumn) -> RuleVotes | None:
    """A cell expects the value of most of its groundings.

    Its group is the cells whose paths end in the same fact. They vote too, so one wrong fact
    accuses none of the many cells that agree with each other.
    """
    plan, length = matcher.plan(rules.rule(row)), rules.paths.lengths[row]
    limit = max(GROUNDINGS_PER_CELL * len(cells.subjects), MIN_GROUNDING_LIMIT)
    work, seeds = Work(WORK_PER_GROUNDING * limit), cells.subjects[:, None]
    found = first_groundings(matcher.adjacency, plan, [plan.subject], seeds, limit + 1, work=work)
    if work.is_exhausted or not 0 < len(found.seeds) <= limit:
        return None
    values = found.bindings[:, plan.object]
    counts, agrees = copies(found.seeds, values), values == cells.recorded[found.seeds]
    best = np.argsort(row_keys(np.column_stack([found.seeds, -counts]))[0], kind="stable")
    best = best[run_starts(found.seeds)]
    places, most = found.seeds[best], np.zeros(len(seeds), int)
    most[places] = counts[best]
    is_tied = np.bincount(found.seeds, counts == most[found.seeds])[places] > counts[best]
    expected = np.where(is_tied, BLANK, values[best])
    groups = pd.factorize(found.edges[best, max(length, 1) - 1])[0]
    lead = counts[best] - np.bincount(found.seeds, agrees)[places]
    if length and not matcher.index.is_functional[rules.paths.bodies[row, 0]]:
        kind, lead = "referrers", lead - SOURCE_VOTES / 2
    else:
        peers = np.bincount(groups, agrees[best])[groups] - copies(groups, cells.recorded[places])
        kind, lead = "path", SOURCE_VOTES * lead + peers
    coverage = 1 if rules.is_path[row] else len(places) / len(seeds)
    return RuleVotes(kind, coverage, places, np.full(len(places), row), groups, expected, lead)
