import re
import socket
import sys
import traceback

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

import rulemine
from rulemine.cli.app import app
from rulemine.errors import InputError, RulemineError

SECRET = "Sesame42"


@pytest.fixture
def closed():
    """An address on loopback that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def refusal(call, *arguments, **options):
    with pytest.raises(RulemineError) as caught:
        call(*arguments, **options)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    "typed",
    [
        "postgresql://ada:x@{secret}@{host}/shop",
        "postgresql://ada:x@{secret}/y@{host}/shop",
        "postgresql://ada:x@{secret}?y@{host}/shop",
        "postgresql://ada:{secret}/shop",
        "postgresql://ada:{secret}@{host}x/shop",
        "postgresql:///ada:{secret}@{host}/shop",
        "postgresql://{host}/shop?password=x@{secret}",
        "postgresql://{host}/shop&password={secret}",
        "postgresql:/ada:{secret}@{host}/shop",
        "jdbc:postgresql://{host}/shop?password={secret}",
        " postgresql://ada:{secret}@{host}/shop",
        "ada:{secret}@{host}/shop",
        "dbname=shop password={secret}",
    ],
)
def test_a_url_that_does_not_parse_is_not_quoted(typed, closed):
    typed = typed.format(secret=SECRET, host=closed)
    assert "write @ as %40" in refusal(rulemine.read_graph, typed)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("postgresql://ada:{secret}@{host}/shop", "the database shop: .*Connection refused"),
        ("postgresql://{host}/shop?password={secret}", "Connection refused"),
        ("postgresql://{host}/shop?sslmode=x?password={secret}", "invalid sslmode"),
        ("postgresql://{host}/shop?pasword={secret}", 'invalid connection option "pasword"'),
        ("postgersql://ada:{secret}@{host}/shop", "postgersql:// is no kind of database"),
        ("mysql+pymysql://ada:{secret}@{host}/shop", "driver that is not installed.*pymysql"),
    ],
)
def test_a_failure_names_its_cause(typed, cause, closed, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    typed = typed.format(secret=SECRET, host=closed)
    assert re.search(cause, refusal(rulemine.read_graph, typed))


def test_a_missing_driver_names_the_extra(closed, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match='the extra "postgres"'):
        rulemine.read_graph(f"postgresql://{closed}/shop")


def test_a_wrong_password_and_a_missing_database_are_named(postgres):
    url = sa.make_url(postgres("SELECT 1", password=SECRET))
    wrong = url.set(password=f"{SECRET}3")
    assert "password authentication failed" in refusal(rulemine.read_graph, wrong)
    assert '"shoq" does not exist' in refusal(rulemine.read_graph, url.set(database="shoq"))
    assert "no table with rows" in refusal(rulemine.read_graph, url)


@pytest.mark.parametrize(
    "line",
    [
        "check URL",
        "infer URL",
        "export URL --format sql --out rules.sql",
        "expand URL --out facts.csv",
        "expand file URL --out facts.csv",
        "mine --length URL",
        "mine --model URL",
        "mine --names URL",
        "mine --reuse URL",
        "URL",
    ],
)
def test_a_url_in_another_arguments_place_is_not_quoted(line, closed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    typed = line.replace("URL", f"postgresql://ada:{SECRET}@{closed}/shop")
    result = CliRunner().invoke(app, typed.split(), env={"COLUMNS": "500"})
    assert result.exit_code
    assert SECRET not in result.output
    if not isinstance(result.exception, SystemExit):
        assert SECRET not in "".join(traceback.format_exception(result.exception))
