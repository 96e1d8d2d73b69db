"""Counts given rules on a graph, exactly or from a sample of start entities.

The counts are a table with a row for each rule:

    support                       pairs that the body joins and that are facts of the head
    body_size                     distinct pairs that the body joins
    subject_pairs, object_pairs   those whose subject, or object, has some fact of the head
    work                          edges visited
    share                         of the start entities that were walked: 1 if exact

A dependency is counted by record: see `grouping.Groups`.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Floats, Ints, chunks, row_keys, runs
from rulemine.graph.steps import backwards, forwards
from rulemine.matching.groundings import Work, stream_groundings
from rulemine.matching.grouping import BLANK, group_records
from rulemine.matching.histograms import count_value_rules, shared_condition, value_batches
from rulemine.matching.matcher import Matcher
from rulemine.matching.plan import conditions_along
from rulemine.matching.tally import Job, tally_rules
from rulemine.matching.workers import Threads
from rulemine.progress import Report, unreported
from rulemine.rules.paths import Paths
from rulemine.rules.rule import Rule
from rulemine.rules.ruleset import RuleSet

COUNTS = ["support", "body_size", "subject_pairs", "object_pairs", "work"]
STARTS_PER_JOB, PATHS_PER_JOB, RULES_PER_JOB = 8192, 1024, 64
ENTITIES_PER_SHARE = 2**18
SAMPLE_SIZE = 128
"""Start entities from which an estimate is made."""
MAX_WORK = 2e9
"""For one rule that only backtracking can count: about ten seconds."""


def count_rules(matcher: Matcher, rules: RuleSet, report: Report = unreported) -> pd.DataFrame:
    """Rules of any shape. One that would take more than MAX_WORK has the `share` 0."""
    paths = np.flatnonzero(rules.is_path)
    part = len(paths) / max(len(rules), 1)
    tables = [count_paths(matcher, rules.paths[paths], lambda done: report(part * done))]
    batched = value_batches(rules)
    single = ~rules.is_path
    single[np.concatenate([paths, *batched])] = False
    done: list[Ints] = [paths]
    on_one_thread = replace(matcher, workers=Threads())
    bare = replace(rules, measures=rules.measures[[]])
    for count, parts in [
        (_count_value_rules, batched),
        (_count_each, chunks(np.flatnonzero(single & ~rules.is_dependency), RULES_PER_JOB)),
        (_count_dependencies, chunks(np.flatnonzero(rules.is_dependency), 1)),
    ]:
        jobs = [bare[rows] for rows in parts]
        for n, table in enumerate(matcher.workers.map(count, on_one_thread, jobs) if jobs else ()):
            tables.append(table)
            done.append(parts[n])
            report(part := part + len(table) / len(rules))
    counts = pd.concat(tables, ignore_index=True)
    return counts.set_axis(np.concatenate(done)).sort_index().reset_index(drop=True)


def count_paths(matcher: Matcher, paths: Paths, report: Report = unreported) -> pd.DataFrame:
    return _count_paths(matcher, paths, matcher.index.sources.__getitem__, report)


def sample_paths(matcher: Matcher, paths: Paths, seed: int) -> pd.DataFrame:
    def some_sources(step: int) -> Ints:
        sources = matcher.index.sources[step]
        if len(sources) <= SAMPLE_SIZE:
            return sources
        random = np.random.default_rng([seed, step])
        return sources[np.sort(random.choice(len(sources), SAMPLE_SIZE, False))]

    return _count_paths(matcher, paths, some_sources, unreported)


def shares_of(starts: Ints, matcher: Matcher) -> list[Ints]:
    """The starts of each job. A job first clears scratch space for every entity of the graph."""
    return chunks(starts, STARTS_PER_JOB * (1 + matcher.index.entity_count // ENTITIES_PER_SHARE))


def _count_paths(
    matcher: Matcher, paths: Paths, starts_of: Callable[[int], Ints], report: Report
) -> pd.DataFrame:
    bodies, heads, turned = matcher.oriented(paths)
    order = np.argsort(row_keys(bodies)[0], kind="stable")
    share, jobs, job_rows = np.ones(len(paths)), [], []
    for run in runs(bodies[order, 0]):
        step = int(bodies[order[run.start], 0])
        starts = starts_of(step)
        share[order[run]] = max(1, len(starts)) / max(1, matcher.index.source_counts[step])
        for rows in chunks(order[run], PATHS_PER_JOB):
            for some in shares_of(starts, matcher):
                jobs.append(Job(some, bodies[rows], heads[rows]))
                job_rows.append(rows)

    counts = np.zeros((len(paths), len(COUNTS)), np.int64)
    for done, result in enumerate(matcher.workers.map(tally_rules, matcher.context, jobs)):
        counts[job_rows[done]] += result
        report((done + 1) / len(jobs))
    counts[turned, 2:4] = counts[turned, 3:1:-1]  # these were walked from the object
    return _table(counts, share)


def _count_each(matcher: Matcher, rules: RuleSet, halt: Flags) -> pd.DataFrame:
    counts, share = np.zeros((len(rules), len(COUNTS)), np.int64), np.ones(len(rules))
    for row, (rule, length) in enumerate(zip(rules, rules.paths.lengths, strict=True)):
        if halt[0]:
            break
        work, conditions = Work(MAX_WORK), conditions_along(rule, length, matcher.distinct)
        if conditions is None:
            counts[row] = count_by_groundings(matcher, rule, work)
        else:
            allowed = _allowed_entities(matcher, conditions, length, work)
            body, head = rules.paths.bodies[[row]], forwards(rules.heads[[row]])
            job = Job(matcher.index.sources[body[0, 0]], body, head)
            counts[row] = tally_rules(matcher.context, job, halt, allowed)[0]
        share[row] = not work.is_exhausted
    return _table(counts, share)


def _count_value_rules(matcher: Matcher, rules: RuleSet, halt: Flags) -> pd.DataFrame:
    """Of one of `value_batches`."""
    work, condition = Work(MAX_WORK), shared_condition(rules)
    allowed = _allowed_entities(matcher, {0: condition} if condition.body else {}, 0, work)[0]
    counts = count_value_rules(matcher.context, rules, allowed, halt)
    counts[0, -1] += work.spent
    return _table(counts, np.full(len(rules), float(not work.is_exhausted)))


def _count_dependencies(matcher: Matcher, rules: RuleSet, halt: Flags) -> pd.DataFrame:
    counts = np.zeros((len(rules), len(COUNTS)), np.int64)
    for row, rule in zip(counts, rules, strict=True):
        groups = group_records(matcher.index, rule)
        counted, filled = groups.is_counted, groups.recorded != BLANK
        row[:-1] = np.sum([groups.agrees, counted, counted & filled, counted], axis=1)
        row[-1] = len(counted)
    return _table(counts, np.ones(len(rules)))


def count_by_groundings(matcher: Matcher, rule: Rule[int], work: Work) -> Ints:
    """COUNTS from one grounding for each pair, searched from the end with fewer entities."""
    plan, truth, head = matcher.plan(rule), matcher.context.truth, rule.head.relation
    ends = [(matcher.domain(plan, slot), slot) for slot in (plan.subject, plan.object)]
    (starts, start), (_, end) = sorted(ends, key=lambda side: len(side[0]))
    counts = np.zeros(len(COUNTS), np.int64)
    for found in stream_groundings(
        matcher.adjacency, plan, [start], starts[:, None], one_for_each=end, work=work
    ):
        subjects, objects = found.bindings[:, plan.subject], found.bindings[:, plan.object]
        counts[:-1] += np.array(
            [
                truth.has_edges(subjects, forwards(head), objects).sum(),
                len(subjects),
                np.count_nonzero(truth.neighbour_counts(subjects, forwards(head))),
                np.count_nonzero(truth.neighbour_counts(objects, backwards(head))),
            ]
        )
    counts[-1] = work.spent
    return counts


def _allowed_entities(
    matcher: Matcher, conditions: dict[int, Rule[int]], length: int, work: Work
) -> Flags:
    """For each level of a path, the entities that meet its conditions."""
    allowed = np.ones((length + 1, matcher.index.entity_count), bool)
    for level, condition in conditions.items():
        plan, allowed[level] = matcher.plan(condition), False
        # A linked record or a bounded value often has far fewer candidates than the subject.
        near = plan.links[(plan.links[:, ::2] == plan.subject).any(axis=1), ::2]
        slots = np.unique(near[near < len(condition.variables)]).tolist()
        seeds, slot = min(((matcher.domain(plan, s), s) for s in slots), key=lambda x: len(x[0]))
        for found in stream_groundings(
            matcher.adjacency,
            plan,
            [slot],
            np.sort(seeds)[:, None],
            one_for_each=plan.subject,
            work=work,
        ):
            allowed[level, found.bindings[:, plan.subject]] = True
    return allowed


def _table(counts: Ints, share: Floats) -> pd.DataFrame:
    return pd.DataFrame(counts, columns=COUNTS).assign(share=share)
