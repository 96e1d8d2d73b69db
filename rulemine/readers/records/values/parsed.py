"""What parsing a column gives, and the tests on texts that numbers and dates share."""

from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.arrays import Flags, Ints
from rulemine.graph.typed.schema import Convention, Kind

MIN_PARSED = 0.9
"""The share of filled cells that must parse; not tuned. The rest stay as typed."""


class Caveat(NamedTuple):
    topic: Literal["decimal mark", "day and month", "century"]
    text: str
    """What was ambiguous, what was done about it, and the remedy."""


class Values(NamedTuple):
    kind: Kind
    texts: pa.Array
    """Null for a blank."""
    caveat: Caveat | None = None
    convention: Convention | None = None
    """What the texts themselves show of how they were written."""


def matches(texts: pa.Array, pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def is_most(parsed: Flags, counts: Ints) -> bool:
    return bool(parsed.any() and counts[parsed].sum() >= MIN_PARSED * counts.sum())


def without_trailing_zeros(numbers: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(numbers, r"\.0*$|(\.\d*[1-9])0+$", r"\1")
