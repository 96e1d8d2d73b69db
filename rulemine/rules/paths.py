"""Closed path rules as rows of steps: the form in which they are searched for and walked."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rulemine.graph.arrays import Flags, Ints, row_keys
from rulemine.graph.steps import NO_STEP, forwards, inverse, is_backwards, relation_of


@dataclass(frozen=True, eq=False)
class Paths:
    """Row i is the steps `bodies[i]`, padded with NO_STEP, and the relation `heads[i]`."""

    bodies: Ints
    heads: Ints

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, rows: Ints | Flags | slice) -> "Paths":
        return Paths(self.bodies[rows], self.heads[rows])

    @property
    def lengths(self) -> Ints:
        return (self.bodies != NO_STEP).sum(axis=1)

    def rows(self, width: int = 0) -> Ints:
        """Each rule as one row: its head, then its body, padded to `width` steps."""
        padding = np.full((len(self), max(0, width - self.bodies.shape[1])), NO_STEP)
        return np.concatenate([self.heads[:, None], self.bodies, padding], axis=1, dtype=np.int32)

    def unique_rows(self) -> Ints:
        """The rows that repeat no earlier row, in order."""
        return np.sort(np.unique(row_keys(self.rows())[0], return_index=True)[1])

    def find(self, paths: "Paths") -> Ints:
        """The row of each of `paths` among these distinct ones, or -1."""
        width = max(self.bodies.shape[1], paths.bodies.shape[1])
        own, wanted = row_keys(self.rows(width), paths.rows(width))
        return pd.Index(own).get_indexer(pd.Index(wanted))

    def is_trivial(self) -> Flags:
        """H(a, b) ⇒ H(a, b)."""
        return (self.lengths == 1) & (self.bodies[:, 0] == forwards(self.heads))

    @classmethod
    def concat(cls, parts: Iterable["Paths"]) -> Self:
        parts = list(parts)
        width = max((part.bodies.shape[1] for part in parts), default=1)
        rows = np.concatenate([np.empty((0, width + 1), np.int32)] + [p.rows(width) for p in parts])
        return cls(rows[:, 1:].copy(), rows[:, 0].copy())

    @classmethod
    def closed_by(cls, bodies: Ints, head_steps: Ints) -> Self:
        """The rules in which each body joins the same pairs as a step, forwards or backwards."""
        turned = np.where(is_backwards(head_steps)[:, None], reversed_bodies(bodies), bodies)
        return cls(turned, relation_of(head_steps))


def reversed_bodies(bodies: Ints) -> Ints:
    """Each path walked from its other end."""
    if (bodies[:, -1:] != NO_STEP).all():
        return inverse(bodies[:, ::-1])
    source = (bodies != NO_STEP).sum(axis=1, keepdims=True) - 1 - np.arange(bodies.shape[1])
    steps = np.take_along_axis(bodies, source.clip(0), axis=1)
    return np.where(source >= 0, inverse(steps), NO_STEP)
