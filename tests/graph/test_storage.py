from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rulemine.errors import InputError
from rulemine.graph.index import GraphIndex
from rulemine.graph.storage import StoredIndex, load_graph, save_graph
from tests.graphs import graph_of

TRAIN = [("z", "=r", ' "NA" '), ("007", "=r", "z")]


@pytest.mark.parametrize(
    "held_out", [{}, {"test": "a q z"}, {"valid": "007 =r z, b q z", "test": "a p b"}]
)
@pytest.mark.parametrize("with_index", [False, True])
def test_a_stored_graph_comes_back_the_same(tmp_path, held_out, with_index):
    graph = graph_of(TRAIN, **held_out)
    entities = replace(graph.entities, labels=graph.entities.ids + "!")
    graph = replace(graph, entities=entities, literals=np.arange(len(entities)) == 0)
    save_graph(graph, tmp_path / "facts.parquet", tmp_path / "names.parquet")
    index = GraphIndex(graph.facts)
    StoredIndex(index.adjacency, index.all_sources, graph.parts).save(tmp_path / "index.npz")
    stored = StoredIndex.load(tmp_path / "index.npz") if with_index else None
    loaded = load_graph(tmp_path / "facts.parquet", tmp_path / "names.parquet", stored)
    assert loaded.facts.dtype == graph.facts.dtype
    for field in ("entities", "relations", "parts"):
        ours, theirs = getattr(graph, field), getattr(loaded, field)
        np.testing.assert_equal(theirs and vars(theirs), ours and vars(ours))
    np.testing.assert_equal([loaded.facts, loaded.literals], [graph.facts, graph.literals])


def test_other_programs_see_the_names(tmp_path):
    save_graph(graph_of(TRAIN), tmp_path / "facts.parquet", tmp_path / "names.parquet")
    rows = pd.read_parquet(tmp_path / "facts.parquet").itertuples(index=False, name=None)
    assert set(rows) == {(*fact, "train") for fact in TRAIN}


@pytest.mark.parametrize("damage", ["missing", "cut off", "of another graph"])
def test_damage_is_refused(tmp_path, damage):
    names = tmp_path / "names.parquet"
    save_graph(graph_of("a r b"), tmp_path / "facts.parquet", tmp_path / "names.parquet")
    other = names.read_bytes()
    save_graph(graph_of(TRAIN), tmp_path / "facts.parquet", tmp_path / "names.parquet")
    names.unlink()
    if damage != "missing":
        names.write_bytes(other[:-20] if damage == "cut off" else other)
    with pytest.raises(InputError, match="damaged"):
        load_graph(tmp_path / "facts.parquet", tmp_path / "names.parquet")
