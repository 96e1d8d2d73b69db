import io
import sys

import pytest

import rulemine
from rulemine.cli.app import run_command

RULE = "Né(a, b) ∧ In(b, c) ⇒ From(a, c)"


def printed(monkeypatch, encoding, *arguments):
    streams = [io.TextIOWrapper(io.BytesIO(), encoding, write_through=True) for _ in range(2)]
    monkeypatch.setattr(sys, "stdout", streams[0])
    monkeypatch.setattr(sys, "stderr", streams[1])
    monkeypatch.setattr(sys, "argv", ["rulemine", *arguments])
    with pytest.raises(SystemExit):
        run_command()
    return [stream.buffer.getvalue().decode(encoding) for stream in streams]


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "utf-8"])
def test_a_rule_is_printed_as_check_reads_it(monkeypatch, encoding):
    out, _ = printed(monkeypatch, encoding, "check", RULE)
    shown = next(line for line in out.splitlines() if "1. " in line).partition("1. ")[2]
    assert shown == (RULE if encoding == "utf-8" else "Né(a, b) & In(b, c) => From(a, c)")
    assert rulemine.check(shown).rules["rule"].tolist() == [RULE]


def test_an_error_falls_back_too_and_escapes_other_characters(monkeypatch):
    _, error = printed(monkeypatch, "ascii", "predict", "é∧⇒")
    assert "\\xe9&=> is not a run" in error
