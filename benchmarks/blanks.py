"""Blank some cells of a column: how many does `infer` fill, how well, and at what probability?

The Titanic part compares with a decision tree, and needs the `benchmarks` extra.
"""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
from common import DATA, RUNS, main, row

import rulemine

TABLES = DATA.parent / "tables"
SHARES, SEEDS = (0.1, 0.3, 0.5), 8
OPTIONS = {"model": "none", "no_metrics": True}
"""Blanks are filled by rules, so no model is needed."""


def filled(graph: object, column: str, truth: pd.Series) -> list[float]:
    """The shares of the blanks that are filled and that are right, and the mean probability."""
    facts = rulemine.mine(graph, **OPTIONS).infer(relation=column)
    right = facts["object"].to_numpy() == truth[facts["key"].astype(int)].to_numpy()
    return [len(facts) / len(truth), right.sum() / len(truth), facts["probability"].mean()]


def northwind() -> None:
    row("ShipCity blank", "filled", "right", "probability")
    for share in SHARES:
        path = shutil.copyfile(TABLES / "northwind.sqlite", RUNS / "blanks.sqlite")
        with closing(sqlite3.connect(path)) as database, database:
            cities = pd.read_sql("SELECT OrderID, ShipCity FROM Orders", database, "OrderID")
            truth = cities["ShipCity"].sample(frac=share, random_state=0)
            blank = "UPDATE Orders SET ShipCity = NULL WHERE OrderID = ?"
            database.executemany(blank, [(key,) for key in truth.index.tolist()])
        row(f"{share:.0%}", *np.round(filled(path, "ShipCity", truth), 3))


def titanic() -> None:
    from sklearn.tree import DecisionTreeClassifier

    table, numbers = (pd.read_csv(TABLES / "titanic.csv", dtype=kind) for kind in (str, None))
    inputs = pd.get_dummies(numbers.drop(columns=["survived", "name", "ticket", "cabin"]))
    inputs, survived = inputs.fillna(inputs.median()), table["survived"].rename(lambda n: n + 1)
    row("survived blank", "filled", "right", "probability", "a tree of depth 3")
    for share in SHARES:
        results = []
        for seed in range(SEEDS):
            blank = np.random.default_rng(seed).random(len(table)) < share
            tree = DecisionTreeClassifier(max_depth=3, random_state=0)
            tree.fit(inputs[~blank], survived[~blank])
            graph = {"passenger": table.assign(survived=table["survived"].mask(blank))}
            ours = filled(graph, "survived", survived[blank])
            results.append([*ours, tree.score(inputs[blank], survived[blank])])
        row(f"{share:.0%}", *np.mean(results, axis=0).round(3))


if __name__ == "__main__":
    main(__doc__, northwind, titanic)
