"""Tables with known wrong cells, and how well a list of conflicts finds them."""

import sqlite3
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pandas as pd

import rulemine


class Found(NamedTuple):
    listed: int
    precision: float
    recall: float
    f1: float
    repairs: float
    """Of the wrong cells that are listed, the share with the right repair."""


def conflicts_of(facts, **options):
    return rulemine.mine(facts, model="none", no_metrics=True, **options).conflicts


def measure(conflicts, right):
    """`right` has the right value of each wrong (key, column)."""
    cells = zip(conflicts["key"], conflicts["column"], conflicts["expected"], strict=True)
    hits = [right[key, column] == value for key, column, value in cells if (key, column) in right]
    listed, found = len(conflicts), len(hits)
    shares = found / max(listed, 1), found / len(right), 2 * found / (listed + len(right))
    return Found(listed, *shares, sum(hits) / max(found, 1))


def wrong_cells(dirty, clean):
    """Of tables that match by position, with their key first. Blanks are not wrong."""
    rows, columns = np.nonzero((dirty.to_numpy() != clean.to_numpy()) & (dirty != "").to_numpy())
    cells = zip(rows, columns, strict=True)
    return {(str(dirty.iat[r, 0]), dirty.columns[c]): str(clean.iat[r, c]) for r, c in cells}


def public_table(folder):
    """The wrong cells of a folder's dirty.csv."""
    paths = folder / "dirty.csv", folder / "clean.csv"
    return wrong_cells(*(pd.read_csv(path, dtype=str, keep_default_na=False) for path in paths))


def changed_database(source, target, table, column, share=0.02, seed=0):
    """Copy a database, with a share of one column changed to its other values."""
    random = np.random.default_rng(seed)
    with closing(sqlite3.connect(":memory:")) as copy:
        copy.deserialize(source.read_bytes())
        rows = copy.execute(
            f"SELECT rowid, {column} FROM {table} WHERE {column} NOT NULL"
        ).fetchall()
        values, right = sorted({value for _, value in rows}), {}
        for n in random.choice(len(rows), round(share * len(rows)), replace=False):
            key, value = rows[n]
            other = random.choice([other for other in values if other != value]).item()
            copy.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (other, key))
            right[str(key), column] = str(value)
        copy.commit()
        target.write_bytes(copy.serialize())
    return right


def words(random, count):
    letters = random.choice(list("abcdefghiklmnoprstuvw"), (count, 8))
    return np.array(["".join(word) for word in letters])


def addresses(rows=2000, seed=0):
    """A postcode settles the town, and a town the state, but a tenth of the towns share a name."""
    random = np.random.default_rng(seed)
    names, states = words(random, 60), words(random, 12)[random.integers(12, size=60)]
    names[:6] = names[6:12]
    postcode = random.integers(150, size=rows)
    columns = {"postcode": words(random, 150)[postcode], "town": names[postcode % 60]}
    return _keyed(columns | {"state": states[postcode % 60]})


def sales(rows=2000, seed=0):
    """Products of very unequal sales, a flag set by a bound, and a channel that is only a habit."""
    random = np.random.default_rng(seed)
    product, shop = random.zipf(1.3, rows) % 80, random.integers(25, size=rows)
    weight = random.integers(1, 900, rows)
    return _keyed(
        {
            "product": words(random, 80)[product],
            "brand": words(random, 15)[product % 15],
            "price": random.integers(5, 500, 80)[product],
            "shop": words(random, 25)[shop],
            "region": words(random, 4)[shop % 4],
            "weight": weight,
            "freight": np.where(weight > 600, "pallet", "parcel"),
            "channel": np.where((shop % 2 == 0) ^ (random.random(rows) < 0.2), "web", "till"),
        }
    )


def spoiled(clean, columns, share, kind, seed=0):
    """With a share of some columns' cells changed by a `typo`, or by a `swap` to another value."""
    random, dirty = np.random.default_rng(seed), clean.copy()
    for column in columns:
        for row in random.choice(len(clean), round(share * len(clean)), replace=False):
            value = clean.at[row, column]
            place = random.integers(len(value))
            typo = value[:place] + random.choice(list("jqxyz")) + value[place + 1 :]
            swap = random.choice(clean[column][clean[column] != value].to_numpy())
            dirty.at[row, column] = typo if kind == "typo" else swap
    return dirty


def spoiled_sample(seed):
    """The sample's facts with 1% of those of one-valued relations changed, and those."""
    facts, random = rulemine.read_graph().to_frame(), np.random.default_rng(seed)
    values = facts.groupby(["relation", "subject"]).size().groupby("relation").mean()
    single = facts[facts["relation"].isin(values.index[values < 1.05])]
    wrong = random.choice(single.index, len(single) // 100, replace=False)
    for row in wrong:
        others = facts.loc[facts["relation"] == facts.loc[row, "relation"], "object"]
        facts.loc[row, "object"] = random.choice(others[others != facts.loc[row, "object"]])
    return facts, facts.loc[wrong].values.tolist()


def _keyed(columns):
    table = pd.DataFrame(columns).astype(str)
    table.insert(0, "id", [f"R{n}" for n in range(len(table))])
    return table
