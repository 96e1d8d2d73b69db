"""Recorded values that the rules contradict, where a subject nearly always has just one."""

import numpy as np
import pandas as pd

from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Flags, Floats, Ints, places, row_keys, run_starts, spans
from rulemine.graph.graph import Graph
from rulemine.rules.counting import Counter
from rulemine.rules.measures import DOUBT, worth
from rulemine.rules.rule import NO_STEP, Rules

NEARLY_ALWAYS = 0.9
RULES_A_HEAD = 12
PATHS_A_SUBJECT, PATHS_ANYWAY = 10, 20_000
"""A rule with more paths than either allows says too little about any one subject."""
LEAST_RELIABILITY, LEAST_SCORE = 0.5, 0.4


def single_valued(counter: Counter) -> Flags:
    """For each relation, whether nearly all of its subjects have exactly one value."""
    edges, holders = counter.ground.graph, counter.relations.holder_counts
    with_one = np.bincount(edges.step, edges.fan_sizes() == 1, len(holders))
    return (with_one >= NEARLY_ALWAYS * holders)[::2]


def find_conflicts(graph: Graph, counter: Counter, table: pd.DataFrame) -> pd.DataFrame:
    """Strongest first. The score is the belief in the expected value less that in the recorded."""
    rules, edges = Rules.from_table(table, graph.relations), counter.ground.graph
    rows = np.lexsort([-worth(table["support"], table["body_size"]), rules.heads])
    rows = rows[
        (places(rules.heads[rows]) < RULES_A_HEAD) & single_valued(counter)[rules.heads[rows]]
    ]
    parts = [np.empty((0, 6))]
    for row, head in zip(rows, rules.heads[rows], strict=True):
        votes = _beliefs(edges, _paths(counter, rules.bodies[row], head), head)
        parts.append(np.column_stack([votes, np.full((len(votes), 2), [head, row])]))
    columns = ["subject", "value", "recorded", "belief", "relation", "row"]
    beliefs = pd.DataFrame(np.concatenate(parts), columns=columns)
    beliefs = beliefs.astype({column: int for column in columns if column != "belief"})
    beliefs = beliefs.sort_values("belief", ascending=False, kind="stable")

    # Rules often say the same thing in other words, so each further one counts for half.
    value = ["subject", "relation", "value"]
    beliefs["doubt"] = np.log1p(-beliefs["belief"]) / 2.0 ** beliefs.groupby(value).cumcount()
    sums = beliefs.groupby(value, as_index=False).agg(
        recorded=("recorded", "first"), row=("row", "first"), doubt=("doubt", "sum")
    )
    agrees, belief = sums["value"] == sums["recorded"], 1 - np.exp(sums["doubt"].to_numpy())
    backing = (agrees * belief).groupby([sums["subject"], sums["relation"]]).transform("sum")
    # A slip lands on a value as often as that value is used. Far more backing than that says that
    # the record is an exception with a reason.
    starts, stops = edges.edge_ranges(
        sums["recorded"].to_numpy(), 2 * sums["relation"].to_numpy() + 1
    )
    usual = (stops - starts) / counter.head_sizes[sums["relation"]]
    found = sums.assign(score=(belief - backing) / np.maximum(1, backing / usual))
    found = found.sort_values("score", ascending=False, kind="stable")
    found = found[found["score"] >= LEAST_SCORE].drop_duplicates(["subject", "relation"])

    conflicts = graph.name(found[["subject", "relation", "recorded"]].to_numpy())
    conflicts = conflicts.rename(columns={"object": "recorded"}).assign(
        expected=pd.Series(graph.entities.ids[found["value"].to_numpy()], dtype="str"),
        rule=table["rule"].iloc[found["row"].to_numpy()].reset_index(drop=True),
        score=found["score"].to_numpy(),
    )
    entities = dict.fromkeys(["subject", "recorded", "expected"], "entity")
    return graph.with_labels(conflicts, **entities, relation="relation")


def _paths(counter: Counter, body: Ints, head: int) -> Ints:
    """The entities along each path of a body from the subjects with one value; none if too many."""
    edges, subjects = counter.ground.graph, counter.relations.holders[2 * head]
    starts, stops = edges.edge_ranges(subjects, 2 * head)
    paths = subjects[stops - starts == 1, None]
    for step in body[body != NO_STEP]:
        starts, stops = edges.edge_ranges(paths[:, -1], step)
        if (stops - starts).sum() > max(PATHS_A_SUBJECT * len(subjects), PATHS_ANYWAY):
            return np.empty((0, 2), np.int32)
        rows, taken = spans(starts, stops)
        paths = np.column_stack([paths[rows], edges.neighbour[taken]])
        paths = paths[(paths[:, :-1] != paths[:, -1:]).all(axis=1)]
    return paths


def _beliefs(edges: Adjacency, paths: Ints, head: int) -> Floats:
    """Rows (subject, value, recorded, belief): a value's share of the paths, times their trust.

    A path is trusted as far as its weakest fact is, and a fact as far as the other paths through
    it end at recorded values. So one wrong fact takes the blame for all that follows from it.
    """
    subjects = run_starts(paths[:, 0])
    counts = np.diff(subjects, append=len(paths))
    recorded = edges.neighbour[edges.edge_ranges(paths[subjects, 0], 2 * head)[0]].repeat(counts)
    agrees = paths[:, -1] == recorded
    weight = 1 / counts.repeat(counts)
    reliability = weight[agrees].sum() / (len(subjects) + DOUBT)
    if reliability < LEAST_RELIABILITY:
        return np.empty((0, 4))
    trust = np.full(len(paths), reliability)
    for k in range(1, paths.shape[1] - 1):
        fact = np.unique(row_keys(paths[:, k : k + 2])[0], return_inverse=True)[1]
        others, agreeing = np.bincount(fact)[fact] - 1, np.bincount(fact, agrees)[fact] - agrees
        trust = np.minimum(trust, (agreeing + reliability) / (others + 1))
    _, first, value = np.unique(row_keys(paths[:, [0, -1]])[0], True, True)
    ends = paths[first, 0], paths[first, -1], recorded[first]
    return np.column_stack([*ends, np.bincount(value, weight * trust)])
