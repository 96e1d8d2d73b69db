"""What a dependency says of each record. It is found by grouping, not by matching a body."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Flags, Ints, row_keys, run_starts
from rulemine.graph.index import GraphIndex
from rulemine.graph.steps import forwards
from rulemine.rules.rule import Rule

BLANK, SEVERAL = -1, -2


class Groups(NamedTuple):
    """A row for each record that has one value of every left relation, and no second right one."""

    subjects: Ints
    left: Ints
    """(records, left relations): its values, which decide its group."""
    group: Ints
    recorded: Ints
    """Its right value, or BLANK."""
    expected: Ints
    """The right value that more records of its group have than any other; else BLANK."""
    votes: Ints
    size: Ints
    """The records of its group that have the commonest right value, and that have any."""

    @property
    def is_counted(self) -> Flags:
        """Whether another record of its group has a right value. `body_size` counts these."""
        return np.asarray(self.size > (self.recorded != BLANK))

    @property
    def agrees(self) -> Flags:
        """`support` counts these."""
        return np.asarray(
            (self.recorded == self.expected) & (self.recorded != BLANK) & (self.votes > 1)
        )


def single_values(adjacency: Adjacency, subjects: Ints, relation: int) -> Ints:
    """Each subject's one value; else BLANK or SEVERAL."""
    starts, stops = adjacency.edge_ranges(subjects, forwards(relation))
    values = adjacency.neighbour[starts]
    values[stops == starts], values[stops > starts + 1] = BLANK, SEVERAL
    return values


def group_records(index: GraphIndex, rule: Rule[int]) -> Groups:
    subjects = np.sort(index.sources[forwards(rule.atoms[0].relation)])
    cells = np.array(
        [single_values(index.adjacency, subjects, a.relation) for a in (*rule.atoms, rule.head)]
    )
    kept = (cells[:-1].min(axis=0) >= 0) & (cells[-1] != SEVERAL)
    subjects, cells = subjects[kept], cells.compress(kept, axis=1)
    left, recorded = cells[:-1].T, cells[-1]
    group = pd.factorize(row_keys(left)[0])[0]
    expected, votes = commonest_values(group, recorded)
    size = np.bincount(group[recorded != BLANK], minlength=len(votes))
    return Groups(subjects, left, group, recorded, expected[group], votes[group], size[group])


def tally(group: Ints, recorded: Ints) -> tuple[Ints, Ints, Ints]:
    """Each distinct pair of a group and a value, in order, and how many records have it."""
    size = int(recorded.max(initial=0)) + 1
    keys = np.sort((group.astype(np.int64) * size + recorded)[recorded != BLANK])
    starts = run_starts(keys)
    return *np.divmod(keys[starts], size), np.diff(starts, append=len(keys))


def commonest_values(group: Ints, recorded: Ints) -> tuple[Ints, Ints]:
    """By group: its commonest value, or BLANK for a tie, and how many records have that."""
    owners, values, counts = tally(group, recorded)
    size = group.max(initial=0) + 1
    votes, expected = np.zeros(size, np.int64), np.full(size, BLANK, np.int32)
    np.maximum.at(votes, owners, counts)
    leads = counts == votes[owners]
    leads &= np.bincount(owners, leads)[owners] == 1
    expected[owners[leads]] = values[leads]
    return expected, votes
