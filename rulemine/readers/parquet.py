"""Parquet files."""

import pyarrow as pa
import pyarrow.parquet as pq

from rulemine.readers.files import File, refusing_damage
from rulemine.readers.grid import Grid
from rulemine.readers.objects import read_frame
from rulemine.readers.settings import ReadSettings


def read_parquet(file: File, settings: ReadSettings) -> Grid:
    with refusing_damage(file.name, pa.ArrowException):
        parquet = pq.ParquetFile(pa.BufferReader(file.content()))
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        file.check_unpacked(sum(group.total_byte_size for group in groups))
        file.check_unpacked(4 * parquet.metadata.num_rows * parquet.metadata.num_columns)
        frame = parquet.read().to_pandas(integer_object_nulls=True)  # a float would round long ids
    return read_frame(frame, file.name)
