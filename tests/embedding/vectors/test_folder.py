"""Vectors that another tool made, in place of training."""

import gzip

import numpy as np
import pytest

from rulemine.errors import InputError
from tests.embedding.planted import train
from tests.graphs import graph_of

GRAPH = graph_of([("New York", "in", "US")])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "entity2id.txt").write_text("3\nUS\t0\nunused\t1\nNew York\t2\n")
    (tmp_path / "relation2id.txt").write_text("in 0\n")
    (tmp_path / "entity2vec.bern").write_text("1\t2\t\n3\t4\t\n5\t7\t\n")
    (tmp_path / "relation2vec.bern").write_text("-4 -3\n")
    return tmp_path


def test_bare_rows_are_named_by_the_id_lists(folder):
    model = train(GRAPH, vectors=folder, model="transe", norm=1)
    assert model.entity_vector("New York").tolist() == [5, 7]
    assert model.relation_weights("in", inverse=True).tolist() == [4, 3]
    assert model.score_answers(np.array([0]), np.array([0])).tolist() == [[-7, -2]]
    assert model.history.empty


def test_the_run_says_which_model_it_took_them_for(folder):
    assert "as vectors of distmult. If they" in train(GRAPH, vectors=folder).notices[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("entity2id.txt", "US 0\n", "no vector for 1 of the graph's 2 entity names"),
        ("entity2id.txt", "US 0\nNew York 3\n", "line 2: expected a name and a row"),
        ("entity2id.txt", None, "add entity2id.txt"),
        ("entity2vec.unif", "", "entity2vec.bern and entity2vec.unif"),
        ("relation2vec.bern", None, "one file named relation2vec"),
        ("relation2vec.bern", "1.0 2.0 3.0 4.0\n", "Name their model with --model"),
        ("model.json", "[]", "should read like"),
        ("model.json", '{"model": "rotate"}', "names the model 'rotate'"),
    ],
)
def test_a_folder_that_does_not_fit_is_refused(name, content, message, folder):
    if content is None:
        (folder / name).unlink()
    else:
        (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        train(GRAPH, vectors=folder)


@pytest.mark.parametrize(("suffix", "pack"), [(".bin", bytes), (".bin.gz", gzip.compress)])
def test_openke_binary_rows_are_named_by_the_id_lists(folder, suffix, pack):
    for stem, rows in {"entity2vec": [1, 2, 3, 4, 5, 7], "relation2vec": [-4, -3]}.items():
        (folder / f"{stem}.bern").unlink()
        (folder / f"{stem}{suffix}").write_bytes(pack(np.array(rows, "<f4").tobytes()))
    model = train(GRAPH, vectors=folder, model="transe")
    assert model.entity_vector("New York").tolist() == [5, 7]
    assert model.entity_vector("US").tolist() == [1, 2]
    assert model.relation_weights("in").tolist() == [-4, -3]

    (folder / f"entity2vec{suffix}").write_bytes(pack(np.ones(5, "<f4").tobytes()))
    with pytest.raises(InputError, match=r"20 bytes.* each of the 3 names"):
        train(GRAPH, vectors=folder)
