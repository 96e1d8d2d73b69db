"""The numbers and dates that names stand for, so that a rule can put bounds on them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulemine.graph.arrays import Floats
from rulemine.graph.names import Texts

NUMBER, DATE = r"-?(?:\d+\.?\d*|\.\d+)", r"\d{4}-\d\d-\d\d"
NO_VALUES = np.empty((0, 2))


def values_of(names: Texts) -> Floats:
    """For each name, its number and its day as YYYYMMDD, each NaN if it isn't one.

    An RDF literal counts by its lexical form, and a time of day is left off.

    >>> values_of(np.array(["-2.5", '"2020-01-31T09:00"^^<xsd:dateTime>', "Ada"], object)).tolist()
    [[-2.5, nan], [nan, 20200131.0], [nan, nan]]
    """
    text = pa.array(names, pa.large_string())
    lexical = pc.replace_substring_regex(text, '(?s)^"([^"]*)".*', r"\1")
    numbers = pc.extract_regex(lexical, f"^(?P<number>{NUMBER})$").flatten()[0]
    dates = pc.extract_regex(lexical, f"^(?P<date>{DATE})(?:[T ]|$)").flatten()[0]
    columns = numbers, pc.replace_substring(dates, "-", "")
    return np.column_stack([c.cast(pa.float64()).to_numpy(zero_copy_only=False) for c in columns])
