"""Whether a text is a misspelling of another: more like it than like the column's other values."""

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import Flags, Floats, Ints, row_keys
from rulemine.graph.graph import Graph

WIDTH = 32
"""Only that many characters are compared."""
MIN_SIMILARITY, ALIKE = 0.4, 0.7
COMPARED_VALUES = 8
SHARPNESS, GARBLED = 3, 0.4
"""A real value's similarity rank is uniform. A misspelling's is Beta(SHARPNESS, 1), unless it is
among the share that are garbled."""
MAX_PRIOR = 0.95


def misspelling_chances(graph: Graph, recorded: Ints, expected: Ints, usual: Ints) -> Floats:
    """For each recorded value, the chance that it is another spelling of the expected one.

    `usual` are the column's right values, which are no misspellings. Nor is one number or date
    of another. The prior is how much nearer than chance the pairs are.
    """
    chances = np.zeros(len(recorded))
    rows = np.flatnonzero(graph.literals[recorded] & ~np.isin(recorded, usual))
    if len(rows):
        is_text = np.isnan(graph.values[[recorded[rows], expected[rows]]]).all(axis=2)
        rows = rows[is_text.any(axis=0)]
    if not len(rows):
        return chances
    pairs = np.column_stack([recorded[rows], expected[rows]])
    _, first, pair = np.unique(row_keys(pairs)[0], return_index=True, return_inverse=True)
    ranks = _similarity_ranks(graph, pairs[first, 0], pairs[first, 1], usual)
    excess = (ranks - 0.5).sum() / (len(ranks) + 2)
    excess_if_all = (1 - GARBLED) * (SHARPNESS / (SHARPNESS + 1) - 0.5)
    prior = np.clip(excess / excess_if_all, 0, MAX_PRIOR)
    if_misspelt = prior * (GARBLED + (1 - GARBLED) * SHARPNESS * ranks ** (SHARPNESS - 1))
    chances[rows] = (if_misspelt / (if_misspelt + 1 - prior))[pair]
    return chances


def are_alike(graph: Graph, left: Ints, right: Ints) -> Flags:
    """Whether one value of each pair could be a spelling of the other."""
    entities, codes = np.unique(np.append(left, right), return_inverse=True)
    found = similarities(graph.entities.labels[entities], codes[: len(left)], codes[len(left) :])
    return np.asarray(graph.literals[left] & (found >= ALIKE))


def similarities(texts: np.ndarray, left: Ints, right: Ints) -> Floats:
    """Of pairs of texts, the share of characters in their longest common subsequence.

    >>> similarities(np.array(["Paris", "parxs", "Lyon"]), np.array([0, 0]), np.array([1, 2]))
    array([0.8, 0. ])
    """
    short = np.array([text[:WIDTH].lower() for text in texts], f"U{WIDTH}")
    lengths, common = np.char.str_len(short), np.empty(len(left), np.int64)
    letters = short.view(np.uint32).reshape(-1, WIDTH)
    _count_common(letters, lengths, left, right, np.empty(WIDTH + 1, np.int64), common)
    return 2 * common / (lengths[left] + lengths[right]).clip(1)


def _similarity_ranks(graph: Graph, recorded: Ints, expected: Ints, usual: Ints) -> Floats:
    """The share of other usual values that are less like the recorded one than the expected is."""
    usual = usual[np.argsort(graph.entities.ids[usual])]
    own = np.argsort(usual)[np.searchsorted(np.sort(usual), expected)]
    offsets = np.random.default_rng(0).integers(1, max(len(usual), 2), (COMPARED_VALUES, len(own)))
    compared = np.vstack([recorded, expected, usual[(own + offsets) % len(usual)]])
    entities, codes = np.unique(compared.ravel(), return_inverse=True)
    left, right = np.tile(codes[: len(own)], COMPARED_VALUES + 1), codes[len(own) :]
    found = similarities(graph.entities.labels[entities], left, right).reshape(
        COMPARED_VALUES + 1, -1
    )
    ranks = (np.sign(found[0] - found[1:]).mean(axis=0) + 1) / 2 if len(usual) > 1 else 1.0
    return np.where(found[0] >= MIN_SIMILARITY, ranks, 0)


@kernel
def _count_common(
    letters: Ints, lengths: Ints, left: Ints, right: Ints, row: Ints, common: Ints
) -> None:
    """row[j] is the longest subsequence that the left text so far shares with j right letters."""
    for pair in range(len(left)):
        a, b = left[pair], right[pair]
        row[:] = 0
        for i in range(lengths[a]):
            diagonal = 0
            for j in range(lengths[b]):
                matched = diagonal + (letters[a, i] == letters[b, j])
                diagonal = row[j + 1]
                row[j + 1] = max(matched, diagonal, row[j])
        common[pair] = row[lengths[b]]
