"""A rule set as one Parquet file: its measures, and its literals as the run's numbers."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rulemine.rules.ruleset import RuleSet


def save_rules(rules: RuleSet, path: Path) -> None:
    numbers = pa.array(rules.literals.ravel(), pa.int32())
    literals = pa.FixedSizeListArray.from_arrays(numbers, 3 * rules.literals.shape[1])
    table = pa.Table.from_pandas(rules.measures, preserve_index=False)
    table = table.append_column("literals", literals)
    about = table.schema.metadata | {b"bounds": " ".join(rules.bounds)}
    pq.write_table(table.replace_schema_metadata(about), path, compression="zstd")


def load_rules(path: Path) -> RuleSet:
    with pq.ParquetFile(path) as file:
        table = file.read()
    literals = table["literals"].combine_chunks()
    shape = len(table), literals.type.list_size // 3, 3
    measures, bounds = table.drop_columns("literals"), table.schema.metadata[b"bounds"].decode()
    return RuleSet(np.reshape(literals.flatten(), shape), measures.to_pandas(), (*bounds.split(),))
