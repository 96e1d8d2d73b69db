"""JSON Lines: a table with a row on each line, as an object or as a list."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from rulemine.errors import InputError
from rulemine.readers.files import File
from rulemine.readers.frames import read_frame
from rulemine.readers.settings import ReadSettings
from rulemine.readers.tables.grid import Grid

# The JSON readers of pyarrow and pandas refuse a column of mixed types, or respell its cells.
_DECODER = json.JSONDecoder(parse_int=str)  # beside a null, a long id would be rounded


def read_json_lines(file: File, settings: ReadSettings) -> Grid:
    """The keys of a nested object are columns too, named like `address.city`."""
    rows, lines = [], [0]
    for number, line in enumerate(file.text(settings.encoding).split("\n"), 1):
        if not line.strip():
            continue
        try:
            rows.append(_DECODER.decode(line))
            if not isinstance(rows[-1], dict | list) or type(rows[-1]) is not type(rows[0]):
                raise ValueError("it is no row like the first")
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{file.name}, line {number}: expected one whole JSON object on each line, or one "
                f"list on each ({getattr(error, 'msg', error)})."
            ) from None
        lines.append(number)
    has_keys = bool(rows) and isinstance(rows[0], dict)
    grid = read_frame(pd.json_normalize(rows) if has_keys else pd.DataFrame(rows), file.name)
    return replace(grid, lines=np.array(lines, np.int32)[grid.lines], unit="line")
