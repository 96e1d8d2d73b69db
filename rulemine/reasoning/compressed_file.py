"""The bytes of a compressed graph: a signature, a version, a SHA-256, then one row of Parquet."""

import hashlib
import struct
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rulemine.errors import InputError
from rulemine.graph.arrays import Facts
from rulemine.graph.build import COLUMNS
from rulemine.graph.names import Texts
from rulemine.reasoning.compression import MAX_LENGTH, Compression
from rulemine.rules.paths import Paths
from rulemine.rules.ruleset import RuleSet
from rulemine.storage.folder import check_version
from rulemine.storage.manifests import COMPRESSED_SIGNATURE as SIGNATURE

FORMAT_VERSION = 1
HEADER = struct.Struct("<16sI32s")
RULE_COLUMNS = ("head", "step_1", "step_2", "step_3")
SORTED = ("kept_subject", "exception_subject")


class StoredGraph(NamedTuple):
    entities: Texts
    relations: Texts
    compression: Compression
    fact_count: int
    fact_digest: bytes
    """Of all the facts, so that a wrong expansion can't pass for a right one."""


def digest(facts: Facts) -> bytes:
    return hashlib.sha256(facts.astype("<i4").tobytes()).digest()


def to_bytes(stored: StoredGraph) -> bytes:
    compression = stored.compression
    lists = {"entities": stored.entities, "relations": stored.relations}
    lists |= zip(RULE_COLUMNS, compression.rules.paths.rows(MAX_LENGTH).T, strict=True)
    for part, facts in (("kept", compression.kept), ("exception", compression.exceptions)):
        lists |= zip((f"{part}_{column}" for column in COLUMNS), facts.T, strict=True)
    row = {
        name: pa.LargeListArray.from_arrays([0, len(values)], pa.array(values))
        for name, values in lists.items()
    }
    totals = {"fact_count": [stored.fact_count], "fact_digest": [stored.fact_digest]}
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table(row | totals),
        sink,
        compression="zstd",
        compression_level=12,
        use_dictionary=False,
        column_encoding={f"{name}.list.element": "DELTA_BINARY_PACKED" for name in SORTED},
        write_statistics=False,
        store_schema=False,
    )
    body = sink.getvalue().to_pybytes()
    return HEADER.pack(SIGNATURE, FORMAT_VERSION, hashlib.sha256(body).digest()) + body


def from_bytes(data: bytes, origin: str) -> StoredGraph:
    if not data.startswith(SIGNATURE):
        raise InputError(f"{origin} is not a file that `rulemine compress` wrote, or is damaged.")
    _, version, checksum = HEADER.unpack_from(data.ljust(HEADER.size, b"\0"))
    body = data[HEADER.size :]
    check_version(origin, version, FORMAT_VERSION)
    if version < FORMAT_VERSION or hashlib.sha256(body).digest() != checksum:
        raise InputError(f"{origin} is damaged or cut off: its checksum is wrong. Get it again.")
    try:
        return _stored_graph(pq.ParquetFile(pa.BufferReader(body)).read())
    except (OSError, LookupError, ValueError, pa.ArrowException) as error:
        raise InputError(f"{origin} is damaged ({error}). Get it again.") from error


def _stored_graph(row: pa.Table) -> StoredGraph:
    def values(name: str) -> np.ndarray:
        return row[name][0].values.to_numpy(zero_copy_only=False)

    rules = np.column_stack([values(name) for name in RULE_COLUMNS])
    kept, exceptions = (
        np.column_stack([values(f"{part}_{column}") for column in COLUMNS])
        for part in ("kept", "exception")
    )
    compression = Compression(kept, RuleSet.of_paths(Paths(rules[:, 1:], rules[:, 0])), exceptions)
    totals = row["fact_count"][0].as_py(), row["fact_digest"][0].as_py()
    return StoredGraph(values("entities"), values("relations"), compression, *totals)
