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
    return np.select(
        [stops == starts, stops > starts + 1], [BLANK, SEVERAL], adjacency.neighbour[starts]
    )


def group_records(index: GraphIndex, rule: Rule[int]) -> Groups:
    relations = [atom.relation for atom in (*rule.atoms, rule.head)]
    subjects = np.sort(index.sources[forwards(relations[0])])
    cells = np.column_stack([single_values(index.adjacency, subjects, r) for r in relations])
    kept = (cells[:, :-1] >= 0).all(axis=1) & (cells[:, -1] != SEVERAL)
    subjects, left, recorded = subjects[kept], cells[kept, :-1], cells[kept, -1]
    group, is_filled = pd.factorize(row_keys(left)[0])[0], recorded != BLANK

    expected, votes = commonest_values(group, recorded)
    size = np.bincount(group[is_filled], minlength=len(group))
    return Groups(subjects, left, group, recorded, expected[group], votes[group], size[group])


def commonest_values(group: Ints, recorded: Ints) -> tuple[Ints, Ints]:
    """By group: its commonest value, or BLANK for a tie, and how many records have that."""
    pairs = np.column_stack([group, recorded])[recorded != BLANK]
    _, first, counts = np.unique(row_keys(pairs)[0], return_index=True, return_counts=True)
    owners, values = pairs[first].T
    size = group.max(initial=0) + 1
    votes, expected = np.zeros(size, np.int64), np.full(size, BLANK)
    votes[owners[run_starts(owners)]] = np.maximum.reduceat(counts, run_starts(owners))
    leads = counts == votes[owners]
    leads &= np.bincount(owners, leads)[owners] == 1
    expected[owners[leads]] = values[leads]
    return expected, votes
