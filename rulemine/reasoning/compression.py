"""Facts as rules, the facts that those can't derive, and the rules' exceptions."""

import heapq
from dataclasses import dataclass
from itertools import chain

import numpy as np

from rulemine.graph.arrays import NO_FACTS, Facts, Ints, among, as_set, chunks
from rulemine.graph.index import GraphIndex
from rulemine.matching.groundings import Work, stream_groundings
from rulemine.matching.matcher import Matcher
from rulemine.matching.plan import Plan
from rulemine.matching.workers import Threads
from rulemine.mining.search import Search, find_rules
from rulemine.mining.settings import SearchSettings
from rulemine.progress import Progress
from rulemine.reasoning.closure import Closure, Program
from rulemine.reasoning.derivations import (
    MAX_ROUNDS,
    drop,
    droppable,
    is_kept,
    joined_rows,
    new_derivations,
)
from rulemine.rules.measures import RuleFilter
from rulemine.rules.rule import Rule
from rulemine.rules.ruleset import RuleSet
from rulemine.rules.settings import Thresholds

MIN_SUPPORT = 3
"""The shortest rule costs two rows, so it must drop more than that."""
BREAK_EVEN = 0.5
"""A rule that is wrong more often than right has more exceptions than facts to drop."""
THRESHOLDS = Thresholds(min_support=MIN_SUPPORT, min_confidence=BREAK_EVEN, min_head_coverage=0)
MAX_LENGTH = 3
SEARCH = SearchSettings(length=(1, MAX_LENGTH), budget=15)
RULES_PER_JOB = 16
"""On a small graph, handing one rule to a thread takes longer than matching it."""
WORK_PER_ROW = 2000
"""The edges that expanding may have to try for each row that a rule saves."""


@dataclass(frozen=True, eq=False)
class Compression:
    kept: Facts
    rules: RuleSet
    exceptions: Facts

    @classmethod
    def plain(cls, facts: Facts) -> "Compression":
        return cls(facts, RuleSet.of([]), NO_FACTS)

    @property
    def rows(self) -> int:
        """Facts, exceptions, and one for each atom of each rule."""
        return len(self.kept) + len(self.exceptions) + int((self.rules.paths.lengths + 1).sum())

    def expand(self, max_facts: float = np.inf) -> Facts:
        program = Program(self.rules, True, forbids=lambda facts: among(facts, self.exceptions))
        closure = Closure(self.kept, program, max_facts)
        return as_set(np.concatenate([self.kept, *closure.rounds(MAX_ROUNDS)]))


def compress_facts(facts: Facts, threads: int, progress: Progress) -> Compression:
    matcher = Matcher(GraphIndex(facts), workers=Threads(threads))
    search = Search.of(matcher, None, SEARCH, threads=threads, progress=progress)
    rules, kept = _choose(
        facts, find_rules(search, RuleFilter(THRESHOLDS)).rules, matcher, progress
    )
    # Expanding stays within the true facts, so it meets no false one that they don't give at once.
    progress("Listing exceptions", 0, f"{len(rules):,} rules")
    exceptions = next(Closure(facts, Program(rules, distinct=True)).rounds(), NO_FACTS)
    return Compression(kept, rules, as_set(exceptions))


def _choose(
    facts: Facts, rules: RuleSet, matcher: Matcher, progress: Progress
) -> tuple[RuleSet, Facts]:
    """Lazy greedy (Minoux 1978): savings only shrink, so a rule's last figure is a bound.

    Most of the work is finding which facts a rule supports at all. That depends on no choice, so
    threads do it ahead, in the order in which the queue first gives the rules.
    """
    adjacency, derivations = matcher.adjacency, new_derivations(facts, MAX_LENGTH)
    costs = rules.column("new_facts") + rules.paths.lengths + 1
    by_relation = np.argsort(facts[:, 1], kind="stable")
    kept = np.split(by_relation, np.cumsum(matcher.index.relation_sizes))
    queue = sorted((loss, n) for n, loss in enumerate(costs - rules.column("support")) if loss < 0)
    chosen: list[int] = []
    candidates = len(queue)

    def support(number: int) -> tuple[Plan, Ints]:
        plan, rows = matcher.plan(rules.rule(number)), kept[rules.heads[number]]
        return plan, joined_rows(derivations.pairs, matcher, plan, rows)

    jobs = chunks(np.array([number for _, number in queue]), RULES_PER_JOB)
    upcoming = chain.from_iterable(
        matcher.workers.map(lambda _, job, halt: [*map(support, job)], None, jobs)
    )
    waiting: dict[int, tuple[Plan, Ints]] = {}
    while queue:
        progress("Choosing rules", 1 - len(queue) / candidates, f"{len(chosen):,} so far")
        _, number = heapq.heappop(queue)
        plan, rows = waiting.pop(number) if number in waiting else next(upcoming)
        if len(rows := rows[is_kept(derivations, rows)]) <= costs[number]:
            continue
        rule = rules.rule(number)
        saving = droppable(derivations, adjacency, plan, rows) - costs[number]
        if saving > 0 and queue and saving < -queue[0][0]:
            heapq.heappush(queue, (-saving, number))
            waiting[number] = plan, rows
        elif saving > 0 and _expands_within(Work(WORK_PER_ROW * saving), matcher, rule):
            drop(derivations, adjacency, plan, rows)
            head = rule.head.relation
            kept[head] = kept[head][is_kept(derivations, kept[head])]
            chosen.append(number)
    return rules[np.array(chosen, int)], facts[is_kept(derivations, slice(None))]


def _expands_within(work: Work, matcher: Matcher, rule: Rule[int]) -> bool:
    plan = matcher.plan(rule, absent=[rule.head])
    seeds = matcher.domain(plan, plan.subject)[:, None]
    for _ in stream_groundings(matcher.adjacency, plan, [plan.subject], seeds, work=work):
        pass
    return not work.is_exhausted
