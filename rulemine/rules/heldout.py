"""How much of what a rule predicts from the training facts is among the held-out ones."""

import numpy as np
import pandas as pd

from rulemine.graph.adjacency import adjacency
from rulemine.graph.graph import Graph, Split
from rulemine.rules.counting import Counter
from rulemine.rules.rule import Rules


def with_heldout(
    table: pd.DataFrame, on_train: Counter, graph: Graph, split: Split
) -> pd.DataFrame:
    """Fill `heldout_hits` and `heldout_precision` in the rows that were counted exactly."""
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
    return table.assign(
        heldout_hits=pd.Series(hits, rows.index, "Int64"),
        heldout_precision=pd.Series(hits / np.where(predicted, predicted, np.nan), rows.index),
    )
