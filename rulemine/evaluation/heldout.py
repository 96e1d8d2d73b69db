"""How much of what a rule predicts from the training facts is among the held-out ones."""

import numpy as np
import pandas as pd

from rulemine.graph.adjacency import adjacency
from rulemine.graph.arrays import Flags
from rulemine.graph.graph import Graph, Split
from rulemine.matching.counting import Counter
from rulemine.rules.measures import Sieve, ratio
from rulemine.rules.rule import Rules


def with_heldout(
    table: pd.DataFrame, on_train: Counter, graph: Graph, split: Split, sieve: Sieve
) -> pd.DataFrame:
    """Fill `heldout_hits` and `heldout_precision` in the exact rows that owe nothing to their hits.

    A table that was counted on all facts favours the rules that were lucky on the held-out ones.
    So a rule is checked only if its support in train alone passes the thresholds. The denominators
    stay the table's: with those of train, a marginal rule would still need hits to be listed.
    """
    rows = table[table["exact"]]
    rules, shift = Rules.from_table(rows, graph.relations), graph.relations.seen
    held_out = np.concatenate([split.valid, split.test])
    # Held-out facts get relations of their own, so one walk of a body is checked against both.
    held_out = held_out[graph.all_seen(held_out)] + np.array([0, shift, 0])
    truth = adjacency(np.concatenate([split.train, held_out]), graph.entities.seen)
    counts = on_train.against(truth).count(
        Rules.join([rules, Rules(rules.bodies, rules.heads + shift)])
    )
    known, hits = np.split(counts["support"].to_numpy(), 2)
    predicted = counts["body_size"].to_numpy()[: len(rules)] - known
    measures = ["confidence", "head_coverage", "pca_confidence"]
    without_hits = rows[measures].mul(ratio(known, rows["support"]), axis=0).assign(support=known)
    checked = sieve.passes(without_hits) & ~copies_twins(rules, graph)
    precision = hits / np.where(predicted, predicted, np.nan)
    return table.assign(
        heldout_hits=pd.Series(hits, rows.index, "Int64")[checked],
        heldout_precision=pd.Series(precision, rows.index)[checked],
    )


def copies_twins(rules: Rules, graph: Graph) -> Flags:
    """Which rules can have no held-out hit, since the split keeps their body and head together."""
    relations = np.column_stack([rules.heads, rules.bodies[:, 0] >> 1])
    twinned = np.isin(relations, graph.twinned).any(axis=1)
    of_records = np.isin(relations, list(graph.record_columns)).any(axis=1)
    return np.asarray((rules.lengths == 1) & twinned & ~of_records)
