"""Facts as rules, the facts that those can't derive, and the rules' exceptions."""

import heapq
from dataclasses import dataclass

import numpy as np

from rulemine.graph.arrays import NO_FACTS, Facts, Ints, among, as_set
from rulemine.matching.counting import Counter
from rulemine.matching.workers import Threads
from rulemine.mining.search import Found, Search
from rulemine.progress import Progress
from rulemine.reasoning.closure import Closure, Program
from rulemine.reasoning.derivations import MOST_ROUNDS, NO_FACT, drop, droppable, new_ledger
from rulemine.rules.measures import Sieve, measure
from rulemine.rules.rule import NO_STEP, Rules
from rulemine.rules.settings import SearchSettings, Thresholds

FEWEST_FACTS = 3
"""The shortest rule costs two rows, so it must drop more than that."""
BREAK_EVEN = 0.5
"""A rule that is wrong more often than right has more exceptions than facts to drop."""
PROMISING = Thresholds(min_support=FEWEST_FACTS, min_confidence=BREAK_EVEN, min_head_coverage=0)
LONGEST, SEARCH_SECONDS, SEED = 3, 15, 0
SEARCH = SearchSettings(length=(1, LONGEST), budget=SEARCH_SECONDS)
PATHS_A_ROW = 1000
"""What unpacking may have to join for each row that a rule saves."""


@dataclass(frozen=True, eq=False)
class Packing:
    kept: Facts
    rules: Rules
    exceptions: Facts

    @classmethod
    def plain(cls, facts: Facts) -> "Packing":
        return cls(facts, Rules.join([]), NO_FACTS)

    @property
    def rows(self) -> int:
        """Facts, exceptions, and one for each atom of each rule."""
        return len(self.kept) + len(self.exceptions) + int((self.rules.lengths + 1).sum())

    def unpack(self, most_facts: float = np.inf) -> Facts:
        program = Program(
            self.rules, distinct=True, forbids=lambda facts: among(facts, self.exceptions)
        )
        closure = Closure(self.kept, program, most_facts)
        return as_set(np.concatenate([self.kept, *closure.rounds(MOST_ROUNDS)]))


def pack(facts: Facts, threads: int, progress: Progress) -> Packing:
    counter = Counter.of(facts, workers=Threads(threads))
    counter.relations.check_size()
    heads = np.flatnonzero(counter.head_sizes)
    found = Search(counter, heads, None, SEARCH, Sieve(PROMISING), SEED, threads, progress).rules()
    rules, kept = _choose(facts, found, counter, progress)
    # Unpacking stays within the true facts, so it meets no false one that they don't give at once.
    progress("Listing exceptions", 0, f"{len(rules):,} rules")
    exceptions = next(Closure(facts, Program(rules, distinct=True)).rounds(), NO_FACTS)
    return Packing(kept, rules, as_set(exceptions))


def _choose(
    facts: Facts, found: Found, counter: Counter, progress: Progress
) -> tuple[Rules, Facts]:
    """Greedily, the rule that saves most. Savings only shrink, so an old figure is a bound."""
    graph, ledger = counter.ground.graph, new_ledger(facts, LONGEST)
    heads, bodies = found.rules.heads, found.rules.bodies.astype(np.int32)
    counts = measure(*found, counter)
    costs = counts["new_facts"].to_numpy() + found.rules.lengths + 1
    kept = np.split(np.argsort(facts[:, 1], kind="stable"), np.cumsum(counter.head_sizes))
    pairs = [facts[rows, ::2] for rows in kept]
    queue = sorted((loss, rule) for rule, loss in enumerate(costs - counts["support"]) if loss < 0)
    chosen: list[int] = []
    candidates = len(queue)
    while queue:
        progress("Choosing rules", 1 - len(queue) / candidates, f"{len(chosen):,} so far")
        _, rule = heapq.heappop(queue)
        body, rows = bodies[rule][bodies[rule] != NO_STEP], kept[heads[rule]]
        if len(rows) <= costs[rule]:
            continue
        saving = droppable(ledger, graph, body, rows) - costs[rule]
        if saving > 0 and queue and saving < -queue[0][0]:
            heapq.heappush(queue, (-saving, rule))
        elif saving > 0 and _path_count(pairs, body, graph.entity_count) <= PATHS_A_ROW * saving:
            drop(ledger, graph, body, rows)
            kept[heads[rule]] = rows[ledger.premises[rows, 0] == NO_FACT]
            chosen.append(rule)
    return found.rules[np.array(chosen, int)], facts[ledger.premises[:, 0] == NO_FACT]


def _path_count(pairs: list[Facts], body: Ints, entity_count: int) -> float:
    """The walks along a body and along each of its beginnings, given each relation's pairs."""
    walks, total = np.ones(entity_count), 0.0
    for step in body:
        here, there = pairs[step >> 1].T[:: -1 if step & 1 else 1]
        walks = np.bincount(there, walks[here], entity_count).astype(float)
        total += walks.sum()
    return total
