"""Recorded values that the rules contradict, where a subject nearly always has just one."""

import numpy as np
import pandas as pd

from rulemine.graph.adjacency import Adjacency
from rulemine.graph.arrays import Flags, Floats, Ints, places, row_keys, run_starts, spans
from rulemine.graph.graph import Graph
from rulemine.matching.counting import Counter
from rulemine.rules.measures import DOUBT
from rulemine.rules.rule import NO_STEP, Rules

NEARLY_ALWAYS = 0.9
RECORD = ["subject", "relation"]
RULES_HEARD = 12
PATHS_A_SUBJECT, PATHS_ANYWAY = 10, 20_000
"""A rule with more paths than either allows says too little about any one subject."""
TO_ACCUSE, TO_DEFEND = 0.75, 0.25
"""How often a rule must give the recorded value, to be heard against one and for one."""
LEAST_SCORE = 0.4


def single_valued(counter: Counter) -> Flags:
    """For each relation, whether nearly all of its subjects have exactly one value."""
    edges, holders = counter.ground.graph, counter.relations.holder_counts
    with_one = np.bincount(edges.step, edges.fan_sizes() == 1, len(holders))
    return (with_one >= NEARLY_ALWAYS * holders)[::2]


def find_conflicts(graph: Graph, counter: Counter, table: pd.DataFrame) -> pd.DataFrame:
    """Strongest first."""
    votes = _votes(counter, Rules.from_table(table, graph.relations), table)
    # Where a path begins with a fact that is itself in more doubt, that fact takes the blame.
    doubt = _verdicts(counter, votes).set_index(RECORD)["score"]
    own = doubt.reindex(pd.MultiIndex.from_frame(votes[RECORD])).to_numpy()
    premise = doubt.reindex(pd.MultiIndex.from_frame(votes[["subject", "premise"]])).to_numpy()
    found = _verdicts(counter, votes[~(premise > own)])

    rules = table.iloc[found["row"]].reset_index(drop=True)
    conflicts = graph.name(found[[*RECORD, "recorded"]].to_numpy())
    conflicts = conflicts.rename(columns={"object": "recorded"}).assign(
        expected=pd.Series(graph.entities.ids[found["value"].to_numpy()], dtype="str"),
        rule=rules["rule"],
        score=found["score"].to_numpy(),
    )
    entities = dict.fromkeys(["subject", "recorded", "expected"], "entity")
    return graph.with_labels(conflicts, **entities, relation="relation").join(
        rules.filter(["rule_name"])
    )


def _votes(counter: Counter, rules: Rules, table: pd.DataFrame) -> pd.DataFrame:
    """A row for each value that each rule gives each subject, the firmest first."""
    rows = np.lexsort([-(table["support"] * table["score"]).to_numpy(), rules.heads])
    heads = rules.heads[rows]
    rows = rows[(places(heads) < RULES_HEARD) & single_valued(counter)[heads]]
    parts = [np.empty((0, 7))]
    for row, head, body in zip(rows, rules.heads[rows], rules.bodies[rows], strict=True):
        beliefs = _beliefs(counter.ground.graph, _paths(counter, body, head), head)
        premise = -1 if body[0] & 1 else body[0] >> 1
        parts.append(np.column_stack([beliefs, np.full((len(beliefs), 3), [head, premise, row])]))
    columns = ["subject", "value", "recorded", "belief", "relation", "premise", "row"]
    votes = pd.DataFrame(np.concatenate(parts), columns=columns)
    votes = votes.astype({column: int for column in columns if column != "belief"})
    disputed = (
        (votes["value"] != votes["recorded"]).groupby([votes[c] for c in RECORD]).transform("any")
    )
    return votes[disputed].sort_values("belief", ascending=False, kind="stable")


def _verdicts(counter: Counter, votes: pd.DataFrame) -> pd.DataFrame:
    """The score is the belief in the expected value less that in the recorded one."""
    # Rules often say the same thing in other words, so each further one counts for half.
    value = [*RECORD, "value"]
    doubt = np.log1p(-votes["belief"]) / 2.0 ** votes.groupby(value).cumcount()
    sums = (
        votes.assign(doubt=doubt)
        .groupby(value, as_index=False)
        .agg(recorded=("recorded", "first"), row=("row", "first"), doubt=("doubt", "sum"))
    )
    agrees, belief = sums["value"] == sums["recorded"], 1 - np.exp(sums["doubt"].to_numpy())
    backing = (agrees * belief).groupby([sums[column] for column in RECORD]).transform("sum")
    # A slip lands on a value as often as that value is used. Far more backing than that says that
    # the record is an exception with a reason.
    recorded, relations = sums["recorded"].to_numpy(), sums["relation"].to_numpy()
    starts, stops = counter.ground.graph.edge_ranges(recorded, 2 * relations + 1)
    usual = (stops - starts) / counter.head_sizes[relations]
    found = sums.assign(score=(belief - backing) / np.maximum(1, backing / usual))
    found = found.sort_values("score", ascending=False, kind="stable")
    return found[found["score"] >= LEAST_SCORE].drop_duplicates(RECORD)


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
    if reliability < TO_DEFEND:
        return np.empty((0, 4))
    trust = np.full(len(paths), reliability)
    for k in range(1, paths.shape[1] - 1):
        fact = np.unique(row_keys(paths[:, k : k + 2])[0], return_inverse=True)[1]
        others, agreeing = np.bincount(fact)[fact] - 1, np.bincount(fact, agrees)[fact] - agrees
        trust = np.minimum(trust, (agreeing + reliability) / (others + 1))
    _, first, value = np.unique(row_keys(paths[:, [0, -1]])[0], True, True)
    ends = paths[first, 0], paths[first, -1], recorded[first]
    beliefs = np.column_stack([*ends, np.bincount(value, weight * trust)])
    may_accuse = weight[agrees].sum() >= TO_ACCUSE * (len(subjects) + 1)
    return beliefs if may_accuse else beliefs[agrees[first]]
