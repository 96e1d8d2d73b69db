import numpy as np
import pytest
from gensim.models import KeyedVectors

from rulemine.embedding.vectors.word2vec import read_word2vec
from rulemine.errors import InputError


@pytest.mark.parametrize("name", ["words.txt", "words.bin", "words.txt.gz", "words.bin.gz"])
@pytest.mark.parametrize("dim", [1, 300])
def test_the_files_of_gensim_are_read(name, dim, tmp_path):
    words = KeyedVectors(dim)
    vectors = np.random.default_rng(0).normal(size=(1000, dim)).astype(np.float32)
    words.add_vectors([f"wört{number}" for number in range(1000)], vectors)
    words.save_word2vec_format(str(tmp_path / name), binary="bin" in name)
    found = read_word2vec(tmp_path / name, {"wört0", "wört999", "absent"})
    assert {word: list(vector) for word, vector in found.items()} == {
        word: list(words[word]) for word in ("wört0", "wört999")
    }


def test_a_binary_vector_may_begin_like_a_line_of_text(tmp_path):
    numbers = b"1\n\x80?\x00\x00\x00@"
    (tmp_path / "words").write_bytes(b"2 2\na " + numbers + b"\nb " + numbers + b"\n")
    found = read_word2vec(tmp_path / "words", {"a", "b"})
    assert [vector.tobytes() for vector in found.values()] == [numbers, numbers]


def test_the_header_is_optional_and_a_word_may_have_a_space(tmp_path):
    (tmp_path / "glove").write_text("a 1 2\nat home 3 4\n")
    assert read_word2vec(tmp_path / "glove", {"at home"})["at home"].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1: expected word2vec's header"),
        (b"2 2\nb 1 2\na 1\n", "line 3: expected 2 numbers, found 1"),
        (b"1 2\na 1 2 3\n", "line 2: expected 2 numbers, found 3"),
        (b"1 2\na 1 two\n", "line 2: expected a number, found 'two'"),
        (b"1 2\na 1 nan\n", "line 2: a number is NaN"),
        (b"2 2\na 1 2\n", "announces 2 vectors but holds 1"),
        (b"2 2\na " + bytes(8) + b"b " + bytes(5), "announces 2 vectors but holds 1"),
    ],
)
def test_a_broken_file_is_refused_with_its_place(content, message, tmp_path):
    (tmp_path / "words").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_word2vec(tmp_path / "words", {"a"})


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_word2vec(tmp_path / "absent", {"a"})
