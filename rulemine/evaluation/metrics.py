"""From a table of ranks to mean rank, MRR and Hits@k: overall, by relation and by category."""

from typing import TypedDict

import numpy as np
import pandas as pd

from rulemine.evaluation.cardinality import fan_outs
from rulemine.evaluation.scorers import BASELINE
from rulemine.graph.arrays import Facts
from rulemine.graph.graph import Graph

TASKS = ("subject", "object", "both", "relation", "value", "link")
SETTINGS = ("raw", "filtered")
HITS_AT = (1, 3, 5, 10)
MEASURES = ["mr", "mrr", *(f"hits_at_{k}" for k in HITS_AT)]
CATEGORIES = ("1-1", "1-N", "N-1", "N-N")
MANY = 1.5
"""A side is N when it averages this many entities for each one on the other side."""


class MetricTables(TypedDict):
    metrics: pd.DataFrame
    metrics_by_relation: pd.DataFrame
    metrics_by_category: pd.DataFrame


def metric_tables(ranks: pd.DataFrame, graph: Graph, train: Facts) -> MetricTables:
    """Each has a row for every predictor, task and setting.

    The categories are 1-1, 1-N, N-1 and N-N. A relation unseen in training has none.
    """
    totals = _totals(ranks)
    by_relation = _means(totals, "relation")
    ids = pd.Series(graph.relations.ids[by_relation["relation"].to_numpy()], dtype="str")
    objects_each, subjects_each = fan_outs(train[np.isin(train[:, 1], totals["relation"])]).T
    categories = np.array(CATEGORIES)[(objects_each >= MANY) + 2 * (subjects_each >= MANY)]
    seen = totals[totals["relation"].isin(np.flatnonzero(objects_each))]
    by_category = _means(seen.assign(category=categories[seen["relation"].to_numpy()]), "category")
    return {
        "metrics": _means(totals),
        "metrics_by_relation": graph.with_labels(
            by_relation.assign(relation=ids), relation="relation"
        ),
        "metrics_by_category": by_category.astype({"category": "str"}),
    }


def _totals(ranks: pd.DataFrame) -> pd.DataFrame:
    """Under the name of each mean, its sum for each predictor, relation, task and setting.

    A value is an object too. `link` is `both` without the values, where there are any.
    """
    keys, parts = ["predictor", "relation", "task"], []
    for setting in SETTINGS:
        rank, hits = ranks[setting], {f"hits_at_{k}": ranks[setting] <= k for k in HITS_AT}
        sums = ranks[[*keys, "seen"]].assign(queries=1, mr=rank, mrr=1 / rank, **hits)
        sums = sums.assign(mrr_seen=ranks["seen"] / rank).groupby(keys, sort=False).sum()
        parts.append(sums.reset_index().assign(setting=setting))
    totals = pd.concat(parts, ignore_index=True)
    task = totals["task"].where(totals["predictor"] != BASELINE)
    unions = {"object": ["value"], "both": ["subject", "object", "value"]}
    if (task == "value").any():
        unions["link"] = ["subject", "object"]
    joined = [totals[task.isin(tasks)].assign(task=union) for union, tasks in unions.items()]
    totals = pd.concat([totals, *joined])
    orders = {"predictor": totals["predictor"].unique(), "task": TASKS, "setting": SETTINGS}
    return totals.astype({key: pd.CategoricalDtype([*order]) for key, order in orders.items()})


def _means(totals: pd.DataFrame, *by: str) -> pd.DataFrame:
    groups = totals.groupby(["predictor", *by, "task", "setting"], observed=True)
    sums = groups[["queries", *MEASURES, "mrr_seen", "seen"]].sum()
    means = sums[MEASURES].div(sums["queries"], axis=0).astype(float)
    table = sums[["queries"]].join(means).assign(mrr_seen=sums["mrr_seen"] / sums["seen"])
    return table.reset_index().astype({"predictor": "str", "task": "str", "setting": "str"})
