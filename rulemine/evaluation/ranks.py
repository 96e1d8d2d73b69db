"""Where the true answer stands among all candidates, for anything that can score them.

Tied candidates share their mean rank. An answer that is scored NaN, or whose fact has a name
unseen in training, takes the last rank.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from rulemine.evaluation.scores import Scores, rank_answers
from rulemine.graph.arrays import (
    Facts,
    Flags,
    Floats,
    Ints,
    among,
    as_set,
    both_ways,
    row_keys,
    run_starts,
)
from rulemine.graph.graph import Graph
from rulemine.matching.workers import InPlace, Threads
from rulemine.progress import Progress, silent

Parts = list[tuple[Ints, Scores]]
"""Some of a block's queries, in order, with their scores."""
Scorer = Callable[[Ints, Ints], Mapping[str, Floats | Parts]]
"""From a block of distinct queries to each predictor's scores, (queries, seen candidates)."""

BLOCK_CELLS = 1 << 22
"""Scores asked for at once: few enough that the allocator reuses one block's memory."""
QUERY_RANGE, MAX_CELLS = (64, 256), 1 << 26
"""With fewer in a block, a scorer spends its time reading a big graph's vectors."""

NO_RANKS = pd.DataFrame(
    {
        "predictor": pd.Series(dtype="str"),
        "task": pd.Series(dtype="str"),
        "relation": pd.Series(dtype="int32"),
        "raw": pd.Series(dtype="float64"),
        "filtered": pd.Series(dtype="float64"),
        "seen": pd.Series(dtype="bool"),
    }
)


def queries_per_batch(entities: int) -> int:
    return int(min(np.clip(BLOCK_CELLS // entities, *QUERY_RANGE), MAX_CELLS // entities + 1))


def rank_facts(
    scorer: Scorer,
    facts: Facts,
    known: Facts,
    graph: Graph,
    *,
    threads: int = 1,
    progress: Progress = silent,
) -> pd.DataFrame:
    """For each predictor, the rank of every fact's object, then of every fact's subject.

    The scorer gets (entities, steps), sorted by step, on `threads` threads at once. Filtered ranks
    leave out the query's other answers in `known`. Nobody asks which record has a value, so such a
    fact's subject isn't ranked.
    """
    by_step = [1, 0, 2]
    asked = np.append(np.ones(len(facts), bool), ~graph.literals[facts[:, 2]])
    seen = np.tile(graph.all_seen(facts), 2)[asked]
    is_asked = np.zeros(len(graph.entities), bool)
    is_asked[np.append(facts[:, 0], facts[asked[len(facts) :], 2])] = True
    ranks = _rank(
        lambda steps, entities: scorer(entities, steps),
        both_ways(facts)[asked][:, by_step],
        both_ways(known[is_asked[known[:, 0]] | is_asked[known[:, 2]]])[:, by_step],
        seen,
        candidates=(graph.entities.seen, len(graph.entities)),
        size=queries_per_batch(graph.entities.seen),
        threads=threads,
        progress=partial(progress, "Ranking entities"),
    )
    tasks = np.append(np.where(asked[len(facts) :], "object", "value"), ["subject"] * len(facts))
    return _table(ranks, tasks[asked], np.tile(facts[:, 1], 2)[asked], seen)


def rank_relations(
    scorer: Scorer, facts: Facts, known: Facts, graph: Graph, *, progress: Progress = silent
) -> pd.DataFrame:
    """Likewise for (s, ?, o). The scorer gets (subjects, objects), sorted by subject."""
    by_pair = [0, 2, 1]
    seen = graph.all_seen(facts)
    ranks = _rank(
        scorer,
        facts[:, by_pair],
        known[np.isin(known[:, 0], facts[:, 0], kind="table")][:, by_pair],
        seen,
        candidates=(graph.relations.seen, len(graph.relations)),
        size=max(BLOCK_CELLS // graph.relations.seen, QUERY_RANGE[0]),
        threads=1,
        progress=partial(progress, "Ranking relations"),
    )
    return _table(ranks, np.repeat("relation", len(facts)), facts[:, 1], seen)


def _rank(
    scorer: Scorer,
    asked: Ints,
    known: Ints,
    seen: Flags,
    *,
    candidates: tuple[int, int],
    size: int,
    threads: int,
    progress: Callable[[float, str], None],
) -> dict[str, Floats]:
    """Raw and filtered ranks by predictor. A row of `asked` is a query's two parts and its answer.

    `candidates` says how many are scored, and how many there are with the unseen ones.
    """
    if len(asked) == 0:
        return {}
    scored, last = candidates
    known = as_set(known[among(known[:, :2], as_set(asked[:, :2]))])
    keys, known_keys = row_keys(asked[:, :2], known[:, :2])
    starts, stops = (np.searchsorted(known_keys, keys, side) for side in ("left", "right"))
    others = stops - starts - among(asked, known)
    last_ranks = np.stack([np.full(len(asked), last), last - others], axis=1, dtype=np.float64)
    targets, answers = np.column_stack([asked[:, 2], starts, stops]), known[:, 2].copy()
    ranks: dict[str, Floats] = {}

    def rank_block(_: None, block: tuple[Ints, Ints], halt: Flags) -> int:
        members, firsts = block
        rows = np.searchsorted(keys[firsts], keys[members])
        for name, given in scorer(asked[firsts, 0], asked[firsts, 1]).items():
            if name not in ranks:
                ranks.setdefault(name, last_ranks.copy())  # another thread may have been first
            every = np.arange(len(firsts))
            for queries, scores in (
                given if isinstance(given, list) else [(every, Scores.of(given))]
            ):
                shape, wanted = (len(scores.rows), len(scores.column_of)), (len(queries), scored)
                if shape != wanted:  # the kernel trusts its bounds
                    raise ValueError(f"{name} gave {shape}, not {wanted}")
                own = np.isin(rows, queries)
                places = np.searchsorted(queries, rows[own])
                rank_answers(scores, places, members[own], targets, answers, ranks[name])
        return len(members)

    done, total, workers = 0, seen.sum(), Threads(threads) if threads > 1 else InPlace()
    for count in workers.map(rank_block, None, [*_blocks(keys, seen, size)]):
        done += count
        progress(done / max(total, 1), f"{done:,} of {total:,} queries")
    return ranks


def _blocks(keys: Ints, seen: Flags, size: int) -> Iterator[tuple[Ints, Ints]]:
    """The seen rows in order of key, `size` keys at a time, with the first row of each key."""
    order = np.flatnonzero(seen)[np.argsort(keys[seen], kind="stable")]
    if len(order) == 0:  # the scorer is still asked, for its predictors' names
        yield order, order
    for start, stop in pairwise([*run_starts(keys[order])[::size], len(order)]):
        members = order[start:stop]
        yield members, members[run_starts(keys[members])]


def _table(
    ranks: Mapping[str, Floats], tasks: np.ndarray, relations: Ints, seen: Flags
) -> pd.DataFrame:
    tables = [
        pd.DataFrame(dict(zip(NO_RANKS, (name, tasks, relations, *pair.T, seen), strict=True)))
        for name, pair in ranks.items()
    ]
    return pd.concat(tables or [NO_RANKS], ignore_index=True)
