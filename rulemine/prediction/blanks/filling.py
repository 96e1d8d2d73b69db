"""The blanks of a graph, and their values. It takes only facts and rules, so any records will do.

A *blank* is a typed entity's lack of a one-valued relation that its type has. A value's probability
there is the chance that it is the right one.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import NO_FACTS, Flags, Floats, Ints, chunks, positions, row_keys
from rulemine.graph.graph import Fact
from rulemine.graph.steps import forwards
from rulemine.graph.typed.labels import is_identifying
from rulemine.graph.typed.types import UNKNOWN, Signatures
from rulemine.matching.grouping import BLANK, single_values
from rulemine.matching.matcher import Matcher
from rulemine.prediction.blanks.applicability import Applicability
from rulemine.prediction.blanks.column import Candidates, ColumnModel
from rulemine.prediction.blanks.votes import NO_RULE, ColumnCells
from rulemine.rules.ruleset import RuleSet

MIN_FILLED = 0.25
"""A class has a relation if this share of its members do. A table has all of its columns."""
BLANKS_PER_BATCH = 20_000


@dataclass(eq=False)
class BlankFiller:
    signatures: Signatures
    matcher: Matcher
    """Both are of every fact."""
    rules: RuleSet
    asked: Adjacency | None = None
    """The facts whose blanks are wanted, if the evidence has more records or fewer values."""

    def __post_init__(self) -> None:
        self.graph, self._column = self.signatures.graph, cache(self._find_column)
        self.applicability = Applicability(self.signatures, self.matcher)

    def column(self, relation: int) -> "BlankColumn | None":
        """None for a relation that has no blanks."""
        return self._column(int(relation))

    def are_blank(self, subjects: Ints, relations: Ints | int) -> Flags:
        found, relations = np.zeros(len(subjects), bool), np.broadcast_to(relations, len(subjects))
        for relation in np.unique(relations):
            if column := self.column(relation):
                found |= (relations == relation) & np.isin(subjects, column.blanks)
        return found

    @cached_property
    def _may_have_blanks(self) -> Flags:
        index = self.matcher.index
        is_one_valued = index.is_functional[::2] & (index.relation_sizes > 0)
        return is_one_valued & ~is_identifying(self.graph)

    def _find_column(self, relation: int) -> "BlankColumn | None":
        if not self.signatures.restricts or not self._may_have_blanks[relation]:
            return None
        sizes = np.bincount(types := self.signatures.main_types)
        sources = self.matcher.index.sources[forwards(relation)]
        shares = np.bincount(types[sources], minlength=len(sizes)) / sizes.clip(1)
        has_it = shares > 0 if relation in self.graph.record_columns else shares >= MIN_FILLED
        has_it[: UNKNOWN + 1] = False
        if not (shares[has_it] < 1).any():
            return None
        records = np.flatnonzero(has_it[types])
        cells = ColumnCells(records, single_values(self.matcher.adjacency, records, relation))
        return BlankColumn(self, relation, cells) if (cells.recorded >= 0).any() else None


@dataclass(eq=False)
class BlankColumn:
    owner: BlankFiller
    relation: int
    cells: ColumnCells
    """Of every record whose type has the relation, in order."""

    @cached_property
    def blanks(self) -> Ints:
        blanks = self.cells.subjects[self.cells.recorded == BLANK]
        if (asked := self.owner.asked) is None:
            return blanks
        values = asked.neighbour_counts(blanks, forwards(self.relation))
        return blanks[(values == 0) & (asked.degrees(blanks) > 0)]

    @cached_property
    def model(self) -> ColumnModel:
        known = self.owner.signatures, self.owner.applicability, self.owner.rules
        return ColumnModel.fit(*known, self.relation, self.cells)

    def fill(self) -> tuple[Ints, Floats]:
        """Each blank's most probable value, where a rule predicts that, with its probability."""
        facts, probabilities = [NO_FACTS], [np.empty(0)]
        for blanks in chunks(self.blanks, BLANKS_PER_BATCH) if self.model.voters else ():
            found = self._candidates(blanks)
            best = found.best()
            rows, chances = found.rows[best], found.probabilities[best]
            commonest = self.model.frequencies.among_others(self._commonest[:1]).sum()
            kept = (found.rules[best] != NO_RULE) & (
                chances > commonest / found.totals[rows] - 1e-9
            )
            facts.append(self._facts(blanks[rows], found.values[best])[kept & (chances > 0)])
            probabilities.append(chances[kept & (chances > 0)])
        return np.concatenate(facts, dtype=np.int32), np.concatenate(probabilities)

    def alternatives(self, blanks: Ints, top: int) -> Ints:
        """Facts among which are each blank's `top` most probable."""
        found, common = self._candidates(blanks), self._commonest[:top]
        subjects = np.append(blanks[found.rows], blanks.repeat(len(common)))
        values = np.append(found.values, np.tile(common, len(blanks)))
        return np.unique(self._facts(subjects, values), axis=0)

    def judge(self, facts: Ints) -> tuple[Floats, Ints]:
        """For facts that fill blanks: each one's probability, and its rule's number in `model`."""
        probabilities, rules = np.zeros(len(facts)), np.zeros(len(facts), int)
        for some in chunks(np.argsort(facts[:, 0], kind="stable"), BLANKS_PER_BATCH):
            (blanks, rows), values = np.unique(facts[some, 0], return_inverse=True), facts[some, 2]
            found = self._candidates(blanks)
            pairs = np.column_stack([found.rows, found.values])
            order = np.argsort(row_keys(pairs)[0])
            place = np.append(order, -1)[positions(np.column_stack([rows, values]), pairs[order])]
            guessed = self.model.frequencies.among_others(values) / found.totals[rows]
            guessed *= self._may_be_guessed(values)
            chances = np.where(place < 0, guessed, np.append(found.probabilities, 0)[place])
            probabilities[some], rules[some] = chances, np.append(found.rules, NO_RULE)[place]
        return probabilities * self.owner.signatures.allows(facts), rules

    def objection(self, fact: Fact) -> str:
        """A sentence, if the fact's probability is 0 though its types fit."""
        subject, relation, value = fact
        if self.judge(np.array([fact]))[0][0] > 0:
            return ""
        if not self.owner.applicability.applies(relation)[subject]:
            return self.owner.applicability.objection(subject, relation)
        return (
            f"{self.owner.graph.entities.labels[value]} occurs once, and no strong rule gives it."
        )

    def _candidates(self, blanks: Ints) -> Candidates:
        """Where the relation doesn't apply, every value has probability 0."""
        found = self.model.candidates(blanks)
        applies = self.owner.applicability.applies(self.relation)[blanks]
        return found._replace(
            probabilities=found.probabilities * applies[found.rows],
            totals=np.where(applies, found.totals, np.inf),
        )

    @cached_property
    def _commonest(self) -> Ints:
        """The column's values, commonest first."""
        values = np.flatnonzero(counts := self.model.frequencies.counts)
        return values[np.argsort(-counts[values], kind="stable")]

    def _may_be_guessed(self, values: Ints) -> Flags:
        occurs_once = self.owner.matcher.adjacency.degrees(values) == 1
        return np.asarray(~(self.owner.graph.literals[values] & occurs_once))

    def _facts(self, subjects: Ints, values: Ints) -> Ints:
        return np.column_stack([subjects, np.full(len(subjects), self.relation), values])
