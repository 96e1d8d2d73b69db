import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from rulemine.readers.read import read_graph
from rulemine.readers.sources.datasets import DATASETS
from tests.readers.examples import FACTS, ROWS, facts_of, lines, refusal


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that stands in for the data sets' home, on loopback."""
    folder = tmp_path / "served"
    with HTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("RULEMINE_DATA_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("RULEMINE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        yield folder
        server.shutdown()


@pytest.fixture
def band(served, write, monkeypatch):
    files = {"band/train.txt": lines(ROWS[1:]), "band/test.txt": lines(ROWS[:1])}
    hashes = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in files.items()}
    monkeypatch.setitem(DATASETS, "band", ("data", hashes))
    return [write(text, f"served/data/{name}") for name, text in files.items()]


def test_a_data_set_is_downloaded_once(band):
    graph = read_graph("band")
    assert (graph.source.name, len(graph.parts.test)) == ("band", 1)
    band[0].unlink()
    assert facts_of("BAND") == FACTS


def test_a_download_with_another_hash_is_refused(band, tmp_path):
    band[0].write_text("a,b,c\n")
    assert "SHA-256" in refusal("band")
    assert not (tmp_path / "cache/band/train.txt").exists()


def test_without_a_download_the_message_says_where_to_put_the_file(served, tmp_path):
    assert str(tmp_path / "cache/umls.tar.gz") in refusal("umls")


def test_a_path_wins_over_a_name(served, write):
    write(lines(), "umls/train.txt")
    assert facts_of("umls") == FACTS


def test_the_published_umls_archive_has_the_hash_on_record(served, write, shared):
    write(
        (shared / "formats/umls.tar.gz").read_bytes(), f"served/{DATASETS['umls'][0]}/umls.tar.gz"
    )
    assert facts_of("umls") == facts_of(shared / "data/umls")
