"""From a table of ranks to mean rank, MRR and Hits@k: overall, by relation and by category."""

import numpy as np
import pandas as pd

from rulemine.evaluation.cardinality import fan_outs
from rulemine.evaluation.scorers import BASELINE
from rulemine.graph.arrays import Facts
from rulemine.graph.graph import Graph

TASKS = ("subject", "object", "both", "relation", "value", "link")
SETTINGS = ("raw", "filtered")
HITS_AT = (1, 3, 5, 10)
CATEGORIES = ("1-1", "1-N", "N-1", "N-N")
MANY = 1.5
"""A side is N when it averages this many entities for each one on the other side."""


def metrics_table(ranks: pd.DataFrame) -> pd.DataFrame:
    """One row for each predictor, task and setting."""
    return _summarise(ranks, by=[])


def metrics_by_relation(ranks: pd.DataFrame, graph: Graph) -> pd.DataFrame:
    """The same for each relation, under its id."""
    table = _summarise(ranks, by=["relation"])
    ids = graph.relations.ids[table["relation"].to_numpy()]
    return table.assign(relation=pd.Series(ids, dtype="str"))


def metrics_by_category(ranks: pd.DataFrame, train_facts: Facts) -> pd.DataFrame:
    """The same for 1-1, 1-N, N-1 and N-N relations. One unseen in training has no category."""
    is_ranked = np.isin(train_facts[:, 1], ranks["relation"].unique())
    objects_each, subjects_each = fan_outs(train_facts[is_ranked]).T
    codes = (objects_each >= MANY) + 2 * (subjects_each >= MANY)
    ranks = ranks[ranks["relation"].isin(np.flatnonzero(objects_each))]
    categories = np.array(CATEGORIES)[codes[ranks["relation"].to_numpy()]]
    table = _summarise(ranks.assign(category=categories), by=["category"])
    return table.astype({"category": "str"})


def _summarise(ranks: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """A value is an object too. `link` is `both` without the values, where there are any."""
    tasks, predictors = (
        pd.CategoricalDtype([*TASKS]),
        pd.CategoricalDtype(ranks["predictor"].unique()),
    )
    ranks = ranks.astype({"predictor": predictors, "task": tasks})
    of = ranks["task"].where(ranks["predictor"] != BASELINE)
    unions = {"object": ["value"], "both": ["subject", "object", "value"]}
    if (of == "value").any():
        unions["link"] = ["subject", "object"]
    parts = (
        ranks[of.isin(some)].assign(task=task).astype({"task": tasks})
        for task, some in unions.items()
    )
    ranks = pd.concat([ranks, *parts], ignore_index=True)
    keys = ["predictor", *by, "task"]
    tables = []
    for setting in SETTINGS:
        rank = ranks[setting]
        measures = {
            "mr": rank,
            "mrr": 1 / rank,
            **{f"hits_at_{k}": rank <= k for k in HITS_AT},
            "mrr_seen": (1 / rank).where(ranks["seen"]),
        }
        groups = ranks[keys].assign(**measures).groupby(keys, observed=True)
        table = groups.mean()
        table.insert(0, "setting", setting)
        table.insert(1, "queries", groups.size())
        tables.append(table.reset_index())
    table = pd.concat(tables).sort_values(keys, kind="stable", ignore_index=True)
    return table.astype({"predictor": "str", "task": "str", "setting": "str"})
