from dataclasses import replace

import numpy as np
import pytest
from gensim.models import Word2Vec

from rulemine.errors import InputError, OptionError
from tests.embedding.planted import train
from tests.graphs import graph_of

GRAPH = graph_of([("Paris", "in", "France"), ("New York", "in", "Q30"), ("Zzz", "in", "Q30")])


@pytest.fixture(scope="module")
def words():
    sentences = [["Paris", "is", "in", "france"], ["new", "york", "is", "in", "America"]]
    return Word2Vec(sentences, vector_size=5, min_count=1, workers=1, seed=0).wv


@pytest.fixture
def path(words, tmp_path):
    words.save_word2vec_format(str(tmp_path / "words.bin"), binary=True)
    return tmp_path / "words.bin"


def test_entities_start_from_their_own_vector_or_their_words(words, path):
    labels = np.where(GRAPH.entities.ids == "Q30", "America", GRAPH.entities.ids)
    graph = replace(GRAPH, entities=replace(GRAPH.entities, labels=labels))
    model = train(graph, init_vectors=path, epochs=1, learning_rate=0)
    expected = {
        "Paris": words["Paris"],
        "Q30": words["America"],
        "France": words["france"],
        "New York": (words["new"] + words["york"]) / 2,
    }
    for name, vector in expected.items():
        np.testing.assert_allclose(model.entity_vector(name), vector, rtol=1e-6)
    assert model.notices == (
        "Of 5 entities, 2 started from their own vector, 2 from the words in their name "
        "and 1 at random.",
    )


@pytest.mark.parametrize("options", [{"dim": 8}, {"model": "complex"}])
def test_vectors_of_the_wrong_size_are_refused(options, path):
    with pytest.raises(OptionError, match="have 5 dimensions"):
        train(GRAPH, init_vectors=path, **options)


def test_a_file_that_matches_nothing_is_refused(path):
    with pytest.raises(InputError, match="no vector for any entity"):
        train(graph_of("Q1 r Q2"), init_vectors=path)
