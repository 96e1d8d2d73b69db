import numpy as np
import pytest
from gensim.models import KeyedVectors

from rulemine.embedding.models import MODELS
from rulemine.embedding.vectors.folder import write_vectors
from rulemine.errors import OptionError
from rulemine.storage.guard import Guard
from tests.embedding.planted import same_weights, train
from tests.graphs import graph_of

NAMES = ["New York", "New%20York", "New_York", "tab\there", "two\nlines", "Zürich", "007", "100%"]
GRAPH = graph_of([(name, "is near", "Paris") for name in NAMES] + [("Paris", "in", "007")])


def exported(folder, **options):
    model = train(GRAPH, dim=4, epochs=2, **options)
    write_vectors(folder, model.vectors(), Guard())
    return model


@pytest.mark.parametrize("name", MODELS)
def test_exported_vectors_read_back_as_the_same_model(name, tmp_path):
    model = exported(tmp_path, model=name, activation="tanh", norm=1 if name == "transe" else None)
    read, numbers = train(GRAPH, vectors=tmp_path), np.arange(4)
    assert same_weights(read, model)
    assert np.array_equal(
        read.score_answers(numbers, numbers), model.score_answers(numbers, numbers)
    )


def test_gensim_loads_them_in_the_order_of_the_id_list(tmp_path):
    model = exported(tmp_path)
    entities = KeyedVectors.load_word2vec_format(str(tmp_path / "entity2vec.txt"))
    relations = KeyedVectors.load_word2vec_format(str(tmp_path / "relation2vec.txt"))
    listed = (tmp_path / "entity2id.txt").read_text(encoding="utf-8").splitlines()
    rows = dict(line.split("\t") for line in listed)
    assert len(rows) == len(entities) == len(NAMES) + 1
    assert np.array_equal(entities[int(rows["New York"])], model.entity_vector("New York"))
    assert np.array_equal(entities["Zürich"], model.entity_vector("Zürich"))
    assert np.array_equal(relations["is%20near"], model.relation_weights("is near"))


def test_they_are_not_taken_for_another_model(tmp_path):
    exported(tmp_path, model="complex")
    with pytest.raises(OptionError, match="vectors of complex"):
        train(GRAPH, vectors=tmp_path, model="transe")
