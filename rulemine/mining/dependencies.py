"""The search for approximate dependencies: one or two columns that settle another."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import combinations, islice
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints
from rulemine.graph.graph import Graph
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import forwards
from rulemine.matching.columns import Column, Table, count_dependencies, table_relations
from rulemine.mining.budget import MORE_BUDGET
from rulemine.mining.chance.shuffling import bet_on_columns, bet_within, guess, shared_rows
from rulemine.mining.chance.significance import log_correction, p_values
from rulemine.mining.search import KindResult, Search
from rulemine.rules.measures import BY_CHANCE, RuleFilter, measured, ratio
from rulemine.rules.rule import dependency
from rulemine.rules.ruleset import RuleSet

MAX_LEFT = 2
MAX_CELLS, MAX_CELLS_PER_FACT = 5e7, 4
"""A table beyond both is too sparse to lay out, and loses its rarest columns."""
JOBS_PER_ROUND = 32
"""The budget is looked at between rounds, so that the number of workers changes no result."""
WORK_PER_CALL = 30_000
"""What Python spends on a left side, or on one test of a dependency, however few the records."""
COUNTS = ["support", "body_size", "subject_pairs"]


class _Shared(NamedTuple):
    tables: list[Table]
    is_head: Flags
    relation_sizes: Ints
    rule_filter: RuleFilter
    seed: int


class _Job(NamedTuple):
    table: int
    left: tuple[int, ...]
    max_log_p: float


class _Found(NamedTuple):
    rows: list[tuple[object, ...]]
    """Each dependency's rule, its COUNTS, the support of guessing, and log p."""
    work: int
    removed: Counter[str]


def find_dependencies(
    search: Search, graph: Graph, rule_filter: RuleFilter, work: float
) -> KindResult:
    """The dependencies among one-valued relations of the same subjects. Single columns go first."""
    index = search.matcher.index
    is_head = np.isin(np.arange(len(index.relation_sizes)), search.heads)
    tables, too_sparse = _tables(index, is_head, graph.label_relations, search.seed)
    shared = _Shared(tables, is_head, index.relation_sizes, rule_filter, search.seed)
    shapes = [(len(table.relations), int(is_head[table.relations].sum())) for table in tables]
    candidates = {
        size: sum(heads * comb(columns - 1, size) for columns, heads in shapes)
        for size in range(1, MAX_LEFT + 1)
    }
    found, removed = [], Counter[str]()
    tried, spent = 0, float(sum(3 * table.codes.size for table in tables))
    for size, count in candidates.items():
        limit = rule_filter.significance
        max_log_p = np.log(max(limit, 1e-300)) - log_correction(count, MAX_LEFT)
        waiting = _jobs(tables, size, max_log_p if limit < 1 else 0)
        while (spent < work or not tried) and (jobs := list(islice(waiting, JOBS_PER_ROUND))):
            results = search.matcher.workers.map(_search_left_side, shared, jobs)
            for job, result in zip(jobs, results, strict=True):
                found += [(*row, count) for row in result.rows]
                removed.update(result.removed)
                tried += len(_right_sides(shared, job))
                spent += result.work
            done = max(spent / max(work, 1), tried / max(sum(candidates.values()), 1))
            search.progress("Counting rules", min(done, 1), "dependencies")

    unsearched = []
    if left_out := sum(candidates.values()) - tried:
        unsearched.append(
            f"{left_out:,} of {tried + left_out:,} possible dependencies were not tried. "
            + MORE_BUDGET
        )
    if too_sparse:
        unsearched.append(f"{too_sparse:,} rare relations were not searched for dependencies.")
    return KindResult(_rule_set(found, index), tried, spent, removed, " ".join(unsearched))


def _tables(index: GraphIndex, is_head: Flags, labels: Ints, seed: int) -> tuple[list[Table], int]:
    """The tables that have a head, and how many relations were too rare to be columns."""
    tables, too_sparse = [], 0
    for relations in table_relations(index):
        relations = np.setdiff1d(relations, labels)
        if len(relations) > 1 and is_head[relations].any():
            sizes = index.source_counts[forwards(relations)]
            order = np.argsort(-sizes, kind="stable")
            facts = np.cumsum(sizes[order])
            cells = np.minimum(facts, index.entity_count) * np.arange(1, len(order) + 1)
            is_record = np.zeros(index.entity_count, bool)
            for n, relation in enumerate(relations[order] if cells[-1] > MAX_CELLS else ()):
                is_record[index.sources[forwards(relation)]] = True
                cells[n] = np.count_nonzero(is_record) * (n + 1)
            fits = np.logical_and.accumulate(cells <= (MAX_CELLS_PER_FACT * facts).clip(MAX_CELLS))
            tables.append(Table.of(index, np.sort(relations[order[fits]]), seed))
            too_sparse += int((~fits).sum())
    return tables, too_sparse


def _jobs(tables: list[Table], size: int, max_log_p: float) -> Iterator[_Job]:
    """Tables take turns. Columns of few values go first, since their groups are the largest."""
    orders = [np.argsort(np.diff(table.first_value), kind="stable").tolist() for table in tables]
    for last in range(max(map(len, orders), default=0)):
        for table, order in enumerate(orders):
            if last < len(order):
                for others in combinations(order[:last], size - 1):
                    yield _Job(table, tuple(sorted([*others, order[last]])), max_log_p)


def _right_sides(shared: _Shared, job: _Job) -> Ints:
    is_right = shared.is_head[shared.tables[job.table].relations]
    is_right[list(job.left)] = False
    return np.flatnonzero(is_right)


def _search_left_side(shared: _Shared, job: _Job, halt: Flags) -> _Found:
    """Betting comes before counting, since it gives up on noise after a few thousand records."""
    table, rights = shared.tables[job.table], _right_sides(shared, job)
    if not len(rights):
        return _Found([], 0, Counter())
    left = [table.column(number) for number in job.left]
    groups = reduce(Column.paired, left)
    rows, records = shared_rows(groups), len(groups.codes)
    log_p, work = bet_on_columns(table, groups, rows, rights)
    work += WORK_PER_CALL + 4 * records
    by_chance = int((log_p > job.max_log_p).sum())
    rights, log_p = rights[log_p <= job.max_log_p], log_p[log_p <= job.max_log_p]

    counts = count_dependencies(table, groups, rights) if len(rights) else np.zeros((0, 3), int)
    work += records * len(rights)
    passing, removed = shared.rule_filter.apply(
        _shares(counts, shared.relation_sizes[table.relations[rights]])
    )
    found = []
    for n in np.flatnonzero(passing):
        if halt[0]:
            break
        right = table.column(rights[n])
        guessed, highest, testing = _test(left, groups, rows, right, log_p[n], job, shared.seed)
        work += testing
        highest = highest if counts[n, 0] > guessed else 0  # p is 1
        if highest > job.max_log_p:
            by_chance += 1
        else:
            *names, head = table.relations[[*job.left, rights[n]]].tolist()
            found.append((dependency(names, head), *counts[n], guessed, highest))
    removed[BY_CHANCE] += by_chance
    return _Found(found, work, removed)


def _test(
    left: list[Column],
    groups: Column,
    rows: Ints,
    right: Column,
    log_p: float,
    job: _Job,
    seed: int,
) -> tuple[float, float, int]:
    """The support of guessing, the highest log p against it or a single column, and the work."""
    simpler, work = left if len(left) > 1 else [], 0
    for strata in sorted(simpler, key=lambda column: -column.size):
        log_p = max(log_p, bet_within(strata, groups, rows, right)) if log_p < 0 else log_p
        work += WORK_PER_CALL + 6 * len(right.codes)
        if log_p > job.max_log_p:
            return 0, log_p, work
    shuffled_within = [None, *simpler] if log_p < 0 else [None]
    guesses = [guess(strata, groups, right, seed) for strata in shuffled_within]
    work += sum(WORK_PER_CALL + shuffled.work for shuffled in guesses)
    return guesses[0].support, max(log_p, *(shuffled.log_p for shuffled in guesses)), work


def _shares(counts: Ints, head_sizes: Ints) -> dict[str, Ints | Floats]:
    support, body_size, subject_pairs = counts.T
    return {
        "support": support,
        "confidence": ratio(support, body_size),
        "head_coverage": ratio(support, head_sizes),
        "pca_confidence": ratio(support, subject_pairs),
    }


def _rule_set(found: list[tuple[object, ...]], index: GraphIndex) -> RuleSet:
    table = pd.DataFrame(found, columns=["rule", *COUNTS, "guessed", "log_p", "tried"])
    counts = table[COUNTS].astype(np.int64)
    counts = counts.assign(object_pairs=counts["body_size"], work=0, share=1.0)
    guessed, log_p, tried = table[["guessed", "log_p", "tried"]].to_numpy(float).T
    return measured(RuleSet.of(table["rule"]), counts, index).assign(
        p_value=p_values(log_p, tried, MAX_LEFT), guess_rate=ratio(guessed, counts["subject_pairs"])
    )
