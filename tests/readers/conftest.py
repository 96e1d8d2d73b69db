import pytest


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes exactly as given, and returns the path."""

    def write(content, name="facts.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
