import shutil

import pytest

from rulemine.readers.read import read_graph
from rulemine.storage.guard import Guard
from tests.graphs import triples
from tests.readers.examples import HEADER, ROWS, facts_of, lines, refusal

VALID, TEST = triples("zoë teaches ivy"), triples("kit tunes drum")
OPENKE = {
    "entity2id.txt": "3\nOld Harp\t2\nivy\t7\nmax\t30\n",
    "relation2id.txt": "2\nplays 1\nteaches 7\n",
    "train2id.txt": "2\n7 2 1\n7 30 7\n",
    "test2id.txt": "1\n30 2 1\n",
}


def parts_of(source, **options):
    graph = read_graph(source, **options)
    frames = map(graph.name, (graph.parts.train, graph.parts.valid, graph.parts.test))
    return [set(frame.itertuples(index=False, name=None)) for frame in frames]


@pytest.fixture
def folder(write, tmp_path):
    def save(files):
        for name, content in files.items():
            write(content, f"band/{name}")
        return tmp_path / "band"

    return save


@pytest.mark.parametrize(
    "names",
    [
        ("train.txt", "valid.txt", "test.txt"),
        ("Train.csv", "dev.tsv", "test"),
        ("band-train.txt", "band-valid.txt", "band-test.txt"),
        ("train_triples.txt", "val_triples.txt", "test_triples.txt"),
    ],
)
def test_parts_are_found_by_their_names(folder, names):
    files = dict(zip(names, map(lines, (ROWS, VALID, TEST)), strict=True))
    files |= {"test_negatives.txt": "a,b,c", "README.md": "Hello", "._train.txt": "\0"}
    assert parts_of(folder(files)) == [set(ROWS), set(VALID), set(TEST)]


@pytest.mark.parametrize("header", [[], [HEADER]])
def test_a_short_part_takes_its_columns_from_train(folder, header):
    train, test = (lines((s, o, r) for s, r, o in rows) for rows in (header + ROWS, TEST))
    assert parts_of(folder({"train.txt": train, "test.txt": test})) == [set(ROWS), set(), set(TEST)]


def test_a_folder_must_say_which_file_is_train(folder):
    assert "no train file" in refusal(folder({"a.csv": lines(), "test.csv": lines()}))
    assert "2 train files" in refusal(folder({"train.csv": lines(), "train.txt": lines()}))


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_reads_as_its_folder_unless_cut_off(folder, write, tmp_path, kind):
    source = folder(OPENKE)
    archive = tmp_path / shutil.make_archive(tmp_path / "packed", kind, tmp_path, source.name)
    assert parts_of(archive) == parts_of(source)
    content = archive.read_bytes()
    assert "cut off" in refusal(write(content[: min(len(content) // 2, 2560)], archive.name))


def test_openke_numbers_become_names(folder):
    train = {("ivy", "plays", "Old Harp"), ("ivy", "teaches", "max")}
    assert parts_of(folder(OPENKE)) == [train, set(), {("max", "plays", "Old Harp")}]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"test2id.txt": "1\n30 4 1\n"}, "test2id.txt, line 2: the id 4 is not in"),
        ({"train2id.txt": "2\n7 2 1\n"}, "expected 2 rows"),
        ({"relation2id.txt": "2\nplays 1\nteaches 1\n"}, "used twice"),
    ],
)
def test_openke_files_must_agree(folder, change, cause):
    assert cause in refusal(folder(OPENKE | change))


def test_one_openke_file_is_not_read_in_the_wrong_order(folder):
    assert "Name its folder" in refusal(folder(OPENKE) / "train2id.txt")


def test_undirected_mirrors_stay_in_their_part(folder):
    path = folder({"train.txt": "a r b\nb q a", "test.txt": "b r c"})
    expected = [set(triples("a r b, b r a, b q a")), set(), set(triples("b r c, c r b"))]
    assert parts_of(path, undirected="r") == expected


def test_other_files_join_into_one_graph(write):
    paths = [write(lines(ROWS), "a.csv"), write(lines(TEST, "\t"), "b.tsv")]
    assert read_graph(paths).parts is None
    assert facts_of(paths) == {*ROWS, *TEST}


@pytest.mark.parametrize(
    "name", ["train_routes.csv", "train.csv", "test_results.csv", "licenses.csv"]
)
def test_without_a_split_every_table_of_a_folder_is_read(folder, name):
    graph = read_graph(folder({name: lines(), "stations.csv": lines(TEST)}))
    assert graph.parts is None and facts_of(graph) == {*ROWS, *TEST}
    assert name in graph.source.summary and "stations.csv" in graph.source.summary


@pytest.mark.parametrize(
    "names",
    [
        ("train.csv", "train2.csv", "test.csv"),
        ("train_part1.csv", "train_part2.csv", "test.csv"),
        ("train-00000-of-00002.csv", "train-00001-of-00002.csv", "test-00000-of-00001.csv"),
        ("band_train_facts_1.csv", "band_train_facts_2.csv", "band_test_facts.csv"),
    ],
)
def test_a_part_may_be_several_files_in_a_folder_or_listed(folder, names):
    path = folder(dict(zip(names, map(lines, (ROWS, VALID, TEST)), strict=True)))
    for source in (path, [path / name for name in names]):
        assert parts_of(source) == [{*ROWS, *VALID}, set(), set(TEST)]
        assert f"{names[1]} is read into the train part" in read_graph(source).source.notices[0]


@pytest.mark.parametrize(
    "names",
    [
        ("train.csv", "train_more.csv", "test.csv"),
        ("a-train.csv", "a-test.csv", "b-train.csv", "b-test.csv"),
        ("train1.csv", "test1.csv", "train2.csv", "test2.csv"),
    ],
)
def test_files_that_may_or_may_not_be_one_split_are_refused(folder, names):
    path = folder(dict.fromkeys(names, lines()))
    for source in (path, [path / name for name in names]):
        assert any(name[:-4] in refusal(source) for name in names[1:])


def test_a_file_beside_a_split_is_skipped_with_a_notice_unless_it_is_named(folder):
    path = folder({"train.csv": lines(), "test.csv": lines(TEST), "more.csv": lines(VALID)})
    assert "skipped 1 file: 'more.csv'" in read_graph(path).source.notices[0]
    assert parts_of(sorted(path.iterdir())) == [{*ROWS, *VALID}, set(), set(TEST)]


def test_negative_examples_are_never_joined_to_the_facts(folder):
    path = folder({"band.csv": lines(), "band_negatives.csv": lines(TEST)})
    assert facts_of(path) == set(ROWS)
    assert "band_negatives.csv" in read_graph(path).source.notices[0]


def test_our_own_guesses_are_skipped_in_a_folder_and_read_when_named(folder):
    path = folder({"band.csv": lines()})
    with Guard().replacing(path / "gaps.csv") as draft:
        draft.write_text(lines([HEADER, *TEST]))
    graph = read_graph(path)
    assert facts_of(graph) == set(ROWS) and "own output: 'gaps.csv'" in graph.source.notices[0]
    assert facts_of([path, path / "gaps.csv"]) == {*ROWS, *TEST}


def test_a_subfolder_is_named_where_it_is_skipped(folder):
    path = folder({"a.csv": lines([HEADER, *ROWS]), "more/b.csv": lines([HEADER, *TEST])})
    assert read_graph(path).source.notices == (f"{path}: skipped 1 folder: 'more'.",)


@pytest.mark.parametrize("given", [[""], ["train", "test"], ["train/data.csv", "test/data.csv"]])
def test_folders_named_for_parts_are_a_split(folder, given):
    path = folder(
        {"train/data.csv": lines([HEADER, *ROWS]), "test/data.csv": lines([HEADER, *TEST])}
    )
    assert parts_of([path / name for name in given]) == [set(ROWS), set(), set(TEST)]


def test_only_a_name_that_says_so_means_negative_examples(folder):
    names = "kg.csv", "gram_negative_bacteria.csv", "negative_samples.csv"
    parts = ROWS, VALID, TEST
    path = folder({name: lines([HEADER, *rows]) for name, rows in zip(names, parts, strict=True)})
    assert facts_of(path) == {*ROWS, *VALID}
    assert "negative examples: 'negative_samples.csv'" in read_graph(path).source.notices[0]
    assert "false facts" in refusal([path / name for name in names])


def test_a_copy_of_our_guesses_is_known_by_its_header(folder, tmp_path):
    guesses = lines([(*HEADER, "probability", "reason"), (*TEST[0], "0.5", "By a rule.")])
    path = folder({"facts.csv": lines([HEADER, *ROWS]), "gaps - Copy.csv": guesses})
    archive = shutil.make_archive(tmp_path / "packed", "zip", path)
    assert facts_of(path) == facts_of(archive) == set(ROWS)
    assert facts_of(path / "gaps - Copy.csv") == set(TEST)
