"""Names and labels stay text on a terminal, and stay themselves in files and pipes."""

import json
import unicodedata
from pathlib import Path

import pytest

from tests.terminals import on_a_terminal

ROW = '{"objective": [4, 5, 7], "a_dense": [[3, 4, 5]], "upper": [8]}\n'
NAME = "é\x1b[2J\x1b]0;title\x07\x08\x7f\x9b\u202e\u2066é"
SPELLED = r"é\x1b[2J\x1b]0;title\x07\x08\x7f\x9b\u202e\u2066é"


def controls(text):
    overrides = ("RLO", "LRO", "LRI", "RLI")
    found = {
        char
        for char in text
        if unicodedata.category(char) == "Cc" or unicodedata.bidirectional(char) in overrides
    }
    return found - {"\n", "\t"}


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("run {}", 1),
        ("inspect {}", 1),
        ("report {}", 1),
        ("cache info --cache {}", 0),
        ("cache info {}", 2),
        ("run c.jsonl --baseline-sample=0 --out {}", 0),
    ],
)
def test_messages_spell_out_a_name(amortize, command, status):
    Path("c.jsonl").write_text(ROW)
    output = amortize(*command.format(NAME).split(), status=status).output
    assert SPELLED in output and not controls(output)


def test_a_line_break_or_a_stray_byte_in_a_name_does_not_cut_an_error_short(amortize):
    message = amortize("run", "a\nb\rc\udce9.jsonl", status=1).stderr
    assert message == "Error: a\\nb\\rc\\udce9.jsonl: no such file or folder\n"


def test_a_label_that_is_not_utf8_is_named(amortize):
    Path("s.jsonl").write_text('{"starts": [0], "ends": [1], "scores": [1, 2]}')
    result = amortize("import", "srl", "s.jsonl", "--labels", "A\udce9,O", "-o", "c", status=1)
    assert "A\\udce9" in result.stderr and "not UTF-8" in result.stderr


def test_an_ascii_terminal_is_guarded_too(amortize, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert SPELLED in on_a_terminal("cache", "info", "--cache", NAME)


def test_a_terminal_gets_warnings_and_progress_but_no_escape_code(amortize):
    Path("parts").mkdir()
    Path("parts/0.jsonl").write_text(ROW)
    Path(f"parts/{NAME}\n.txt").touch()
    for command in (["run", "parts", "--out", NAME], ["inspect", "parts"]):
        shown = on_a_terminal(*command)
        assert f"parts/{SPELLED}\\n.txt\n" in shown
        # Only the progress bar returns the carriage, and none of its controls is spelled out.
        assert controls(shown) == {"\r"} and "\\r" not in shown and "\\x1b[A" not in shown


def test_exported_labels_are_changed_for_a_terminal_alone(amortize):
    candidate = {"start": 0, "end": 1, "scores": {NAME: 1, "O": 0}}
    Path("s.jsonl").write_text(json.dumps({"position": 1, "candidates": [candidate]}))
    amortize("import", "srl", "s.jsonl", "-o", "c.parquet")
    amortize("run", "c.parquet", "--out", "run", "--baseline-sample=0")
    spans = ["export", "spans", "run", "s.jsonl"]
    props = ["export", "conll", "run", "s.jsonl", "-o", "-"]
    assert json.loads(amortize(*spans).stdout)["arguments"][0]["label"] == NAME
    assert f"({NAME}*)" in amortize(*props).stdout
    assert f"({SPELLED}*)" in on_a_terminal(*props)
    shown = on_a_terminal(*spans)
    assert r"\x9b\u202e" in shown and not controls(shown)
