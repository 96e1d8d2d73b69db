"""One small graph to save in many ways, and two ways to look at what was read."""

import pytest

from rulemine.errors import RulemineError
from rulemine.readers.read import read_graph
from tests.graphs import triples

ROWS = triples(
    "ivy plays oboe, max plays oboe, zoë plays harp, ivy teaches max, max teaches zoë, "
    "oboe made_of wood, harp made_of wood"
)
FACTS = set(ROWS)
HEADER = ("subject", "relation", "object")


def lines(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def facts_of(source, **options):
    return set(read_graph(source, **options).to_frame().itertuples(index=False, name=None))


def refusal(source, **options):
    with pytest.raises(RulemineError) as caught:
        read_graph(source, **options)
    return str(caught.value)
