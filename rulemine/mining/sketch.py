"""Min-hash sketches of the pairs that bodies join, by one-permutation hashing (Li et al. 2012).

Each entity has a random key as a subject and another as an object, and a pair's hash is the XOR of
the two. The hash's low bits choose a bin, and each bin keeps its least hash. Two sketches then
agree in a bin as often as a pair of either body belongs to both: the Jaccard index.

Only a small hash can be a bin's least, and a hash is small where the two keys begin alike. So one
AND picks, of the 64 starts that may reach an end, the few that are worth hashing with it.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from rulemine.compiled import kernel
from rulemine.graph.arrays import CACHED_ROWS, Flags, Ints, chunks, row_keys, runs
from rulemine.graph.steps import forwards
from rulemine.matching.counting import PATHS_PER_JOB
from rulemine.matching.matcher import MatchContext, Matcher
from rulemine.matching.reach import BATCH, Walk, new_walk, reach, start_walk
from rulemine.primitives import ONE, Masks, lowest_bit
from rulemine.rules.paths import reversed_bodies

BINS = 128
PAIRS_PER_BIN = 4
"""At least this many are hashed, on average, so that a bin is seldom empty by chance."""
KEY_BITS, LONGEST_PREFIX = 63, 10
SHARE_PER_BODY = 1 / 16
"""Of the work, so that a body through a hub can't take it all."""
NO_HASH = np.iinfo(np.int64).max


class Job(NamedTuple):
    starts: Ints
    bodies: Ints
    sides: Ints
    """1 for a body that is walked backwards, so that its starts are objects; else 0."""
    prefixes: Ints
    """For each body, how many leading bits two keys must share for their pair to be hashed."""
    max_work: float


def entity_keys(count: int) -> Ints:
    """(2, count), by SplitMix64: unlike a generator's numbers, they are the same everywhere."""
    bits = np.arange(1, 2 * count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return (bits >> ONE).astype(np.int64).reshape(count, 2).T.copy()


def sketch_bodies(matcher: Matcher, bodies: Ints, sizes: Ints, max_work: float) -> tuple[Ints, int]:
    """A byte for each bin of each body, 0 where it is empty; and the work done.

    `sizes` are the bodies' numbers of pairs. Those that `max_work` doesn't allow stay empty.
    """
    backwards = matcher.is_cheaper_backwards(bodies)
    bodies = np.where(backwards[:, None], reversed_bodies(bodies), bodies).astype(np.int32)
    sides = backwards.astype(np.int64)
    prefixes = np.searchsorted(PAIRS_PER_BIN * BINS * 2 ** np.arange(1, LONGEST_PREFIX + 1), sizes)
    order = np.argsort(row_keys(bodies)[0], kind="stable")
    job_rows = [
        rows for run in runs(bodies[order, 0]) for rows in chunks(order[run], PATHS_PER_JOB)
    ]
    sources = matcher.index.sources
    jobs = [
        Job(sources[bodies[rows[0], 0]], bodies[rows], sides[rows], prefixes[rows], max_work)
        for rows in job_rows
    ]
    shared = matcher.context, entity_keys(matcher.index.entity_count)
    sketches, work = np.zeros((len(bodies), BINS), np.uint8), 0
    for rows, (found, spent) in zip(
        job_rows, matcher.workers.map(_sketch, shared, jobs), strict=True
    ):
        sketches[rows], work = found, work + spent
        if work > max_work:
            break
    return sketches, work


def sketch_steps(facts: Ints, entity_count: int, relation_count: int) -> Ints:
    """The sketch of each single step, straight from the facts."""
    keys, least = entity_keys(entity_count), np.full((2 * relation_count, BINS), NO_HASH)
    for some, backwards in product(chunks(facts, CACHED_ROWS), (0, 1)):
        hashes = keys[backwards][some[:, 0]] ^ keys[1 - backwards][some[:, 2]]
        bins = (forwards(some[:, 1]) + backwards) * BINS + (hashes & BINS - 1)
        np.minimum.at(least.ravel(), bins, hashes)
    return _as_bytes(least)


def _as_bytes(least: Ints) -> Ints:
    return ((least // BINS % 255 + 1) * (least != NO_HASH)).astype(np.uint8)


def _sketch(shared: tuple[MatchContext, Ints], job: Job, halt: Flags) -> tuple[Ints, int]:
    context, keys = shared
    walk = new_walk(context.adjacency, job.bodies.shape[1], context.distinct)
    alike = np.zeros((2, 2 << LONGEST_PREFIX), np.uint64)
    least, work = np.full((len(job.bodies), BINS), NO_HASH), np.zeros(len(job.bodies), np.int64)
    _walk_bodies(walk, context, keys, job, alike, least, work, halt)
    whole = (work <= SHARE_PER_BODY * job.max_work) & (walk.work[0] <= job.max_work)
    return _as_bytes(least) * whole[:, None], int(work.sum())


@kernel
def _walk_bodies(
    walk: Walk,
    context: MatchContext,
    keys: Ints,
    job: Job,
    alike: Masks,
    least: Ints,
    work: Ints,
    halt: Flags,
) -> None:
    for first in range(0, len(job.starts), BATCH):
        starts = job.starts[first : first + BATCH]
        start_walk(walk, starts)
        _toggle_starts(alike, keys, starts)
        for row in range(len(job.bodies)):
            if halt[0] or walk.work[0] > job.max_work:
                return
            if work[row] > SHARE_PER_BODY * job.max_work:
                continue
            before, side, prefix = walk.work[0], job.sides[row], job.prefixes[row]
            level = reach(walk, context.adjacency, job.bodies[row])
            for end in walk.ends[level, : walk.size[level]]:
                key = keys[1 - side, end]
                bits = walk.mask[level, end] & alike[side, _slot(key, prefix)]
                while bits:
                    hashed = key ^ keys[side, starts[lowest_bit(bits)]]
                    least[row, hashed % BINS] = min(least[row, hashed % BINS], hashed)
                    bits &= bits - ONE
            work[row] += walk.work[0] - before + walk.size[level]
        _toggle_starts(alike, keys, starts)


@kernel
def _toggle_starts(alike: Masks, keys: Ints, starts: Ints) -> None:
    """Enter each start under every prefix of its keys; or, the second time, take it out."""
    for bit, entity in enumerate(starts):
        for side in range(2):
            for prefix in range(LONGEST_PREFIX + 1):
                alike[side, _slot(keys[side, entity], prefix)] ^= ONE << np.uint64(bit)


@kernel
def _slot(key: int, prefix: int) -> int:
    return (1 << prefix) + (key >> (KEY_BITS - prefix))
