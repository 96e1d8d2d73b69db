"""Graphs with skewed degrees and planted rules, and graphs of noise."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

PLANTED = ["p0(a, b) ∧ p1(b, c) ⇒ h0(a, c)", "p2(b, a) ∧ p3(b, c) ⇒ h1(a, c)"]
PLANTED_LONG = "p0(a, b) ∧ p1(b, c) ∧ p3(c, d) ⇒ h2(a, d)"
ROWS_PER_PIECE = 2**20


def random_records(rows: int) -> pd.DataFrame:
    """Orders in 15 columns: a key, a code, a date, two numbers and ten of words."""
    random = np.random.default_rng(1)
    days = pd.Timestamp("2015-01-01") + pd.to_timedelta(random.integers(0, 3000, rows), "D")
    columns = {
        "order_id": np.arange(1, rows + 1),
        "customer": pd.Series(random.integers(0, 50_000, rows)).map("C{}".format),
        "day": days.strftime("%Y-%m-%d"),
        "amount": random.integers(0, 10**6, rows) / 100,
        "quantity": random.integers(1, 20, rows),
    }
    for n in range(10):
        columns[f"c{n}"] = pd.Series(random.integers(0, 3 + 40 * n, rows)).map(f"v{n}_{{}}".format)
    return pd.DataFrame(columns)


def random_graph(facts: int, entities: int, relations: int, seed: int = 0) -> pd.DataFrame:
    """Uniform subjects and objects. The relations share the facts evenly."""
    ends = np.random.default_rng(seed).integers(entities, size=(2, facts))
    columns = {"subject": ends[0], "relation": np.arange(facts) % relations, "object": ends[1]}
    return pd.DataFrame(columns).astype("str").radd(["e", "r", "e"])


def skewed_graph(facts: int, entities: int, hub: int = 0, seed: int = 0) -> pd.DataFrame:
    """Objects follow a power law. Each planted rule holds for four pairs in five.

    With `hub`, that many of the facts lead to one entity.
    """
    return pd.concat(_skewed_pieces(facts, entities, hub, seed), ignore_index=True)


def write_skewed_graph(path: Path, facts: int, entities: int, hub: int = 0, seed: int = 0) -> None:
    """The same facts as a Parquet file, without ever holding all their text."""
    tables = map(pa.Table.from_pandas, _skewed_pieces(facts, entities, hub, seed))
    first = next(tables).replace_schema_metadata()
    with pq.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _skewed_pieces(facts: int, entities: int, hub: int, seed: int) -> Iterator[pd.DataFrame]:
    random = np.random.default_rng(seed)

    def popular(count: int) -> np.ndarray:
        return random.permutation(entities)[(entities * random.random(count) ** 3).astype(int)]

    def table(subjects: np.ndarray, relation: object, objects: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"subject": subjects, "relation": relation, "object": objects})

    p0, p1, p2, p3 = (popular(entities) for _ in range(4))
    some = random.choice(entities, min(entities, facts // 25), replace=False)
    true = some[random.random(len(some)) < 0.8]
    middle, last = np.unique(p0[some]), np.unique(p1[p0[some]])
    sources = np.union1d(some, last)
    parts = [
        table(some, "p0", p0[some]),
        table(middle, "p1", p1[middle]),
        table(some, "p2", p2[some]),
        table(sources, "p3", p3[sources]),
        table(true, "h0", p1[p0[true]]),
        table(p2[true], "h1", p3[true]),
        table(true, "h2", p3[p1[p0[true]]]),
        table(random.choice(entities, hub, replace=False), "member", np.full(hub, entities)),
    ]
    noise = facts - sum(map(len, parts))
    relations = pd.Categorical.from_codes(
        random.integers(12, size=noise), [f"n{i}" for i in range(12)]
    )
    parts.append(table(random.integers(entities, size=noise), relations, popular(noise)))
    for part in parts:
        for first in range(0, len(part), ROWS_PER_PIECE):
            yield part[first : first + ROWS_PER_PIECE].astype("str").radd(["e", "", "e"])


def related_columns(rows: int) -> pd.DataFrame:
    """A key and 14 columns of 2 to 15 words. The last four follow from others but for 2% noise."""
    random = np.random.default_rng(2)
    codes = [random.integers(0, 2 + n, rows) for n in range(10)]
    settled = [codes[9] % 3, codes[8] // 2, (codes[2] + codes[3]) % 4, codes[0] * 7 + codes[5]]
    for column in settled:
        noise = random.integers(0, column.max() + 1, rows)
        codes.append(np.where(random.random(rows) < 0.02, noise, column))
    columns = {f"c{n}": pd.Series(c).map(f"v{n}_{{}}".format) for n, c in enumerate(codes)}
    return pd.DataFrame({"id": np.arange(1, rows + 1), **columns})
